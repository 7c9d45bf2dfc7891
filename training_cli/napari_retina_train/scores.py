"""Scores of predicted masks against labels."""

from dataclasses import dataclass

import numpy as np
from skimage.morphology import skeletonize

BINS = 4096
LOGIT_RANGE = 16


def ratio(part: float | np.integer, whole: float | np.integer) -> float:
    return float(part / whole) if whole else float("nan")


def dice(found: np.ndarray, truth: np.ndarray) -> float:
    return ratio(2 * np.count_nonzero(found & truth), np.count_nonzero(found) + np.count_nonzero(truth))


def centreline_dice(found: np.ndarray, truth: np.ndarray) -> float:
    """clDice: the harmonic mean of how much of each mask's skeleton lies in the other mask."""
    precision, sensitivity = (ratio(other[line].sum(), line.sum()) for line, other in _skeletons(found, truth))
    return 2 * precision * sensitivity / (precision + sensitivity) if precision + sensitivity > 0 else 0.0


def confusion_scores(found: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    return {
        "accuracy": ratio((found == truth).sum(), truth.size),
        "sensitivity": ratio((found & truth).sum(), truth.sum()),
        "specificity": ratio((~found & ~truth).sum(), (~truth).sum()),
        "dice": dice(found, truth),
    }


def class_accuracy(found: tuple[np.ndarray, np.ndarray], truth: tuple[np.ndarray, np.ndarray]) -> float:
    """Over the pixels that have exactly one of (artery, vein) on both sides."""
    judged = (found[0] ^ found[1]) & (truth[0] ^ truth[1])
    return ratio((found[0] == truth[0])[judged].sum(), judged.sum())


@dataclass(frozen=True)
class Roc:
    """Counts of background and of labelled pixels by score. Curves add up, so memory stays flat."""

    counts: np.ndarray

    @classmethod
    def of(cls, probability: np.ndarray, truth: np.ndarray) -> "Roc":
        clipped = probability.astype(float).clip(1e-9, 1 - 1e-9)
        logit = np.log(clipped / (1 - clipped))
        bins = ((logit / LOGIT_RANGE + 1) * BINS / 2).clip(0, BINS - 1).astype(int)
        return cls(np.bincount(bins + BINS * truth, minlength=2 * BINS).reshape(2, BINS))

    def __add__(self, other: "Roc") -> "Roc":
        return Roc(self.counts + other.counts)

    def curve(self) -> np.ndarray:
        """False and true positive rates."""
        above = np.pad(self.counts[:, ::-1].cumsum(1), ((0, 0), (1, 0)))
        return above / np.maximum(above[:, -1:], 1)

    def area(self) -> float:
        false, true = self.curve()
        return float(np.trapezoid(true, false)) if self.counts.sum(1).all() else float("nan")


def _skeletons(found: np.ndarray, truth: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(skeletonize(found), truth), (skeletonize(truth), found)]
