"""Work that must run on the UI thread, a little at a time. napari takes long over each layer that it is given."""

import time
from collections import deque
from collections.abc import Iterator

from qtpy.QtCore import QObject, QTimer

TURN_SECONDS = 0.04


class Steps(QObject):
    """Runs generators one after another, and lets the window answer between their steps."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending: deque[Iterator[None]] = deque()
        self._timer = QTimer(self, interval=1)
        self._timer.timeout.connect(self._take_turn)

    def run(self, steps: Iterator[None]) -> None:
        self.pending.append(steps)
        self._timer.start()

    def _take_turn(self) -> None:
        end = time.monotonic() + TURN_SECONDS
        while self.pending and time.monotonic() < end:
            steps = self.pending.popleft()
            for _ in steps:
                self.pending.appendleft(steps)
                break
        if not self.pending:
            self._timer.stop()
