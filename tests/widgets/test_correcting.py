import numpy as np
import pandas as pd
import pytest
from napari.layers import Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import phantoms
from napari_retina.widgets.measure import STALE, MeasureWidget
from phantoms import heading
from viewer_driver import CONTROL, LEFT, SHIFT

CENTRE = 300.3 + 299.8j
ON_WIDEST_ARTERY = CENTRE + 125 * heading(11)


def masks_of(driver):
    return {name: layer.data != 0 for name, layer in driver.eye.masks.layers.items()}


def assert_masks(driver, expected):
    assert all(np.array_equal(mask, expected[name]) for name, mask in masks_of(driver).items())


def take(driver, name, mode, size=8):
    layer = driver.eye.masks.layers[name]
    driver.viewer.layers.selection.active = layer
    layer.mode, layer.brush_size = mode, size
    return layer


def test_a_stroke_writes_through_is_measured_and_undoes_as_a_whole(drawn):
    before = masks_of(drawn)
    assert drawn.summary["crae_px"] == pytest.approx(20.69, rel=0.004)
    layer = take(drawn, "artery", "paint")
    drawn.drag(*(CENTRE + radius * heading(56) for radius in (45, 100, 150, 200)))
    drawn.settle()
    assert drawn.summary["artery_trunks"] == 7
    assert np.array_equal(masks_of(drawn)["vessel"], masks_of(drawn)["artery"] | before["vein"])
    assert (drawn.viewer.layers.selection.active, layer.mode) == (layer, "paint")
    drawn.undo()
    drawn.settle()
    assert_masks(drawn, before)
    assert drawn.summary["artery_trunks"] == 6
    drawn.key(Qt.Key.Key_Z, CONTROL | SHIFT)
    drawn.settle()
    assert drawn.summary["artery_trunks"] == 7

    take(drawn, "vessel", "erase", 60)
    drawn.drag(*(CENTRE + radius * heading(11) for radius in (110, 130, 160)))
    drawn.settle()
    assert not masks_of(drawn)["artery"][int(ON_WIDEST_ARTERY.imag), int(ON_WIDEST_ARTERY.real)]

    take(drawn, "disc", "fill").selected_label = 0
    drawn.drag(CENTRE)
    drawn.settle()
    assert "No optic disc" in drawn.measure.status.text()
    drawn.eye.masks.layers["disc"].visible = False
    drawn.eye.masks.layers["disc"].undo()
    drawn.settle()
    assert drawn.summary["disc_diameter_px"] == pytest.approx(100, abs=0.1)


def test_stale_numbers_are_marked_and_never_exported(drawn, tmp_path):
    statuses = []
    drawn.desk.changed.connect(
        lambda: statuses.append((drawn.measure.status.text(), drawn.measure.copy_button.isEnabled()))
    )
    drawn.viewer.layers["my artery"].data[:, 400:] = 0  # announces nothing
    drawn.measure.export(tmp_path / "table.csv")
    assert not (tmp_path / "table.csv").exists()
    drawn.settle()
    assert (STALE, False) in statuses
    drawn.measure.export(tmp_path / "table.csv")
    exported = pd.read_csv(tmp_path / "table.csv").set_index("metric")
    assert (exported.value["artery_trunks"], exported.unit["crae_px"]) == ("5", "px")
    assert "5 of the 6 arteries" in exported.missing["crae_px"]
    drawn.press(drawn.measure.copy_button)
    assert "artery_trunks\tArtery trunks\t5" in QApplication.clipboard().text()


def test_each_one_click_correction_is_one_undo_step(drawn):
    before, fovea = masks_of(drawn), CENTRE + 240
    outcomes = {
        ("Swap segment", Qt.Key.Key_S, ON_WIDEST_ARTERY): {"artery_trunks": 5, "vein_trunks": 7},
        ("Swap tree", Qt.Key.Key_T, ON_WIDEST_ARTERY): {"artery_trunks": 5, "vein_trunks": 7},
        ("Delete segment", Qt.Key.Key_D, ON_WIDEST_ARTERY): {"artery_trunks": 5, "vessel_segment_count": 11},
        ("Leave out trunk", Qt.Key.Key_L, ON_WIDEST_ARTERY): {"artery_trunks": 5, "artery_segment_count": 6},
        ("Place disc", Qt.Key.Key_O, CENTRE + 10): {"disc_column": 310, "disc_diameter_px": 100},
        ("Move fovea", Qt.Key.Key_F, fovea): {"fovea_column": 540},
    }
    for (name, key, place), expected in outcomes.items():
        for by_key in (True, False):
            if by_key:
                drawn.point_at(place)
                drawn.key(key, SHIFT)
            else:
                drawn.press(drawn.measure.tools.buttons[name])
                drawn.drag(place)
            drawn.settle()
            assert {metric: drawn.summary[metric] for metric in expected} == pytest.approx(expected, rel=0.006), name
            drawn.undo()
            drawn.settle()
            assert_masks(drawn, before)
            assert not drawn.eye.is_corrected
    drawn.press(drawn.measure.tools.buttons["Place disc"])
    drawn.drag(CENTRE, CENTRE + 20, CENTRE + 40)
    drawn.settle()
    assert drawn.summary["disc_diameter_px"] == pytest.approx(80, abs=3)


def test_every_number_has_its_picture(drawn):
    widget, overlays, layers = drawn.measure, drawn.eye.overlays.layers, drawn.viewer.layers
    radii = np.hypot(*(overlays["Standard zone"].data[0] - (CENTRE.imag, CENTRE.real)).T)
    assert (radii.min(), radii.max()) == pytest.approx((100, 150), abs=0.2)
    assert isinstance(overlays["vessel graph"], Shapes)
    assert (
        overlays["vessel graph"].features.diameter_mean_px.tolist()
        == drawn.eye.measurements.segments.diameter_mean_px.tolist()
    )
    assert len(overlays["trunks"].data) == 12
    widget.view.extended.setChecked(True)
    drawn.rest()
    assert len(overlays["Standard zone"].data) == 2
    for index, colours in enumerate((2, 1, 1, 6)):
        widget.view.colour_by.setCurrentIndex(index)
        drawn.rest()
        assert len(np.unique(overlays["vessel graph"].edge_color, axis=0)) == colours
    assert "px" in widget.view.legend.text()

    drawn.drag(ON_WIDEST_ARTERY)
    view = widget.tabs.segments
    assert view.table.iloc[view.currentIndex().row()].diameter_mean_px == pytest.approx(16, abs=0.1)
    assert np.nanmean(widget.widths.widths) == pytest.approx(16, abs=0.1)
    view.sortByColumn(list(view.table).index("diameter_mean_px"), Qt.SortOrder.AscendingOrder)
    view.scrollToTop()
    drawn.qtbot.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(0, 0)).center())
    narrowest = view.table.iloc[0]
    assert narrowest.diameter_mean_px == pytest.approx(8, abs=0.1)
    assert getattr(drawn.viewer, "scene", drawn.viewer).camera.center[-2:] == pytest.approx(
        (narrowest.row, narrowest.column)
    )
    assert len(layers["selected segment"].data) == 1
    model = widget.tabs.image.model()
    assert "Knudtson" in model.data(model.index(0, 0), Qt.ItemDataRole.ToolTipRole)


def test_calibration_is_typed_or_read_from_the_layer_and_questioned(drawn):
    controls, layer = drawn.measure.calibration, drawn.viewer.layers["my vein"]
    layer.scale = (20, 20)
    drawn.settle()
    assert (drawn.summary["crae_um"], drawn.summary["calibration_source"]) == (pytest.approx(413.8, rel=0.004), "layer")
    assert all(tuple(other.scale) == (20, 20) for other in drawn.viewer.layers)
    layer.units = ("mm", "mm")
    drawn.settle()
    assert "crae_um" not in drawn.summary
    assert "Is the unit right?" in controls.note.text()
    for typed, expected in (("6000", None), ("12,5", 12.5)):
        controls.typed.clear()
        drawn.qtbot.keyClicks(controls.typed, typed)
        drawn.qtbot.keyClick(controls.typed, Qt.Key.Key_Return)
        drawn.settle()
        assert (drawn.summary.get("microns_per_pixel"), controls.insist.isHidden()) == (expected, bool(expected))


def test_layers_may_be_renamed_reordered_moved_and_deleted(drawn):
    layers = drawn.viewer.layers
    layers["my artery"].name = "vein"
    layers.reverse()
    layers["my disc"].translate = (40, -70)
    layers.remove("vessel graph")
    drawn.viewer.reset_view()
    drawn.point_at(ON_WIDEST_ARTERY)
    drawn.key(Qt.Key.Key_D, SHIFT)
    drawn.settle()
    assert drawn.summary["artery_trunks"] == 5
    layers.remove("my disc")
    drawn.settle()
    assert "The disc layer was deleted" in drawn.measure.status.text()
    assert "no optic disc" in drawn.eye.measurements.missing["crve_px"]
    drawn.press(drawn.measure.run_button)
    drawn.settle()
    assert "vessel graph" in layers
    layers.clear()
    drawn.wait(lambda: drawn.eye is None)
    assert drawn.measure.tabs.image.table.empty


def test_one_label_image_for_both_classes_and_masks_that_do_not_fit(driver):
    eye, widget = phantoms.eye(), driver.dock(MeasureWidget)
    driver.press(widget.run_button)
    assert "no masks to measure" in widget.message.text()
    both, small = (
        driver.viewer.add_labels(eye["artery"] + 2 * eye["vein"]),
        driver.viewer.add_labels(eye["disc"][:99], name="cut"),
    )
    for name, layer in {"artery": both, "vein": both, "disc": small}.items():
        widget.layers.choices[name].choose(layer)
        widget.layers.choices[name].activated.emit(0)
    driver.press(widget.run_button)
    assert "cut is 600 × 99" in widget.message.text()
    small.data = eye["disc"]
    driver.press(widget.run_button)
    driver.settle()
    assert driver.summary["crae_px"] == pytest.approx(20.69, rel=0.004)


def test_an_edit_to_your_own_masks_comes_back_for_those_masks_only(drawn):
    drawn.viewer.layers["my artery"].paint((30, 30), 1)
    for first_deg, is_restored in ((12, False), (11, True)):
        drawn.viewer.layers.clear()
        drawn.wait(lambda: drawn.eye is None)
        for name, mask in phantoms.eye(first_deg=first_deg).items():
            drawn.viewer.add_labels(mask.astype(int), name=name)
        drawn.press(drawn.measure.run_button)
        drawn.settle()
        assert (drawn.viewer.layers["artery"].data[30, 30], "restored" in drawn.measure.message.text()) == (
            is_restored,
        ) * 2
