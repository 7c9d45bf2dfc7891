"""The choices that change what is measured. Every default stands here, and only here."""

from dataclasses import dataclass

from napari_retina.errors import RetinaError

USUAL_DISC_UM = 1800


@dataclass(frozen=True)
class Settings:
    microns_per_pixel: float | None = None
    """The size of a pixel on the retina. It takes precedence over a size read from the file."""
    calibrate_by_disc: bool = False
    """Where no pixel size is known, take the disc to be 1800 µm wide."""
    min_zone_coverage: float = 0.8
    """Below this share of directions in view, a zone's values are missing."""
    min_segment_share: float = 10 / 512
    """Shorter segments, as a share of the field's diameter, are left out of the tables."""

    def __post_init__(self) -> None:
        if self.microns_per_pixel is not None and not 0 < self.microns_per_pixel < float("inf"):
            raise RetinaError(f"The pixel size must be a positive number of microns, not {self.microns_per_pixel}.")
        for name in ("min_zone_coverage", "min_segment_share"):
            if not 0 <= getattr(self, name) <= 1:
                raise RetinaError(f"{name} is a share from 0 to 1, not {getattr(self, name)}.")
