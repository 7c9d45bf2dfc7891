"""Turn chains of pixels into smooth centrelines midway between the walls, with a width at each point."""

from dataclasses import dataclass

import numpy as np

from napari_retina.vessels.disc import Disc
from napari_retina.vessels.ends import EndFit, fit_ends, fork_apexes, tip_places
from napari_retina.vessels.polylines import Polylines
from napari_retina.vessels.rooting import Branch
from napari_retina.vessels.sections import cross_sections, sample
from napari_retina.vessels.sketch import Mark, Sketch

SMOOTHING_SHARE, MIN_SMOOTHING_PX = 1 / 200, 3.0  # the Gaussian's sigma; the share is of the field's diameter
SAMPLES_PER_SIGMA = 3
MAX_CROSSING_SHARE = 0.08
FIT_WIDTHS, FIT_SHARE = 4, 1 / 50  # the length over which a direction is fitted


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What one class's vessels are measured among."""

    field: np.ndarray
    scale: float
    """The field's diameter, by which every limit in pixels is scaled."""
    vessel: np.ndarray
    """All vessels, of any class."""
    crossing: np.ndarray | None
    """The vessels of the other class."""
    disc: Disc | None

    @property
    def spacing(self) -> float:
        return max(SMOOTHING_SHARE * self.scale, MIN_SMOOTHING_PX) / SAMPLES_PER_SIGMA


@dataclass(frozen=True, eq=False)
class Centrelines:
    lines: Polylines
    widths: np.ndarray
    """NaN in junctions, crossings, gaps and tips, and where a wall is out of view."""
    in_own_crossing: np.ndarray
    in_other_class: np.ndarray
    head: EndFit
    tail: EndFit


def refine(sketch: Sketch, branches: list[Branch], image: np.ndarray, around: Surroundings) -> Centrelines:
    points = np.concatenate([branch.path for branch in branches])
    pixels = Polylines(np.array(sketch.places)[points], np.array([len(branch.path) for branch in branches]))
    lines, source = pixels.resampled(around.spacing)
    nearest = points[np.rint(source).astype(int)]
    radii, marks = np.array(sketch.radii)[nearest], np.array(sketch.marks)[nearest]

    lines, widths = _centre(lines.smoothed(SAMPLES_PER_SIGMA), radii, marks == Mark.CLEAR, image, around)
    parents = np.array([branch.parent for branch in branches])
    lines, source = _with_true_ends(lines, widths, radii, marks, parents, image, around)
    radii, marks = radii[source], marks[source]

    lines = lines.smoothed(SAMPLES_PER_SIGMA, sharp=True)
    lines, widths = _centre(lines, radii, marks <= Mark.TIP, image, around, pinned=marks >= Mark.COVERED)
    in_other_class = np.zeros(len(widths), bool)
    if around.crossing is not None:
        offsets = 0.7j * radii * lines.tangents * np.array([[0], [-1], [1]])
        overlaps = sample(around.crossing, lines.places + offsets)
        is_crossed = _brief(lines, np.any(overlaps, axis=0), np.maximum(16 * radii, MAX_CROSSING_SHARE * around.scale))
        in_other_class, widths[is_crossed] = is_crossed & overlaps[0], np.nan
    widths[marks != Mark.CLEAR] = np.nan
    smooth = lines.smoothed(SAMPLES_PER_SIGMA, sharp=True)
    head, tail = _fits(lines, widths, radii, around.scale)
    return Centrelines(smooth, widths, marks == Mark.CROSSING, in_other_class, head, tail)


def _brief(lines: Polylines, overlaps: np.ndarray, longest: np.ndarray) -> np.ndarray:
    """Vessels that overlap for longer, or from end to end, run together. Each then has the width that was drawn."""
    runs = np.cumsum((overlaps != np.roll(overlaps, 1)) | (lines.rank == 0))
    lengths = np.bincount(runs, lines.shares)[runs]
    return overlaps & (lengths < np.minimum(longest, 0.999 * lines.lengths[lines.owner]))


def _centre(
    lines: Polylines,
    radii: np.ndarray,
    wanted: np.ndarray,
    image: np.ndarray,
    around: Surroundings,
    pinned: np.ndarray | None = None,
) -> tuple[Polylines, np.ndarray]:
    """Move the wanted points midway between their walls, and the others along with their neighbours."""
    normals = 1j * lines.tangents
    widths, shifts = np.full((2, len(radii)), np.nan)
    widths[wanted], shifts[wanted] = cross_sections(image, lines.places[wanted], normals[wanted], radii[wanted])
    walls = lines.places + normals * np.nan_to_num(shifts + (widths / 2 + 1) * np.array([[-1], [1]]))
    # A section far wider than the vessel's inscribed circle has run into a neighbour or a spur.
    is_sound = (widths < 2.5 * radii + 2) & (widths > radii) & sample(around.field, walls).all(0)
    known = is_sound if pinned is None else is_sound | pinned
    shifts = lines.filled(np.where(is_sound, shifts, 0), known)
    return Polylines(lines.places + normals * shifts, lines.counts), np.where(is_sound, widths, np.nan)


def _fits(lines: Polylines, widths: np.ndarray, radii: np.ndarray, scale: float) -> tuple[EndFit, EndFit]:
    windows = np.maximum(2 * FIT_WIDTHS * radii[[lines.first, lines.last]], FIT_SHARE * scale)
    return fit_ends(lines, widths, windows[0], at_start=True), fit_ends(lines, widths, windows[1], at_start=False)


def _with_true_ends(
    lines: Polylines,
    widths: np.ndarray,
    radii: np.ndarray,
    marks: np.ndarray,
    parents: np.ndarray,
    image: np.ndarray,
    around: Surroundings,
) -> tuple[Polylines, np.ndarray]:
    """Run straight through blobs and gaps, to apexes and tips. Also returns the old index of each new point."""
    places, kept = lines.places.copy(), marks == Mark.CLEAR
    first_sound, last_sound = (bound[lines.owner] for bound in lines.bounds(np.isfinite(widths)))
    index = np.arange(len(kept))
    kept &= (first_sound > last_sound) | ((index >= first_sound) & (index <= last_sound))
    inner = lines.bounds(kept)
    has_clear = inner[0] <= inner[1]
    for outer, anchor, at_start in ((lines.first, inner[0], True), (lines.last, inner[1], False)):
        window = np.maximum(4 * radii[anchor], 4 * SAMPLES_PER_SIGMA * around.spacing)
        fit, longer = (fit_ends(lines, widths, length, at_start) for length in (window, 2 * window))
        outward = -(fit.heading**2) * longer.heading.conj()  # a bend goes on as it was
        is_tip = has_clear & (marks[outer] == Mark.TIP) & np.isfinite(fit.width)
        if around.disc:  # a vessel that was cut at the disc's margin has no tip there
            is_tip &= abs(places[outer] - around.disc.centre) > around.disc.radius + 2.5
        places[outer[is_tip]] = tip_places(image, places[anchor[is_tip]], outward[is_tip], fit.width[is_tip] / 2)

    forks = np.unique(parents[parents >= 0])
    nodes = lines.places[lines.last]
    leeway = np.where(has_clear, 0.9 * abs(nodes - places[inner[1]]), 0.4 * lines.lengths)
    apexes = fork_apexes(
        nodes, np.minimum(leeway, 4 * radii[lines.last]), parents, *_fits(lines, widths, radii, around.scale)
    )
    places[lines.last[forks]] = apexes[forks]
    places[lines.first[parents >= 0]] = apexes[parents[parents >= 0]]

    kept[lines.first] = kept[lines.last] = True
    even, source = Polylines(places[kept], lines.sums(kept)).resampled(around.spacing)
    return even, np.rint(np.interp(source, np.arange(kept.sum()), np.flatnonzero(kept))).astype(int)
