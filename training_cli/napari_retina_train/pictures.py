"""The pictures that training and evaluation leave: curves and error overlays."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from napari_retina_train.scores import Roc


def error_overlay(rgb: np.ndarray, found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """RMHAS's colours: green where both agree, red for false positives, blue for misses."""
    picture = rgb // 2
    picture[found & truth], picture[found & ~truth], picture[~found & truth] = (0, 255, 0), (255, 0, 0), (0, 0, 255)
    return picture


def save_side_by_side(pictures: list[np.ndarray], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.hstack(pictures)).save(path, quality=90)


def save_roc_curves(curves: dict[tuple[str, str], Roc], path: Path) -> None:
    targets = sorted({target for _, target in curves})
    figure = Figure((4.5 * len(targets), 4.5), layout="constrained")
    for axes, shown in zip(figure.subplots(1, len(targets), squeeze=False)[0], targets):
        for (dataset, target), roc in curves.items():
            if target == shown:
                axes.plot(*roc.curve(), label=f"{dataset}, pooled AUC {roc.area():.4f}")
        axes.set(title=shown, xlabel="1 − specificity", ylabel="sensitivity")
        axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def save_loss_curves(history: pd.DataFrame, path: Path) -> None:
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for name, losses in history.set_index("step").items():
        axes.plot(losses.dropna(), ".-", label=str(name).replace("_", " "))
    axes.set(xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(path, dpi=110)
