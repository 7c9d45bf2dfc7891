"""Write a manifest in which a model fills in the labels that the train split lacks.

    python recipes/model_labels.py MODEL CORPUS/manifest.csv OUT

The model sees each photograph four ways round, and the vessel graph settles the classes. Vessels whose class is in
doubt are marked uncertain, so they teach none.
"""

import multiprocessing
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch

from napari_retina.imaging.field import find_field
from napari_retina.imaging.frame import Frame
from napari_retina.pipeline.segmenting import Prediction, open_model, predict, to_masks
from napari_retina_train.sources import list_examples

SIZE = 1024
VIEWS = (np.asarray, np.flipud, np.fliplr, lambda square: square[::-1, ::-1])  # each undoes itself
TOO_COARSE = {"PALM"}  # to show its vessels well
MIN_SUPPORT = 2  # the mean difference between the class logits, nearby


class FourWays:
    def __init__(self, model):
        self.model, self.size = model, model.size

    def __call__(self, *inputs):
        outputs = self.model.run_batch([[view(part) for part in inputs] for view in VIEWS])
        return {name: np.mean([view(one[name]) for view, one in zip(VIEWS, outputs)], axis=0) for name in outputs[0]}


def doubtful(prediction, found):
    leaning = prediction.frame.to_photograph(prediction.logits["artery"] - prediction.logits["vein"])
    on_vessel = found.vessel.astype(np.float32)
    window = (prediction.frame.side // 24,) * 2
    support = cv2.blur(np.where(found.artery, leaning, -leaning) * on_vessel, window)
    return found.vessel & (support < MIN_SUPPORT * cv2.blur(on_vessel, window))


def labelled(model, example, stem):
    """One row of the new manifest."""
    row = {"image": example.image, "dataset": example.dataset, "group": example.group, **example.masks}
    if example.dataset in TOO_COARSE:
        return row
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    rgb, truth = example.read()
    field, fovea, pictures = find_field(rgb), example.fovea, {}
    prediction = predict(rgb, field, FourWays(open_model(model, None)))
    frame = prediction.frame
    if "vessel" in truth:  # the drawn vessels give a better graph than the model's own
        prediction.logits["vessel"] = frame.mask_to_square(truth["vessel"], SIZE) / np.float32(16) - 8
    else:  # in a small photograph's own pixels, the new walls would be a staircase
        truth = {name: frame.mask_to_square(mask, SIZE) > 127 for name, mask in (truth | {"field": field}).items()}
        prediction = Prediction(prediction.logits, Frame(0, 0, SIZE, (SIZE, SIZE)), truth["field"])
        fovea = fovea and frame.point_to_square(fovea, SIZE)
        pictures = {"image": frame.to_square(rgb, SIZE)[..., ::-1], "field": truth["field"] * np.uint8(255)}
    found = to_masks(prediction)
    if "artery" in truth:
        artery, vein, uncertain = truth["artery"], truth["vein"], truth["uncertain"]
    else:
        artery, vein, uncertain = found.artery, found.vein, doubtful(prediction, found)
    pictures["av"] = (np.dstack([vein & ~artery, artery & vein, artery & ~vein]) | uncertain[..., None]) * np.uint8(255)
    masks = {"vessel": truth.get("vessel", found.vessel), "disc": truth.get("disc", found.disc)}
    for role, picture in (
        pictures | {role: mask * np.uint8(255) for role, mask in masks.items() if mask.any()}
    ).items():
        row[role] = f"{stem}-{role}.png"
        cv2.imwrite(row[role], picture)
    return row | dict(zip(("fovea_y", "fovea_x"), fovea or found.fovea or ()))


def main(model, manifest, out):
    out.mkdir(parents=True, exist_ok=True)
    examples = [e for e in list_examples([manifest.resolve()]) if e.split == "train" and e.quality != "reject"]
    with multiprocessing.get_context("spawn").Pool() as pool:
        jobs = [(example, out.resolve() / str(index)) for index, example in enumerate(examples)]
        pd.DataFrame(pool.starmap(partial(labelled, model), jobs, 4)).to_csv(out / "manifest.csv", index=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
