"""How CRAE falls as a straight edge takes more of the Standard zone out of view. This sets min_zone_coverage.

python benchmarks/coverage.py DATA
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import napari_retina as nr
from corpus import examples, manual_masks

ANY_COVERAGE = nr.Settings(min_zone_coverage=0)


def clipped(example):
    rgb, masks = manual_masks(example)
    whole = nr.measure(**masks).summary
    rows, columns = np.indices(masks["field"].shape)
    offsets = (columns - whole["disc_column"] + 1j * (rows - whole["disc_row"])) / (whole["disc_diameter_px"] / 2)
    # A camera cuts the zone on the nasal side, away from the dark macula.
    left, right = (rgb[masks["field"] & (abs(offsets - place) < 1), 1].mean() for place in (-3.5, 3.5))
    nasal = 0 if left < right else 180
    for direction in (nasal - 15, nasal + 15, 90, 270):
        depth = (offsets * np.exp(-1j * np.radians(direction))).real
        for coverage in (0.9, 0.85, 0.8, 0.75, 0.7, 0.65):
            field = masks["field"] & (depth < 2.5 * np.cos(np.pi * (1 - coverage)))
            part = nr.measure(**masks | {"field": field}, settings=ANY_COVERAGE).summary
            errors = {name: 100 * (part[name] / whole[name] - 1) for name in ("crae_px", "crve_px")}
            yield {"cut": "above or below" if direction in (90, 270) else "nasal", "coverage": coverage} | errors


if __name__ == "__main__":
    table = pd.DataFrame(row for example in examples(Path(sys.argv[1]), "LES-AV", "dev") for row in clipped(example))
    print("Median change in %, and the count of cuts that left six trunks:")
    print(pd.concat([table, table.assign(cut="any")]).groupby(["cut", "coverage"]).agg(["median", "count"]).round(1))
