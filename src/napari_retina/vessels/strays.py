"""Attach a tree that was cut off under a vessel of the other class, where a fork hides the ends that would meet."""

import numpy as np
import scipy

from napari_retina.vessels.disc import Disc
from napari_retina.vessels.gaps import open_length
from napari_retina.vessels.rooting import leaves_disc
from napari_retina.vessels.sketch import Mark, Sketch

REACH_SHARE, MIN_TREE_SHARE = 0.04, 0.06  # of the field's diameter
MAX_OPEN_PX = 1.5
STRIDE = 3
ROUNDS = 3  # a tree that has been attached may feed the next


def attach_strays(sketch: Sketch, vessel: np.ndarray, disc: Disc, scale: float) -> None:
    rooted, strays = [], []
    for nodes in sketch.pieces():
        arms = [arm for node in nodes for arm in sketch.arms[node] if arm.path[:2] <= arm.twin.path[:2]]
        points = [point for arm in arms for point in arm.path[1:-1:STRIDE]]
        if any(leaves_disc(sketch, sketch.arms[node][0], disc) for node in nodes):
            rooted += points
        elif STRIDE * len(points) > MIN_TREE_SHARE * scale:
            strays.append(np.array(points))
    if not (rooted and strays):
        return
    places, radii = np.array(sketch.places), np.array(sketch.radii)
    targets, waiting = np.array(rooted), [(points, _base(points, places, radii, disc)) for points in strays]
    for _ in range(ROUNDS):
        tree, attached = (
            scipy.spatial.KDTree(np.c_[places[targets].real, places[targets].imag], balanced_tree=False),
            [],
        )
        for index, (_, base) in enumerate(waiting):
            distances, nearest = tree.query(
                np.c_[places[base].real, places[base].imag], 8, distance_upper_bound=REACH_SHARE * scale
            )
            is_near = np.isfinite(distances)
            starts, ends = np.repeat(base, is_near.sum(1)), targets[nearest[is_near]]
            spans = places[ends] - places[starts]
            fits = (radii[ends] > 0.6 * radii[starts]) & (open_length(vessel, places[starts], spans) <= MAX_OPEN_PX)
            if fits.any():
                best = np.where(fits, abs(spans) / radii[starts], np.inf).argmin()
                _link(sketch, int(starts[best]), int(ends[best]))
                attached.append(index)
        if not attached:
            break
        targets = np.concatenate([waiting[index][0] for index in attached])
        waiting = [stray for index, stray in enumerate(waiting) if index not in attached]


def _base(points: np.ndarray, places: np.ndarray, radii: np.ndarray, disc: Disc) -> np.ndarray:
    """Where a tree can have been fed: its wide part, near the disc."""
    wide = points[radii[points] >= 0.7 * np.sort(radii[points])[-len(points) // 8]]
    distances = abs(places[wide] - disc.centre)
    return wide[distances < distances.min() + disc.radius / 2]


def _link(sketch: Sketch, start: int, end: int) -> None:
    nodes = []
    for point in (start, end):
        arm = next((arm for arm in sketch.strands() if point in arm.path), None)
        if arm is None:
            return
        # A point near a free end stands for that end, or a stub would be left beside the link.
        for side in (arm, arm.twin):
            if sketch.degree(side.path[0]) == 1 and side.path.index(point) <= 3 * sketch.radii[point] + STRIDE:
                point = side.path[0]
        sketch.split(arm, {arm.path.index(point)})
        nodes.append(point)
    sketch.add([nodes[0], *sketch.line(nodes[0], nodes[1], Mark.COVERED), nodes[1]])
    for node in nodes:
        sketch.dissolve(node)
