"""Rank RET-TORT's 30 arteries, drawn as masks, against the expert's order.

python benchmarks/tortuosity_ranks.py DATA/tortuosity_ranks.csv
"""

import sys

import cv2
import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

import napari_retina as nr

MEASURES = ["tortuosity_density", "tortuosity", "curvature_tortuosity_per_px2", "mean_curvature_per_px"]


def drawn(points, width, shape):
    """A spline through (x, y) points."""
    points = points[np.r_[True, np.diff(points, axis=0).any(1)]]
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    line = CubicSpline(along, points)(np.arange(0, along[-1], 0.5))
    return cv2.polylines(np.zeros(shape, np.uint8), [np.round(16 * line).astype(np.int32)], False, 1, width, shift=4)


def correlations(path, width=5, shape=None):
    """Spearman's rho for each measure. Without a shape, each vessel is drawn on a canvas that just holds it."""
    rows = []
    for _, vessel in pd.read_csv(path).groupby("image"):
        points = vessel[["x", "y"]].to_numpy(float)
        points += 30 - points.min(0)
        segments = nr.measure(drawn(points, width, shape or (points.max(0)[::-1] + 30).astype(int))).segments
        rows.append({"rank": vessel.expert_rank.iloc[0], **segments.loc[segments.arc_length_px.idxmax(), MEASURES]})
    return pd.DataFrame(rows).corr("spearman")["rank"][MEASURES]


if __name__ == "__main__":
    cases = {(width, str(shape)): (width, shape) for width in (3, 5, 9) for shape in (None, (1100, 1300))}
    print(pd.DataFrame({name: correlations(sys.argv[1], *case) for name, case in cases.items()}).round(3).T.to_string())
