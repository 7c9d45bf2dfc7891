"""Each segment's calibre, length and tortuosity."""

import numpy as np

from napari_retina.vessels.centrelines import SAMPLES_PER_SIGMA
from napari_retina.vessels.polylines import Polylines, quotient

DEAD_BAND = np.radians(15)  # a bend that turns by less is no bend


def shape_measures(lines: Polylines, widths: np.ndarray) -> dict[str, np.ndarray]:
    clear = np.isfinite(widths) * lines.shares
    diameter = lines.means(widths, clear)
    arc, chord = lines.lengths, abs(lines.places[lines.last] - lines.places[lines.first])
    heading = _headings(lines)
    curvature = np.nan_to_num(quotient(np.diff(heading, prepend=0), abs(lines.steps)))
    inflections = _inflections(lines, heading)
    is_ring = chord < np.minimum(np.fmax(diameter, 2), arc / 4)
    return {
        "diameter_mean_px": diameter,
        "diameter_sd_px": np.sqrt(lines.means((widths - diameter[lines.owner]) ** 2, clear)),
        "arc_length_px": arc,
        "chord_length_px": chord,
        "length_diameter_ratio": arc / diameter,
        "tortuosity": np.maximum(quotient(arc, chord * ~is_ring), 1),
        "curvature_tortuosity_per_px2": lines.means(curvature**2, abs(lines.steps)),
        "mean_curvature_per_px": lines.means(abs(curvature), abs(lines.steps)),
        "inflections": np.bincount(lines.owner[inflections], minlength=len(arc)),
        "tortuosity_density": _tortuosity_density(lines, inflections),
    }


def _headings(lines: Polylines) -> np.ndarray:
    """The tangent's angle. Smoothing it, unlike smoothing the line again, takes nothing from a steady bend."""
    turns = np.angle(lines.tangents * np.roll(lines.tangents, 1).conj()) * (lines.rank > 0)
    return lines.blurred(np.cumsum(turns), SAMPLES_PER_SIGMA)


def _inflections(lines: Polylines, heading: np.ndarray) -> np.ndarray:
    """The points at which the heading turns back, having turned and then turning by more than the dead band."""
    slope = np.diff(heading, prepend=0)
    is_turn = slope * np.roll(slope, -1) <= 0
    is_turn[lines.first] = is_turn[lines.last] = True
    candidates, found = np.flatnonzero(is_turn), []
    sense, peak, low, high = 0, 0, 0.0, 0.0
    for point, angle, rank in zip(candidates.tolist(), heading[candidates].tolist(), lines.rank[candidates].tolist()):
        if rank == 0:
            sense, low, high = 0, angle, angle
        elif sense <= 0 and angle > low + DEAD_BAND:
            found += [peak] * (sense < 0)
            sense, peak, high = 1, point, angle
        elif sense >= 0 and angle < high - DEAD_BAND:
            found += [peak] * (sense > 0)
            sense, peak, low = -1, point, angle
        else:
            if (sense > 0 and angle > high) or (sense < 0 and angle < low):
                peak = point
            low, high = min(low, angle), max(high, angle)
    return np.array(found, int)


def _tortuosity_density(lines: Polylines, inflections: np.ndarray) -> np.ndarray:
    starts, ends = (np.sort(np.concatenate([bound, inflections])) for bound in (lines.first, lines.last))
    chords = np.maximum(abs(lines.places[ends] - lines.places[starts]), 1)
    excess = np.maximum((lines.along[ends] - lines.along[starts]) / chords - 1, 0)
    pieces = np.bincount(lines.owner[starts])
    return quotient((pieces - 1) / pieces * np.bincount(lines.owner[starts], excess), lines.lengths)
