"""The pixel size: typed in, taken from the layer's scale or the file, or from the disc's usual size."""

from qtpy.QtWidgets import QCheckBox, QLineEdit, QVBoxLayout, QWidget

from napari_retina.errors import RetinaError
from napari_retina.imaging.field import field_diameter
from napari_retina.layers.eye import Eye
from napari_retina.layers.placement import microns_per_pixel
from napari_retina.metrics.calibration import doubt_about
from napari_retina.settings import USUAL_DISC_UM, Settings
from napari_retina.storage.sheets import parse_number
from napari_retina.widgets.controls import Note, button, row
from napari_retina.widgets.desk import Desk


class CalibrationControls(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self._question = desk, ""
        self._eye: Eye | None = None
        self.typed = QLineEdit(placeholderText="unknown")
        self.typed.setToolTip("The size of a pixel on the retina. Empty takes it from the layer's scale or the file.")
        self.by_disc = QCheckBox("or by disc")
        self.by_disc.setToolTip(f"Where no pixel size is known, take the disc to be {USUAL_DISC_UM} µm wide.")
        self.note, self.insist = Note(), button("Use it anyway", "The size is right.", lambda: self._apply(True))
        self.insist.hide()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for member in (row("µm per pixel", self.typed, self.by_disc), self.note, self.insist):
            layout.addWidget(member)
        self.typed.editingFinished.connect(self._apply)
        self.by_disc.clicked.connect(self._apply_disc)

    def follow(self, eye: Eye | None) -> None:
        self.setEnabled(eye is not None)
        if eye is not self._eye:
            self._eye, self._question, settings = eye, "", eye.inputs().settings if eye else Settings()
            self.typed.setText(f"{settings.microns_per_pixel:g}" if settings.microns_per_pixel else "")
            self.by_disc.setChecked(settings.calibrate_by_disc)
            self.insist.hide()
        self.note.say(*((self._question, True) if self._question else _about(eye) if eye else ("", False)))

    def _apply(self, insisted: bool = False) -> None:
        if not (eye := self.desk.current):
            return
        self._question, size = "", None
        try:
            if text := self.typed.text().strip():
                size = Settings(parse_number(text, "The pixel size")).microns_per_pixel
                self._question = "" if insisted else doubt_about(size or 0, field_diameter(eye.case.automatic.field))
        except RetinaError as error:
            self._question = str(error)
        self.insist.setVisible(bool(size and self._question))
        eye.own_settings.pop("microns_per_pixel", None)
        if size and not self._question:
            eye.own_settings["microns_per_pixel"] = size
        self.desk.touch(eye)

    def _apply_disc(self) -> None:
        if eye := self.desk.current:
            eye.own_settings["calibrate_by_disc"] = self.by_disc.isChecked()
            self.desk.touch(eye)


def _about(eye: Eye) -> tuple[str, bool]:
    """Where the calibration comes from, and whether that is a warning."""
    summary = eye.measurements.summary if eye.measurements else {}
    source, found = summary.get("calibration_source", "none"), eye.inputs().calibration
    if not source.startswith("none"):
        return f"{summary['microns_per_pixel']:.4g} µm per pixel, from the {source}." * (source != "user"), False
    if found.microns_per_pixel and summary:
        doubt = doubt_about(found.microns_per_pixel, summary["field_diameter_px"])
        return f"The {found.source}'s scale is not used. {doubt}", True
    try:
        microns_per_pixel(eye.anchor)
    except RetinaError as error:
        return str(error), True
    return "", False
