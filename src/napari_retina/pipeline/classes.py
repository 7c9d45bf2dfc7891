"""Settle artery and vein on the vessel graph.

A vessel keeps one class along its length, branches share their parent's, and two that cross nearly always differ.
Short stretches of centreline pass their evidence to each other under those rules, by belief propagation.
"""

from contextlib import suppress
from itertools import combinations

import cv2
import numpy as np

from napari_retina.errors import Unmeasurable
from napari_retina.vessels.disc import Disc
from napari_retina.vessels.forest import draw_sketch
from napari_retina.vessels.skeleton import fill_pinholes, thin
from napari_retina.vessels.sketch import Mark, Sketch, alignment

STRETCH_SHARE = 1 / 64  # of the square's side
# Strengths, as half a log-odds. A side branch is held less firmly, since it may be half of a crossing.
ALONG, THROUGH_FORK, SIDE_BRANCH, ACROSS = 2.5, 1.6, 1.0, -1.0
EVIDENCE = 0.1  # neighbouring stretches are far from independent witnesses
PERSUASION = 2.0  # how far the neighbours' view moves a pixel's own logit
SWEEPS = 40


def settle_classes(
    vessel: np.ndarray, artery: np.ndarray, vein: np.ndarray, disc: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From a square's vessel and disc masks and its class logits: where only artery, and only vein, as 0 and 255."""
    leaning = (artery - vein) / 2
    with suppress(Unmeasurable):  # without a graph, each pixel keeps the network's class
        leaning += PERSUASION * _neighbours_view(vessel, leaning, disc)
    leaning, both = (cv2.resize(part, vessel.shape) for part in (leaning, np.minimum(artery, vein)))
    is_single = (both <= 0) | disc  # on the disc the network says both where it means unsure
    return ((leaning > 0) & is_single) * np.uint8(255), ((leaning <= 0) & is_single) * np.uint8(255)


def _neighbours_view(vessel: np.ndarray, leaning: np.ndarray, disc: np.ndarray) -> np.ndarray:
    """At each of the logits' pixels, what the rest of the graph says of the nearest stretch."""
    side, moments = len(vessel), cv2.moments(disc.view(np.uint8), True)
    area = moments["m00"]
    circle = Disc(complex(moments["m10"], moments["m01"]) / area, (area / np.pi) ** 0.5) if area else None
    sketch = draw_sketch(thin(fill_pinholes(vessel, side), side), vessel, circle, side)
    if not sketch.arms:
        raise Unmeasurable("there are no vessels")
    points, stretches, bonds = _stretches(sketch, max(int(STRETCH_SHARE * side), 2))
    places = (np.array(sketch.places)[points] + 0.5) * len(leaning) / side
    rows, columns = places.imag.astype(int), places.real.astype(int)
    is_clear = np.array(sketch.marks)[points] <= Mark.TIP
    evidence = np.bincount(stretches, leaning[rows, columns].clip(-4, 4) * is_clear) * EVIDENCE / (STRETCH_SHARE * side)
    heard = _propagate(evidence, bonds)

    background = np.ones(leaning.shape, np.uint8)
    background[rows, columns] = 0
    nearest = cv2.distanceTransformWithLabels(background, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    by_label = np.zeros(nearest.max() + 1, np.float32)
    by_label[nearest[rows, columns]] = heard[stretches]
    off_disc = cv2.resize(disc.view(np.uint8), leaning.shape, interpolation=cv2.INTER_NEAREST) == 0
    return by_label[nearest] * off_disc


def _stretches(sketch: Sketch, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centrelines' points, the stretch of each, and rows of (stretch, stretch, strength)."""
    points: list[int] = []
    bonds: list[tuple[float, ...]] = []
    parts, first_stretch, count = [], {}, 0
    for strand in sketch.strands():
        pieces = max(round(len(strand.path) / length), 1)
        points += strand.path
        parts.append(count + np.arange(len(strand.path)) * pieces // len(strand.path))
        bonds += [(stretch, stretch + 1, ALONG) for stretch in range(count, count + pieces - 1)]
        first_stretch[strand], first_stretch[strand.twin] = count, count + pieces - 1
        count += pieces
    for node in sketch.nodes(3):
        pairs = list(combinations(sketch.arms[node], 2))
        straightest = min(pairs, key=lambda pair: alignment(*(sketch.course(arm).heading for arm in pair)))
        bonds.append((first_stretch[straightest[0]], first_stretch[straightest[1]], THROUGH_FORK))
        widest = max(straightest, key=lambda arm: sketch.course(arm).radius)
        sides = (arm for arm in sketch.arms[node] if arm not in straightest)
        bonds += [(first_stretch[widest], first_stretch[arm], SIDE_BRANCH) for arm in sides]
    stretches = np.concatenate(parts)
    stretch_of = np.full(len(sketch.places), -1)
    stretch_of[points] = stretches
    bonds += [(*stretch_of[list(pair)], ACROSS) for pair in sketch.crossings if min(stretch_of[list(pair)]) >= 0]
    return np.array(points), stretches, np.array(bonds, float).reshape(-1, 3)


def _propagate(evidence: np.ndarray, bonds: np.ndarray) -> np.ndarray:
    """The sum of the messages that reach each stretch."""
    senders = np.concatenate([bonds[:, 0], bonds[:, 1]]).astype(int)
    receivers, strengths = np.roll(senders, len(bonds)), np.tanh(np.tile(bonds[:, 2], 2))
    messages, heard = np.zeros(len(senders)), np.zeros(len(evidence))
    for _ in range(SWEEPS):
        messages = np.arctanh(strengths * np.tanh((evidence + heard)[senders] - np.roll(messages, len(bonds))))
        heard = np.bincount(receivers, messages, len(evidence)).astype(float)
    return heard
