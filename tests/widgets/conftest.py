import pytest

import phantoms
from napari_retina.widgets.measure import MeasureWidget
from viewer_driver import Driver


@pytest.fixture
def driver(make_napari_viewer, qtbot):
    made = Driver(make_napari_viewer(show=True), qtbot)
    yield made
    made.rest()
    vars(made).clear()  # napari checks that nothing keeps its viewer alive


@pytest.fixture
def drawn(driver):
    """A phantom eye in the user's own layers, measured."""
    for name, mask in phantoms.eye().items():
        driver.viewer.add_labels(mask.astype(int), name=f"my {name}")
    driver.measure = driver.dock(MeasureWidget)
    driver.press(driver.measure.run_button)
    driver.settle()
    return driver
