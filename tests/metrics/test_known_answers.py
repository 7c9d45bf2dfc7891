"""The table of known answers in docs/validation.md."""

import numpy as np
import pytest

import known_answers
import napari_retina as nr
from napari_retina.metrics.calibre import knudtson, parr_hubbard


def mean_error(measure, count, *arguments):
    return np.mean([abs(measure(np.random.default_rng([7, seed]), *arguments)) for seed in range(count)])


def test_width_of_a_straight_vessel():
    assert mean_error(known_answers.width_error_px, 30) <= 0.08


def test_arc_over_chord():
    assert mean_error(known_answers.arc_chord_error, 30) <= 0.005


@pytest.mark.parametrize("parents", [(5, 8), (8, 15), (15, 20)])
def test_branching_angle(parents):
    assert mean_error(known_answers.branching_angle_error_deg, 15, parents) <= 1.3


def test_crae_with_a_trunk_that_forks_in_the_zone():
    assert mean_error(known_answers.crae_error, 20) <= 0.006


@pytest.mark.parametrize("shape", ["line", "triangle", "disc"])
@pytest.mark.parametrize("name", ["box_dimension", "multifractal_d1", "multifractal_d2"])
def test_fractal_dimensions(shape, name):
    assert mean_error(known_answers.dimension_error, 4, shape, f"vessel_{name}") <= 0.05


def test_knudtson_pairs_widest_with_narrowest():
    assert knudtson([9, 16, 8, 14, 12, 10], "artery") == pytest.approx(20.69, abs=0.005)
    assert knudtson([3, 4], "vein") == pytest.approx(4.75)


def test_parr_hubbard():
    assert parr_hubbard([100, 80], "artery") == pytest.approx((0.87 * 6400 + 10100 - 1760 - 10.76) ** 0.5)
    first = (0.72 * 60**2 + 0.91 * 100**2 + 450.05) ** 0.5
    assert parr_hubbard([100, 60, 80], "vein") == pytest.approx((0.72 * 80**2 + 0.91 * first**2 + 450.05) ** 0.5)


TOLERANCES = (0.01, 0.01, 0.01, 0.03, 0.03)


def assert_steady(masks, tolerances):
    any_view = nr.Settings(min_zone_coverage=0)
    before = nr.measure(**masks, settings=any_view).summary
    for (change, zoom), tolerance in zip(known_answers.CHANGES.values(), tolerances):
        after = nr.measure(**{name: change(mask) for name, mask in masks.items()}, settings=any_view).summary
        for name in ("crae_four_px", "crve_four_px") if np.isnan(before["avr"]) else ("crae_px", "crve_px"):
            assert after[name] / zoom == pytest.approx(before[name], rel=tolerance)
    return before


def test_the_networks_masks_measure_the_same_flipped_or_turned(retina_analysis):
    masks = {name: getattr(retina_analysis.segmentation, name) for name in ("artery", "vein", "disc", "field")}
    assert_steady(masks, TOLERANCES[:3])


def test_manual_masks_measure_the_same_flipped_turned_or_enlarged(data):
    from napari_retina.storage.masks import read_classes, read_mask

    for path in sorted((data / "corpus/LES-AV/av").iterdir()):
        masks = read_classes(path) | {"disc": read_mask(path.parents[1] / "disc" / path.name)}
        assert 0.45 <= assert_steady(masks, TOLERANCES)["avr"] <= 1.05


def test_tortuosity_density_ranks_like_the_expert(data, monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "benchmarks")
    from tortuosity_ranks import correlations

    assert correlations(data / "tortuosity_ranks.csv")["tortuosity_density"] >= 0.9
