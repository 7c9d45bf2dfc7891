"""Draw each step's photographs, and where to crop them. A draw depends only on its step, so a run can resume."""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from skimage.morphology import skeletonize
from torch import Tensor

from napari_retina.imaging.field import find_field
from napari_retina.imaging.frame import Frame
from napari_retina.pipeline.classes import near_both
from napari_retina.vessels.skeleton import spread_from
from napari_retina_train.example import Example
from napari_retina_train.recipe import Recipe

PLANES = ("red", "green", "blue", "field", "vessel", "walls", "artery", "vein", "classified", "disc", "fovea")
LABELS = ("vessel", "classes", "disc", "fovea")
FOVEA_SIGMA = 0.02  # of the square's side
WALL_SHARE = 1 / 256  # of the square's side: how far outside a loosely drawn vessel its wall may lie
COARSE = 4


class Draw(NamedTuple):
    squares: list[Tensor]
    centres: Tensor
    """Each crop's row and column."""
    at_crossing: Tensor
    weights: Tensor


class Decoded(NamedTuple):
    square: Tensor
    places: dict[str, np.ndarray]
    """Flat indices into the coarse square: of the field, of what is labelled, of the disc and of crossings."""


def read_planes(example: Example, size: int, recipe: Recipe) -> np.ndarray:
    """PLANES in 8 bits, in the network's square. Those that the example lacks are zero."""
    rgb, masks = example.read()
    masks["field"] = masks["field"] if "field" in masks else find_field(rgb)
    frame = Frame.around(masks["field"])
    if "artery" in masks:
        masks["classified"] = _classified(masks["artery"], masks["vein"], frame.side)
        masks |= {name: masks[name] & masks["classified"] for name in ("artery", "vein")}
    planes = dict(zip(PLANES, cv2.split(frame.to_square(rgb, size))))
    planes |= {name: frame.mask_to_square(mask, size) for name, mask in masks.items() if name in PLANES}
    if "vessel" in planes:
        is_named = partial(fnmatch, f"{example.dataset}/{example.image.name}")
        if any(map(is_named, recipe.loose_widths)):
            planes["walls"] = _around_walls(planes["vessel"] > 127)
        elif pattern := next(filter(is_named, recipe.width_scales), None):
            planes["vessel"] = _scale_widths(planes["vessel"], recipe.width_scales[pattern])
    if example.fovea:
        centre = np.array(frame.point_to_square(example.fovea, size))[:, None]
        down, across = np.exp(-0.5 * ((np.arange(size) - centre) / (FOVEA_SIGMA * size)) ** 2).astype(np.float32)
        planes["fovea"] = np.outer(255 * down, across).astype(np.uint8)
    return np.stack([planes.get(name, np.zeros((size, size), np.uint8)) for name in PLANES])


def _classified(artery: np.ndarray, vein: np.ndarray, side: int) -> np.ndarray:
    """Both classes count only where they can cross. Elsewhere, as on HRF's discs, both means unknown."""
    return (artery ^ vein) | (artery & vein & near_both(artery & ~vein, vein & ~artery, side // 80))


def _around_walls(vessel: np.ndarray) -> np.ndarray:
    """Everywhere that a wall may lie: in and beside the vessel, but for its centreline."""
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(WALL_SHARE * len(vessel)) + 1,) * 2)
    return cv2.dilate(vessel * np.uint8(255), reach) * ~skeletonize(vessel, method="lee").astype(bool)


def _scale_widths(vessel: np.ndarray, factor: float) -> np.ndarray:
    """Move each wall in proportion to its distance from the centreline, to a fraction of a pixel."""
    rows, columns = skeletonize(vessel > 127, method="lee").nonzero()
    if not len(rows):
        return vessel
    places = np.indices(vessel.shape, np.float32)[::-1].transpose(1, 2, 0)
    middles = spread_from(rows, columns, places[rows, columns], vessel.shape)
    sources = places + (places - middles) * np.float32(1 / factor - 1)
    scaled = cv2.remap(vessel, sources, None, cv2.INTER_LINEAR)
    return np.minimum(scaled, vessel) if factor < 1 else np.maximum(scaled, vessel)


def label_weights(example: Example, recipe: Recipe) -> list[float]:
    trust = {"classes": recipe.class_weights.get(example.dataset, 1.0)}
    return [trust.get(label, 1.0) * (label in example.labels) for label in LABELS]


class Draws:
    """Decoded photographs stay on the training device, so a GPU waits for neither the disk nor the bus."""

    def __init__(self, examples: list[Example], recipe: Recipe, size: int, device: torch.device) -> None:
        self.recipe, self.size, self.device = recipe, size, device
        self.crop = min(recipe.crop, size)
        landmarks = [e for e in examples if recipe.landmark_batch and not e.labels & {"vessel", "classes"}]
        rest = [e for e in examples if e not in landmarks]
        pools = ((rest, recipe.batch), (landmarks, recipe.landmark_batch))
        self.pools = [(pool, self._odds(pool), count) for pool, count in pools if pool]
        self.detailed = self.pools[0][2]
        self.cache: dict[Example, Decoded] = {}

    def ahead(self, steps: range) -> Iterator[Draw]:
        """Each step's draw, read by other threads while the steps before it train."""
        threads = 1 if self.device.type == "cpu" else min(torch.get_num_threads(), 8)
        with ThreadPoolExecutor(threads) as pool:
            coming: deque[Future[Draw]] = deque(pool.submit(self._draw, step) for step in steps[:threads])
            for step in steps:
                coming.append(pool.submit(self._draw, step + threads))
                yield coming.popleft().result()

    def _draw(self, step: int) -> Draw:
        random = np.random.default_rng([self.recipe.seed, step])
        chosen = [pool[at] for pool, odds, count in self.pools for at in random.choice(len(pool), count, p=odds)]
        decoded = [self._decoded(example) for example in chosen]
        centres, at_crossing = zip(*(self._centre(one.places, random) for one in decoded))
        weights = [label_weights(example, self.recipe) for example in chosen]
        small = (torch.tensor(np.array(part), dtype=torch.float32) for part in (centres, at_crossing, weights))
        return Draw([one.square for one in decoded], *(part.to(self.device, non_blocking=True) for part in small))

    def _decoded(self, example: Example) -> Decoded:
        if example in self.cache:
            return self.cache[example]
        planes = read_planes(example, self.size, self.recipe)
        marked = dict(zip(PLANES, planes[:, ::COARSE, ::COARSE] > 127))
        subjects = (marked[name] for name in ("classified", "vessel", "disc", "fovea") if marked[name].any())
        places = {
            "field": marked["field"],
            "subject": next(subjects, marked["field"]),
            "disc": marked["disc"],
            "crossings": marked["artery"] & marked["vein"],
        }
        decoded = Decoded(torch.from_numpy(planes).to(self.device), {k: np.flatnonzero(v) for k, v in places.items()})
        if len(self.cache) < self.recipe.cached_photographs:
            self.cache[example] = decoded
        return decoded

    def _odds(self, pool: list[Example]) -> np.ndarray:
        counts = Counter(example.dataset for example in pool)
        odds = np.array([self.recipe.shares.get(e.dataset, 1.0) / counts[e.dataset] for e in pool]) + 1e-12
        return odds / odds.sum()

    def _centre(self, places: dict[str, np.ndarray], random: np.random.Generator) -> tuple[np.ndarray, bool]:
        """On a crossing, a vessel or a landmark more often than chance would have it."""
        at_crossing = len(places["crossings"]) > 0 and random.random() < self.recipe.augmentation.crossings
        roll = random.random()
        at_disc = len(places["disc"]) > 0 and roll < self.recipe.augmentation.discs
        among = places["crossings" if at_crossing else "disc" if at_disc else "subject" if roll < 0.8 else "field"]
        centre = np.array(divmod(random.choice(among), self.size // COARSE)) * COARSE
        if at_crossing:
            return centre, True
        centre = centre + random.integers(-self.crop // 3, self.crop // 3 + 1, 2)
        overhang = 0 if self.crop == self.size else self.crop // 8
        return centre.clip(self.crop // 2 - overhang, self.size - self.crop // 2 + overhang), False
