"""Tell a crossing of two vessels from two forks, and mark the blobs in which no width can be taken."""

import math
from itertools import combinations

from napari_retina.vessels.sketch import Arm, Mark, Sketch, alignment

MAX_BEND = math.radians(40)
MAX_SHARED_RADII = 9  # two vessels that cross at 25° share this much of their length
MAX_WIDTH_RATIO = 1.8
PAIRINGS = ((0, 2, 1, 3), (0, 3, 1, 2), (0, 1, 2, 3))


def mark_blobs(sketch: Sketch) -> None:
    for node, arms in sketch.arms.items():
        if len(arms) == 1:
            sketch.mark(arms[0], max(sketch.course(arms[0]).radius, sketch.radii[node]) + 1, Mark.TIP)
        else:
            for arm in arms:
                sketch.mark(arm, blob_reach(sketch, arm), Mark.COVERED)


def blob_reach(sketch: Sketch, arm: Arm) -> float:
    """How far along an arm its junction reaches. Daughters that part slowly widen their parent long before."""
    node = arm.path[0]
    others = [sketch.course(other) for other in sketch.arms[node] if other is not arm]
    overlap = 0.0
    for first, second in combinations(others, 2):
        sine = max(math.sqrt(max(1 - alignment(first.heading, second.heading), 0) / 2), 0.2)
        overlap = max(overlap, (first.radius + second.radius) / 2 * (1 / sine - 1) / (1 + sine))
    return 1.3 * sketch.radii[node] + 1 + overlap


def resolve_crossings(sketch: Sketch) -> None:
    """Thinning draws an X as one node of four arms, or as two of three. Either becomes two unbroken strands."""
    found = [(_best_pairing(sketch, sketch.arms[node], 3)[0], node, node) for node in sketch.nodes(4, 4)]
    for node in sketch.nodes(3, 3):
        for link in sketch.arms[node]:
            if node < link.path[-1] and (arms := _arms_around(sketch, link)):
                found.append((_best_pairing(sketch, arms, 2)[0], node, link.path[-1]))
    for cost, node, other in sorted(found):
        if cost <= 1:
            _uncross(sketch, node, other)


def _arms_around(sketch: Sketch, link: Arm) -> list[Arm]:
    """The four outer arms, where the link is short enough to be the shared part of a crossing."""
    ends = link.path[0], link.path[-1]
    if len(link.path) > MAX_SHARED_RADII * max(sketch.radii[ends[0]], sketch.radii[ends[1]]) + 2:
        return []
    arms = [arm for end in ends for arm in sketch.arms[end] if arm.path[-1] not in ends]
    return arms if len(arms) == 4 and sketch.degree(ends[0]) == sketch.degree(ends[1]) == 3 else []


def _best_pairing(sketch: Sketch, arms: list[Arm], choices: int) -> tuple[float, tuple[int, ...]]:
    return min(
        (max(_misfit(sketch, arms[a], arms[b]), _misfit(sketch, arms[c], arms[d])), (a, b, c, d))
        for a, b, c, d in PAIRINGS[:choices]
    )


def _misfit(sketch: Sketch, first: Arm, second: Arm) -> float:
    """Up to 1 where two arms can be one vessel: in line, and alike in width."""
    a, b = sketch.course(first), sketch.course(second)
    span = b.place - a.place
    span /= abs(span) or 1
    least = min(alignment(-a.heading, b.heading), alignment(-a.heading, span), alignment(span, b.heading))
    ratio = (max(a.radius, b.radius) + 0.5) / (min(a.radius, b.radius) + 0.5)
    return max(math.acos(min(max(least, -1), 1)) / MAX_BEND, (ratio - 1) / (MAX_WIDTH_RATIO - 1))


def _uncross(sketch: Sketch, node: int, other: int) -> None:
    links = [arm for arm in sketch.arms.get(node, ()) if arm.path[-1] == other]
    if node == other:
        arms = [] if links else list(sketch.arms.get(node, ()))
    else:
        arms = _arms_around(sketch, links[0]) if links else []
    if len(arms) != 4:
        return  # a better crossing has taken one of the nodes
    a, b, c, d = _best_pairing(sketch, arms, 3 if node == other else 2)[1]
    for arm in arms:
        sketch.mark(arm, sketch.radii[arm.path[0]], Mark.CROSSING)
    sketch.crossings.append((arms[a].path[1], arms[c].path[1]))
    if node != other:
        sketch.remove(links[0])
    # Joining the first pair may rebuild an arm of the second, so arms are found again by their first points.
    for starts in [(arms[a].path[:2], arms[b].path[:2]), (arms[c].path[:2], arms[d].path[:2])]:
        first, second = (next(arm for arm in sketch.arms[start[0]] if arm.path[:2] == start) for start in starts)
        sketch.join(first, second, [] if node == other else sketch.line(node, other, Mark.CROSSING))
