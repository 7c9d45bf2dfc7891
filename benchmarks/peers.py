"""Time a peer on the masks in a folder. speed.py runs this in the peers' own environment."""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image


def pvbm(folder):
    """Geometry and central equivalents of both classes, without the fractals."""
    from PVBM.CentralRetinalAnalysis import CREVBMs
    from PVBM.GeometryAnalysis import GeometricalVBMs
    from skimage.morphology import skeletonize

    sys.setrecursionlimit(100_000)
    artery, vein, disc = (np.asarray(Image.open(folder / f"{name}.png")) > 0 for name in ("artery", "vein", "disc"))
    start = time.process_time()
    (row, column), radius = np.argwhere(disc).mean(0).astype(int), int(np.sqrt(disc.sum() / np.pi))
    distance = np.hypot(*(np.indices(disc.shape) - np.array([row, column])[:, None, None]))
    for mask in (artery, vein):
        skeleton, zone = skeletonize(mask), (distance >= 2 * radius) & (distance <= 3 * radius)
        outside = distance > radius
        GeometricalVBMs().compute_geomVBMs(1.0 * mask * outside, 1.0 * skeleton * outside, column, row, radius)
        CREVBMs().compute_central_retinal_equivalents(
            1.0 * mask * zone, 1.0 * skeleton * zone, column, row, radius, artery=mask is artery
        )
    return time.process_time() - start


def vascx(folder):
    from vascx.fundus.feature_sets import fs_full_v3
    from vascx.fundus.retina import Retina

    fovea = tuple(np.loadtxt(folder / "fovea.txt")[::-1])
    field = np.asarray(Image.open(folder / "field.png")) > 0
    start = time.process_time()
    paths = (folder / f"{name}.png" for name in ("av", "vessel", "disc", "photograph"))
    Retina.from_file(*paths, fovea_location=fovea, roi_mask=field).calc_features(fs_full_v3)
    return time.process_time() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, folder, repeats = sys.argv[1:]
    print(min({"pvbm": pvbm, "vascx": vascx}[peer](Path(folder)) for _ in range(int(repeats))))
