"""Score a model on labelled photographs, with the masks that the product itself would give."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from napari_retina.imaging.field import find_field
from napari_retina.networks.inference import Runner
from napari_retina.pipeline.grading import grade
from napari_retina.pipeline.segmenting import predict, to_masks
from napari_retina_train.example import Example
from napari_retina_train.pictures import error_overlay, save_roc_curves, save_side_by_side
from napari_retina_train.scores import Roc, centreline_dice, class_accuracy, confusion_scores, dice

OVERLAYS_PER_SET = 4


def evaluate(runner: Runner, examples: Iterable[Example], pictures: Path | None, whole: bool = False) -> pd.DataFrame:
    """A row for each photograph and target. Pixels count inside the field of view unless ``whole`` is set."""
    rows: list[dict] = []
    curves: dict[tuple[str, str], Roc] = {}
    seen: Counter[str] = Counter()
    for example in examples:
        rgb, truth = example.read()
        prediction = predict(rgb, find_field(rgb), runner)
        found = to_masks(prediction)
        region = np.ones_like(found.field) if whole else truth.get("field", found.field)
        scores: dict[str, dict[str, float]] = {}
        overlays = []
        for target in [name for name in ("vessel", "artery", "vein") if name in truth and name in prediction.logits]:
            probability, counted = prediction.probability(target), region
            if target != "vessel":
                counted = region & ~truth["uncertain"]
                probability *= prediction.probability("vessel") if runner.network.classes_given_vessel else 1
            mask, label = getattr(found, target) & counted, truth[target] & counted
            roc, key = Roc.of(probability[counted], label[counted]), (example.dataset, target)
            curves[key] = curves[key] + roc if key in curves else roc
            scores[target] = {"auc": roc.area()} | confusion_scores(mask[counted], label[counted])
            scores[target]["cldice"] = centreline_dice(mask, label)
            overlays.append(error_overlay(rgb, mask, label))
        if "artery" in scores:
            pairs = (found.artery, found.vein), (truth["artery"], truth["vein"])
            scores["artery or vein"] = {"accuracy": class_accuracy(*pairs)}
        if "disc" in truth and "disc" in prediction.logits:
            scores["disc"] = {"dice": dice(found.disc, truth["disc"])}
            overlays.append(error_overlay(rgb, found.disc, truth["disc"]))
        if example.fovea and "fovea" in prediction.logits:
            error = np.hypot(*np.subtract(found.fovea, example.fovea)) if found.fovea else np.inf
            scores["fovea"] = {"error_percent": 100 * error / prediction.frame.side}
        names = {"dataset": example.dataset, "image": example.image.name}
        rows += [names | {"target": target} | values for target, values in scores.items()]
        seen[example.dataset] += 1
        if pictures and overlays and seen[example.dataset] <= OVERLAYS_PER_SET:
            save_side_by_side(overlays, pictures / "overlays" / f"{len(rows)}-{example.image.stem}.jpg")
    if pictures and curves:
        save_roc_curves(curves, pictures / "roc.png")
    return pd.DataFrame(rows)


def evaluate_grader(model: Path, examples: Iterable[Example]) -> pd.DataFrame:
    rows = []
    for example in examples:
        label = grade(example.read()[0], model).label
        row = {"dataset": example.dataset, "image": example.image.name, "target": "quality"}
        right = float(label == example.quality) if example.quality else np.nan
        recall = right if example.quality == "reject" else np.nan
        rows.append(row | {"accuracy": right, "reject_recall": recall, "rejected": float(label == "reject")})
    return pd.DataFrame(rows)


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Means over photographs. The fovea's error is the median, in which a fovea that was not found counts as worst."""
    groups = scores.drop(columns="image").groupby(["dataset", "target"])
    summary = groups.agg({name: "median" if name == "error_percent" else "mean" for name in scores.columns[3:]})
    summary.insert(0, "n", groups.size())
    return summary.reset_index()


def as_text_table(summary: pd.DataFrame) -> str:
    return summary.round(4).to_string(index=False, na_rep="")


def verdict(before: pd.DataFrame, after: pd.DataFrame) -> str:
    """Whether training helped, by the mean Dice over every target on the validation photographs."""
    if "dice" not in after:
        return "The validation photographs have no masks, so the two models were not compared."
    table = pd.DataFrame({"before": before.groupby("target").dice.mean(), "after": after.groupby("target").dice.mean()})
    gain = (table.after - table.before).mean()
    word = "better than" if gain > 0.002 else "worse than" if gain < -0.002 else "no different from"
    return (
        f"Dice on the validation photographs (n = {after.image.nunique()}), which were not trained on:\n"
        f"{table.dropna().round(3).to_string(index_names=False)}\n"
        f"The new model is {word} the one that it started from (mean change {gain:+.3f})."
    )
