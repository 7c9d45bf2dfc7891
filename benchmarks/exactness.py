"""The known answers: errors on random phantoms, and how CRAE and CRVE of manual masks move when these are turned.

python benchmarks/exactness.py DATA
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import napari_retina as nr
from corpus import examples, manual_masks

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import known_answers

PHANTOMS = {
    "width, px": (known_answers.width_error_px, 100),
    "arc/chord, share": (known_answers.arc_chord_error, 100),
    "branching angle, parent 5 to 8 px, degrees": (known_answers.branching_angle_error_deg, 50, (5, 8)),
    "branching angle, parent 15 to 20 px, degrees": (known_answers.branching_angle_error_deg, 50, (15, 20)),
    "CRAE, share": (known_answers.crae_error, 50),
    **{f"box dimension, {shape}": (known_answers.dimension_error, 15, shape) for shape in ("line", "triangle", "disc")},
}


def moves(example):
    masks, any_view = manual_masks(example)[1], nr.Settings(min_zone_coverage=0)
    before = nr.measure(**masks, settings=any_view).summary
    for way, (change, zoom) in known_answers.CHANGES.items():
        after = nr.measure(**{name: change(mask) for name, mask in masks.items()}, settings=any_view).summary
        for name in ("crae_px", "crve_px"):
            yield {"set": example.dataset, "way": way, "percent": 100 * abs(after[name] / zoom / before[name] - 1)}


if __name__ == "__main__":
    for name, (error, count, *arguments) in PHANTOMS.items():
        errors = np.abs([error(np.random.default_rng([2027, seed]), *arguments) for seed in range(count)])
        print(f"{name}: mean {errors.mean():.4f}, worst {errors.max():.4f}, n = {count}")
    data = Path(sys.argv[1])
    table = pd.DataFrame(
        row for e in examples(data, "LES-AV", "dev") + examples(data, "DRIVE", "train", "test") for row in moves(e)
    )
    print(
        table.groupby(["set", "way"])
        .percent.agg(["count", "median", "max", lambda values: (values > 3).sum()])
        .round(2)
        .set_axis(["n", "median %", "worst %", "over 3 %"], axis=1)
    )
