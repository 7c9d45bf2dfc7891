"""The zones and sectors around the disc."""

from dataclasses import dataclass

import numpy as np

from napari_retina.vessels.disc import Disc
from napari_retina.vessels.sections import sample

ZONE_RADII = {"standard": (2, 3), "extended": (2, 5)}  # in disc radii from its centre
SEEN_DEPTH = 0.5  # of a zone's width: enough to measure a trunk
CELLS = 16

_RING, _IS_NASAL, _IS_INFERIOR = np.arange(CELLS) // 4, np.arange(CELLS) & 2 > 0, np.arange(CELLS) & 1 > 0
REGION_CELLS = {
    "": _RING >= 0,
    "standard": _RING == 1,
    "extended": (_RING == 1) | (_RING == 2),
    "superior": ~_IS_INFERIOR,
    "inferior": _IS_INFERIOR,
    "superotemporal": ~_IS_INFERIOR & ~_IS_NASAL,
    "inferotemporal": _IS_INFERIOR & ~_IS_NASAL,
    "superonasal": ~_IS_INFERIOR & _IS_NASAL,
    "inferonasal": _IS_INFERIOR & _IS_NASAL,
}


@dataclass(frozen=True)
class Atlas:
    """Divides the fundus into four rings by four quadrants. Every region is a union of these cells."""

    disc: Disc | None
    fovea: complex | None

    def turned(self, places: np.ndarray) -> np.ndarray:
        """Places from the disc's centre, with the real axis towards the fovea and the imaginary one inferior."""
        offsets = places - (self.disc.centre if self.disc else 0)
        if not self.disc or self.fovea is None:
            return offsets
        axis = np.exp(1j * np.angle(self.fovea - self.disc.centre))
        return offsets * axis.conj() if axis.real > 0 else offsets.conj() * axis

    def cells(self, places: np.ndarray) -> np.ndarray:
        if not self.disc:
            return np.zeros(places.shape, int)
        turned = self.turned(places)
        radii = abs(turned) / self.disc.radius
        rings = sum(radii >= edge for edge in (*ZONE_RADII["standard"], ZONE_RADII["extended"][1]))
        return 4 * rings + 2 * (turned.real < 0) + (turned.imag > 0)


def coverage(field: np.ndarray, disc: Disc, zone: str) -> float:
    inner, outer = ZONE_RADII[zone]
    radii = disc.radius * np.linspace(inner, inner + SEEN_DEPTH * (outer - inner), 5)
    directions = np.exp(2j * np.pi * (np.arange(720) + 0.5) / 720)
    return float(sample(field, disc.centre + radii[:, None] * directions).all(0).mean())
