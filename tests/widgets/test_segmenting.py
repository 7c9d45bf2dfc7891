import subprocess
import sys

import numpy as np
import pytest
import skimage.data
import skimage.io

from commands import run, table
from napari_retina.networks.model_file import model_bytes
from napari_retina.networks.msfe_dr import UNetMsfeDr
from napari_retina.sample import sample_layers
from napari_retina.widgets.measure import MeasureWidget
from napari_retina.widgets.segment import SegmentWidget
from picture_files import save_turned


@pytest.fixture
def widget(driver):
    made = driver.dock(SegmentWidget)
    yield made
    made._warm_up_timer.stop()
    driver.wait(lambda: not (made.background.pending or driver.desk.drawing.pending))


def segment(driver, widget):
    driver.press(widget.run_button)
    driver.wait(widget.run_button.isEnabled)


def test_the_widgets_give_the_command_lines_numbers(driver, widget, tmp_path):
    ((pixels, options, _),) = sample_layers()
    driver.viewer.add_image(pixels, **options)
    segment(driver, widget)
    assert [layer.name for layer in driver.viewer.layers] == ["retina", "vessel", "artery", "vein", "disc"]
    assert "Device: " in widget.device_note.text()
    measure = driver.dock(MeasureWidget)
    driver.press(measure.run_button)
    driver.settle()
    assert "quality good" in measure.status.text()
    measure.save(tmp_path / "widget")
    driver.rest()
    run("analyse", "--sample", "--out", tmp_path / "command")
    for name in ("measurements.csv", "excluded.csv"):
        assert (tmp_path / "widget" / name).read_bytes() == (tmp_path / "command" / name).read_bytes()
    row = table(tmp_path / "command/excluded.csv").iloc[0]
    assert dict(measure.tabs.image.table.Value) == pytest.approx(row[list(driver.summary)].to_dict(), nan_ok=True)
    measure.view.view.setCurrentText("Red-free")
    assert np.ptp(driver.viewer.layers[1].data, axis=2).max() == 0


def test_a_turned_file_opened_by_naparis_reader_lines_up(driver, widget, retina, retina_analysis, tmp_path):
    save_turned(tmp_path / "turned.png", retina)
    image = driver.viewer.add_image(np.rot90(retina), metadata={"path": tmp_path / "turned.png"}, translate=(5, 9))
    segment(driver, widget)
    assert np.array_equal(image.data, retina)
    assert np.array_equal(driver.viewer.layers["vein"].data, retina_analysis.segmentation.vein)
    assert tuple(driver.viewer.layers["vein"].translate) == (5, 9)


def test_corrections_survive_segmenting_again_and_closing(driver, widget, retina):
    driver.viewer.add_image(retina)
    segment(driver, widget)
    driver.viewer.layers["vein"].paint((350, 350), 1)
    segment(driver, widget)
    assert driver.viewer.layers["vein"].data[350, 350]
    driver.press(widget.replace_button)
    assert not driver.viewer.layers["vein"].data[350, 350]
    driver.viewer.layers["vein"].undo()
    driver.viewer.layers.clear()
    driver.wait(lambda: driver.eye is None)
    driver.viewer.add_image(retina.copy(), name="another day")
    segment(driver, widget)
    assert driver.viewer.layers["vein"].data[350, 350]
    assert "restored" in widget.status.text()


def test_several_photographs_and_a_vessel_only_model(driver, widget, retina, tmp_path):
    network = UNetMsfeDr(64, (4, 4, 4, 4), dr=False)
    network.content_encoder.head.bias.data[1] = 50
    (tmp_path / "own.safetensors").write_bytes(model_bytes(network, {}))
    first = driver.viewer.add_image(retina, name="first")
    segment(driver, widget)
    driver.viewer.add_image(retina[:, ::-1], name="second")
    widget.use_model(tmp_path / "own.safetensors")
    segment(driver, widget)
    assert [name for name, layer in driver.eye.masks.layers.items() if layer.data.any()] == ["vessel"]
    assert driver.eye.name == "second"
    driver.viewer.layers.selection.active = first
    assert driver.eye.masks.layers["artery"].data.any()


def test_what_cannot_be_segmented_gets_a_message_and_no_layers(driver, widget, retina):
    driver.press(widget.run_button)
    assert "Open a photograph" in widget.status.text()
    for pixels, message in ((np.zeros((5, 80, 80)), "stack"), (skimage.data.chelsea(), "does not look like a fundus")):
        layer = driver.viewer.add_image(pixels)
        segment(driver, widget)
        assert (message in widget.status.text(), len(driver.viewer.layers)) == (True, 1)
        driver.viewer.layers.remove(layer)
    driver.viewer.add_image(retina)
    driver.press(widget.run_button)
    driver.press(widget.cancel_button)
    driver.wait(lambda: not (widget.background.pending or driver.desk.drawing.pending))
    assert len(driver.viewer.layers) == 1
    driver.press(widget.run_button)
    driver.viewer.layers.clear()
    driver.wait(widget.run_button.isEnabled)
    assert ("deleted meanwhile" in widget.status.text(), len(driver.viewer.layers)) == (True, 0)


def test_the_installed_plugin_opens_without_torch_and_keeps_an_edit_made_as_napari_closes(tmp_path):
    code = f"""
import sys, pathlib, napari
from napari_retina.storage import drafts
drafts.drafts_folder = lambda: pathlib.Path({str(tmp_path)!r})
viewer = napari.Viewer()
docks = [viewer.window.add_plugin_dock_widget("napari-retina", name)[1] for name in ("Segment", "Measure", "Review")]
assert "torch" not in sys.modules
(image,) = viewer.open_sample("napari-retina", "fundus")
viewer.add_labels(image.data[..., 0] * 0, name="artery")
docks[1].measure()
viewer.layers["artery"].paint((700, 700), 1)
viewer.close()
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
    assert skimage.io.imread(next(tmp_path.glob("*/corrected/artery.png")))[700, 700]
