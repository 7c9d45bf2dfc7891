"""One-click corrections. Each takes the masks, their measurements and a place, and returns new masks."""

from dataclasses import replace

import cv2
import networkx as nx
import numpy as np
import scipy

from napari_retina.errors import RetinaError
from napari_retina.metrics.measurements import Measurements
from napari_retina.segmentation import Point, Segmentation

CLICK_REACH = 0.015  # of the field's diameter
USUAL_DISC = 0.13  # its diameter, as a share of a 45° field's


def segment_at(measurements: Measurements, place: Point) -> int | None:
    distances = [np.hypot(*(line - place).T).min() for line in measurements.centrelines]
    if not distances or min(distances) > CLICK_REACH * measurements.summary["field_diameter_px"] + 3:
        return None
    return int(np.argmin(distances))


def swap_segment(masks: Segmentation, measurements: Measurements, place: Point) -> Segmentation:
    kind, segment = _need_segment(measurements, place)
    return _swapped(masks, kind, _pixels_of(masks, measurements, kind, {segment}))


def swap_tree(masks: Segmentation, measurements: Measurements, place: Point) -> Segmentation:
    kind, segment = _need_segment(measurements, place)
    tree = {segment, *nx.descendants(measurements.graphs[kind], segment)}
    return _swapped(masks, kind, _pixels_of(masks, measurements, kind, tree))


def delete_segment(masks: Segmentation, measurements: Measurements, place: Point) -> Segmentation:
    kind, segment = _need_segment(measurements, place)
    kept = ~_pixels_of(masks, measurements, kind, {segment})
    classes = {kind: getattr(masks, kind) & kept} if hasattr(masks, kind) else {}
    return replace(masks, vessel=masks.vessel & kept, **classes).repaired()


def toggle_trunk(masks: Segmentation, measurements: Measurements, place: Point) -> Segmentation:
    """Leave the nearest trunk out of CRAE or CRVE, or take it back in."""
    middles = [sections.mean(1) for sections in measurements.cross_sections]
    distances = [np.hypot(*(middle - place).T).min() for middle in middles]
    if not distances or min(distances) > 3 * CLICK_REACH * measurements.summary["field_diameter_px"]:
        raise RetinaError("There is no trunk here. Point at its cross-sections in the Standard zone.")
    index = int(np.argmin(distances))
    trunk = measurements.trunks.iloc[index]
    if not trunk.left_out:
        return replace(masks, left_out=(*masks.left_out, (float(trunk.row), float(trunk.column))))
    mark = min(masks.left_out, key=lambda point: np.hypot(*(middles[index] - point).T).min())
    return replace(masks, left_out=tuple(point for point in masks.left_out if point != mark))


def place_disc(masks: Segmentation, measurements: Measurements, place: Point, radius: float = 0) -> Segmentation:
    """Without a radius, the disc keeps its size."""
    summary = measurements.summary
    radius = radius or np.nan_to_num(summary["disc_diameter_px"], nan=USUAL_DISC * summary["field_diameter_px"]) / 2
    rows, columns = np.ogrid[: masks.field.shape[0], : masks.field.shape[1]]
    disc = (rows - place[0]).astype(np.float32) ** 2 + (columns - place[1]).astype(np.float32) ** 2 <= radius**2
    return replace(masks, disc=disc & _need_in_view(masks, place))


def move_fovea(masks: Segmentation, measurements: Measurements, place: Point) -> Segmentation:
    """A click on the fovea itself removes it."""
    _need_in_view(masks, place)
    reach = CLICK_REACH * measurements.summary["field_diameter_px"] / 3
    is_on_it = masks.fovea is not None and np.hypot(*np.subtract(masks.fovea, place)) < reach
    return replace(masks, fovea=None if is_on_it else place)


def _need_in_view(masks: Segmentation, place: Point) -> np.ndarray:
    row, column = (round(at) for at in place)
    if not (0 <= row < masks.field.shape[0] and 0 <= column < masks.field.shape[1] and masks.field[row, column]):
        raise RetinaError("That place is outside the field of view.")
    return masks.field


def _need_segment(measurements: Measurements, place: Point) -> tuple[str, int]:
    if (segment := segment_at(measurements, place)) is None:
        raise RetinaError("There is no vessel here. Point at a centreline outside the disc.")
    return next(kind for kind, graph in measurements.graphs.items() if segment in graph), segment


def _swapped(masks: Segmentation, kind: str, pixels: np.ndarray) -> Segmentation:
    """An unclassified vessel becomes an artery, and so a vein at the second swap."""
    if kind == "artery":
        return replace(masks, artery=masks.artery & ~pixels, vein=masks.vein | pixels)
    return replace(masks, artery=masks.artery | pixels, vein=masks.vein & ~pixels, why_unclassified=None)


def _pixels_of(masks: Segmentation, measurements: Measurements, kind: str, segments: set[int]) -> np.ndarray:
    """The pixels that lie nearer to these segments' walls than to any other's. A parent keeps its full width."""
    members = [segment for _, segment in measurements.graphs[kind].edges]
    widths = dict(zip(members, (width for _, _, width in measurements.graphs[kind].edges(data="diameter_mean_px"))))
    usual = np.median([width for width in widths.values() if width] or [4])
    near = np.zeros(masks.field.shape, np.uint8)
    for segment in segments:
        line = np.rint(measurements.centrelines[segment][:, ::-1]).astype(np.int32)
        cv2.polylines(near, [line], False, 1, int(3 * (widths[segment] or 2 * usual)) + 6)
    mask = getattr(masks, kind) if hasattr(masks, kind) else masks.vessel & ~(masks.artery | masks.vein)
    pixels = np.argwhere(near.view(bool) & mask)

    def beyond_walls(chosen: list[int]) -> np.ndarray:
        if not chosen:
            return np.full(len(pixels), np.inf)
        lines = [measurements.centrelines[segment] for segment in chosen]
        radii = np.repeat([(widths[segment] or usual) / 2 for segment in chosen], [len(line) for line in lines])
        distances, nearest = scipy.spatial.KDTree(np.concatenate(lines)).query(pixels)
        return distances - radii[nearest]

    others = beyond_walls([segment for segment in members if segment not in segments])
    owned = np.zeros_like(mask)
    owned[tuple(pixels[(others > 0) & (beyond_walls(list(segments)) < others)].T)] = True
    return owned
