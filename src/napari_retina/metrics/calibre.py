"""The central retinal equivalents: CRAE, CRVE and their ratio."""

import math
from collections.abc import Callable, Sequence

from napari_retina.errors import Unmeasurable
from napari_retina.metrics.catalogue import CLASSES, EQUIVALENTS, GROUPS, ZONES, calibre_metrics, zone_prefix
from napari_retina.metrics.regions import coverage
from napari_retina.metrics.scene import Scene
from napari_retina.metrics.values import Values

TRUNKS_USED = 6
FEWEST_TRUNKS = 4
KNUDTSON_FACTORS = {"artery": 0.88, "vein": 0.95}


def knudtson(widths: Sequence[float], kind: str) -> float:
    return _join_inwards(widths, lambda a, b: KNUDTSON_FACTORS[kind] * math.hypot(a, b))


def parr_hubbard(widths_um: Sequence[float], kind: str) -> float:
    def join(a: float, b: float) -> float:
        if kind == "vein":
            return math.sqrt(0.72 * a**2 + 0.91 * b**2 + 450.05)
        if (square := 0.87 * a**2 + 1.01 * b**2 - 0.22 * a * b - 10.76) <= 0:
            raise Unmeasurable("the widths are too few microns for the Parr-Hubbard formula; check the pixel size")
        return math.sqrt(square)

    return _join_inwards(widths_um, join)


def _join_inwards(widths: Sequence[float], join: Callable[[float, float], float]) -> float:
    """Pair the narrowest with the widest, and so on; an odd middle value passes on to the next round."""
    values = sorted(widths)
    while len(values) > 1:
        half = len(values) // 2
        values = sorted([join(values[at], values[-1 - at]) for at in range(half)] + values[half : len(values) - half])
    return values[0]


def record_calibre(scene: Scene, values: Values) -> None:
    for zone in ZONES:
        prefix = zone_prefix(zone)
        with values.attempt(metric.name for metric in calibre_metrics(zone)):
            values[f"{prefix}zone_coverage"] = coverage(scene.masks.field, scene.need_disc(), zone)
            for kind in CLASSES:
                _record_equivalents(scene, values, zone, kind)
            for tag in ("", "_four"):
                with values.attempt([f"{prefix}avr{tag}"]):
                    crae, crve = (values.need(f"{prefix}{name}{tag}_px") for name in EQUIVALENTS.values())
                    values[f"{prefix}avr{tag}"] = crae / crve


def _record_equivalents(scene: Scene, values: Values, zone: str, kind: str) -> None:
    stem, count = zone_prefix(zone) + EQUIVALENTS[kind], f"{zone_prefix(zone)}{kind}_trunks"
    with values.attempt([count, f"{stem}_px", f"{stem}_four_px", f"{stem}_hubbard_um"]):
        widths = sorted((trunk.widths[zone] for trunk in scene.counted_trunks(kind)), reverse=True)
        values[count] = len(widths)
        scene.need_zone(zone)

        def widest(needed: int) -> list[float]:
            if len(widths) < needed:
                found = f"the Standard zone has {len(widths)} of the {needed} {GROUPS[kind].lower()} that are needed"
                raise Unmeasurable(found)
            return widths[:needed]

        with values.attempt([f"{stem}_four_px", f"{stem}_hubbard_um"]):
            values[f"{stem}_four_px"] = knudtson(widest(FEWEST_TRUNKS), kind)
            if microns := scene.calibration.microns_per_pixel:
                values[f"{stem}_hubbard_um"] = parr_hubbard([width * microns for width in widths], kind)
        values[f"{stem}_px"] = knudtson(widest(TRUNKS_USED), kind)
