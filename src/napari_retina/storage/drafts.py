"""Unsaved corrections, kept on this computer under a hash of what was corrected. They hold no photograph."""

import shutil
from pathlib import Path

from platformdirs import user_data_path

from napari_retina.segmentation import Segmentation
from napari_retina.storage.records import Review
from napari_retina.storage.results import Entry, choices_of


def drafts_folder() -> Path:
    return user_data_path("napari-retina", appauthor=False) / "drafts"


def write_draft(key: str, masks: Segmentation) -> None:
    _entry(key).write_review(choices_of(masks, Review()), masks)


def read_draft(key: str, automatic: Segmentation) -> Segmentation | None:
    entry = _entry(key)
    return entry.reviewed_masks(automatic) if entry.has_corrections() else None


def discard_draft(key: str) -> None:
    shutil.rmtree(_entry(key).path, ignore_errors=True)


def _entry(key: str) -> Entry:
    return Entry(drafts_folder() / key)
