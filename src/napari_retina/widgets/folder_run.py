"""Run the analyse command for the Review widget. In a process of its own, it can be stopped at any moment."""

import re
import sys
from pathlib import Path

from qtpy.QtCore import QObject, QProcess, QProcessEnvironment, Signal

from napari_retina.cohort.running import model_name
from napari_retina.errors import RetinaError
from napari_retina.networks.shipped import SEGMENTATION_MODEL
from napari_retina.storage.results import ResultsFolder


class FolderRun(QProcess):
    advanced = Signal(int, int)
    ended = Signal(str, bool)
    """What to tell the user, and whether the run succeeded."""

    def __init__(self, parent: QObject, photographs: Path, folder: ResultsFolder, model: Path | None) -> None:
        arguments = ["analyse", str(photographs), "--out", str(folder.path), "--count-aloud", *_options(folder, model)]
        super().__init__(parent)
        self._lines: list[str] = []
        environment = QProcessEnvironment.systemEnvironment()
        environment.insert("PYTHONIOENCODING", "utf-8")
        self.setProcessEnvironment(environment)
        self.readyReadStandardOutput.connect(self._read)
        self.finished.connect(self._finished)
        self.start(sys.executable, ["-P", "-m", "napari_retina", *arguments])

    def _read(self) -> None:
        while self.canReadLine():
            line = self.readLine().data().decode(errors="replace").rstrip()
            if counts := re.fullmatch(r"(\d+)/(\d+)", line):
                self.advanced.emit(int(counts[1]), int(counts[2]))
            else:
                self._lines.append(line)

    def _finished(self, code: int, status: QProcess.ExitStatus) -> None:
        self._read()
        if status == QProcess.ExitStatus.NormalExit and code == 0:
            self.ended.emit(" ".join(_without_examples(self._lines)), True)
        else:
            error = self.readAllStandardError().data().decode(errors="replace").partition("Error: ")[2].strip()
            self.ended.emit(error or "Stopped. Running the folder again goes on from here.", False)


def _without_examples(lines: list[str]) -> list[str]:
    return [line for line in lines[:-1] if not line.startswith(" ")]


def _options(folder: ResultsFolder, model: Path | None) -> list[str]:
    """A folder that has results keeps its settings."""
    options = ["--model", str(model)] if model else []
    if method := folder.method():
        if method.model != model_name(model or SEGMENTATION_MODEL):
            raise RetinaError(f"{folder.path.name} was made with another model ({method.model}). Choose a new folder.")
        for name in ("microns_per_pixel", "min_zone_coverage"):
            options += [f"--{name.replace('_', '-')}={method.settings[name]}"] * (method.settings[name] is not None)
        options += ["--calibrate-by-disc"] * method.settings["calibrate_by_disc"]
    return options
