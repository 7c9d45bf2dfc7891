"""The Review widget."""

from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path

import napari
import pandas as pd
from qtpy.QtWidgets import QFileDialog, QLineEdit, QProgressBar, QSizePolicy, QVBoxLayout, QWidget

from napari_retina.cohort.reviewing import Case, Listed, list_for_review, listing, open_case
from napari_retina.errors import RetinaError
from napari_retina.layers.eye import Eye
from napari_retina.storage.records import ACCEPTED, EXCLUDED, Review
from napari_retina.storage.results import ResultsFolder
from napari_retina.widgets.background import Background
from napari_retina.widgets.controls import Note, bind_key, button, row
from napari_retina.widgets.desk import Desk
from napari_retina.widgets.folder_run import FolderRun
from napari_retina.widgets.table_view import TableView

HEADINGS = {"image": "Photograph", "verdict": "Verdict", "doubt": "Doubt"}


class ReviewWidget(QWidget):
    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__()
        self.desk = Desk.of(napari_viewer)
        self.viewer, self.background = self.desk.viewer, Background()
        self.folder: ResultsFolder | None = None
        self.eye: Eye | None = None
        self.wanted: str | None = None
        self.folder_run: FolderRun | None = None
        self.rows: dict[str, Listed] = {}
        self._being_saved: dict[str, Review] = {}
        self.list, self.status, self.problem, self.progress = TableView(), Note(), Note(), QProgressBar()
        self.note = QLineEdit(placeholderText="Note")
        self.run_button = button(
            "Run a folder…", "Analyse a folder of photographs, or go on with one.", self._ask_to_run
        )
        self.stop_button = button("Stop", "What is finished stays.", lambda: self.folder_run and self.folder_run.kill())
        opener = button("Open results…", "Open a results folder.", self._ask_for_results)
        steps = {
            "Previous": ("PageUp", "Corrections are saved first.", partial(self.step, -1)),
            "Next": ("PageDown", "Corrections are saved first.", partial(self.step, 1)),
            "Accept": ("Shift-K", "Keep it, with any corrections, and go on.", partial(self.decide, ACCEPTED)),
            "Exclude": ("Shift-X", "Move it to excluded.csv with the note, and go on.", partial(self.decide, EXCLUDED)),
        }
        self.buttons = {name: button(name, f"{tip} Key: {key}.", act) for name, (key, tip, act) in steps.items()}
        for key, _, act in steps.values():
            bind_key(self, self.viewer, key, act)
        layout = QVBoxLayout(self)
        layout.setSpacing(4)
        top, bottom = row(self.run_button, opener, self.stop_button), row(self.note, *self.buttons.values())
        for member in (top, self.progress, self.list, bottom, self.status, self.problem):
            layout.addWidget(member)
        self.list.setFixedHeight(self.screen().availableGeometry().height() // 8)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)  # leave Measure its room
        self.list.picked.connect(self.go_to)
        self.desk.saved.connect(self._case_saved)
        self._set_running(False)

    def run_folder(self, photographs: Path, out: Path) -> None:
        try:
            self.folder_run = FolderRun(self, photographs, ResultsFolder(out.resolve()), self.desk.model)
        except RetinaError as error:
            return self.status.warn(str(error))
        self.folder_run.advanced.connect(self._advanced)
        self.folder_run.ended.connect(partial(self._run_ended, out))
        self.status.say(f"Analysing {photographs.name}…")
        return self._set_running(True)

    def open_results(self, path: Path, greeting: str = "") -> None:
        folder = ResultsFolder(path.resolve())
        self.background.run(partial(list_for_review, folder), partial(self._listed, folder, greeting), self.status.warn)

    def step(self, offset: int) -> None:
        names = self.list.table.index
        if self.wanted in names and 0 <= (position := names.get_loc(self.wanted) + offset) < len(names):
            self.go_to(names[position])
        elif len(names):
            self._save()
            self.status.say("That was the last photograph." if offset > 0 else "This is the first photograph.")

    def decide(self, verdict: str) -> None:
        if self.eye and self.eye.name == self.wanted and self.eye in self.desk.eyes:  # never for one not yet seen
            self._save(verdict)
            self.step(1)

    def go_to(self, image: str, greeting: str = "") -> None:
        assert self.folder
        self._save()
        self.wanted = image
        self.list.pick(image)
        job = partial(self._read, self.folder, image)
        self.background.run(job, partial(self._opened, greeting), partial(self._not_opened, image))

    def _read(self, folder: ResultsFolder, image: str) -> Case | None:
        if image in self._being_saved:
            self.desk.writing.wait()
        return open_case(folder, image) if image == self.wanted else None

    def _save(self, verdict: str | None = None) -> None:
        if not ((eye := self.eye) and eye.case.folder):
            return
        self.desk.is_fresh(eye)
        last = self._being_saved.get(eye.name, eye.case.review)
        review = replace(eye.review(), verdict=verdict or last.verdict, note=self.note.text().strip())
        told = [(r.verdict, r.note, r.settings, r.layer_microns_per_pixel) for r in (review, last)]
        if eye.has_unsaved_corrections or told[0] != told[1]:
            self._being_saved[eye.name] = review
            self.desk.save(eye, review, eye.case.folder, lambda: None, partial(self._not_saved, eye.name))

    def _not_saved(self, image: str, reason: str) -> None:
        self._being_saved.pop(image, None)
        self.problem.warn(f"{image} was not saved. {reason}")

    def _case_saved(self, case: Case) -> None:
        self._being_saved.pop(case.record.image, None)
        if self.folder and case.folder == self.folder:
            self.rows[case.record.image] = listing(case.record, self.folder.need_method())
            self._fill()

    def _listed(self, folder: ResultsFolder, greeting: str, rows: list[Listed]) -> None:
        self.folder, self.rows = folder, {listed.image: listed for listed in rows}
        self._fill()
        if rows:
            self.go_to(rows[0].image, greeting)

    def _fill(self) -> None:
        table = pd.DataFrame(self.rows.values(), index=list(self.rows), columns=Listed._fields)
        self.list.fill(
            table[list(HEADINGS)].rename(columns=HEADINGS),
            table.doubt.map(lambda text: text and f"<p>{escape(text)}</p>"),
        )
        self.list.setColumnWidth(0, 130)
        self.list.setColumnWidth(1, 80)
        self.list.pick(self.wanted)

    def _opened(self, greeting: str, case: Case | None) -> None:
        if case is None or case.record.image != self.wanted:
            return
        self._save()
        if self.eye in self.desk.eyes and self.eye and self.eye.can_show_another and case.picture:
            self.eye, restored = self.desk.open_in_place_of(self.eye, case)
        else:
            self._put_away()
            name = Path(self.wanted).stem
            image = self.viewer.add_image(case.picture.pixels, rgb=True, name=name) if case.picture else None
            self.eye, restored = self.desk.open(case, image)
        self.note.setText(case.review.note)
        self.viewer.reset_view()
        self.desk.measure(self.eye)
        lost = "The photograph was not found, so only its masks are shown." * bool(
            case.record.sources.get("image") and not case.picture
        )
        self.status.say(" ".join(filter(None, [greeting, restored, lost])))

    def _not_opened(self, image: str, reason: str) -> None:
        if image == self.wanted:
            self._put_away()
            self.status.warn(reason)

    def _put_away(self) -> None:
        if eye := self.eye:
            self._save()
            if eye in self.desk.eyes:
                self.desk.close(eye, with_masks=True)
            if eye.image in self.viewer.layers:
                self.viewer.layers.remove(eye.image)
        self.eye = None
        self.note.clear()

    def _advanced(self, done: int, total: int) -> None:
        self.progress.setMaximum(total)
        self.progress.setValue(done)

    def _run_ended(self, out: Path, report: str, has_succeeded: bool) -> None:
        self._set_running(False)
        self.status.say(report, not has_succeeded)
        if has_succeeded:
            self.open_results(out, report)

    def _set_running(self, is_running: bool) -> None:
        self.run_button.setEnabled(not is_running)
        self.stop_button.setVisible(is_running)
        self.progress.setVisible(is_running)
        self.progress.setMaximum(0)

    def _ask_to_run(self) -> None:
        photographs = QFileDialog.getExistingDirectory(self, "Choose the folder of photographs")
        if out := photographs and QFileDialog.getExistingDirectory(
            self, "Choose a folder for the results", photographs
        ):
            self.run_folder(Path(photographs), Path(out, "results") if Path(out) == Path(photographs) else Path(out))

    def _ask_for_results(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Choose a results folder"):
            self.open_results(Path(path))
