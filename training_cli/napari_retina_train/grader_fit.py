"""Fit the quality grader. Labels are few, so the encoder stays frozen and only the head learns."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from napari_retina.errors import RetinaError
from napari_retina.imaging.field import find_field
from napari_retina.networks.grader import USUAL_DIRECTIONS, Grader
from napari_retina.pipeline.grading import grading_view
from napari_retina.quality import GRADES
from napari_retina_train.augment import add_haze, keep_green, relight
from napari_retina_train.example import Example
from napari_retina_train.recipe import Recipe

FOLDS = 5
REJECT = GRADES.index("reject")
GRADE_WEIGHTS = (1.0, 1.0, 1.6)  # a missed reject costs more than a photograph set aside
REJECT_BIAS = 1.5  # rejects are few, so an unbiased head misses three in ten of them
UNGRADED_WEIGHT = 0.5
STRANGE_MARGIN = 1.45  # times the 99.5th percentile in training: midway between odd fundi and other pictures


@dataclass(frozen=True)
class Described:
    """A row for each copy of each photograph."""

    features: Tensor
    allowed: Tensor
    """Which grades would be right."""
    weights: Tensor
    example: Tensor
    is_original: Tensor


def fit_grader(recipe: Recipe, grader: Grader, examples: list[Example], shown: Iterable[Example]) -> dict[str, float]:
    """Fit in place, and return the scores of a cross-validation by patient. ``shown`` tracks progress."""
    if missing := set(GRADES) - {example.quality for example in examples}:
        raise RetinaError(f"The quality column has no photograph graded {' or '.join(sorted(missing))}.")
    rows = _describe(grader.eval(), shown, recipe.seed)
    if not recipe.start:
        _learn_what_is_usual(grader, rows.features)
    standard = grader.standardised(rows.features)
    groups = pd.factorize(pd.Series([example.group for example in examples]))[0]
    folds = torch.from_numpy(np.random.default_rng(recipe.seed).permutation(groups.max() + 1)[groups] % FOLDS)
    guesses = torch.zeros(len(standard), dtype=torch.long)
    for fold in range(FOLDS):
        held = folds[rows.example] == fold
        guesses[held] = _fit_head(recipe, standard, rows, ~held)(standard[held]).argmax(1)
    grader.head = _fit_head(recipe, standard, rows, torch.ones(len(standard), dtype=torch.bool))
    guesses[grader.distance(standard) > grader.strange_distance] = REJECT
    right = rows.allowed.gather(1, guesses[:, None])[:, 0].float()
    graded = rows.is_original & (rows.allowed.sum(1) == 1)
    scores = {"graded": float(graded.sum()), "accuracy": right[graded].mean().item()}
    scores["reject_recall"] = right[graded & rows.allowed[:, REJECT]].mean().item()
    if (ungraded := rows.is_original & ~graded).any():
        scores |= {"ungraded": float(ungraded.sum()), "ungraded_rejected": 1 - right[ungraded].mean().item()}
    return scores


@torch.no_grad()
def _describe(grader: Grader, examples: Iterable[Example], seed: int) -> Described:
    torch.manual_seed(seed)
    random, rows = np.random.default_rng(seed), []
    for index, example in enumerate(examples):
        rgb = example.read()[0]
        view = grading_view(rgb, find_field(rgb), grader.size)
        # Someone could draw on a photograph that has masks, so it is no reject.
        allowed = [grade == example.quality if example.quality else grade != "reject" for grade in GRADES]
        weight = GRADE_WEIGHTS[GRADES.index(example.quality)] if example.quality else UNGRADED_WEIGHT
        copies = [(_tensor(view), allowed, weight)]
        if example.quality:  # recompressing keeps the head from learning each source's JPEG settings
            for flip in (0, 1):
                encoded = cv2.imencode(".jpg", cv2.flip(view, flip), [cv2.IMWRITE_JPEG_QUALITY, 85 + 10 * flip])[1]
                copies.append((_tensor(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))), allowed, weight))
        if random.random() < 0.3:
            copies.append((keep_green(_tensor(view)), allowed, weight))
        if not allowed[REJECT] and random.random() < 0.15:
            ruined = add_haze(relight(_tensor(cv2.GaussianBlur(view, (0, 0), random.uniform(2, 5)))))
            lit = _tensor(view).amax(1, keepdim=True) > 0
            copies.append((ruined.clamp(0, 1) * lit, [grade == "reject" for grade in GRADES], UNGRADED_WEIGHT))
        features = grader.describe(torch.cat([image for image, _, _ in copies]))
        rows += [(features[n], *copy[1:], index, n == 0) for n, copy in enumerate(copies)]
    described, *rest = zip(*rows)
    return Described(torch.stack(described), *map(torch.tensor, rest))


def _tensor(view: np.ndarray) -> Tensor:
    return torch.from_numpy(view).permute(2, 0, 1)[None] / 255


def _learn_what_is_usual(grader: Grader, features: Tensor) -> None:
    spread = features.std(0)
    grader.centre, grader.spread = features.mean(0), spread + 0.1 * spread.median() + 1e-6
    standard = grader.standardised(features)
    directions = torch.linalg.svd(standard, full_matrices=False).Vh[: min(USUAL_DIRECTIONS, len(standard) // 20)]
    grader.usual[:, : len(directions)] = directions.T
    grader.strange_distance = STRANGE_MARGIN * grader.distance(standard).quantile(0.995)


def _fit_head(recipe: Recipe, standard: Tensor, rows: Described, chosen: Tensor) -> nn.Linear:
    """Logistic regression in which a row may allow more than one grade."""
    head = nn.Linear(standard.shape[1], len(GRADES))
    nn.init.zeros_(head.weight)
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=recipe.steps, line_search_fn="strong_wolfe")
    features, allowed, weights = standard[chosen], rows.allowed[chosen], rows.weights[chosen]

    def loss() -> Tensor:
        optimiser.zero_grad()
        likelihood = head(features).log_softmax(1).masked_fill(~allowed, -torch.inf).logsumexp(1)
        total = recipe.weight_decay * head.weight.square().sum() - (weights * likelihood).sum() / weights.sum()
        total.backward()
        return total

    optimiser.step(loss)
    head.bias.data[REJECT] += REJECT_BIAS
    return head
