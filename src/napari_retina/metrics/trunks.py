"""Find the trunks that cross the Standard zone, each once."""

from dataclasses import dataclass

import numpy as np

from napari_retina.metrics.regions import ZONE_RADII
from napari_retina.vessels.disc import Disc
from napari_retina.vessels.forest import Forest

# All in disc radii.
MIN_SPAN = 0.25  # how far into the zone a trunk must reach
MIN_LOOSE_SPAN = 0.35  # the same for a piece that starts inside the zone
BROKEN_OFF = 0.4  # such a piece, starting this near to a trunk or its branches, is a part of it
MIN_MEASURED = 0.3  # a trunk that forks sooner is also measured just before the zone
STUB = 0.6  # a side branch with less length than this may be noise, and ends no trunk

USUAL_PERCENTILE = 30  # below the median, since a neighbour or a slow fork only ever widens a section


@dataclass(frozen=True, eq=False)
class Trunk:
    segment: int
    """Its first segment in the zone, counted within the forest."""
    sections: dict[str, np.ndarray]
    """For each zone, the points of the forest's lines at which it was measured."""
    widths: dict[str, float]


def find_trunks(forest: Forest, disc: Disc) -> list[Trunk]:
    lines, (inner, outer) = forest.lines, ZONE_RADII["standard"]
    radii = abs(lines.places - disc.centre) / disc.radius
    nearest, farthest = (extreme.reduceat(radii, lines.first).tolist() for extreme in (np.minimum, np.maximum))
    lowest, highest, total = list(nearest), list(farthest), (lines.lengths / disc.radius).tolist()
    for segment, parent in reversed(list(enumerate(forest.parents.tolist()))):
        if parent >= 0:
            lowest[parent], highest[parent] = (
                min(lowest[parent], lowest[segment]),
                max(highest[parent], highest[segment]),
            )
            total[parent] += total[segment]

    def span(segment: int) -> float:
        return min(highest[segment], outer) - max(lowest[segment], inner)

    trunks: list[Trunk] = []
    is_counted = np.zeros(len(total), bool)
    for root in sorted(np.flatnonzero(forest.parents < 0).tolist(), key=lowest.__getitem__):
        if lowest[root] > inner and span(root) >= MIN_SPAN:
            gap = abs(lines.places[is_counted[lines.owner]] - lines.places[lines.first[root]]).min(initial=np.inf)
            if span(root) < MIN_LOOSE_SPAN or gap < BROKEN_OFF * disc.radius:
                continue
        waiting = [root]
        for start in (segment for segment in waiting if span(segment) >= MIN_SPAN):
            run, onward = _run_to_fork(forest, start, total)
            entering = [segment for segment in run if farthest[segment] > inner and nearest[segment] < outer]
            if entering and (trunk := _measured(forest, entering[0], run, radii, disc)):
                trunks.append(trunk)
                is_counted[forest.downstream(entering[0])] = True
            else:
                waiting += onward
    return trunks


def _run_to_fork(forest: Forest, start: int, tree_lengths: list[float]) -> tuple[list[int], list[int]]:
    """The segments up to the next fork, past crossings and stubs; and that fork's daughters."""
    run = [start]
    while daughters := forest.daughters[run[-1]]:
        if sum(tree_lengths[daughter] >= STUB for daughter in daughters) > 1:
            break
        run.append(max(daughters, key=tree_lengths.__getitem__))
    return run, daughters


def _measured(forest: Forest, segment: int, run: list[int], radii: np.ndarray, disc: Disc) -> Trunk | None:
    points = np.concatenate([np.arange(forest.lines.first[member], forest.lines.last[member] + 1) for member in run])
    sections = {}
    for zone, (inner, outer) in ZONE_RADII.items():
        # Only the first passage counts: a vessel may curve back into the zone.
        has_left = np.logical_or.accumulate((radii[points] > outer) & np.logical_or.accumulate(radii[points] < outer))
        clear = points[np.isfinite(forest.widths[points]) & ~has_left & (radii[points] <= outer)]
        clear = clear[radii[clear] >= inner - 2 * MIN_MEASURED]
        clear = clear[np.argsort(-radii[clear])]
        before = np.cumsum(forest.lines.shares[clear]) - forest.lines.shares[clear]
        chosen = np.sort(clear[(radii[clear] >= inner) | (before < MIN_MEASURED * disc.radius)])
        if len(chosen) < 2:
            return None
        usual = np.percentile(forest.widths[chosen], USUAL_PERCENTILE, method="lower")
        sections[zone] = chosen[abs(forest.widths[chosen] - usual) <= 0.25 * usual + 1]
    return Trunk(segment, sections, {zone: float(forest.widths[at].mean()) for zone, at in sections.items()})
