"""Bland-Altman plots."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from napari_retina.metrics.catalogue import image_metrics
from napari_retina.reports.agreement import Comparison
from napari_retina.storage.atomic import replacing


def save_bland_altman(comparisons: Sequence[Comparison], path: Path) -> None:
    columns = min(len(comparisons), 3)
    rows = math.ceil(len(comparisons) / columns)
    figure = Figure((4.4 * columns, 3.3 * rows), layout="constrained")
    for index, comparison in enumerate(comparisons, 1):
        found, axes = comparison.statistics, figure.add_subplot(rows, columns, index)
        metric = image_metrics()[str(found["metric"])]
        unit = f" ({metric.unit})" * bool(metric.unit)
        axes.plot(comparison.means, comparison.differences, ".", color="#0072b2", alpha=0.7)
        for name, style in (("bias", "-"), ("limit_low", "--"), ("limit_high", "--")):
            axes.axhline(found[name], color="#d55e00", linestyle=style, linewidth=1)  # type: ignore[arg-type]
        title = f"{metric.label} ({found['group']})\nICC {found['icc']:.3f}, n = {found['n']}"
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set(xlabel=f"mean{unit}", ylabel=f"difference{unit}")
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)
