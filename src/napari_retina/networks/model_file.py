"""Model files: safetensors, with a format version, the architecture and the training record. Never a pickle."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from napari_retina.errors import RetinaError
from napari_retina.networks.base import Network
from napari_retina.networks.cascade import CascadeNet
from napari_retina.networks.grader import Grader
from napari_retina.networks.msfe_dr import UNetMsfeDr
from napari_retina.networks.rmhas import RmhasNet

FORMAT_VERSION = 1
METADATA_KEY = "napari-retina"
ARCHITECTURES: dict[str, type[Network]] = {
    kind.architecture: kind for kind in (CascadeNet, UNetMsfeDr, RmhasNet, Grader)
}


def model_bytes(network: Network, record: dict[str, Any]) -> bytes:
    """Convolution kernels are stored in half precision, which halves the file."""
    tensors = {
        name: (tensor.half() if tensor.ndim == 4 else tensor).contiguous().cpu()
        for name, tensor in network.state_dict().items()
    }
    header = {
        "format": FORMAT_VERSION,
        "architecture": network.architecture,
        "options": network.options,
        "training": record,
    }
    return save(tensors, {METADATA_KEY: json.dumps(header)})


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    if not path.is_file():
        raise RetinaError(f"The model file {path} does not exist.")
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name).clone() for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, OSError):
        raise RetinaError(
            f"{path.name} is not a safetensors file, or is incomplete. Pickled checkpoints (.pt, .pth) are never "
            "opened, since they can run code."
        ) from None


def load_model(path: Path) -> tuple[Network, dict[str, Any]]:
    """The network in eval mode, and its training record."""
    tensors, metadata = read_tensors(path)
    if METADATA_KEY not in metadata:
        raise RetinaError(f"{path.name} was not made by napari-retina-train: it names no architecture.")
    try:
        header = json.loads(metadata[METADATA_KEY])
        is_newer = header["format"] > FORMAT_VERSION
        if not is_newer:
            network = ARCHITECTURES[header["architecture"]](**header["options"])
            network.load_state_dict(tensors)
            return network.eval(), header["training"]
    except (ValueError, KeyError, TypeError, RuntimeError):
        raise RetinaError(f"{path.name} is damaged: its weights do not fit the architecture that it names.") from None
    raise RetinaError(f"{path.name} was made by a newer napari-retina. Upgrade to use it.")
