from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from napari.components import ViewerModel

import napari_retina as nr
import phantoms
from napari_retina.cohort.reviewing import new_case, open_case, save_case
from napari_retina.layers import corrections
from napari_retina.layers.mask_layers import MaskLayers
from napari_retina.pipeline.measuring import gather_masks
from napari_retina.reports.figure import figure_jpeg
from napari_retina.segmentation import LAYERS
from napari_retina.storage.pictures import Picture
from napari_retina.storage.results import ResultsFolder

STROKES = st.lists(
    st.tuples(st.sampled_from(LAYERS), st.integers(0, 19), st.integers(0, 19), st.sampled_from([0, 1, 7])), max_size=8
)


@pytest.fixture(scope="module")
def masks():
    made = MaskLayers(ViewerModel(), gather_masks({"artery": np.eye(20, dtype=bool)}), lambda: None, lambda: None)
    made.add_missing("", {})
    return made


@given(STROKES)
def test_any_strokes_keep_the_classes_inside_vessel_and_undo_to_the_start(masks, strokes):
    start = {name: layer.data != 0 for name, layer in masks.layers.items()}
    for name, row, column, label in strokes:
        masks.layers[name].paint((row, column), label)
        masks.absorb()
        now = {name: layer.data != 0 for name, layer in masks.layers.items()}
        assert now[name][row, column] == bool(label)
        assert not ((now["artery"] | now["vein"]) & ~now["vessel"]).any()
    for _ in strokes:
        masks.layers["disc"].undo()
    assert all(np.array_equal(layer.data != 0, start[name]) for name, layer in masks.layers.items())


def test_swapping_a_tree_takes_all_downstream_and_leaves_the_parent_whole():
    trunk = phantoms.stroke(400, 40 + 200j, 380 + 200j, 12)
    branch = phantoms.fork(400, 150 + 200j, 210 + 130j, 8, [(30, 5), (-30, 5)], 90)
    masks = gather_masks({"artery": trunk | branch, "disc": phantoms.disc(400, 40 + 200j, 25)})
    measurements = nr.measure(masks.artery, disc=masks.disc)
    swapped = corrections.swap_tree(masks, measurements, (165, 180))
    assert (swapped.artery ^ trunk).sum() < 0.01 * trunk.sum()
    assert np.array_equal(swapped.artery | swapped.vein, masks.vessel)
    assert 0.3 < corrections.swap_segment(masks, measurements, (165, 180)).vein.sum() / swapped.vein.sum() < 0.6
    with pytest.raises(nr.RetinaError, match="no vessel here"):
        corrections.delete_segment(masks, measurements, (390, 10))


def test_saving_never_replaces_corrections_that_it_has_not_seen(tmp_path):
    eye, folder = phantoms.eye(), ResultsFolder(tmp_path)
    case = new_case("from no file", None, Picture(phantoms.photograph(eye)), None, gather_masks(eye))
    save_case(case, replace(case.saved, fovea=(300.0, 540.0)), case.review, folder, figure_jpeg)
    with pytest.raises(nr.RetinaError, match="other corrections"):
        save_case(case, case.saved, case.review, folder, figure_jpeg)
    reopened = open_case(folder, "from no file")
    assert reopened.saved.fovea == (300, 540)
    assert np.array_equal(reopened.picture.pixels, case.picture.pixels)


def test_photographs_from_layers_of_one_name_each_get_an_entry(tmp_path):
    folder = ResultsFolder(tmp_path)
    for first_deg in (11, 12, 13):
        case = new_case("Image", None, None, None, gather_masks(phantoms.eye(first_deg=first_deg)))
        save_case(case, case.saved, case.review, folder, figure_jpeg)
    assert sorted(record.image for record in folder.records()) == ["Image", "Image (2)", "Image (3)"]
