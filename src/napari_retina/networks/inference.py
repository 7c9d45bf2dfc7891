"""Run a model on the tuned path: loaded once, batch norm folded, channels-last, half precision on CUDA."""

import threading
import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from napari_retina.errors import RetinaError
from napari_retina.networks.blocks import fold_batch_norm
from napari_retina.networks.devices import choose_device, describe_device
from napari_retina.networks.grader import Grader
from napari_retina.networks.model_file import load_model

Outputs = dict[str, np.ndarray]


class Runner:
    """A loaded model. Inputs are 8-bit squares of side ``size``; outputs are the network's, by name."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self.network = load_model(path)[0]
        fold_batch_norm(self.network)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.size = self.network.size
        self.device = device
        self.notice = ""
        """Set when the GPU ran out of memory."""
        self._turn = threading.Lock()

    @property
    def device_name(self) -> str:
        return describe_device(self.device)

    def __call__(self, *inputs: np.ndarray) -> Outputs:
        return self.run_batch([inputs])[0]

    def run_batch(self, batch: Sequence[Sequence[np.ndarray]]) -> list[Outputs]:
        try:
            with self._turn:
                return self._run(batch)
        except RuntimeError as error:  # MPS has no exception of its own for this
            if self.device.type == "cpu" or "out of memory" not in str(error):
                raise
        if len(batch) == 1:
            self.notice = f"{self.device_name} ran out of memory, so the CPU is used instead."
            self.device = torch.device("cpu")
            warnings.warn(self.notice, stacklevel=2)
        return [self(*inputs) for inputs in batch]

    def _run(self, batch: Sequence[Sequence[np.ndarray]]) -> list[Outputs]:
        if next(self.network.parameters()).device.type != self.device.type:  # here, where a full GPU is caught
            self.network.to(self.device)
        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=self.device.type == "cuda"):
            stacks = [torch.from_numpy(np.stack([np.atleast_3d(part) for part in parts])) for parts in zip(*batch)]
            outputs = self.network(*(stack.to(self.device).permute(0, 3, 1, 2).contiguous() / 255 for stack in stacks))
            arrays = {name: output.float().cpu().numpy() for name, output in outputs.items()}
        return [{name: array[index].squeeze() for name, array in arrays.items()} for index in range(len(batch))]


def load_runner(path: Path, device: str | None, grader: bool = False) -> Runner:
    """The same runner for as long as the file is unchanged."""
    changed = path.stat().st_mtime_ns if path.exists() else 0
    runner = _cached_runner(path.resolve(), changed, choose_device(device))
    if isinstance(runner.network, Grader) != grader:
        kinds = ("a segmentation model", "a quality grader")
        raise RetinaError(f"{path.name} is {kinds[not grader]}, but {kinds[grader]} is needed here.")
    return runner


def limit_threads(count: int) -> None:
    torch.set_num_threads(count)


@lru_cache(4)
def _cached_runner(path: Path, changed: int, device: torch.device) -> Runner:
    return Runner(path, device)
