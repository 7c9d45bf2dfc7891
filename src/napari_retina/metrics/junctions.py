"""The geometry of each fork."""

import numpy as np

from napari_retina.vessels.forest import Forest


def junction_measures(forest: Forest) -> dict[str, np.ndarray]:
    """A row for each fork. ``parent_segment`` counts within the forest."""
    parents = np.flatnonzero(forest.daughter_counts > 1)
    pairs = np.array([forest.daughters[parent][:2] for parent in parents], int).reshape(-1, 2).T
    parent, daughters = forest.tail[parents], forest.head[pairs]
    is_pair = forest.daughter_counts[parents] == 2
    is_clear = np.isfinite(parent.width + daughters.width.sum(0))
    unusable = np.where(is_pair & is_clear, 0, np.nan)
    d0, (d2, d1) = parent.width + unusable, np.sort(daughters.width + unusable, axis=0)
    # Signed, so that two daughters on one side of the parent open by their difference.
    thetas = np.degrees(np.angle(daughters.heading * -parent.heading.conj())) + unusable
    opening = abs(thetas[0] - thetas[1])
    apex = forest.lines.places[forest.lines.last[parents]]
    why = np.where(is_clear, "", "an arm is too short to fit a line outside the junction")
    return {
        "parent_segment": parents,
        "branching_angle_deg": opening,
        "branching_angle_edges_deg": opening - np.degrees(np.arctan(daughters.taper / 2)).sum(0),
        "branching_coefficient": (d1**2 + d2**2) / d0**2,
        "angular_asymmetry_deg": abs(abs(thetas[0]) - abs(thetas[1])),
        "asymmetry_ratio": (d2 / d1) ** 2,
        "junctional_exponent_deviation": np.cbrt(d0**3 - d1**3 - d2**3) / d0,
        "optimality_ratio": np.cbrt((d1**3 + d2**3) / (2 * d0**3)),
        "parent_diameter_px": d0,
        "wider_daughter_diameter_px": d1,
        "narrower_daughter_diameter_px": d2,
        "row": apex.imag,
        "column": apex.real,
        "missing": np.where(is_pair, why, "the vessel parts into more than two here"),
    }
