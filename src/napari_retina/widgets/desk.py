"""What the three widgets share in one viewer: the open photographs, live measuring, drafts and saving."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils.notifications import show_warning
from napari.viewer import Viewer
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QApplication

from napari_retina.cohort.reviewing import LOCK_WAIT_SECONDS, Case, save_case
from napari_retina.cohort.tables import write_tables
from napari_retina.errors import RetinaError
from napari_retina.layers.eye import Eye, Inputs
from napari_retina.layers.overlays import Style
from napari_retina.layers.placement import placement_of
from napari_retina.metrics.measurements import Measurements
from napari_retina.reports.figure import figure_jpeg
from napari_retina.segmentation import LAYERS
from napari_retina.storage.drafts import discard_draft, read_draft, write_draft
from napari_retina.storage.records import Review
from napari_retina.storage.results import ResultsFolder
from napari_retina.widgets.background import Background
from napari_retina.widgets.steps import Steps

RESTORED = "Your unsaved corrections were restored. Undo takes them off."


class Desk(QObject):
    changed = Signal()
    """The current photograph, its measurements or their staleness."""
    saved = Signal(object)

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer.window._qt_window)
        self.viewer, self.style = viewer, Style()
        self.eyes: list[Eye] = []
        self.current: Eye | None = None
        self.model: Path | None = None
        self.problem = ""
        """Why the current photograph's layers cannot be measured."""
        self.measuring, self.drafting, self.writing = Background(), Background(), Background()
        self.drawing = Steps(self)
        self._touched: set[Eye] = set()
        self._last_saves: dict[ResultsFolder, object] = {}
        # napari announces a stroke from code before the pixels change, so they are read a moment later.
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._catch_up)
        viewer.layers.events.removed.connect(self._layer_removed)
        viewer.layers.selection.events.active.connect(self._follow_selection)
        if application := QApplication.instance():
            application.aboutToQuit.connect(self._catch_up)

    @classmethod
    def of(cls, viewer: Viewer) -> "Desk":
        viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands each plugin widget its own proxy
        return viewer.window._qt_window.findChild(cls) or cls(viewer)

    def eye_of(self, layer: Layer | None) -> Eye | None:
        return next((eye for eye in self.eyes if layer in eye.layers), None)

    def suffix_for(self, case: Case) -> str:
        """Tells a second photograph's layers from the first's."""
        return f" ({Path(case.record.image).stem})" if self.eyes else ""

    def open(self, case: Case, image: Image | None, layers: dict[str, Labels] | None = None) -> tuple[Eye, str]:
        """Masks that have no layer get one. Returns what the user should be told, too."""
        layers = layers or {}
        for owner in {self.eye_of(layer) for layer in (image, *layers.values())}:
            if owner:
                self.close(owner)
        eye = Eye(self.viewer, case, image, layers, self.suffix_for(case), self.touch, self._edited)
        self.eyes.append(eye)
        if not layers or self.eye_of(self.viewer.layers.selection.active) is not eye:
            self.viewer.layers.selection.active = eye.masks.layers["artery"]
        self._follow_selection()
        self.drafting.wait()
        if draft := read_draft(eye.draft_key, case.automatic):
            eye.masks.apply(draft)
        return eye, RESTORED * eye.has_unsaved_corrections

    def open_in_place_of(self, old: Eye, case: Case) -> tuple[Eye, str]:
        """Keeps the layers, and so how they are shown. Removing and adding them would take napari seconds."""
        assert old.image and case.picture
        masks, overlays = dict(old.masks.layers), old.overlays.hand_over()
        self.close(old)
        old.image.data, old.image.name = case.picture.pixels, Path(case.record.image).stem
        for name, layer in masks.items():
            layer.data = getattr(case.saved, name).astype(np.uint8)
        eye, restored = self.open(case, old.image, masks)
        eye.overlays.layers = overlays
        return eye, restored

    def close(self, eye: Eye, with_masks: bool = False) -> None:
        self._absorb(eye)
        self.eyes.remove(eye)
        self._touched.discard(eye)
        masks = list(eye.masks.layers.values())
        eye.release()
        for layer in masks if with_masks else ():
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)
        if self.current is eye:
            self.current = self.eyes[-1] if self.eyes else None
            self.changed.emit()

    def touch(self, eye: Eye) -> None:
        if eye in self.eyes:
            self._touched.add(eye)
        self._timer.start()

    def is_fresh(self, eye: Eye) -> bool:
        """Reads the layers again, since an edit from code may have announced nothing."""
        return self._absorb(eye) and not eye.is_stale

    def measure(self, eye: Eye) -> None:
        """From now on, the measurements follow every edit."""
        if self._absorb(eye):
            self.measuring.run(eye.measuring(), partial(self._measured, eye, True), self._failed)
            self.changed.emit()

    def draw(self, eye: Eye, restore: bool = False) -> None:
        def layer_by_layer() -> Iterator[None]:
            if eye in self.eyes and eye.measurements:
                for step in eye.overlays.drawing_steps(eye.measurements, self.style, placement_of(eye.anchor), restore):
                    count = len(eye.overlays.layers)
                    step()
                    if len(eye.overlays.layers) > count:  # redrawing is quick, and each pause costs a repaint
                        eye.follow_placement()
                        yield
                    if eye not in self.eyes:
                        break

        self.drawing.run(layer_by_layer())

    def centre_view(self, position: Any) -> None:
        scene = getattr(self.viewer, "scene", self.viewer)  # where napari 0.9 moved the camera
        scene.camera.center = tuple(position)

    def save(
        self,
        eye: Eye,
        review: Review,
        folder: ResultsFolder,
        on_saved: Callable[[], None],
        on_error: Callable[[str], None],
    ) -> None:
        if not self._absorb(eye):
            return on_error(self.problem)
        if eye in self.eyes:
            eye.restore_layers()
        masks = eye.masks.history.masks

        def write() -> None:
            eye.case = save_case(eye.case, masks, review, folder, figure_jpeg)

        def written(_: None) -> None:
            self.saved.emit(eye.case)
            self._edited(eye)
            on_saved()

        self.writing.run(write, written, on_error)
        self._last_saves[folder] = write
        return self.writing.run(partial(self._write_tables, folder, write), lambda _: None, on_error)

    def _write_tables(self, folder: ResultsFolder, save: object) -> None:
        from napari_retina.reports.cohort_page import write_cohort_page

        if self._last_saves[folder] is save and folder.method():  # once for a quick series of saves
            with folder.locked(LOCK_WAIT_SECONDS):
                write_cohort_page(folder, write_tables(folder).notices)

    def _absorb(self, eye: Eye) -> bool:
        try:
            eye.masks.absorb()
        except RetinaError as error:
            eye.measured = None
            self._failed(str(error))
            return False
        self.problem = ""
        return True

    def _edited(self, eye: Eye) -> None:
        masks, key = eye.masks.history.masks, eye.draft_key

        def keep() -> None:
            if eye.masks.history.masks is masks:  # or a later job writes a later edit
                write_draft(key, masks) if masks.differences(eye.case.saved) else discard_draft(key)

        self.drafting.run(keep, lambda _: None, lambda why: show_warning(f"Corrections could not be kept: {why}"))
        self.touch(eye)

    def _catch_up(self) -> None:
        for eye in [eye for eye in self.eyes if len(eye.masks.deleted) == len(LAYERS)]:
            self.close(eye)
        for eye in [eye for eye in self.eyes if eye in self._touched and not eye.masks.is_stroking]:
            is_readable = self._absorb(eye)
            if self.measuring.pending:
                continue
            self._touched.discard(eye)
            if is_readable and eye.measurements and eye.is_stale:
                self.measuring.run(eye.measuring(), partial(self._measured, eye, False), self._failed)
        self.changed.emit()

    def _measured(self, eye: Eye, restore: bool, result: tuple[Inputs, Measurements]) -> None:
        if eye in self.eyes:
            eye.measured, eye.measurements = result
            if eye.masks.is_stroking and not restore:
                eye.measured = None  # drawing now would stall the brush; the stroke's end measures again
            else:
                self.changed.emit()
                self.draw(eye, restore)
        self.touch(eye)

    def _failed(self, reason: str) -> None:
        self.problem = reason
        self.changed.emit()

    def _layer_removed(self) -> None:
        for eye in self.eyes:
            self._absorb(eye)  # now, as this may be napari closing
            self.touch(eye)

    def _follow_selection(self) -> None:
        eye = self.eye_of(self.viewer.layers.selection.active)
        if eye and eye is not self.current:
            self.current = eye
            self.changed.emit()
