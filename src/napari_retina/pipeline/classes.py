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
from napari_retina.vessels.skeleton import fill_pinholes, spread_from, thin
from napari_retina.vessels.sketch import Mark, Sketch, alignment

STRETCH_SHARE = 1 / 64  # of the square's side
# Strengths, as half a log-odds. A side branch is held less firmly, since it may be half of a crossing.
ALONG, THROUGH_FORK, SIDE_BRANCH, ACROSS = 4.0, 1.6, 1.0, -1.0
EVIDENCE = 0.07  # neighbouring stretches are far from independent witnesses
ISLAND_SHARE = 1 / 30
PERSUASION = 3.0  # how far the neighbours' view moves a pixel's own logit
SURE = 2.5  # a pixel's leaning
PAIR_SHARE = 1 / 64
SWEEPS = 40


def settle_classes(
    vessel: np.ndarray, artery: np.ndarray, vein: np.ndarray, disc: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From a square's vessel and disc masks and its class logits: where only artery, and only vein, as 0 and 255."""
    leaning = (artery - vein) / 2
    with suppress(Unmeasurable):  # without a graph, each pixel keeps the network's class
        leaning += PERSUASION * _neighbours_view(vessel, leaning, disc) * ~_side_by_side(vessel, leaning)
    leaning, both = (cv2.resize(part, vessel.shape) for part in (leaning, np.minimum(artery, vein)))
    is_artery = leaning > 0
    for side in (True, False):
        is_artery ^= _islands(vessel & (is_artery == side), vessel & (is_artery != side))
    # The class spreads just past the walls, which may move a little when the mask is enlarged.
    beside = cv2.dilate((vessel & is_artery).view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    is_artery = np.where(vessel, is_artery, beside)
    # The network also says both where it is unsure, so that counts only where the two classes meet, off the disc.
    is_single = (both <= 0) | disc | ~near_both(vessel & is_artery, vessel & ~is_artery, len(vessel) // 128)
    return (is_artery & is_single) * np.uint8(255), (~is_artery & is_single) * np.uint8(255)


def near_both(artery: np.ndarray, vein: np.ndarray, reach_px: int) -> np.ndarray:
    window = np.ones((2 * reach_px + 1,) * 2, np.uint8)
    return (cv2.dilate(artery.view(np.uint8), window) & cv2.dilate(vein.view(np.uint8), window)).view(bool)


def _side_by_side(vessel: np.ndarray, leaning: np.ndarray) -> np.ndarray:
    """Where an artery runs against a vein, the graph has one centreline for both, and would make one wide vessel."""
    inside = cv2.resize(vessel.view(np.uint8), leaning.shape, interpolation=cv2.INTER_NEAREST) > 0
    return near_both(inside & (leaning > SURE), inside & (leaning < -SURE), int(PAIR_SHARE * len(leaning)))


def _islands(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Scraps of one class that lie on a vessel of the other."""
    scraps, side = np.zeros(own.shape, np.uint8), len(own)
    for outline in cv2.findContours(own.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        around = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        if np.hypot(width, height) < ISLAND_SHARE * side and other[around].any():
            cv2.fillPoly(scraps, [outline], 1)
    return scraps.view(bool) & own


def _neighbours_view(vessel: np.ndarray, leaning: np.ndarray, disc: np.ndarray) -> np.ndarray:
    """At each of the logits' pixels, what the whole graph says of the nearest stretch."""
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

    off_disc = cv2.resize(disc.view(np.uint8), leaning.shape, interpolation=cv2.INTER_NEAREST) == 0
    return spread_from(rows, columns, (heard + evidence)[stretches], leaning.shape) * off_disc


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
    for node in sketch.nodes(2):
        pairs = list(combinations(sketch.arms[node], 2))
        straightest = min(pairs, key=lambda pair: alignment(*(sketch.course(arm).heading for arm in pair)))
        bonds.append(
            (
                first_stretch[straightest[0]],
                first_stretch[straightest[1]],
                THROUGH_FORK if len(pairs) > 1 else SIDE_BRANCH,
            )
        )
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
