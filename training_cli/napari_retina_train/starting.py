"""Build the network that a run starts from."""

import hashlib
from pathlib import Path
from typing import Any

import torch

from napari_retina.errors import RetinaError
from napari_retina.networks.base import Network
from napari_retina.networks.model_file import ARCHITECTURES, load_model, read_tensors
from napari_retina.networks.shipped import QUALITY_MODEL, SEGMENTATION_MODEL
from napari_retina_train.recipe import Recipe


def start_file(recipe: Recipe) -> Path | None:
    if recipe.start == "shipped":
        return QUALITY_MODEL if recipe.architecture == "quality" else SEGMENTATION_MODEL
    return Path(recipe.start) if recipe.start else None


def starting_network(recipe: Recipe) -> tuple[Network, list[dict[str, Any]]]:
    """The network, and the lineage of every file that its weights come from."""
    torch.manual_seed(recipe.seed)
    lineage = []
    if path := start_file(recipe):
        network, record = load_model(path)
        if network.architecture != recipe.architecture:
            raise RetinaError(f"{path.name} holds a {network.architecture} network, not {recipe.architecture}.")
        if any(network.options.get(key) != value for key, value in recipe.network.items()):
            raise RetinaError(f'The [network] options differ from those of {path.name}. Set start = "" to use them.')
        lineage.append(_origin(path) | {"training": record})
    else:
        try:
            network = ARCHITECTURES[recipe.architecture](**recipe.network)
        except (TypeError, ValueError) as error:
            raise RetinaError(f"The [network] options cannot be used: {error}.") from None
    for borrowed in recipe.borrow:
        tensors, own = read_tensors(Path(borrowed.file))[0], network.state_dict()
        fitting = {
            renamed: tensor
            for name, tensor in tensors.items()
            for theirs, ours in borrowed.prefixes.items()
            if name.startswith(theirs)
            and (renamed := ours + name.removeprefix(theirs)) in own
            and own[renamed].shape == tensor.shape
        }
        if not fitting:
            raise RetinaError(f"No tensor of {borrowed.file} fits this network under the given prefixes.")
        network.load_state_dict(fitting, strict=False)
        lineage.append(_origin(Path(borrowed.file)) | {"tensors": len(fitting)})
    return network, lineage


def _origin(path: Path) -> dict[str, Any]:
    return {"file": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
