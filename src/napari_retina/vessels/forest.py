"""One class's vessels as rooted trees of segments: the entry to this package."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from napari_retina.errors import Unmeasurable
from napari_retina.vessels.centrelines import Centrelines, Surroundings, refine
from napari_retina.vessels.crossings import mark_blobs, resolve_crossings
from napari_retina.vessels.disc import Disc
from napari_retina.vessels.ends import EndFit
from napari_retina.vessels.gaps import bridge_gaps
from napari_retina.vessels.polylines import Polylines, unit
from napari_retina.vessels.rooting import grow_trees
from napari_retina.vessels.sections import sample
from napari_retina.vessels.skeleton import Skeleton
from napari_retina.vessels.sketch import Sketch
from napari_retina.vessels.spurs import prune_spurs
from napari_retina.vessels.strays import attach_strays

MAX_NODES = 8000  # a retina has about a tenth of this
CORNER_POINTS, MIN_CORNER = 10, np.radians(50)  # a turn is judged over this many points on either side
RIM_SHARE = 0.025  # of the field's diameter


@dataclass(frozen=True, eq=False)
class Forest:
    """Arrays have an entry for each segment, parents first. Lines run away from the root."""

    lines: Polylines
    widths: np.ndarray
    """For each point of the lines; NaN where no width can be taken."""
    parents: np.ndarray
    """-1 for a root."""
    reaches_disc: np.ndarray
    ends_at_crossing: np.ndarray
    ends_at_other_class: np.ndarray
    head: EndFit
    tail: EndFit

    @cached_property
    def daughters(self) -> list[list[int]]:
        """One after a crossing or a corner, two or more after a fork."""
        daughters: list[list[int]] = [[] for _ in self.parents]
        for segment, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                daughters[parent].append(segment)
        return daughters

    @cached_property
    def daughter_counts(self) -> np.ndarray:
        return np.bincount(self.parents[self.parents >= 0], minlength=len(self.parents))

    def orders(self) -> np.ndarray:
        orders = [1] * len(self.parents)
        for segment, daughters in enumerate(self.daughters):
            for daughter in daughters:
                orders[daughter] = orders[segment] + (len(daughters) > 1)
        return np.where(self.reaches_disc, orders, np.nan)

    def strahler_orders(self) -> np.ndarray:
        orders = [1] * len(self.parents)
        for segment in reversed(range(len(orders))):
            if below := [orders[daughter] for daughter in self.daughters[segment]]:
                orders[segment] = max(below) + (below.count(max(below)) > 1)
        return np.array(orders, float)

    def downstream(self, segment: int) -> list[int]:
        """The segment and all that it feeds."""
        found = [segment]
        for member in found:
            found += self.daughters[member]
        return found


def draw_sketch(
    skeleton: Skeleton, vessel: np.ndarray, disc: Disc | None, scale: float, is_one_class: bool = False
) -> Sketch:
    """The undirected graph outside the disc, without spurs, gaps and crossings."""
    outside = abs(skeleton.places - disc.centre) >= disc.radius if disc else slice(None)
    sketch = Sketch(skeleton.places[outside], skeleton.posed[outside], skeleton.radii[outside])
    prune_spurs(sketch, disc)
    if len(sketch.arms) > MAX_NODES:
        raise Unmeasurable(f"the mask has over {MAX_NODES} ends and junctions, which is noise and no vessel tree")
    bridge_gaps(sketch, vessel, disc, scale)
    if disc and is_one_class:
        attach_strays(sketch, vessel, disc, scale)
    mark_blobs(sketch)
    resolve_crossings(sketch)
    for node in sketch.nodes(1, 1):
        for arm in list(sketch.arms.get(node, ())):  # a piece no longer than it is wide is a blot
            if sketch.degree(arm.path[-1]) == 1 and len(arm.path) < sketch.radii[arm.path[len(arm.path) // 2]] + 2:
                sketch.remove(arm)
    return sketch


def grow_forest(skeleton: Skeleton, image: np.ndarray, around: Surroundings) -> Forest | None:
    """None where the mask holds nothing long enough to be a vessel."""
    sketch = draw_sketch(skeleton, around.vessel, around.disc, around.scale, around.crossing is not None)
    branches = grow_trees(sketch, around.disc)
    if not branches:
        return None
    parents, reaches_disc = np.array([(branch.parent, branch.reaches_disc) for branch in branches]).T
    return _split(refine(sketch, branches, image, around), parents, reaches_disc > 0, around)


def _crossings(found: Centrelines, parents: np.ndarray) -> np.ndarray:
    lines = found.lines
    crossed = found.in_own_crossing | found.in_other_class
    crossed[lines.first] = crossed[lines.last] = False
    starts, stops = np.flatnonzero(np.diff(crossed, prepend=False, append=False)).reshape(-1, 2).T
    cuts = (starts + stops - 1) // 2
    # A tip that ends under another vessel does not cross it.
    is_tip = ~np.isin(lines.owner[cuts], parents)
    return cuts[~(is_tip & (stops == lines.last[lines.owner[cuts]]) & found.in_other_class[stops])]


def _rim_corners(lines: Polylines, around: Surroundings) -> np.ndarray:
    """Two vessels that fork or cross at the field's rim look like one that bounces off it."""
    back, ahead = (np.roll(lines.places, shift) - lines.places for shift in (CORNER_POINTS, -CORNER_POINTS))
    turns = abs(np.angle(-ahead * back.conj()))
    turns[(lines.rank < CORNER_POINTS) | (lines.rank >= lines.counts[lines.owner] - CORNER_POINTS)] = 0
    is_sharpest = turns == scipy.ndimage.maximum_filter1d(turns, 2 * CORNER_POINTS + 1)
    corners = np.flatnonzero(is_sharpest & (turns > MIN_CORNER))
    beyond = lines.places[corners] - unit(back + ahead)[corners] * RIM_SHARE * around.scale
    return corners[~sample(around.field, beyond)]


def _split(found: Centrelines, parents: np.ndarray, reaches_disc: np.ndarray, around: Surroundings) -> Forest:
    """Cut the branches into segments."""
    lines, crossings = found.lines, _crossings(found, parents)
    cuts = np.union1d(crossings, _rim_corners(lines, around))
    firsts, lasts = np.sort(np.concatenate([lines.first, cuts])), np.sort(np.concatenate([lines.last, cuts]))
    points = np.sort(np.concatenate([np.arange(len(lines.places)), cuts]))
    branch = lines.owner[firsts]
    last_segment = np.searchsorted(branch, np.arange(len(parents)), side="right") - 1
    fed_by = np.where(parents >= 0, last_segment[parents], -1)[branch]
    ends_at_crossing = np.isin(lasts, crossings)
    return Forest(
        lines=Polylines(lines.places[points], lasts - firsts + 1),
        widths=found.widths[points],
        parents=np.where(firsts == lines.first[branch], fed_by, np.arange(len(branch)) - 1),
        reaches_disc=reaches_disc[branch],
        ends_at_crossing=ends_at_crossing,
        ends_at_other_class=ends_at_crossing & found.in_other_class[lasts],
        head=found.head[branch],
        tail=found.tail[branch],
    )
