import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import napari_retina as nr
from napari_retina.networks import devices
from napari_retina.networks.inference import Runner, load_runner
from napari_retina.networks.model_file import METADATA_KEY, load_model, read_tensors
from napari_retina.networks.shipped import QUALITY_MODEL, SEGMENTATION_MODEL


def test_the_shipped_models_are_small_and_carry_their_record():
    assert SEGMENTATION_MODEL.stat().st_size + QUALITY_MODEL.stat().st_size <= 25e6
    assert all(load_model(path)[1]["lineage"] for path in (SEGMENTATION_MODEL, QUALITY_MODEL))
    assert load_runner(SEGMENTATION_MODEL, "cpu") is load_runner(SEGMENTATION_MODEL, "cpu")


def test_wrong_files_get_plain_messages(tmp_path, retina):
    tensors, metadata = read_tensors(QUALITY_MODEL)
    header = json.loads(metadata[METADATA_KEY])
    torch.save(tensors, tmp_path / "pickle")
    save_file(tensors, tmp_path / "foreign")
    save_file(tensors, tmp_path / "newer", {METADATA_KEY: json.dumps(header | {"format": 99})})
    save_file({"x": torch.zeros(1)}, tmp_path / "damaged", metadata)
    messages = {"pickle": "never opened", "foreign": "not made by", "newer": "Upgrade", "damaged": "damaged"}
    for name, message in (messages | {"absent": "does not exist", QUALITY_MODEL: "is a quality grader"}).items():
        with pytest.raises(nr.RetinaError, match=message):
            nr.segment(retina, tmp_path / name)


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_order_of_devices(cuda, mps, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert (devices.choose_device().type, devices.choose_device("cpu").type) == (expected, "cpu")


def test_a_gpu_that_torch_cannot_use_gets_advice(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    assert "CPU build" in devices.gpu_advice()


def test_running_out_of_gpu_memory_falls_back_and_says_so(monkeypatch):
    runner, move = Runner(QUALITY_MODEL, torch.device("mps")), torch.nn.Module.to

    def refuse_gpu(module, device):
        if device.type != "cpu":
            raise RuntimeError("MPS backend out of memory")
        return move(module, device)

    monkeypatch.setattr(torch.nn.Module, "to", refuse_gpu)
    with pytest.warns(UserWarning, match="ran out of memory"):
        assert runner(np.zeros((runner.size, runner.size, 3), np.uint8))["grades"].shape == (3,)
    assert (runner.device_name, bool(runner.notice)) == ("CPU", True)
