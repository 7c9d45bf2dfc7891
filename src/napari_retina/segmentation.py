"""The masks and the fovea of one photograph."""

from dataclasses import dataclass, replace

import numpy as np

Point = tuple[float, float]  # (row, column)
LAYERS = ("vessel", "artery", "vein", "disc")


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Boolean masks of the photograph's size. Artery and vein are parts of vessel, and overlap at crossings."""

    vessel: np.ndarray
    artery: np.ndarray
    vein: np.ndarray
    disc: np.ndarray
    field: np.ndarray
    fovea: Point | None = None
    why_unclassified: str | None = None
    """Why artery and vein were left empty, where they were."""
    left_out: tuple[Point, ...] = ()
    """Points on the trunks that a grader leaves out of CRAE and CRVE."""

    def repaired(self) -> "Segmentation":
        """Vessel gains every artery and vein pixel, and nothing outside the field counts."""
        artery, vein = self.artery & self.field, self.vein & self.field
        return replace(self, vessel=(self.vessel & self.field) | artery | vein, artery=artery, vein=vein)

    def differences(self, other: "Segmentation") -> list[str]:
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in LAYERS}
        changed = [
            name for name, (ours, theirs) in pairs.items() if not (ours is theirs or np.array_equal(ours, theirs))
        ]
        return changed + ["fovea"] * (self.fovea != other.fovea) + ["trunks"] * (self.left_out != other.left_out)
