"""Each function draws one random phantom, measures it, and returns the error. Tests and benchmarks share them."""

import cv2
import numpy as np

import napari_retina as nr
import phantoms
from napari_retina.metrics.calibre import knudtson
from phantoms import heading


def jitter(random, size):
    return (1 + 1j) * size / 2 + complex(*random.uniform(-3, 3, 2))


def width_error_px(random):
    size, width, direction = 420, random.uniform(3, 60), heading(random.uniform(0, 180))
    middle = jitter(random, size)
    mask = phantoms.stroke(size, middle - 160 * direction, middle + 160 * direction, width, random.random() < 0.5)
    (measured,) = nr.measure(artery=mask).segments.diameter_mean_px
    return measured - width


def arc_chord_error(random):
    size, radius, sweep = 400, random.uniform(80, 170), random.uniform(30, 225)
    drawing = random.uniform(0, 360), sweep, random.uniform(3, 16), random.random() < 0.5
    (measured,) = nr.measure(artery=phantoms.arc(size, jitter(random, size), radius, *drawing)).segments.tortuosity
    half = np.radians(sweep) / 2
    return measured / (half / np.sin(half)) - 1


def branching_angle_error_deg(random, parents=(5, 20)):
    size, width, opening, share = 480, random.uniform(*parents), random.uniform(30, 120), random.uniform(0.3, 0.5)
    apex, ratio = jitter(random, size), random.uniform(0.6, 1)
    root = apex + 180 * heading(random.uniform(0, 360))
    wider = width / np.cbrt(1 + ratio**3)
    mask = phantoms.fork(
        size, root, apex, width, [(opening * share, wider), (opening * (share - 1), wider * ratio)], 200
    )
    (measured,) = nr.measure(artery=mask, disc=phantoms.disc(size, root, 30)).junctions.branching_angle_deg
    return measured - opening


def crae_error(random):
    size, radius, first = 560, random.uniform(45, 65), random.uniform(0, 360)
    centre, widths = jitter(random, size), random.uniform(7, 17, 6)
    mask = phantoms.spokes(size, centre, [0.001, *widths[1:]], first, 270)
    daughters = [(sign * random.uniform(15, 30), widths[0] * random.uniform(0.7, 0.85)) for sign in (-1, 1)]
    apex = centre + random.uniform(2.15, 2.85) * radius * heading(first)
    mask |= phantoms.fork(size, centre, apex, widths[0], daughters, 90)
    summary = nr.measure(artery=mask, disc=phantoms.disc(size, centre, radius)).summary
    assert summary["artery_trunks"] == 6
    return summary["crae_px"] / knudtson(widths, "artery") - 1


def dimension_error(random, shape, name="vessel_box_dimension"):
    size, direction = int(random.uniform(500, 900)), random.uniform(0, 360)
    middle, reach = jitter(random, size), size * random.uniform(0.3, 0.47)
    if shape == "line":
        ends = middle + reach * heading(direction) * np.array([-1, 1])
        mask, expected = phantoms.stroke(size, *ends, random.uniform(1.5, 12)), 1
    elif shape == "triangle":
        corner = middle - reach * heading(direction + 30)
        mask, expected = phantoms.sierpinski(size, corner, reach * 3**0.5, direction), np.log2(3)
    else:
        mask, expected = phantoms.disc(size, middle, reach), 2
    return nr.measure(vessel=mask).summary[name] - expected


def turned(mask, degrees=20):
    side = int(np.hypot(*mask.shape))
    matrix = cv2.getRotationMatrix2D([(n - 1) / 2 for n in mask.shape[::-1]], degrees, 1)
    matrix[:, 2] += [(side - n) / 2 for n in mask.shape[::-1]]
    return cv2.warpAffine(mask * np.uint8(255), matrix, (side, side)) > 127


# What may be done to a mask, and by how much it enlarges it.
CHANGES = {
    "mirrored": (np.fliplr, 1),
    "upside down": (np.flipud, 1),
    "turned 90°": (np.rot90, 1),
    "turned 20°": (turned, 1),
    "twice the size": (lambda mask: mask.repeat(2, 0).repeat(2, 1), 2),
}
