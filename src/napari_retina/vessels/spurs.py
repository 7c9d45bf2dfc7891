"""Remove the side branches that thinning grows from a bump in a vessel's wall."""

from napari_retina.vessels.disc import Disc
from napari_retina.vessels.rooting import leaves_disc
from napari_retina.vessels.sketch import Sketch

MIN_PROTRUSION = 1.0  # widths of the vessel that it stands on
ROUNDS = 4


def prune_spurs(sketch: Sketch, disc: Disc | None) -> None:
    places, radii = sketch.places, sketch.radii
    for _ in range(ROUNDS):
        spurs = []
        for node in sketch.nodes(2):
            for arm in sketch.arms[node]:
                tip, allowed = arm.path[-1], (1 + 2 * MIN_PROTRUSION) * radii[node] + 1
                if len(arm.path) > 2 * allowed:
                    continue
                if tip == node:
                    spurs += [arm] if arm.path[1] <= arm.path[-2] else []
                elif sketch.degree(tip) == 1 and abs(places[tip] - places[node]) + radii[tip] < allowed:
                    spurs += [] if leaves_disc(sketch, arm.twin, disc) else [arm]
        if not spurs:
            break
        for arm in spurs:
            sketch.remove(arm)
        for arm in spurs:
            sketch.dissolve(arm.path[0])
