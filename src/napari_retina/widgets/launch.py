"""Start napari with the plugin's widgets open."""

import os
import sys
from pathlib import Path
from typing import Any

from napari_retina.errors import RetinaError
from napari_retina.storage.photographs import read_photograph
from napari_retina.storage.results import ResultsFolder

PLUGIN = "napari-retina"


def launch(path: Path) -> None:
    picture = None if path.is_dir() and ResultsFolder(path).need_method() else read_photograph(path)
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise RetinaError("There is no screen to open napari on. 'napari-retina analyse' needs none.")
    try:
        import qtpy  # noqa: F401
    except ImportError:
        raise RetinaError("napari needs Qt. Install napari-retina with its 'all' extra.") from None
    import napari

    open_widgets(napari.Viewer(), path, picture)
    napari.run()


def open_widgets(viewer: Any, path: Path, picture: Any) -> None:
    first = viewer.window.add_plugin_dock_widget(PLUGIN, "Segment" if picture else "Review")[1]
    viewer.window.add_plugin_dock_widget(PLUGIN, "Measure")
    if picture:
        viewer.add_image(picture.pixels, rgb=True, name=path.stem, metadata={"path": str(path)})
    else:
        first.open_results(path)
