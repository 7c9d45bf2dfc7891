"""The state of a run, saved so that it resumes after a kill. Like a model file, it holds no pickle."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors.torch import save
from torch import nn

from napari_retina.errors import RetinaError
from napari_retina.networks.model_file import read_tensors
from napari_retina.storage.atomic import replacing
from napari_retina_train.optimiser import Optimiser

MOMENTS = "optimiser."


@dataclass
class RunState:
    fingerprint: str
    """Of the recipe and the data: a checkpoint resumes only the run that wrote it."""
    step: int = 0
    seconds: float = 0
    best_loss: float = float("inf")
    validations_since_best: int = 0
    history: list[dict[str, float]] = field(default_factory=list)


def save_checkpoint(path: Path, state: RunState, networks: nn.Module, optimiser: Optimiser) -> None:
    tensors = networks.state_dict() | {MOMENTS + name: moment for name, moment in optimiser.moments().items()}
    with replacing(path) as draft:
        flat = {name: tensor.contiguous().cpu() for name, tensor in tensors.items()}
        draft.write_bytes(save(flat, {"run": json.dumps(asdict(state))}))


def resume(path: Path, fingerprint: str, networks: nn.Module, optimiser: Optimiser) -> RunState:
    if not path.exists():
        return RunState(fingerprint)
    tensors, metadata = read_tensors(path)
    state = RunState(**json.loads(metadata["run"]))
    if state.fingerprint != fingerprint:
        raise RetinaError(f"{path.parent} holds a run with another recipe or other data. Give a new --out folder.")
    optimiser.restore({key.removeprefix(MOMENTS): tensors.pop(key) for key in list(tensors) if key.startswith(MOMENTS)})
    networks.load_state_dict(tensors)
    return state
