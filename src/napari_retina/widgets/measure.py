"""The Measure widget."""

from functools import partial
from pathlib import Path

import napari
import numpy as np
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QApplication, QFileDialog, QFrame, QScrollArea, QVBoxLayout, QWidget

from napari_retina.errors import RetinaError
from napari_retina.layers.corrections import segment_at
from napari_retina.layers.eye import Eye
from napari_retina.metrics.catalogue import image_metrics
from napari_retina.pipeline.analysis import quality_exclusions
from napari_retina.segmentation import Point
from napari_retina.storage.results import ResultsFolder
from napari_retina.storage.sheets import sheet_text, write_sheet
from napari_retina.widgets.background import explain
from napari_retina.widgets.calibration_controls import CalibrationControls
from napari_retina.widgets.controls import Note, button, row, section
from napari_retina.widgets.correction_tools import CorrectionTools
from napari_retina.widgets.desk import Desk
from napari_retina.widgets.mask_choice import MaskChoice
from napari_retina.widgets.results_tabs import ResultsTabs
from napari_retina.widgets.table_view import shown
from napari_retina.widgets.view_controls import ViewControls
from napari_retina.widgets.width_plot import WidthPlot

STALE = "Stale: the masks have changed, and are being measured again."


class MeasureWidget(QScrollArea):
    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__()
        self.desk = desk = Desk.of(napari_viewer)
        self.layers, self.tools, self.view = MaskChoice(desk), CorrectionTools(desk), ViewControls(desk)
        self.calibration, self.tabs, self.widths = CalibrationControls(desk), ResultsTabs(), WidthPlot()
        self.status, self.message = Note(), Note()
        self.run_button = button("Measure", "Measure the layers as they are now, and follow every edit.", self.measure)
        self.copy_button = button("Copy", "Copy the table in front, for a spreadsheet.", self.copy)
        self.export_button = button(
            "Export…", "Save the table in front as CSV, or the graph as GraphML.", self._ask_for_file
        )
        self.save_button = button(
            "Save…", "Save masks, corrections and settings in a results folder.", self._ask_for_folder
        )
        layout = QVBoxLayout(content := QWidget())
        layout.setSpacing(4)
        outputs = row(self.copy_button, self.export_button, self.save_button)
        above = self.run_button, self.status, self.tools, self.message, self.view
        for member in (*above, self.tabs, self.widths, outputs, self.calibration, section("Layers", self.layers)):
            layout.addWidget(member, int(member is self.tabs))
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumSize(390, 300)
        desk.changed.connect(self._refresh)
        self.tools.said.connect(self.message.warn)
        self.tools.clicked_at.connect(self._select_at)
        self.tabs.segments.picked.connect(self._segment_row_picked)
        self.tabs.junctions.picked.connect(self._junction_row_picked)
        self._refresh()

    def sizeHint(self) -> QSize:
        return QSize(390, 700)

    def measure(self) -> None:
        try:
            eye, restored = self.layers.eye()
            self.message.say(restored)
            self.desk.measure(eye)
        except RetinaError as error:
            self.message.warn(str(error))

    def copy(self) -> None:
        if self._fresh_eye():
            QApplication.clipboard().setText(sheet_text(self.tabs.exported(), "\t"))
            self.message.say("Copied.")

    def export(self, path: Path) -> None:
        if (eye := self._fresh_eye()) and eye.measurements:
            try:
                if path.suffix.lower() == ".graphml":
                    eye.measurements.write_graphml(path)
                else:
                    write_sheet(self.tabs.exported(), path)
                self.message.say(f"Exported to {path.name}.")
            except OSError as error:
                self.message.warn(explain(error))

    def save(self, path: Path) -> None:
        if eye := self.desk.current:
            done = partial(self.message.say, f"Saved in {path.name}.")
            self.desk.save(eye, eye.review(), ResultsFolder(path.resolve()), done, self.message.warn)

    def _fresh_eye(self) -> Eye | None:
        eye = self.desk.current
        if eye and eye.measurements and self.desk.is_fresh(eye):
            return eye
        self.message.warn("These numbers are stale, so nothing was exported. Try again in a moment.")
        return None

    def _refresh(self) -> None:
        eye = self.desk.current
        measurements = eye.measurements if eye else None
        is_fresh = bool(eye and measurements and not eye.is_stale and not eye.masks.is_stroking)
        if measurements is not self.tabs.measurements:
            self.widths.show_widths("", np.empty(0))
        self.tabs.fill(measurements)
        for member in (self.tabs, self.copy_button, self.export_button):
            member.setEnabled(is_fresh)
        self.save_button.setEnabled(eye is not None)
        self.layers.follow(eye)
        self.view.follow(eye)
        self.calibration.follow(eye)
        if self.desk.problem or (measurements and not is_fresh):
            self.status.warn(self.desk.problem or STALE)
        else:
            self.status.say(*_findings(eye) if eye else ("", False))

    def _select(self, segment: int | None, centre_on: Point | None = None) -> None:
        if not ((eye := self.desk.current) and (measurements := eye.measurements)):
            return
        eye.overlays.highlight(measurements, segment)
        eye.follow_placement()
        self.widths.show_widths(
            *(("", np.empty(0)) if segment is None else (f"Segment {segment}", measurements.widths[segment]))
        )
        if centre_on:
            self.desk.centre_view(eye.anchor.data_to_world(centre_on))

    def _select_at(self, place: Point) -> None:
        if measurements := self.tabs.measurements:
            segment = segment_at(measurements, place)
            self._select(segment)
            if segment is not None:
                self.tabs.setCurrentWidget(self.tabs.segments)
            self.tabs.segments.pick(
                next(iter(measurements.segments.index[measurements.segments.segment == segment]), None)
            )

    def _segment_row_picked(self, label: int) -> None:
        picked = self.tabs.segments.table.loc[label]
        self._select(int(picked.segment), (picked.row, picked.column))

    def _junction_row_picked(self, label: int) -> None:
        picked = self.tabs.junctions.table.loc[label]
        self._select(int(picked.parent_segment), (picked.row, picked.column))

    def _ask_for_file(self) -> None:
        path, kind = QFileDialog.getSaveFileName(self, "Export", "", "Table (*.csv);;Vessel graph (*.graphml)")
        if path:
            self.export(Path(path if Path(path).suffix else path + (".graphml" if "graphml" in kind else ".csv")))

    def _ask_for_folder(self) -> None:
        home = self.desk.current and self.desk.current.case.folder
        if (
            path := home.path
            if home
            else QFileDialog.getExistingDirectory(self, "Choose a results folder, or a new one")
        ):
            self.save(Path(path))


def _findings(eye: Eye) -> tuple[str, bool]:
    """The photograph's grade and checks, and whether any is a warning."""
    quality = eye.case.quality
    facts = [eye.name, *([f"quality {quality.label}"] if quality else []), *["unsaved"] * eye.has_unsaved_corrections]
    warnings = [f"The {name} layer was deleted, so it counts as empty." for name in eye.masks.deleted]
    calibres = []
    if measurements := eye.measurements:
        reasons = (exclusion.reason for exclusion in quality_exclusions(quality) + measurements.exclusions)
        warnings += [f"{reason[0].upper()}{reason[1:]}." for reason in reasons]
        facts += ["checks passed"] * (not warnings)
        unit = "um" if "crae_um" in measurements.summary else "px"
        known = [
            image_metrics()[name]
            for name in (f"crae_{unit}", f"crve_{unit}", "avr")
            if name not in measurements.missing
        ]
        calibres = [f"{metric.label} {shown(measurements.summary[metric.name])} {metric.unit}" for metric in known]
    return "\n".join(filter(None, [" · ".join(facts), " · ".join(calibres), *warnings])), bool(warnings)
