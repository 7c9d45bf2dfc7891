"""Where the segmentation model may mislead: classes without colour, and landmarks in crops that have none.

python benchmarks/limits.py DATA [SPLIT] [MODEL]
"""

import sys
from pathlib import Path

import numpy as np

import napari_retina as nr
from corpus import examples
from napari_retina.imaging.field import field_diameter, find_field
from napari_retina.pipeline.segmenting import open_model, predict, to_masks
from napari_retina_train.scores import class_accuracy


def red_free(data, split, model):
    for dataset, part in (("LES-AV", "dev"), ("DRIVE", split), ("HRF", split)):
        scores = []
        for rgb, truth in (example.read() for example in examples(data, dataset, part)[:20]):
            found = [to_masks(predict(view, find_field(rgb), model)) for view in (rgb, rgb[..., [1, 1, 1]])]
            scores.append(
                [class_accuracy((masks.artery, masks.vein), (truth["artery"], truth["vein"])) for masks in found]
            )
        print(
            "{} (n = {}): class accuracy {:.3f} in colour, {:.3f} red-free".format(
                dataset, len(scores), *np.mean(scores, 0)
            )
        )


def crop_without(rgb, place, clearance, random):
    """A round crop, 0.6 of the field wide, that keeps clear of the place; None where there is no room."""
    field = find_field(rgb)
    radius, inside = int(0.3 * field_diameter(field)), np.argwhere(field[::8, ::8]) * 8
    aperture = np.hypot(*(np.indices((2 * radius,) * 2) - radius)) < radius
    for row, column in random.permutation(inside)[:3000]:
        window = np.s_[max(row - radius, 0) : row + radius, max(column - radius, 0) : column + radius]
        is_clear = np.hypot(row - place[0], column - place[1]) > radius + clearance * field_diameter(field)
        if is_clear and field[window].shape == aperture.shape and field[window][aperture].mean() > 0.9:
            return rgb[window] * aperture[..., None]
    return None


def false_landmarks(data, split, model):
    random, discs, foveas = np.random.default_rng(0), [], []
    for example in examples(data, "DRIVE", split) + examples(data, "PALM", split)[:38]:
        rgb, truth = example.read()
        if (
            truth["disc"].any()
            and (crop := crop_without(rgb, np.argwhere(truth["disc"]).mean(0), 0.1, random)) is not None
        ):
            discs.append(nr.segment(crop, model).disc.any())
    for example in examples(data, "IDRiD", split)[:52]:
        rgb = example.read()[0]
        left, right = (np.flatnonzero(find_field(rgb).any(0))[at] for at in (0, -1))
        # The fovea is central, so only a side of the field is clear of it.
        row, column, clearance = *example.fovea, 0.06 * (right - left)
        side = (
            np.s_[left : int(column - clearance)] if random.random() < 0.5 else np.s_[int(column + clearance) : right]
        )
        reach = (side.stop - side.start) // 2
        foveas.append(nr.segment(rgb[max(int(row) - reach, 0) : int(row) + reach, side], model).fovea is not None)
    print(f"A disc in {sum(discs)} of {len(discs)} crops without one; a fovea in {sum(foveas)} of {len(foveas)}.")


if __name__ == "__main__":
    _, data, split, model = (*sys.argv, *("test", None)[len(sys.argv) - 2 :])
    for study in (false_landmarks, red_free):
        study(Path(data), split, open_model(model, None))
