"""Collect the image's values, and for each one that is missing the reason."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from napari_retina.errors import Unmeasurable


class Values(dict[str, float | str]):
    def __init__(self) -> None:
        super().__init__()
        self.reasons: dict[str, str] = {}

    @contextmanager
    def attempt(self, names: Iterable[str]) -> Iterator[None]:
        """If the block finds something unmeasurable, that is why the names that it had not yet set are missing."""
        try:
            yield
        except Unmeasurable as reason:
            for name in names:
                if name not in self:
                    self.reasons.setdefault(name, str(reason))

    def record(self, name: str, value: float, reason_if_nan: str) -> None:
        if math.isfinite(value):
            self[name] = value
        else:
            self.reasons[name] = reason_if_nan

    def need(self, name: str) -> float:
        if name not in self:
            raise Unmeasurable(self.reasons[name])
        return float(self[name])
