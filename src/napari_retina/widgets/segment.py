"""The Segment widget."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import napari
import numpy as np
from napari.layers import Image
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QComboBox, QFileDialog, QProgressBar, QSizePolicy, QVBoxLayout, QWidget

from napari_retina.cohort.reviewing import Case, new_case
from napari_retina.cohort.running import model_name
from napari_retina.errors import RetinaError
from napari_retina.layers.eye import Eye
from napari_retina.layers.mask_layers import mask_layer
from napari_retina.layers.photograph import read_layer
from napari_retina.layers.placement import placement_of
from napari_retina.networks.shipped import QUALITY_MODEL, SEGMENTATION_MODEL
from napari_retina.pipeline.analysis import examine
from napari_retina.segmentation import LAYERS
from napari_retina.storage.photographs import read_photograph
from napari_retina.widgets.background import Background
from napari_retina.widgets.controls import LayerChoice, Note, button, row, section
from napari_retina.widgets.desk import Desk

WARM_UP_DELAY_MS = 500


class SegmentWidget(QWidget):
    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__()
        self.desk = Desk.of(napari_viewer)
        self.viewer, self.background = self.desk.viewer, Background()
        self._cancelled = Event()
        self._replaceable: tuple[Eye, Case] | None = None
        self.image = LayerChoice(self.viewer, Image, "The photograph to segment.")
        self.device = QComboBox()
        self.device.addItems(["auto", "cpu", "cuda", "mps"])
        self.device.setToolTip("auto takes an NVIDIA GPU, then an Apple one, then the CPU.")
        self.model_button = button(
            "Shipped model", "Choose a model made with napari-retina-train.", self._ask_for_model
        )
        self.run_button = button("Segment", "Make vessel, artery, vein and disc layers.", self.segment)
        self.cancel_button = button("Cancel", "Stop, and leave the layers as they are.", self.cancel)
        self.replace_button = button("Replace my corrections", "Show the new masks. Undo goes back.", self._replace)
        self.progress = QProgressBar(maximum=0)
        self.status, self.device_note = Note(), Note()
        opener = button(
            "Open photograph…", "Reads DICOM too, and turns a photograph upright.", self._ask_for_photograph
        )
        shipped = button("Reset", "Go back to the shipped model.", partial(self.use_model, None))
        layout = QVBoxLayout(self)
        layout.setSpacing(4)
        for member in (
            row(self.image, self.run_button, self.cancel_button),
            section("File, model and device", opener, row(self.model_button, shipped), row("Device", self.device)),
            *(self.progress, self.status, self.replace_button, self.device_note),
        ):
            layout.addWidget(member)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._set_running(False)
        self.device.activated.connect(self._warm_up)
        self.viewer.layers.selection.events.active.connect(self._follow_selection)
        self._follow_selection()
        self._warm_up_timer = QTimer(self, singleShot=True)
        self._warm_up_timer.timeout.connect(self._warm_up)
        self._warm_up_timer.start(WARM_UP_DELAY_MS)

    def segment(self) -> None:
        layer: Any = self.image.layer
        if (eye := self.desk.eye_of(layer)) and layer is eye.view_layer:
            layer = eye.image
        if layer is None:
            return self.status.warn("Open a photograph first. File > Open Sample has one.")
        self._set_running(True)
        self.status.say(f"Segmenting {layer.name}…")
        self._cancelled = cancelled = Event()
        job = partial(_segment, layer, self.desk.model, self.device.currentText(), cancelled)
        return self.background.run(job, partial(self._segmented, layer, cancelled), partial(self._failed, cancelled))

    def cancel(self) -> None:
        self._cancelled.set()
        self._set_running(False)
        self.status.say("Cancelled.")

    def use_model(self, path: Path | None) -> None:
        self.desk.model = path
        self.model_button.setText(path.name if path else "Shipped model")
        self._warm_up()

    def open_photograph(self, path: Path) -> None:
        def show(picture: Any) -> None:
            self.viewer.add_image(picture.pixels, rgb=True, name=path.stem, metadata={"path": str(path)})

        self.background.run(partial(read_photograph, path), show, self.status.warn)

    def _segmented(self, layer: Image, cancelled: Event, outcome: tuple[Case, str]) -> None:
        if cancelled.is_set():
            return None
        case, device = outcome
        self._set_running(False)
        self.device_note.say(device)
        assert case.picture and case.quality
        if layer not in self.viewer.layers:
            return self.status.warn(f"{layer.name} was deleted meanwhile, so no layers were made.")
        if not case.quality.is_fundus:
            return self.status.warn(f"{layer.name} does not look like a fundus photograph, so no layers were made.")
        notes = [f"Quality: {case.quality.label}."]
        if case.picture.orientation != 1 and not np.array_equal(layer.data, case.picture.pixels):
            layer.data = case.picture.pixels if layer.rgb else case.picture.pixels[..., 0]
            notes.append("The photograph was turned upright.")
        eye = self.desk.eye_of(layer)
        if eye and eye.case.record.pixels_sha256 == case.record.pixels_sha256:
            return self._report(case, [*notes, self._segmented_again(eye, case)])
        if eye:
            self.desk.close(eye, with_masks=True)
        self.run_button.setEnabled(False)
        return self.desk.drawing.run(self._add_layers(layer, case, notes))

    def _add_layers(self, image: Image, case: Case, notes: list[str]) -> Iterator[None]:
        layers = {}
        for name in LAYERS:
            layers[name] = mask_layer(case.saved, name, self.desk.suffix_for(case), placement_of(image))
            self.viewer.add_layer(layers[name])
            yield
        self.viewer.layers.selection.active = layers["artery"]
        restored = self.desk.open(case, image, layers)[1]
        self.run_button.setEnabled(True)
        self._report(case, [*notes, restored])

    def _report(self, case: Case, notes: list[str]) -> None:
        assert case.quality
        notes += ["No vessels were found."] * (not case.automatic.vessel.any())
        notes += ["No optic disc was found; place one in Measure."] * (not case.automatic.disc.any())
        notes += [f"Vessels only: {case.automatic.why_unclassified}."] * bool(case.automatic.why_unclassified)
        self.status.say(" ".join(filter(None, notes)), case.quality.label == "reject")

    def _segmented_again(self, eye: Eye, case: Case) -> str:
        self.desk.is_fresh(eye)
        eye.restore_layers()
        self._replaceable = eye, case
        if eye.is_corrected or not eye.case.quality:  # the user's own masks are as precious as corrections
            self.replace_button.show()
            return "Your corrections were kept."
        self._replace()
        return ""

    def _replace(self) -> None:
        self.replace_button.hide()
        if self._replaceable:
            eye, case = self._replaceable
            self.desk.is_fresh(eye)
            eye.case = replace(eye.case, automatic=case.automatic) if eye.case.folder else case
            eye.masks.apply(case.automatic)
            self.status.say("")

    def _failed(self, cancelled: Event, reason: str) -> None:
        if not cancelled.is_set():
            self._set_running(False)
            self.status.warn(reason)

    def _set_running(self, is_running: bool) -> None:
        self.run_button.setEnabled(not is_running)
        self.cancel_button.setVisible(is_running)
        self.progress.setVisible(is_running)
        self.replace_button.hide()

    def _warm_up(self) -> None:
        job = partial(_load, self.desk.model, self.device.currentText())
        self.background.run(job, lambda runner: self.device_note.say(_describe(runner)), self.device_note.warn)

    def _follow_selection(self) -> None:
        active = self.viewer.layers.selection.active
        eye = self.desk.eye_of(active)
        self.image.choose(eye.image if eye else active)

    def _ask_for_model(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose a model", "", "Models (*.safetensors)")[0]:
            self.use_model(Path(path))

    def _ask_for_photograph(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a photograph")[0]:
            self.open_photograph(Path(path))


def _load(model: Path | None, device: str) -> Any:
    from napari_retina.networks.inference import load_runner

    return load_runner(model or SEGMENTATION_MODEL, device)


def _describe(runner: Any) -> str:
    from napari_retina.networks.devices import gpu_advice

    return f"Device: {runner.device_name}. {runner.notice} {gpu_advice()}".strip()


def _segment(layer: Image, model: Path | None, device: str, cancelled: Event) -> tuple[Case, str]:
    picture, source = read_layer(layer)
    runner = _load(model, device)
    if cancelled.is_set():
        raise RetinaError("Cancelled.")
    names = model_name(model or SEGMENTATION_MODEL), model_name(QUALITY_MODEL)
    name = source.name if source else layer.name
    return new_case(name, source, picture, *examine(picture.pixels, runner), names), _describe(runner)
