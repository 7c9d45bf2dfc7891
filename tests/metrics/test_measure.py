import math

import cv2
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

import napari_retina as nr
import phantoms
from napari_retina.metrics.calibre import knudtson
from napari_retina.metrics.catalogue import image_metrics
from phantoms import ARTERIES, VEINS, disc, heading, stroke

EYE, CENTRE = phantoms.eye(), 300.3 + 299.8j


def assert_consistent(measurements, calibrated=False):
    assert list(measurements.summary) == list(image_metrics(calibrated))
    lacking = {
        name for name, value in measurements.summary.items() if not isinstance(value, str) and not math.isfinite(value)
    }
    assert lacking == {name for name, reason in measurements.missing.items() if reason}
    assert all(nx.is_branching(graph) for graph in measurements.graphs.values() if graph)
    assert not (measurements.segments.tortuosity < 1).any()
    numbers = measurements.segments.select_dtypes("number").drop(columns="parent_segment")
    assert (measurements.segments.missing[numbers.isna().any(axis=1)] != "").all()


def test_a_whole_eye():
    measurements = nr.measure(**EYE)
    summary = measurements.summary
    assert_consistent(measurements)
    assert summary["crae_px"] == pytest.approx(20.69, rel=0.003)
    assert summary["avr"] == pytest.approx(20.69 / knudtson(VEINS, "vein"), rel=0.004)
    assert summary["extended_crae_px"] == pytest.approx(20.69, rel=0.003)
    assert summary["crae_four_px"] == pytest.approx(knudtson(ARTERIES[:4], "artery"), rel=0.004)
    assert summary["crae_dd"] == pytest.approx(0.2069, rel=0.004)
    assert summary["standard_artery_area_density"] == pytest.approx(50 * sum(ARTERIES) / (5 * np.pi * 50**2), rel=0.02)
    assert summary["standard_vessel_length_density_per_px"] == pytest.approx(600 / (5 * np.pi * 50**2), rel=0.02)
    assert summary["artery_diameter_mean_px"] == pytest.approx(np.mean(ARTERIES), rel=0.005)
    assert (summary["vessel_end_count"], summary["order1_vein_segment_count"], summary["centring"]) == (12, 6, "disc")
    used = measurements.trunks.query("used and vessel_type == 'artery'").width_px
    assert knudtson(used.tolist(), "artery") == summary["crae_px"]
    assert measurements.exclusions == []


def test_each_value_is_judged_by_its_own_needs():
    measurements = nr.measure(**EYE | {"vein": phantoms.spokes(600, CENTRE, VEINS[:5], 38, 270)})
    assert measurements.summary["crae_px"] == pytest.approx(20.69, rel=0.004)
    assert measurements.summary["crve_four_px"] == pytest.approx(knudtson(VEINS[:4], "vein"), rel=0.004)
    assert measurements.missing["avr"] == "the Standard zone has 5 of the 6 veins that are needed"
    assert [exclusion.scope for exclusion in measurements.exclusions] == ["standard zone"]


@pytest.mark.parametrize(("radii", "trunks"), [(1.4, 7), (2.5, 6)])
def test_a_fork_counts_twice_only_before_the_zone(radii, trunks):
    apex = CENTRE + 50 * radii * heading(11)
    artery = EYE["artery"] | stroke(600, apex, apex + 150 * heading(-15), 9)
    assert nr.measure(**EYE | {"artery": artery}).summary["artery_trunks"] == trunks


@pytest.mark.parametrize("gap", [3, 10, 14])
def test_a_broken_trunk_counts_once(gap):
    artery = phantoms.spokes(600, CENTRE, [4] * 6, 11, 270) & (abs(abs(phantoms.grid(600) - CENTRE) - 122) > gap / 2)
    assert nr.measure(**EYE | {"artery": artery}).summary["artery_trunks"] == 6


def test_a_neighbour_that_merges_with_a_trunk_does_not_widen_it():
    trunk, neighbour = (
        phantoms.stroke(600, *part) for part in ((300 + 300j, 580 + 300j, 10), (422 + 306j, 580 + 306j, 7))
    )
    measured = nr.measure(artery=trunk | neighbour, disc=phantoms.disc(600, 300 + 300j, 50))
    alone = nr.measure(artery=trunk, disc=phantoms.disc(600, 300 + 300j, 50))
    assert measured.trunks.width_px.tolist() == pytest.approx(alone.trunks.width_px.tolist(), abs=0.5)


def test_a_trunk_can_be_left_out():
    point = CENTRE + 125 * heading(11)
    measurements = nr.measure(**EYE, left_out=[(point.imag, point.real)])
    assert measurements.trunks.query("left_out").width_px.tolist() == pytest.approx([16], abs=0.1)
    assert measurements.summary["artery_trunks"] == 5


def test_a_zone_that_is_partly_out_of_view_is_refused():
    measurements = nr.measure(**EYE, field=phantoms.grid(600).real < 362)
    assert measurements.summary["zone_coverage"] == pytest.approx(2 / 3, abs=0.01)
    assert "of the Standard zone is in view" in measurements.missing["crae_px"]
    assert measurements.missing["standard_vein_tortuosity"] == measurements.missing["crae_px"]
    assert measurements.summary["vein_tortuosity"] == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(
    ("mask", "reason"),
    [
        (None, "no optic disc"),
        (disc(600, 300 + 10j, 50), "cut by the edge"),
        (disc(600, 300 + 300j, 50) | disc(600, 100 + 100j, 40), "more than one region"),
    ],
)
def test_without_a_usable_disc_shapes_are_still_measured(mask, reason):
    measurements = nr.measure(**EYE | {"disc": mask})
    assert_consistent(measurements)
    assert reason in measurements.missing["crae_px"]
    assert measurements.segments.order.isna().all()
    assert measurements.summary["artery_diameter_mean_px"] == pytest.approx(np.mean(ARTERIES), rel=0.01)


def test_an_empty_mask_gives_reasons_and_no_zeros():
    measurements = nr.measure(artery=np.zeros((600, 600)), vein=EYE["vein"], disc=EYE["disc"])
    assert {measurements.missing[name] for name in ("crae_px", "artery_trunks", "artery_area_density")} == {
        "the artery mask is empty"
    }
    assert [exclusion.scope for exclusion in measurements.exclusions] == ["standard zone", "whole fundus"]


def test_an_inverted_mask_is_named():
    assert "inverted" in nr.measure(**EYE | {"artery": ~EYE["artery"]}).missing["crae_px"]


def test_calibration():
    measurements = nr.measure(**EYE, microns_per_pixel=20)
    summary = measurements.summary
    assert_consistent(measurements, calibrated=True)
    assert (summary["crae_um"], summary["calibration_source"]) == (20 * summary["crae_px"], "user")
    assert summary["disc_area_um2"] == pytest.approx(np.pi * 1000**2, rel=0.005)
    assert summary["artery_mean_curvature_per_um"] == pytest.approx(summary["artery_mean_curvature_per_px"] / 20)
    assert measurements.segments.arc_length_um.tolist() == pytest.approx(20 * measurements.segments.arc_length_px)
    assert 400 < summary["crae_hubbard_um"] < 600
    by_disc = nr.measure(**EYE, settings=nr.Settings(calibrate_by_disc=True)).summary
    assert (by_disc["disc_diameter_um"], by_disc["calibration_source"]) == (pytest.approx(1800), "disc convention")
    with pytest.raises(nr.RetinaError, match="positive"):
        nr.measure(**EYE, microns_per_pixel=0)


@pytest.mark.parametrize(("side", "laterality"), [(-1, "right"), (1, "left")])
def test_landmarks_and_sectors(side, laterality):
    def temporal(degrees, width):
        return stroke(600, CENTRE, CENTRE + 280 * complex(side * heading(degrees).real, heading(degrees).imag), width)

    artery = temporal(-50, 12) | temporal(-25, 5) | temporal(60, 9) | temporal(150, 7)
    summary = nr.measure(artery=artery, disc=EYE["disc"], fovea=(299.8, 300.3 + side * 250)).summary
    assert (summary["laterality"], summary["disc_fovea_distance_dd"]) == (laterality, pytest.approx(2.5, rel=0.005))
    assert summary["artery_arcade_angle_deg"] == pytest.approx(110, abs=1)
    widths = [summary[f"{sector}_artery_diameter_mean_px"] for sector in ("superior", "inferotemporal", "inferonasal")]
    assert widths == pytest.approx([8.5, 9, 7], abs=0.15)
    assert math.isnan(summary["superonasal_artery_diameter_mean_px"])


def test_a_wider_vessel_mask_adds_only_real_unclassified_vessels():
    vessel = cv2.dilate((EYE["artery"] | EYE["vein"]).view(np.uint8), np.ones((3, 3))) | stroke(
        600, 20 + 20j, 140 + 30j, 5
    )
    assert nr.measure(**EYE, vessel=vessel).segments.vessel_type.value_counts().to_dict() == {
        "artery": 6,
        "vein": 6,
        "unclassified": 1,
    }


def test_every_way_of_giving_masks_gives_the_same_numbers(tmp_path):
    artery, vein = EYE["artery"], EYE["vein"]
    colours = np.dstack([artery & ~vein, artery & vein, vein & ~artery]) * np.uint8(255)
    Image.fromarray(artery).save(tmp_path / "one-bit.png")
    Image.fromarray(colours).convert("P").save(tmp_path / "palette.png")
    expected = nr.measure(**EYE).summary
    for masks in (
        {"av": colours},
        {"av": artery + 2 * vein},
        {"av": tmp_path / "palette.png"},
        {"artery": tmp_path / "one-bit.png", "vein": vein * 7},
        {"artery": np.asarray(Image.open(tmp_path / "one-bit.png")), "vein": np.asfortranarray(vein * 1.0)},
    ):
        assert nr.measure(**masks, disc=EYE["disc"]).summary == pytest.approx(expected, nan_ok=True)


def test_masks_of_different_sizes_are_refused_by_name():
    with pytest.raises(nr.RetinaError, match=r"artery is 600 × 600.*disc is 600 × 500"):
        nr.measure(**EYE | {"disc": EYE["disc"][:500]})


def test_graphml(tmp_path):
    nr.measure(**EYE).write_graphml(tmp_path / "trees.graphml")
    edges = [edge for _, _, edge in nx.read_graphml(tmp_path / "trees.graphml").edges(data=True)]
    widths = sorted((edge["diameter_mean_px"] for edge in edges if edge["vessel_type"] == "vein"), reverse=True)
    assert widths == pytest.approx(VEINS, abs=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (200, 300)])
@pytest.mark.parametrize("fill", ["none", "all", "one pixel"])
def test_degenerate_masks(shape, fill):
    mask = np.full(shape, fill == "all")
    mask[0, 0] = fill != "none"
    assert_consistent(nr.measure(mask, mask, mask, fovea=(0, 0)))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.integers(0, 2**32),
    st.integers(2, 160),
    st.integers(2, 160),
    st.floats(0, 6),
    st.floats(0.02, 0.9),
    st.booleans(),
)
def test_arbitrary_masks(seed, height, width, grain, share, as_ridges):
    random = np.random.default_rng(seed)
    noise = gaussian_filter(random.normal(size=(3, height, width)), (0, grain, grain))
    noise = abs(noise) if as_ridges else noise
    artery, vein, vessel = noise < np.quantile(noise, share)
    disc = np.hypot(*(np.indices((height, width)) - random.uniform(0, (height, width))[:, None, None])) < 12
    assert_consistent(nr.measure(artery, vein, disc, vessel=vessel, fovea=(height / 2, 0), microns_per_pixel=9), True)


def test_fine_noise_is_refused_without_tracing_it():
    noise = np.random.default_rng(0).random((2336, 3504)) < 0.4
    assert "speckled" in nr.measure(noise).missing["artery_tortuosity"]
