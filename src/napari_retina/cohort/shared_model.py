"""One model on the GPU, fed in batches by all workers."""

import multiprocessing
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Self

import numpy as np

from napari_retina.cohort.processing import Plan
from napari_retina.networks.shipped import SEGMENTATION_MODEL

MAX_BATCH = 8


@dataclass(frozen=True)
class RemoteModel:
    size: int
    pipe: Connection

    def __call__(self, *inputs: np.ndarray) -> dict[str, np.ndarray]:
        self.pipe.send(inputs)
        if isinstance(answer := self.pipe.recv(), str):
            raise RuntimeError(answer)
        return answer


class ModelServer:
    """Each worker gets a thread here to carry its arrays, so a worker that dies mid-message holds up no other."""

    def __init__(self, plan: Plan) -> None:
        from napari_retina.networks.inference import load_runner

        self._runner = load_runner(plan.model or SEGMENTATION_MODEL, plan.device)
        self._asked: list[tuple[Any, list[Any]]] = []
        self._turn = threading.Lock()
        self._is_open = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_open = False

    def connect(self) -> RemoteModel:
        ours, theirs = multiprocessing.Pipe()
        threading.Thread(target=self._carry, args=(ours,), daemon=True).start()
        return RemoteModel(self._runner.size, theirs)

    def _carry(self, pipe: Connection) -> None:
        with pipe, suppress(EOFError, OSError):
            while self._is_open:
                if wait([pipe], timeout=0.2):
                    pipe.send(self._answer(pipe.recv()))

    def _answer(self, inputs: Any) -> Any:
        """Whichever thread has the turn runs all that has been asked meanwhile."""
        answer: list[Any] = []
        self._asked.append((inputs, answer))
        while not answer:
            with self._turn:
                batch = [] if answer else [self._asked.pop(0) for _ in range(min(len(self._asked), MAX_BATCH))]
                try:
                    outputs: list[Any] = self._runner.run_batch([asked for asked, _ in batch]) if batch else []
                except RuntimeError as error:
                    outputs = [str(error)] * len(batch)
                for (_, slot), output in zip(batch, outputs):
                    slot.append(output)
        return answer[0]
