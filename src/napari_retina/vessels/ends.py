"""Where a centreline really starts and stops: at the apex of a fork, or at the vessel's tip."""

from dataclasses import dataclass

import numpy as np

from napari_retina.vessels.polylines import Polylines, quotient, unit
from napari_retina.vessels.sections import cross_sections, sample, wall_distances

# Places around a tip, in radii; and how far its true edge may be shifted and turned from the one that a ray finds.
CAP_LATTICE = (
    np.array([-0.55, -0.35, -0.15, 0.1])[:, None] + 1j * np.array([-0.85, -0.7, -0.5, 0, 0.5, 0.7, 0.85])
).ravel()
CAP_SHIFTS, CAP_TURNS = (grid.reshape(-1, 1, 1) for grid in np.meshgrid([-0.4, 0, 0.4], np.exp([-0.09j, 0, 0.09j])))


@dataclass(frozen=True, eq=False)
class EndFit:
    """A straight line through the first clear stretch at one end of each branch; NaN where that is too short."""

    centre: np.ndarray
    heading: np.ndarray
    """Away from that end."""
    width: np.ndarray
    taper: np.ndarray
    """The change of width with distance from that end."""

    def __getitem__(self, index: np.ndarray) -> "EndFit":
        return EndFit(self.centre[index], self.heading[index], self.width[index], self.taper[index])


def fit_ends(lines: Polylines, widths: np.ndarray, window: np.ndarray, at_start: bool) -> EndFit:
    """``widths`` are NaN off the clear points, and ``window`` is the length to fit for each line."""
    clear = np.isfinite(widths)
    outermost = lines.bounds(clear)[0 if at_start else 1]
    distance = abs(lines.along - lines.along[outermost][lines.owner])
    weights = clear * (distance <= window[lines.owner]) * lines.shares
    centre, width, middle = (lines.means(values, weights) for values in (lines.places, widths, distance))
    offset = distance - middle[lines.owner]
    spread = lines.means(offset**2, weights)
    heading, taper = (quotient(lines.means(values * offset, weights), spread) for values in (lines.places, widths))
    unusable = np.where(lines.sums(weights) >= np.maximum(0.7 * width, 3.5), 0, np.nan)
    return EndFit(centre + unusable, unit(np.nan_to_num(heading)) + unusable, width + unusable, taper + unusable)


def fork_apexes(nodes: np.ndarray, leeway: np.ndarray, parents: np.ndarray, head: EndFit, tail: EndFit) -> np.ndarray:
    """For each branch, the point nearest to its own line and its daughters', within the leeway of its last node."""
    daughters = np.flatnonzero(parents >= 0)
    fork = np.concatenate([np.arange(len(nodes)), parents[daughters]])
    widths = np.nan_to_num(np.concatenate([tail.width, head.width[daughters]]))
    trust = widths / np.maximum(np.bincount(fork, widths)[fork], 1)  # a twig must not pull a trunk off its course
    normals = np.nan_to_num(1j * np.concatenate([tail.heading, head.heading[daughters]])) * trust
    misses = np.nan_to_num(
        ((np.concatenate([tail.centre, head.centre[daughters]]) - nodes[fork]) * normals.conj()).real
    )
    vectors = np.stack([normals.real, normals.imag], 1)
    # The small diagonal holds the apex to the node in a direction that the lines leave open.
    matrices, targets = np.tile(0.001 * np.eye(2), (len(nodes), 1, 1)), np.zeros((len(nodes), 2))
    np.add.at(matrices, fork, vectors[:, :, None] * vectors[:, None])
    np.add.at(targets, fork, vectors * misses[:, None])
    shifts = np.linalg.solve(matrices, targets[..., None])[..., 0] @ (1, 1j)
    return nodes + unit(shifts) * np.minimum(abs(shifts), leeway)


def tip_places(image: np.ndarray, starts: np.ndarray, headings: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Run on from the last clear point: to the edge of a square cut, or to the centre of a rounded end."""
    runs = np.nan_to_num(wall_distances(image, starts, headings, 5 * radii + 8))
    # Both shapes are laid over the very pixels of the tip, since a thin vessel's differ by only one or two.
    neck = starts + headings * np.maximum(runs - radii - 1, 0)
    aside = np.nan_to_num(cross_sections(image, neck, 1j * headings, radii)[1])
    ends = (starts + headings * (runs + 1j * aside))[:, None]
    pixels = np.round(ends + headings[:, None] * (radii[:, None] + 0.5) * CAP_LATTICE)
    is_vessel = sample(image, pixels)
    local = ((pixels - ends) * headings.conj()[:, None] * CAP_TURNS - CAP_SHIFTS).astype(np.complex64)
    along, across, radius = local.real, abs(local.imag), radii[:, None].astype(np.float32)
    as_square = (along <= 0) & (across <= radius)
    as_round = np.maximum(along + radius, 0) ** 2 + across**2 <= radius**2
    square_misses, round_misses = ((shape != is_vessel).sum(2).min(0) for shape in (as_square, as_round))
    return starts + headings * np.maximum(runs - radii * (round_misses <= square_misses), 0.1)
