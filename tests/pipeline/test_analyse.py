import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy.ndimage import binary_fill_holes, label

import napari_retina as nr
import phantoms
from napari_retina.pipeline.classes import settle_classes
from napari_retina_train.scores import dice


def test_the_sample(retina, retina_analysis):
    masks, summary = retina_analysis.segmentation, retina_analysis.measurements.summary
    for mask in (masks.vessel, masks.artery, masks.vein, masks.disc, masks.field):
        assert (mask.dtype, mask.shape) == (bool, retina.shape[:2])
    assert np.array_equal(masks.vessel, masks.artery | masks.vein)
    assert (masks.artery & masks.vein).any()
    assert label(masks.disc)[1] == 1
    assert np.array_equal(masks.disc, binary_fill_holes(masks.disc))
    # The landmarks, as anyone can see them in the picture.
    assert (summary["disc_row"], summary["disc_column"]) == pytest.approx((325, 105), abs=12)
    assert masks.fovea == pytest.approx((352, 352), abs=12)
    assert (retina_analysis.quality.label, summary["laterality"], summary["centring"]) == ("good", "left", "macula")
    assert (
        retina[masks.vein, 1].mean()
        < retina[masks.artery, 1].mean()
        < retina[masks.field & ~masks.vessel, 1].mean() + 5
    )
    assert 0.5 < summary["artery_diameter_mean_px"] / summary["vein_diameter_mean_px"] < 1


def test_saved_masks_give_the_same_numbers_again(retina_analysis):
    masks = retina_analysis.segmentation
    again = nr.measure(masks.artery, masks.vein, masks.disc, vessel=masks.vessel, field=masks.field, fovea=masks.fovea)
    assert again.summary == pytest.approx(retina_analysis.measurements.summary, nan_ok=True)


def test_masks_line_up_behind_wide_margins(retina, retina_analysis):
    masks = nr.segment(np.pad(retina, ((30, 0), (401, 200), (0, 0))))
    assert dice(masks.vessel[30:, 401:-200], retina_analysis.segmentation.vessel) > 0.88


def test_a_mirrored_photograph_gives_mirrored_masks(retina, retina_analysis):
    masks = nr.segment(retina[:, ::-1])
    for name in ("artery", "vein", "disc"):
        assert dice(getattr(masks, name)[:, ::-1], getattr(retina_analysis.segmentation, name)) > 0.99


def test_landmarks_out_of_view_are_not_guessed(retina):
    assert not nr.segment(retina[120:590, 220:640]).disc.any()
    assert nr.segment(retina[:290, 150:560]).fovea is None


def test_a_red_free_photograph_gets_vessel_values_only(retina):
    measurements = nr.analyse(retina[..., 1]).measurements
    assert "red-free" in measurements.missing["crae_px"]
    assert measurements.summary["vessel_area_density"] > 0.05
    assert [exclusion.scope for exclusion in measurements.exclusions] == ["standard zone"]


def test_a_pseudo_colour_scan_gets_vessel_values_only(retina):
    assert "scanning-laser" in nr.segment(retina[..., [1, 0, 2]] * np.array([1, 1, 0], np.uint8)).why_unclassified


def test_a_ruined_photograph_is_rejected_but_measured(retina):
    analysis = nr.analyse(np.asarray(Image.fromarray(retina).resize((22, 22)).resize((700, 700), Image.BICUBIC)) // 2)
    assert analysis.exclusions[0].scope == "image"
    assert analysis.measurements.summary["image_width_px"] == 700


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "camera", "mask", "black"])
def test_what_is_no_fundus_is_turned_away(name):
    drawn = {"mask": phantoms.eye()["artery"], "black": np.zeros((300, 300, 3), np.uint8)}
    quality = nr.grade(drawn[name] if name in drawn else getattr(skimage.data, name)())
    assert (quality.label, quality.is_fundus) == ("reject", False)


def test_the_graph_corrects_a_doubtful_stretch_and_keeps_a_crossing_vein():
    artery, vein = phantoms.stroke(512, 20 + 250j, 490 + 270j, 8), phantoms.stroke(512, 330 + 20j, 380 + 490j, 8)
    leaning = np.where(vein, -3, 3).astype(np.float32)
    leaning[:, 120:150] = -1
    only_artery, only_vein = settle_classes(artery | vein, leaning, -leaning, np.zeros_like(vein))
    assert only_artery[:, :320][artery[:, :320]].all()
    assert only_vein[:230][vein[:230]].all()


def test_an_artery_that_runs_against_a_vein_stays_an_artery():
    vein = phantoms.stroke(512, 20 + 250j, 490 + 250j, 10)
    corners = (20 + 150j, 150 + 242j, 360 + 242j, 490 + 150j)
    artery = np.any([phantoms.stroke(512, *ends, 7) for ends in pairwise(corners)], axis=0) & ~vein
    leaning = np.where(vein, -4, 4).astype(np.float32)
    only_artery, only_vein = settle_classes(artery | vein, leaning, -leaning, np.zeros_like(vein))
    assert only_artery[artery].all()
    assert only_vein[vein].all()


def test_importing_and_measuring_load_neither_torch_nor_a_gui():
    code = """
import sys, napari_retina as nr, napari_retina.cli
assert not {"numpy", "torch", "napari", "qtpy"} & set(sys.modules)
nr.measure([[0, 1], [1, 0]])
assert not {"torch", "napari", "qtpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
