"""Direct a sketch away from the disc, and open its loops without losing length."""

import heapq
import math
from dataclasses import dataclass
from itertools import count

from napari_retina.vessels.disc import Disc
from napari_retina.vessels.sketch import Arm, Sketch, alignment

TOUCHES_DISC = 1.15  # disc radii from its centre, which allows for an oval disc
REACHES_DISC = 1.6  # a vessel that starts this near has only lost its first stretch
TURN_COST = 25


@dataclass(eq=False)
class Branch:
    """A vessel from a root or a fork to the next fork, a corner or its end."""

    path: list[int]
    parent: int
    reaches_disc: bool


def leaves_disc(sketch: Sketch, arm: Arm, disc: Disc | None) -> bool:
    """Whether the arm starts at a free end on the disc's margin, and is no mere bump there."""
    if disc is None:
        return False
    node = arm.path[0]
    distance = abs(sketch.places[node] - disc.centre)
    if distance > TOUCHES_DISC * disc.radius + 2 * sketch.radii[node] or sketch.degree(node) != 1:
        return False
    is_cut = distance < disc.radius + 1.5
    return is_cut or abs(sketch.places[arm.path[-1]] - disc.centre) > distance + sketch.radii[arm.path[-1]]


def grow_trees(sketch: Sketch, disc: Disc | None) -> list[Branch]:
    """Every strand exactly once, parents before their daughters."""
    branches: list[Branch] = []
    for nodes in list(sketch.pieces()):
        ends = [sketch.arms[node][0] for node in nodes if sketch.degree(node) == 1]
        roots = [arm for arm in ends if leaves_disc(sketch, arm, disc)]
        roots = roots or _roots_in_passing(sketch, nodes, disc)
        reaches_disc = bool(roots)
        if not roots:
            roots = [max(ends or sketch.arms[nodes[0]], key=lambda arm: _likeness_to_a_root(sketch, arm, disc))]
            start = sketch.places[roots[0].path[0]]
            reaches_disc = disc is not None and abs(start - disc.centre) < REACHES_DISC * disc.radius
        first_arms, daughters = _flow(sketch, roots)
        waiting = [(arm, -1) for arm in first_arms]
        for arm, parent in waiting:
            path = list(arm.path)
            # Where a loop was opened, the vessel runs on.
            while len(daughters.get(arm, ())) == 1 and not sketch.is_corner(arm.twin, daughters[arm][0]):
                arm = daughters[arm][0]
                path += arm.path[1:]
            waiting += [(daughter, len(branches)) for daughter in daughters.get(arm, ())]
            branches.append(Branch(path, parent, reaches_disc))
    return branches


def _roots_in_passing(sketch: Sketch, nodes: list[int], disc: Disc | None) -> list[Arm]:
    """Two trunks that meet at the disc's margin look like one vessel that comes and goes. Root it where it turns."""
    if disc is None:
        return []
    arms = [arm for node in nodes for arm in sketch.arms[node]]

    def distance(point: int) -> float:
        return abs(sketch.places[point] - disc.centre) / disc.radius

    arm, point = min(((arm, min(arm.path[::3], key=distance)) for arm in arms), key=lambda pair: distance(pair[1]))
    nearest_end = min((distance(node) for node in nodes if sketch.degree(node) == 1), default=math.inf)
    if distance(point) > min(REACHES_DISC, nearest_end - 0.25):
        return []
    sketch.split(arm, {arm.path.index(point)})
    return list(sketch.arms[point])


def _likeness_to_a_root(sketch: Sketch, arm: Arm, disc: Disc | None) -> float:
    """A piece starts at the end that is wide, near the disc, and runs straight on into its daughters."""
    score = math.log(sketch.course(arm.twin).radius + sketch.course(arm).radius)
    onward = [-_turn(sketch, arm, other) + 0.6 for other in sketch.arms[arm.path[-1]] if other is not arm.twin]
    score += min(onward, default=0)
    return score - (1.5 * abs(sketch.places[arm.path[0]] - disc.centre) / disc.radius if disc else 0) / 2


def _turn(sketch: Sketch, inflow: Arm, outflow: Arm) -> float:
    """0 straight on, 0.5 at a right angle, 1 straight back."""
    return (1 + alignment(sketch.course(inflow.twin).heading, sketch.course(outflow).heading)) / 2


def _flow(sketch: Sketch, roots: list[Arm]) -> tuple[list[Arm], dict[Arm, list[Arm]]]:
    """Feed each node as blood would: through wide vessels, and without turning back. Returns who feeds whom."""

    def resistance(arm: Arm) -> float:
        radii = [sketch.radii[point] for point in arm.path[:: len(arm.path) // 8 + 1]]
        return len(arm.path) * (sum(radii) / len(radii)) ** -2

    inflows: dict[int, Arm | None] = {arm.path[0]: None for arm in roots}
    ties = count()
    queue = [(resistance(arm), next(ties), arm) for root in inflows for arm in sketch.arms[root]]
    heapq.heapify(queue)
    offers: dict[Arm, float] = {arm: -sketch.course(arm).radius for _, _, arm in queue}
    feeding = set()
    while queue:
        cost, _, arm = heapq.heappop(queue)
        if arm.path[-1] not in inflows:
            inflows[arm.path[-1]] = arm
            feeding.add(arm)
            for onward in sketch.arms[arm.path[-1]]:
                if onward is not arm.twin:
                    offers[onward] = turn = _turn(sketch, arm, onward)
                    penalty = TURN_COST * max(turn - 0.4, 0) * 10 / sketch.course(onward).radius
                    heapq.heappush(queue, (cost + resistance(onward) + penalty, next(ties), onward))
    first_arms: list[Arm] = []
    daughters: dict[Arm, list[Arm]] = {}
    for arm, turn in offers.items():
        # A strand that closes a loop hangs from the end that it leaves more gently, and stops at the other.
        if arm in feeding or (arm.twin not in feeding and (turn, arm.path) < (offers[arm.twin], arm.twin.path)):
            inflow = inflows[arm.path[0]]
            (daughters.setdefault(inflow, []) if inflow else first_arms).append(arm)
    return first_arms, daughters
