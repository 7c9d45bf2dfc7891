"""The state of a run, saved so that it resumes after a kill. Like a model file, it holds no pickle."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors.torch import save
from torch import nn

from napari_retina.errors import RetinaError
from napari_retina.networks.model_file import read_tensors
from napari_retina.storage.atomic import replacing


@dataclass
class RunState:
    fingerprint: str
    """Of the recipe and the data: a checkpoint resumes only the run that wrote it."""
    step: int = 0
    seconds: float = 0
    best_loss: float = float("inf")
    validations_since_best: int = 0
    history: list[dict[str, float]] = field(default_factory=list)


def save_checkpoint(path: Path, state: RunState, networks: nn.Module, optimiser: torch.optim.Optimizer) -> None:
    tensors = dict(networks.state_dict())
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": tensor for name, tensor in moments.items()}
    with replacing(path) as draft:
        flat = {name: tensor.contiguous().cpu() for name, tensor in tensors.items()}
        draft.write_bytes(save(flat, {"run": json.dumps(asdict(state))}))


def resume(path: Path, fingerprint: str, networks: nn.Module, optimiser: torch.optim.Optimizer) -> RunState:
    if not path.exists():
        return RunState(fingerprint)
    tensors, metadata = read_tensors(path)
    state = RunState(**json.loads(metadata["run"]))
    if state.fingerprint != fingerprint:
        raise RetinaError(f"{path.parent} holds a run with another recipe or other data. Give a new --out folder.")
    parameters = optimiser.param_groups[0]["params"]
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key in [key for key in tensors if key.startswith("optimiser.")]:
        _, index, name = key.split(".")
        tensor = tensors.pop(key)
        # The fused optimiser needs each moment laid out in memory like its parameter.
        laid_out = torch.empty_like(parameters[int(index)]).copy_(tensor) if tensor.ndim else tensor
        moments.setdefault(int(index), {})[name] = laid_out
    networks.load_state_dict(tensors)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return state
