"""Draw each step's windows from the examples. A step's draw depends only on its number, so a run can resume."""

from collections import Counter

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from napari_retina.imaging.field import find_field
from napari_retina.imaging.frame import Frame
from napari_retina_train.example import Example
from napari_retina_train.recipe import Recipe

PLANES = ("red", "green", "blue", "field", "vessel", "artery", "vein", "classified", "disc", "fovea")
LABELS = ("vessel", "classes", "disc", "fovea")
FOVEA_SIGMA = 0.02  # of the square's side
COARSE = 4


def read_planes(example: Example, size: int) -> dict[str, np.ndarray]:
    """The 8-bit planes that the example has, in the network's square."""
    rgb, masks = example.read()
    masks["field"] = masks["field"] if "field" in masks else find_field(rgb)
    if "artery" in masks:
        masks["classified"] = masks["artery"] | masks["vein"]
    frame = Frame.around(masks["field"])
    planes = dict(zip(PLANES, cv2.split(frame.to_square(rgb, size))))
    planes |= {name: frame.mask_to_square(mask, size) for name, mask in masks.items() if name in PLANES}
    if example.fovea:
        centre = np.array(frame.point_to_square(example.fovea, size))[:, None]
        down, across = np.exp(-0.5 * ((np.arange(size) - centre) / (FOVEA_SIGMA * size)) ** 2).astype(np.float32)
        planes["fovea"] = np.outer(255 * down, across).astype(np.uint8)
    return planes


def window(planes: dict[str, np.ndarray], top: int, left: int, side: int) -> Tensor:
    """All planes over one square, with zeros where a plane is missing or the square reaches outside."""
    stack = np.zeros((len(PLANES), side, side), np.uint8)
    for name, plane in planes.items():
        part = plane[max(top, 0) : top + side, max(left, 0) : left + side]
        down, across = max(-top, 0), max(-left, 0)
        stack[PLANES.index(name), down : down + part.shape[0], across : across + part.shape[1]] = part
    return torch.from_numpy(stack)


def label_weights(example: Example, recipe: Recipe) -> list[float]:
    trust = {"classes": recipe.class_weights.get(example.dataset, 1.0)}
    return [trust.get(label, 1.0) * (label in example.labels) for label in LABELS]


class Windows(Dataset):
    """Item ``step`` is that step's batch: windows with a margin for turning, label weights, and crossing flags."""

    def __init__(self, examples: list[Example], recipe: Recipe, size: int) -> None:
        self.recipe, self.size = recipe, size
        self.crop = min(recipe.crop, size)
        turns = recipe.augmentation.rotation_deg or recipe.augmentation.zoom > 1
        self.side = self.crop + self.crop // 4 * 2 if turns else self.crop
        landmarks = [e for e in examples if recipe.landmark_batch and not e.labels & {"vessel", "classes"}]
        rest = [e for e in examples if e not in landmarks]
        pools = ((rest, recipe.batch), (landmarks, recipe.landmark_batch))
        self.pools = [(pool, self._odds(pool), count) for pool, count in pools if pool]
        self.detailed = self.pools[0][2]
        self.cache: dict[Example, dict[str, np.ndarray]] = {}

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        random = np.random.default_rng([self.recipe.seed, step])
        windows, weights, at_crossing = [], [], []
        for pool, odds, count in self.pools:
            for index in random.choice(len(pool), count, p=odds):
                planes = self._planes(pool[index])
                centre, is_crossing = self._centre(planes, random)
                top, left = (centre - self.side // 2).tolist()
                windows.append(window(planes, top, left, self.side))
                weights.append(label_weights(pool[index], self.recipe))
                at_crossing.append(is_crossing)
        return torch.stack(windows), torch.tensor(weights), torch.tensor(at_crossing)

    def _planes(self, example: Example) -> dict[str, np.ndarray]:
        planes = self.cache.get(example) or read_planes(example, self.size)
        if len(self.cache) < self.recipe.cached_photographs:
            self.cache[example] = planes
        return planes

    def _odds(self, pool: list[Example]) -> np.ndarray:
        counts = Counter(example.dataset for example in pool)
        odds = np.array([self.recipe.shares.get(e.dataset, 1.0) / counts[e.dataset] for e in pool]) + 1e-12
        return odds / odds.sum()

    def _centre(self, planes: dict[str, np.ndarray], random: np.random.Generator) -> tuple[np.ndarray, bool]:
        """On a crossing, a vessel or a landmark more often than chance would have it."""
        marked = {name: plane[::COARSE, ::COARSE] > 127 for name, plane in planes.items() if name not in PLANES[:3]}
        if "artery" in marked and random.random() < self.recipe.augmentation.crossings:
            places = np.argwhere(marked["artery"] & marked["vein"])
            if len(places):
                return random.choice(places) * COARSE, True
        subject = next(marked[name] for name in ("classified", "vessel", "disc", "fovea", "field") if name in marked)
        is_aimed = subject.any() and random.random() < 0.8
        centre = random.choice(np.argwhere(subject if is_aimed else marked["field"])) * COARSE
        centre = centre + random.integers(-self.crop // 3, self.crop // 3 + 1, 2)
        overhang = 0 if self.crop == self.size else self.crop // 8
        return centre.clip(self.crop // 2 - overhang, self.size - self.crop // 2 + overhang), False
