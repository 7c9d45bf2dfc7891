"""Work off the UI thread. napari's own workers swallow some errors, and torch's out-of-memory error is one."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from qtpy.QtCore import QObject, Qt, Signal

from napari_retina.errors import RetinaError


def explain(error: BaseException) -> str:
    if isinstance(error, RetinaError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"Something went wrong ({type(error).__name__}: {error})."


class Background(QObject):
    """Runs jobs one after another. Their outcomes arrive on the UI thread; those begun are finished at exit."""

    _ended = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._thread = ThreadPoolExecutor(1, "napari-retina")
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self.pending = 0

    def run(self, job: Callable[[], Any], on_result: Callable[[Any], None], on_error: Callable[[str], None]) -> None:
        def hand_over(future: Future) -> None:
            with suppress(RuntimeError):  # napari has closed
                self._ended.emit((future, on_result, on_error))

        self.pending += 1
        self._thread.submit(job).add_done_callback(hand_over)

    def wait(self) -> None:
        self._thread.submit(lambda: None).result()

    def _deliver(self, outcome: tuple[Future, Callable[[Any], None], Callable[[str], None]]) -> None:
        future, on_result, on_error = outcome
        self.pending -= 1
        try:
            if error := future.exception():
                on_error(explain(error))
            else:
                on_result(future.result())
        except RuntimeError as failure:
            if "deleted" not in str(failure):  # a widget that was closed meanwhile needs no answer
                raise
