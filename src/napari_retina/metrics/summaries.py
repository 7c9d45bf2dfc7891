"""Summarise arteries, veins and all vessels over the whole field, each zone, each sector and each order."""

import cv2
import numpy as np
import scipy

from napari_retina.errors import Unmeasurable
from napari_retina.metrics import catalogue
from napari_retina.metrics.catalogue import BRANCHING, CLASSES, FRACTAL, GROUPS, ORDERS, SECTORS, SHAPE, ZONES
from napari_retina.metrics.fractal import dimensions
from napari_retina.metrics.landmarks import need_axis
from napari_retina.metrics.regions import CELLS, REGION_CELLS
from napari_retina.metrics.tables import Tables
from napari_retina.metrics.values import Values
from napari_retina.vessels.polylines import quotient
from napari_retina.vessels.sections import sample

PARTS = (*REGION_CELLS, *ORDERS)
IN_REGION = np.array(list(REGION_CELLS.values())).T
AREA_GRID = 256  # areas are summed on a grid at least this fine
SAME_CROSSING = 0.015  # of the field's diameter
NAMES = {
    (part, group): {m.name: catalogue.summary_name(part, group, m.name) for m in catalogue.summarised(part)}
    for part in PARTS
    for group in GROUPS
}
NOTHING_THERE = {metric.name: "there is no measurable junction here" for metric in BRANCHING}


def record_summaries(tables: Tables, values: Values) -> None:
    scene = tables.scene
    areas = _areas(tables)
    parts = [part for part in PARTS if _is_in_view(tables, part, areas["field"], values)]
    _record_crossings(tables, parts, values)
    members = _Members(tables) if scene.forests else None
    for group in GROUPS:
        with values.attempt(name for part in parts for name in NAMES[part, group].values()):
            scene.need_mask(group)
            _record(values, group, parts, {"area_density": quotient(areas[group], areas["field"])})
            _record_fractals(tables, group, parts, values)
            kinds = scene.need_forests(group)
            assert members
            _record(values, group, parts, members.summarise(kinds, areas["field"]))


def _record(values: Values, group: str, parts: list[str], measures: dict[str, np.ndarray]) -> None:
    for measure, by_part in measures.items():
        reason = NOTHING_THERE.get(measure, "there is no measurable segment here")
        for part, value in zip(PARTS, by_part.tolist()):
            if part in parts and (name := NAMES[part, group].get(measure)):
                values.record(name, value, reason)


def _is_in_view(tables: Tables, part: str, field_areas: np.ndarray, values: Values) -> bool:
    names = (name for group in GROUPS for name in (*NAMES[part, group].values(), f"{part}_crossing_count"))
    with values.attempt(names):
        if part in ZONES:
            tables.scene.need_zone(part)
        elif part in ORDERS:
            tables.scene.need_disc()
        elif part in SECTORS:
            need_axis(tables.scene)
            if field_areas[PARTS.index(part)] < 0.02 * field_areas[0]:
                raise Unmeasurable(f"the {part} sector is out of view")
        return True
    return False


def _areas(tables: Tables) -> dict[str, np.ndarray]:
    """Each mask's area in each part."""
    scene, areas = tables.scene, {}
    height, width = scene.masks.field.shape
    step = max(min(scene.scale // AREA_GRID, height, width), 1)
    rows, columns = ((np.arange(side // step) + 0.5) * step - 0.5 for side in (height, width))
    cells = scene.atlas.cells((columns + 1j * rows[:, None]).astype(np.complex64)).ravel()
    for name in ("field", *GROUPS):
        mask = getattr(scene.masks, name)
        whole = mask[: len(rows) * step, : len(columns) * step].view(np.uint8) * np.uint8(255)
        shares = cv2.resize(whole, (len(columns), len(rows)), interpolation=cv2.INTER_AREA).ravel()
        areas[name] = np.zeros(len(PARTS))
        areas[name][: len(REGION_CELLS)] = np.bincount(cells, shares, CELLS) @ IN_REGION * step**2 / 255
        areas[name][0] = np.count_nonzero(mask)
    return areas


def _record_fractals(tables: Tables, group: str, parts: list[str], values: Values) -> None:
    scene = tables.scene
    found = [skeleton for kind, skeleton in scene.skeletons.items() if group in (kind, "vessel")]
    if not found:
        return
    places = np.concatenate([part for skeleton in found for part in (skeleton.places, skeleton.solid)])
    cells = scene.atlas.cells(places)
    for part in {"", *ZONES}.intersection(parts):
        names = [NAMES[part, group][metric.name] for metric in FRACTAL]
        with values.attempt(names):
            d0, d1, d2 = dimensions(places[REGION_CELLS[part][cells]])
            values.update(zip(names, map(float, (d0, d0, d1, d2))))


def _record_crossings(tables: Tables, parts: list[str], values: Values) -> None:
    scene = tables.scene
    names = {part: f"{part}_crossing_count".lstrip("_") for part in parts if part in ("", *ZONES)}
    with values.attempt(names.values()):
        forests = [scene.forests[scene.need_forests(kind)[0]] for kind in CLASSES]
        places = np.concatenate([f.lines.places[f.lines.last[f.ends_at_other_class]] for f in forests])
        # A crossing is seen from both vessels, or only from the lower one where just the upper was drawn.
        tree = scipy.spatial.KDTree(np.c_[places.real, places.imag])
        repeats = tree.query_pairs(SAME_CROSSING * scene.scale, output_type="ndarray")[:, 1]
        cells = scene.atlas.cells(np.delete(places, repeats))
        values.update({name: int(REGION_CELLS[part][cells].sum()) for part, name in names.items()})


class _Members:
    """How far each segment, junction and tip belongs to each part."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        scene, lines, segments, junctions = tables.scene, tables.lines, tables.segments, tables.junctions
        cells = scene.atlas.cells(lines.places)
        in_order = np.minimum(segments["order"], len(ORDERS))[:, None] == np.arange(1, len(ORDERS) + 1)

        def by_part(weights: np.ndarray) -> np.ndarray:
            sums = np.bincount(lines.owner * CELLS + cells, weights, len(lines.counts) * CELLS).reshape(-1, CELLS)
            return np.hstack([sums @ IN_REGION, in_order * sums.sum(1, keepdims=True)])

        clear = np.isfinite(tables.widths) * lines.shares
        self.lengths = by_part(lines.shares)
        self.diameters = quotient(by_part(np.nan_to_num(tables.widths) * clear), by_part(clear))
        self.last_points = np.hstack([IN_REGION[cells[lines.last]], in_order])
        self.forks = self.last_points[junctions["parent_segment"]]
        beyond = lines.places[lines.last] + lines.tangents[lines.last] * (np.fmax(segments["diameter_mean_px"], 2) + 2)
        self.is_tip = ~np.isin(segments["segment"], segments["parent_segment"]) & sample(scene.masks.field, beyond)

    def summarise(self, kinds: list[str], field_areas: np.ndarray) -> dict[str, np.ndarray]:
        segments, junctions = self.tables.segments, self.tables.junctions
        is_member, is_fork = (np.isin(table["vessel_type"], kinds) for table in (segments, junctions))
        weights = self.lengths * (is_member & self.tables.is_listed)[:, None]
        measures = {}
        for metric in SHAPE:
            column = self.diameters if metric.name == "diameter_mean_px" else segments[metric.name][:, None]
            known = np.isfinite(column)
            measures[metric.name] = quotient((weights * np.where(known, column, 0)).sum(0), (weights * known).sum(0))
        for metric in BRANCHING:
            measures[metric.name] = _medians(junctions[metric.name][is_fork], self.forks[is_fork])
        return measures | {
            "length_density_per_px": quotient(self.lengths[is_member].sum(0), field_areas),
            "segment_count": (weights > 0).sum(0),
            "junction_count": self.forks[is_fork].sum(0),
            "end_count": self.last_points[is_member & self.is_tip].sum(0),
        }


def _medians(column: np.ndarray, belongs: np.ndarray) -> np.ndarray:
    """numpy's nanmedian is ten times slower, and warns of an empty part."""
    ranked = np.sort(np.vstack([np.where(belongs, column[:, None], np.nan), np.full(len(PARTS), np.nan)]), axis=0)
    counts, parts = np.isfinite(ranked).sum(0), np.arange(len(PARTS))
    return (ranked[(counts - 1) // 2, parts] + ranked[counts // 2, parts]) / 2
