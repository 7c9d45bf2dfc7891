import pytest
from PIL import Image
from qtpy.QtCore import Qt

import phantoms
from commands import run, table
from napari_retina.storage.results import ResultsFolder
from napari_retina.widgets.measure import MeasureWidget
from napari_retina.widgets.review import ReviewWidget
from phantoms import heading
from viewer_driver import SHIFT


@pytest.fixture
def review(driver):
    made = driver.dock(ReviewWidget)
    driver.measure = driver.dock(MeasureWidget)
    return made


def wait_for(driver, name):
    driver.wait(lambda: driver.eye and driver.eye.name == name)
    driver.settle()


def test_reviewing_a_folder(driver, review, tmp_path):
    driver.viewer.theme = "light"  # the other tests have the dark one
    arguments = ("measure", *phantoms.save_masks(tmp_path, 3), "--out", out := tmp_path / "out", "--workers", 1)
    (tmp_path / "disc/02.png").unlink()
    run(*arguments)
    review.open_results(out)
    wait_for(driver, "02.png")
    assert list(review.list.table.index) == ["02.png", "00.png", "01.png"]
    assert driver.window.minimumSizeHint().height() <= 768

    driver.press(driver.measure.tools.buttons["Place disc"])
    driver.drag(300 + 300j, 320 + 300j, 350 + 300j)
    driver.key(Qt.Key.Key_K, SHIFT)
    wait_for(driver, "00.png")
    driver.qtbot.keyClicks(review.note, "=glare")
    driver.key(Qt.Key.Key_X, SHIFT)
    wait_for(driver, "01.png")
    driver.point_at(300 + 300j + 125 * heading(12))
    driver.key(Qt.Key.Key_L, SHIFT)
    driver.key(Qt.Key.Key_PageUp)
    wait_for(driver, "00.png")
    assert review.note.text() == "=glare"
    driver.key(Qt.Key.Key_PageDown)
    wait_for(driver, "01.png")
    assert driver.eye.measurements.trunks.left_out.sum() == 1
    assert review.list.table.Verdict.tolist() == ["corrected, accepted", "excluded", "corrected"]

    main, excluded = table(out / "measurements.csv"), table(out / "excluded.csv")
    assert main.corrected.to_dict() == {"01.png": "trunks", "02.png": "disc"}
    assert main.crae_px["02.png"] == pytest.approx(20.69, rel=0.005)
    assert (excluded.reason["00.png"], excluded.review_note["00.png"]) == ("excluded in review: =glare", "'=glare")
    before = (out / "measurements.csv").read_bytes()
    run(*arguments)
    assert (out / "measurements.csv").read_bytes() == before


def test_running_a_folder_without_a_terminal(driver, review, retina, tmp_path):
    Image.fromarray(retina).save(tmp_path / "eye.png")
    Image.fromarray(retina[20:, ::-1]).save(tmp_path / "other.png")
    review.run_folder(tmp_path, tmp_path / "results")
    driver.wait(lambda: driver.eye)
    assert "2 of 2" in review.status.text()
    for name in ("other.png", "eye.png"):
        review.go_to(name)
        wait_for(driver, name)
        stored = table(tmp_path / "results/measurements.csv").loc[name]
        assert driver.summary["vein_tortuosity"] == pytest.approx(stored.vein_tortuosity)
        assert (len(driver.viewer.layers), driver.eye.is_corrected) == (10, False)
    review.rows = {"eye.png": review.rows["eye.png"]}
    review._fill()
    driver.measure.calibration.typed.setText("18")
    driver.measure.calibration.typed.editingFinished.emit()
    driver.viewer.layers["vein"].paint((350, 350), 1)
    with ResultsFolder(tmp_path / "results").locked():
        driver.press(review.buttons["Accept"])
        driver.wait(review.problem.text)
        driver.rest()
    assert "Another run" in review.problem.text()
    driver.press(review.buttons["Accept"])
    driver.rest()
    row = table(tmp_path / "results/measurements.csv").loc["eye.png"]
    assert (row.corrected, row.microns_per_pixel, row.review_verdict) == ("vessel vein", 18, "accepted")
    review.open_results(tmp_path)
    driver.wait(lambda: "not a results folder" in review.status.text())
