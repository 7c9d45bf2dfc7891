"""The rough, undirected graph of a skeleton, on which spurs, gaps and crossings are settled."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_retina.vessels.skeleton import NEIGHBOURS


class Mark(IntEnum):
    """What a point of a centreline is good for."""

    CLEAR = 0
    TIP = 1  # the vessel has a centre here, but not its width
    COVERED = 2  # in a junction's blob or a gap
    CROSSING = 3


class Course(NamedTuple):
    """How an arm runs once it has left its node's blob."""

    place: complex
    heading: complex
    radius: float


class Arm:
    """A strand, seen from one of its ends. ``twin`` is the same strand from the other."""

    __slots__ = ("course", "path", "twin")
    twin: "Arm"

    def __init__(self, path: list[int]) -> None:
        self.path = path
        self.course: Course | None = None


class Sketch:
    """Points are numbered, and a node is the point at which its arms start."""

    def __init__(self, places: np.ndarray, posed: np.ndarray, radii: np.ndarray) -> None:
        self.places: list[complex] = places.tolist()
        self.radii: list[float] = radii.tolist()
        self.marks = [Mark.CLEAR.value] * len(places)
        self.arms: dict[int, list[Arm]] = defaultdict(list)
        self.crossings: list[tuple[int, int]] = []
        """For each crossing that was resolved, a point on each of its two vessels."""
        for path in _chains(posed):
            self.add(path)

    def add(self, path: list[int]) -> None:
        forward, back = Arm(path), Arm(path[::-1])
        forward.twin, back.twin = back, forward
        self.arms[path[0]].append(forward)
        self.arms[path[-1]].append(back)

    def remove(self, arm: Arm) -> None:
        for side in (arm, arm.twin):
            node = side.path[0]
            self.arms[node].remove(side)
            if not self.arms[node]:
                del self.arms[node]

    def join(self, first: Arm, second: Arm, between: list[int]) -> None:
        """Make one strand of two, which meet at one node or are linked by the points between."""
        if first.twin is second and first.path[0] == second.path[0]:
            return
        self.remove(first)
        if first.twin is second:
            self.add(first.twin.path + between + second.path[:1])
            return
        self.remove(second)
        self.add(first.twin.path + between + second.path[first.path[0] == second.path[0] :])

    def split(self, arm: Arm, positions: set[int]) -> None:
        self.remove(arm)
        for first, last in pairwise(sorted({0, len(arm.path) - 1, *positions})):
            self.add(arm.path[first : last + 1])

    def dissolve(self, node: int) -> None:
        """A node with two arms is no node, unless it is a corner."""
        if self.degree(node) == 2 and not self.is_corner(*self.arms[node]):
            self.join(self.arms[node][0], self.arms[node][1], [])

    def is_corner(self, first: Arm, second: Arm) -> bool:
        """No vessel doubles back at a point. Two have met there, and measuring them as one would inflate tortuosity."""
        is_long = min(len(first.path), len(second.path)) > 4 * self.radii[first.path[0]] + 4
        return (
            is_long
            and first.twin is not second
            and alignment(self.course(first).heading, self.course(second).heading) > 0.05
        )

    def line(self, start: int, end: int, mark: Mark) -> list[int]:
        """New points, a pixel apart, strictly between two old ones."""
        origin, span = self.places[start], self.places[end] - self.places[start]
        count, first = max(int(abs(span)), 1), len(self.places)
        self.places += [origin + span * (step + 1) / (count + 1) for step in range(count)]
        self.radii += [min(self.radii[start], self.radii[end])] * count
        self.marks += [mark.value] * count
        return list(range(first, first + count))

    def degree(self, node: int) -> int:
        return len(self.arms.get(node, ()))

    def nodes(self, least: int, most: int = 99) -> list[int]:
        return [node for node, arms in self.arms.items() if least <= len(arms) <= most]

    def strands(self) -> Iterator[Arm]:
        """One arm of each strand."""
        return (arm for arms in self.arms.values() for arm in arms if arm.path[:2] <= arm.twin.path[:2])

    def pieces(self) -> Iterator[list[int]]:
        """The nodes of each connected piece."""
        seen = set()
        for start in self.arms:
            if start not in seen:
                seen.add(start)
                nodes = [start]
                for node in nodes:
                    for arm in self.arms[node]:
                        if arm.path[-1] not in seen:
                            seen.add(arm.path[-1])
                            nodes.append(arm.path[-1])
                yield nodes

    def steps_within(self, path: list[int], distance: float) -> int:
        """How many of the path's first points lie within the distance of its start."""
        places, origin = self.places, self.places[path[0]]
        count = min(int(distance / 1.5), len(path))
        while count < len(path) and abs(places[path[count]] - origin) <= distance:
            count += 1
        return count

    def mark(self, arm: Arm, distance: float, mark: Mark) -> None:
        marks, value = self.marks, mark.value
        for point in arm.path[: self.steps_within(arm.path, distance)]:
            if marks[point] < value:
                marks[point] = value

    def course(self, arm: Arm) -> Course:
        if arm.course is None:
            path, blob = arm.path, self.radii[arm.path[0]]
            far = min(self.steps_within(path, 5 * blob + 7), len(path) - 1)
            near = min(self.steps_within(path, blob + 0.5), far // 2)
            start, span = self.places[path[near]], self.places[path[far]] - self.places[path[near]]
            radii = sorted([self.radii[point] for point in path[near : far + 1]])
            arm.course = Course(start, span / (abs(span) or 1), radii[len(radii) // 2])
        return arm.course


def alignment(first: complex, second: complex) -> float:
    """The cosine of the angle between two unit headings."""
    return (first * second.conjugate()).real


def _chains(pixels: np.ndarray) -> Iterator[list[int]]:
    """The runs between ends and junctions, of pixels that come as (row, column) in raster order."""
    if not len(pixels):
        return
    width = int(np.ptp(pixels[:, 1])) + 3
    keys = pixels @ (width, 1)
    wanted = keys + (NEIGHBOURS @ (width, 1))[:, None]
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    linked = keys[found] == wanted
    linked[1::2] &= ~(linked[0::2] | np.roll(linked[0::2], -1, axis=0))  # no short cuts across corners
    degrees = linked.sum(0)
    # Where a pixel has two neighbours, their sum less the last pixel is the next one.
    sums, is_plain = (found * linked).sum(0).tolist(), (degrees == 2).tolist()
    seen = np.zeros(len(keys), bool)
    walked = set()

    def walk(node: int, point: int) -> list[int]:
        path = [node, point]
        while is_plain[point] and point != node:
            point = sums[point] - path[-2]
            path.append(point)
        walked.add((point, path[-2]))
        seen[path] = True
        return path

    nodes = np.flatnonzero(degrees != 2)
    rows, sides = np.nonzero(linked[:, nodes].T)
    for node, point in zip(nodes[rows].tolist(), found[sides, nodes[rows]].tolist()):
        if (node, point) not in walked:
            yield walk(node, point)
    for node in np.flatnonzero(~seen & (degrees == 2)).tolist():
        if not seen[node]:  # a ring
            yield walk(node, int(found[linked[:, node].argmax(), node]))
