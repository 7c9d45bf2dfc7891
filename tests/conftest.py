import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

import napari_retina as nr
from napari_retina.sample import sample_path

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_configure(config):
    """A real viewer needs a screen with OpenGL."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY") and shutil.which("Xvfb"):
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24"]
        screen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        os.environ["DISPLAY"] = f":{screen.stdout.readline().strip()}"
        os.environ.pop("QT_QPA_PLATFORM", None)
        config.add_cleanup(screen.terminate)


@pytest.fixture(autouse=True)
def own_drafts(monkeypatch, tmp_path):
    monkeypatch.setattr("napari_retina.storage.drafts.drafts_folder", lambda: tmp_path / ".drafts")


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def retina():
    """The sample at half size."""
    return np.asarray(Image.open(sample_path()).reduce(2))


@pytest.fixture(scope="session")
def retina_analysis(retina):
    return nr.analyse(retina)
