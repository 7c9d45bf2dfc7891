"""Choose where networks run."""

import shutil

import torch

from napari_retina.errors import RetinaError


def choose_device(wish: str | None = None) -> torch.device:
    """CUDA, then Apple's MPS, then the CPU, unless one is asked for by name."""
    present = ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if wish in (None, "auto"):
        return torch.device(present[0])
    usable = present + [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if str(wish).lower() not in usable:
        message = f"The device {wish!r} is not available. Choose one of: auto, {', '.join(usable)}."
        raise RetinaError(f"{message} {gpu_advice()}".strip())
    return torch.device(str(wish).lower())


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} (CUDA)"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"


def gpu_advice() -> str:
    """How to reach an NVIDIA GPU that this build of torch cannot use; empty where there is nothing to fix."""
    if torch.version.cuda is None and shutil.which("nvidia-smi"):
        return (
            "This computer has an NVIDIA GPU, but the installed torch is a CPU build. To use the GPU, close napari, "
            "run 'pip uninstall torch', then run the CUDA install command from pytorch.org/get-started/locally."
        )
    return ""
