"""format-1.zip was written by version 0.1.0: two drawn eyes, the first with its classes swapped in review."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from commands import run
from napari_retina.cohort.reviewing import open_case
from napari_retina.networks.model_file import load_model
from napari_retina.storage.results import ResultsFolder


@pytest.fixture
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_results_folder_opens_with_its_review(stored):
    case = open_case(ResultsFolder(stored / "results"), "00.png")
    assert np.array_equal(case.saved.artery, case.automatic.vein)
    assert (case.saved.fovea, case.review.verdict, case.review.note) == ((300, 80), "accepted", "swapped")


def test_running_it_again_keeps_the_corrections(stored):
    columns = ["image", "crae_px", "crae_um", "corrected", "review_verdict", "review_note"]
    before = pd.read_csv("results/measurements.csv")[columns]
    run("measure", *(f"--{role}=masks/{role}" for role in ("artery", "vein", "disc")), "--out=results", "--workers=1")
    pd.testing.assert_frame_equal(pd.read_csv("results/measurements.csv")[columns], before, rtol=0.005)


def test_a_model_file_gives_what_it_gave(stored):
    image = torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64)
    logits = load_model(stored / "rmhas.safetensors")[0](image, image[:, :1])
    assert logits["vessel"].mean().item() == pytest.approx(0.490569, abs=1e-5)
