"""Unsaved corrections, kept on this computer by the photograph's pixels. They hold masks, never the photograph."""

import shutil
from pathlib import Path

from platformdirs import user_data_path

from napari_retina.segmentation import Segmentation
from napari_retina.storage.records import Review
from napari_retina.storage.results import Entry, choices_of


def drafts_folder() -> Path:
    return user_data_path("napari-retina", appauthor=False) / "drafts"


def write_draft(pixels_sha256: str, masks: Segmentation) -> None:
    _entry(pixels_sha256).write_review(choices_of(masks, Review()), masks)


def read_draft(pixels_sha256: str, automatic: Segmentation) -> Segmentation | None:
    entry = _entry(pixels_sha256)
    return entry.reviewed_masks(automatic) if entry.has_corrections() else None


def discard_draft(pixels_sha256: str) -> None:
    shutil.rmtree(_entry(pixels_sha256).path, ignore_errors=True)


def _entry(pixels_sha256: str) -> Entry:
    return Entry(drafts_folder() / pixels_sha256)
