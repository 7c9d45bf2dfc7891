"""The size of a pixel on the retina, where it comes from, and whether to believe it."""

from dataclasses import dataclass

from napari_retina.errors import RetinaError
from napari_retina.settings import USUAL_DISC_UM, Settings
from napari_retina.vessels.disc import Disc

PLAUSIBLE_FIELD_MM = (3, 30)  # a 45° photograph spans about 13 mm
PLAUSIBLE_PIXEL_UM = (0.5, 100)


@dataclass(frozen=True)
class Calibration:
    microns_per_pixel: float | None = None
    source: str = "none"


def choose_calibration(settings: Settings, found: Calibration, disc: Disc | None, field_px: float) -> Calibration:
    """The user's, then a believable one that came with the photograph, then the disc's usual size if asked for."""
    if settings.microns_per_pixel:
        return Calibration(settings.microns_per_pixel, "user")
    if found.microns_per_pixel and not doubt_about(found.microns_per_pixel, field_px):
        return found
    if settings.calibrate_by_disc and disc:
        return Calibration(USUAL_DISC_UM / (2 * disc.radius), "disc convention")
    if found.microns_per_pixel:
        return Calibration(None, f"none: the {found.source}'s {found.microns_per_pixel:.4g} µm/px is implausible")
    return Calibration()


def doubt_about(microns_per_pixel: float, field_px: float) -> str:
    """Empty where the pixel size is plausible."""
    field_mm = microns_per_pixel * field_px / 1000
    if PLAUSIBLE_FIELD_MM[0] <= field_mm <= PLAUSIBLE_FIELD_MM[1]:
        return ""
    return (
        f"{microns_per_pixel:g} µm a pixel would make this photograph {field_mm:.4g} mm wide, where 5 to 20 mm is "
        "usual. Is the unit right?"
    )


def require_plausible(microns_per_pixel: float, where: str) -> float:
    """For a size that is typed before any photograph is seen."""
    if not PLAUSIBLE_PIXEL_UM[0] <= microns_per_pixel <= PLAUSIBLE_PIXEL_UM[1]:
        raise RetinaError(
            f"{where}: a pixel of {microns_per_pixel:g} µm is implausible, as 2 to 30 is usual. Is the unit right?"
        )
    return microns_per_pixel
