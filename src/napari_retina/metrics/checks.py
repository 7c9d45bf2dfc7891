"""RMHAS's checks after segmentation. They decide which of a cohort's tables a value goes to."""

from typing import NamedTuple

from napari_retina.metrics.catalogue import CLASSES, GROUPS, calibre_metrics, image_metrics
from napari_retina.metrics.tables import Tables

IMAGE, STANDARD_ZONE, WHOLE_FUNDUS = "image", "standard zone", "whole fundus"
FEWEST_VESSELS = 2


class Exclusion(NamedTuple):
    scope: str
    reason: str


def check(tables: Tables, missing: dict[str, str]) -> list[Exclusion]:
    reasons = dict.fromkeys(missing[name] for name in ("crae_px", "crve_px") if name in missing)
    exclusions = [Exclusion(STANDARD_ZONE, "; ".join(reasons))] if reasons else []
    lacking = []
    for group in ["vessel"] if tables.scene.masks.why_unclassified else CLASSES:
        if (name := f"{group}_segment_count") in missing:
            lacking.append(missing[name])
        elif (count := _separate_vessels(tables, group)) < FEWEST_VESSELS:
            lacking.append(f"there are {count} of the {FEWEST_VESSELS} {GROUPS[group].lower()} that are needed")
    return exclusions + ([Exclusion(WHOLE_FUNDUS, "; ".join(lacking))] if lacking else [])


def zone_columns() -> list[str]:
    """What a failed zone check empties. Counts and coverage say why, and the four widest exist for just these eyes."""
    zoned = {metric.name for zone in ("standard", "extended") for metric in calibre_metrics(zone)}
    return [
        name
        for name, metric in image_metrics().items()
        if ((metric.converted_from or name) in zoned or name.startswith(("standard_", "extended_")))
        and not any(word in name for word in ("_trunks", "_coverage", "_four"))
    ]


def _separate_vessels(tables: Tables, group: str) -> int:
    """Trees with a segment that is long enough to be listed. Without a disc to part them, its segments."""
    if not tables.scene.disc:
        return int((tables.is_listed & ((tables.segments["vessel_type"] == group) | (group == "vessel"))).sum())
    return sum(
        any(tables.is_listed[tables.offsets[kind] + member] for member in forest.downstream(root))
        for kind, forest in tables.scene.forests.items()
        if group in (kind, "vessel")
        for root in (forest.parents < 0).nonzero()[0].tolist()
    )
