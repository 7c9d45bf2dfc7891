"""Undo across the four masks, the fovea and the trunks left out, as one history."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_retina.segmentation import LAYERS, Segmentation

MAX_STEPS = 200
CHOICES = ("fovea", "left_out", "why_unclassified")


@dataclass(frozen=True, eq=False)
class _Step:
    flipped: dict[str, np.ndarray]
    choices: dict[str, Any]


class History:
    """``masks`` is replaced and never changed in place, so another thread may read it."""

    def __init__(self, masks: Segmentation) -> None:
        self.masks = masks
        self._done: list[_Step] = []
        self._undone: list[_Step] = []

    def commit(self, masks: Segmentation) -> bool:
        """False where nothing changes."""
        if not (changed := masks.differences(self.masks)):
            return False
        flipped = {n: np.flatnonzero(getattr(masks, n) != getattr(self.masks, n)) for n in LAYERS if n in changed}
        self._done = [*self._done[1 - MAX_STEPS :], _Step(flipped, self._choices())]
        self._undone.clear()
        self.masks = masks
        return True

    def undo(self) -> bool:
        return self._move(self._done, self._undone)

    def redo(self) -> bool:
        return self._move(self._undone, self._done)

    def _choices(self) -> dict[str, Any]:
        return {name: getattr(self.masks, name) for name in CHOICES}

    def _move(self, source: list[_Step], target: list[_Step]) -> bool:
        if not source:
            return False
        step = source.pop()
        target.append(_Step(step.flipped, self._choices()))
        masks = {name: getattr(self.masks, name).copy() for name in step.flipped}
        for name, pixels in step.flipped.items():
            masks[name].ravel()[pixels] ^= True
        self.masks = replace(self.masks, **masks, **step.choices)
        return True


def written_through(old: Segmentation, painted: dict[str, np.ndarray]) -> Segmentation:
    """Erasing vessel erases artery and vein; painting either of those adds vessel."""
    new = replace(old, **painted)  # type: ignore[arg-type]
    if "vessel" in painted:
        kept = new.vessel | ~old.vessel
        new = replace(new, artery=new.artery & kept, vein=new.vein & kept)
    has_classes = new.artery.any() or new.vein.any()
    return replace(new, why_unclassified=None if has_classes else old.why_unclassified).repaired()
