"""Carry a vessel across a small gap, and under a vessel of the other class."""

from collections import defaultdict

import numpy as np
import scipy

from napari_retina.vessels.disc import Disc
from napari_retina.vessels.rooting import leaves_disc
from napari_retina.vessels.sections import sample
from napari_retina.vessels.sketch import Arm, Mark, Sketch

# A gap's open length is what no vessel of any class covers. Shares are of the field's diameter.
OPEN_SHARE, OPEN_WIDTHS, OPEN_PX = 0.01, 1.5, 5
COVERED_SHARE = 0.07
MAX_BEND = np.radians(42)
MAX_WIDTH_RATIO = 2.2
PROBES = np.linspace(0, 1, 26)[1:-1]


def bridge_gaps(sketch: Sketch, vessel: np.ndarray, disc: Disc | None, scale: float) -> None:
    _join_facing_ends(sketch, vessel, disc, scale)
    _join_ends_to_walls(sketch, vessel, disc, scale)


def _loose_ends(sketch: Sketch, disc: Disc | None) -> tuple[list[Arm], np.ndarray, np.ndarray, np.ndarray]:
    """Each free end's arm, place, outward heading and radius. A speck has no heading, so it is none."""
    arms = [sketch.arms[node][0] for node in sketch.nodes(1, 1)]
    arms = [arm for arm in arms if len(arm.path) > 3 and not leaves_disc(sketch, arm, disc)]
    courses = np.array([sketch.course(arm) for arm in arms], complex).reshape(-1, 3)
    return arms, np.array([sketch.places[arm.path[0]] for arm in arms], complex), -courses[:, 1], courses[:, 2].real


def _open_limit(radius: np.ndarray, scale: float) -> np.ndarray:
    return np.maximum(2 * OPEN_WIDTHS * radius, max(OPEN_SHARE * scale, OPEN_PX))


def open_length(vessel: np.ndarray, start: np.ndarray, span: np.ndarray) -> np.ndarray:
    return abs(span) * (1 - sample(vessel, start[:, None] + span[:, None] * PROBES).mean(1))


def _join_facing_ends(sketch: Sketch, vessel: np.ndarray, disc: Disc | None, scale: float) -> None:
    arms, places, headings, radii = _loose_ends(sketch, disc)
    if len(arms) < 2:
        return
    reach = np.minimum(_open_limit(radii, scale) + 4 * radii + COVERED_SHARE * scale, 0.1 * scale + 80)
    a, b = scipy.spatial.KDTree(np.c_[places.real, places.imag]).query_pairs(reach.max(), output_type="ndarray").T
    # Seen from a little way back, since thinning bends the last pixels towards a corner of the cut.
    backed = places - headings * (radii + 1)
    span, aim = places[b] - places[a], backed[b] - backed[a]
    bends = np.maximum(abs(np.angle(aim * headings[a].conj())), abs(np.angle(-aim * headings[b].conj())))
    thin, wide = np.minimum(radii[a], radii[b]), np.maximum(radii[a], radii[b])
    likely = (bends < MAX_BEND) & (wide < MAX_WIDTH_RATIO * thin + 0.5) & (abs(span) < np.minimum(reach[a], reach[b]))
    a, b, span, bends, thin = (values[likely] for values in (a, b, span, bends, thin))
    share = open_length(vessel, places[a], span) / _open_limit(thin, scale)
    for pair in np.argsort(share + 2 * bends + abs(span) / reach[a]):
        start, end = arms[a[pair]].path[0], arms[b[pair]].path[0]
        if share[pair] <= 1 and sketch.degree(start) == sketch.degree(end) == 1:
            first, second = sketch.arms[start][0], sketch.arms[end][0]
            if first.twin is not second:
                for arm in (first, second):
                    sketch.mark(arm, 1.5 * sketch.course(arm).radius + 1, Mark.COVERED)
                sketch.join(first, second, sketch.line(start, end, Mark.COVERED))


def _join_ends_to_walls(sketch: Sketch, vessel: np.ndarray, disc: Disc | None, scale: float) -> None:
    """A branch that stops just short of its parent. Only the end that faces the disc is joined: a tip is free."""
    arms, places, headings, radii = _loose_ends(sketch, disc)
    strands = list(sketch.strands())
    if not arms or len(strands) < 2:
        return
    points = np.concatenate([strand.path for strand in strands])
    owners = np.repeat(np.arange(len(strands)), [len(strand.path) for strand in strands])
    targets, target_radii = np.array(sketch.places)[points], np.array(sketch.radii)[points]
    reach = _open_limit(radii, scale) / 2 + radii + COVERED_SHARE * scale / 2
    ahead = places[:, None] + headings[:, None] * reach[:, None] * np.linspace(0.2, 1, 5)
    tree = scipy.spatial.KDTree(np.c_[targets.real, targets.imag], balanced_tree=False, compact_nodes=False)
    nearest = tree.query(np.stack([ahead.real, ahead.imag], -1))[1]
    span = targets[nearest] - places[:, None]
    bends = np.where(abs(span) > 0, abs(np.angle(span * headings[:, None].conj())), np.pi)
    best = np.arange(len(arms)), np.where(bends < MAX_BEND, abs(span) * (1 + bends), np.inf).argmin(1)
    nearest, span = nearest[best], span[best]
    fits = (
        (bends[best] < MAX_BEND) & (abs(span) < reach + target_radii[nearest]) & (target_radii[nearest] > 0.8 * radii)
    )
    fits &= open_length(vessel, places, span) <= np.maximum(_open_limit(radii, scale) / 2, OPEN_PX - 1)
    piece, is_rooted = _pieces(sketch, disc)
    cuts, links = defaultdict(set), []
    for end in sorted(np.flatnonzero(fits), key=lambda end: abs(span[end]) / radii[end] ** 2):
        node, strand, target = arms[end].path[0], strands[owners[nearest[end]]], int(points[nearest[end]])
        own, other = piece[node], piece[strand.path[0]]
        far_end = sketch.places[arms[end].path[-1]]
        runs_outward = disc is None or abs(far_end - disc.centre) > abs(places[end] - disc.centre) - abs(span[end])
        if own != other and not is_rooted[own] and runs_outward:
            is_rooted[own] = True
            sketch.mark(arms[end], 1.5 * radii[end] + 1, Mark.COVERED)
            cuts[strand].add(strand.path.index(target))
            links.append([node, *sketch.line(node, target, Mark.COVERED), target])
    for strand, positions in cuts.items():
        sketch.split(strand, positions)
    for link in links:
        sketch.add(link)
    for link in links:
        sketch.dissolve(link[0])
        sketch.dissolve(link[-1])


def _pieces(sketch: Sketch, disc: Disc | None) -> tuple[dict[int, int], list[bool]]:
    """Each node's connected piece, and whether each piece leaves the disc."""
    pieces = list(sketch.pieces())
    is_rooted = [any(leaves_disc(sketch, sketch.arms[node][0], disc) for node in nodes) for nodes in pieces]
    return {node: index for index, nodes in enumerate(pieces) for node in nodes}, is_rooted
