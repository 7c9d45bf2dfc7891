"""Write the manifest for the second stage of training, with labels made by the first stage's model.

    python recipes/model_labels.py MODEL CORPUS/manifest.csv OUT

Only the train split is read. The model sees each photograph in four mirror images, and the vessel graph settles the
classes. Vessels about which it is unsure are marked uncertain, so they teach nothing.
"""

import sys
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch

from napari_retina.imaging.field import find_field
from napari_retina.pipeline.segmenting import open_model, predict, to_masks
from napari_retina_train.sources import list_examples

# How many photographs of each set without vessel labels get classes. EyeQ's are those graded good or usable.
WITHOUT_VESSELS = {"Drishti-GS": 50, "ORDS": 70, "IDRiD": 40, "EyeQ": 110}
MIRRORS = (np.s_[:, :], np.s_[::-1, :], np.s_[:, ::-1], np.s_[::-1, ::-1])


class Mirrored:
    def __init__(self, model):
        self.model, self.size = model, model.size

    def __call__(self, *inputs):
        with torch.autocast("cpu", torch.bfloat16):
            views = [self.model(*(part[mirror] for part in inputs)) for mirror in MIRRORS]
        return {name: np.mean([view[name][m] for view, m in zip(views, MIRRORS)], axis=0) for name in views[0]}


def classes(prediction, truth):
    """Artery, vein and uncertain, with the disc and the fovea that the model finds."""
    if "vessel" in truth:  # the drawn vessels give a better graph than the model's own
        prediction.logits["vessel"] = prediction.frame.mask_to_square(truth["vessel"], 1024) / np.float32(16) - 8
    found = to_masks(prediction)
    if "artery" in truth:  # HRF marks the vessels on the disc as both classes, where it means unknown
        return (
            found,
            truth["artery"],
            truth["vein"],
            truth["uncertain"] | (truth["artery"] & truth["vein"] & found.disc),
        )
    leaning = prediction.frame.to_photograph(prediction.logits["artery"] - prediction.logits["vein"])
    on_vessel = found.vessel.astype(np.float32)
    support = np.where(found.artery, leaning, -leaning) * on_vessel
    window = (prediction.frame.side // 24,) * 2
    nearby = cv2.blur(support, window) / (cv2.blur(on_vessel, window) + 1e-6)
    return found, found.artery, found.vein, found.vessel & ((nearby < 0.5) | found.disc)


def labelled(model, example, path):
    """The manifest's new cells for one photograph."""
    torch.set_num_threads(1)
    rgb, truth = example.read()
    found, artery, vein, uncertain = classes(predict(rgb, find_field(rgb), Mirrored(open_model(model, "cpu"))), truth)
    colours = np.dstack([vein & ~artery, artery & vein, artery & ~vein]) | uncertain[..., None]
    cv2.imwrite(str(path), colours * np.uint8(255))
    fovea = example.fovea or (found.disc.any() and found.fovea) or ()
    return {"av": path} | dict(zip(("fovea_y", "fovea_x"), fovea))


def main(model, manifest, out):
    out.mkdir(parents=True, exist_ok=True)
    left, rows, wanted = dict(WITHOUT_VESSELS), [], {}
    for example in (e for e in list_examples([manifest.resolve()]) if e.split == "train"):
        row = {"image": example.image, "dataset": example.dataset, "group": example.group, **example.masks}
        rows.append(row | dict(zip(("fovea_y", "fovea_x"), example.fovea or ())))
        if "vessel" not in example.masks:
            if not left.get(example.dataset) or example.quality == "reject":
                continue
            left[example.dataset] -= 1
            rows.append(rows[-1] | {"dataset": f"{example.dataset}, model-labelled"})
        wanted[len(rows) - 1] = example, out.resolve() / f"{len(rows)}.png"
    with Pool() as pool:
        for index, cells in zip(wanted, pool.starmap(partial(labelled, model), wanted.values(), 4)):
            rows[index] |= cells
    pd.DataFrame(rows).to_csv(out / "manifest.csv", index=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
