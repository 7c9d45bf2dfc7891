"""Time the widgets on one photograph. speed.py runs this in a fresh process."""

import sys
import tempfile
import time
from pathlib import Path

import napari
from qtpy.QtCore import QEventLoop, QTimer

from napari_retina.storage import drafts


def timed(name, act, is_done):
    """Prints the time until done, and the longest that the UI thread was held meanwhile."""
    loop, pulse, beats = QEventLoop(), QTimer(), [time.perf_counter()]

    def beat():
        beats.append(time.perf_counter())
        if len(beats) > 3 and is_done() and not docks[0].desk.drawing.pending:
            loop.quit()

    pulse.timeout.connect(beat)
    pulse.start(5)
    act()
    loop.exec()
    held = max(later - earlier for earlier, later in zip(beats, beats[1:]))  # noqa: RUF007
    print(f"{path.stem} px, {name}: {beats[-1] - beats[0]:.2f} (UI held {held:.2f})")


if __name__ == "__main__":
    path, scratch, viewer, docks = Path(sys.argv[1]), tempfile.TemporaryDirectory(), napari.Viewer(), []
    drafts.drafts_folder = lambda: Path(scratch.name)
    for name in ("Segment", "Measure"):
        timed(
            f"open {name}",
            lambda name=name: docks.append(viewer.window.add_plugin_dock_widget("napari-retina", name)[1]),
            lambda: True,
        )
    segment, measure = docks
    for run in ("cold", "warm"):
        timed("clear", viewer.layers.clear, lambda: not measure.desk.eyes) if run == "warm" else None
        timed("open photograph", lambda: segment.open_photograph(path), lambda: len(viewer.layers))
        timed(f"Segment, {run}", segment.run_button.click, lambda: len(viewer.layers) == 5)
        timed(f"Measure, {run}", measure.run_button.click, lambda: len(viewer.layers) == 10)
    for column in (300, 400):
        timed(
            "stroke to table and graph",
            lambda column=column: viewer.layers["vein"].paint((500, column), 1),
            measure.tabs.isEnabled,
        )
    viewer.close()
