"""The results folder: where each file lies, and reading and writing one photograph's."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock, Timeout

from napari_retina.errors import RetinaError
from napari_retina.segmentation import LAYERS, Segmentation
from napari_retina.storage.atomic import replacing
from napari_retina.storage.masks import read_mask, require_same_size
from napari_retina.storage.records import Method, Record, Review, encode, hash_files, read_record, write_record

MARKER = "napari-retina.json"
MEASUREMENTS, EXCLUSIONS, DICTIONARY = "measurements.csv", "excluded.csv", "dictionary.csv"
PAGE = "report.html"
AUTOMATIC, CORRECTED, FIGURE = "automatic", "corrected", "figure.jpg"
MASKS = (*LAYERS, "field")


@dataclass(frozen=True)
class Entry:
    """One photograph's folder. All of a grader's work is in its ``corrected`` folder."""

    path: Path

    @property
    def review_file(self) -> Path:
        return self.path / CORRECTED / "review.json"

    def mask_files(self, which: str) -> dict[str, Path]:
        return {name: self.path / which / f"{name}.png" for name in MASKS}

    def record(self) -> Record | None:
        return read_record(self.path / "record.json", Record)

    def review(self) -> Review:
        return read_record(self.review_file, Review) or Review()

    def has_corrections(self) -> bool:
        return any(path.exists() for path in self.mask_files(CORRECTED).values())

    def review_hash(self) -> str:
        if not (self.path / CORRECTED).exists():
            return ""
        return hash_files(*filter(Path.exists, [self.review_file, *self.mask_files(CORRECTED).values()]))

    def automatic_masks(self, record: Record) -> Segmentation:
        return _with_choices(
            read_masks(self.mask_files(AUTOMATIC)), Review(fovea=record.fovea), record.why_unclassified
        )

    def reviewed_masks(self, automatic: Segmentation) -> Segmentation:
        """The masks that count: the corrected ones where there are any."""
        if not self.has_corrections():
            return automatic
        files = {name: path for name, path in self.mask_files(CORRECTED).items() if path.exists()}
        masks = {name: getattr(automatic, name) for name in MASKS} | read_masks(files)
        require_same_size(
            {"the photograph": automatic.field} | {f"corrected/{name}.png": masks[name] for name in files}
        )
        review = read_record(self.review_file, Review) or Review(fovea=list(automatic.fovea or ()))
        return _with_choices(masks, review, automatic.why_unclassified)

    def source(self, record: Record, role: str = "image") -> Path | None:
        """Where the photograph is now, if it can be found."""
        places = [self.path.parents[1] / record.relative_sources[role]] if role in record.relative_sources else []
        places += [Path(record.sources[role])] if role in record.sources else []
        return next((Path(os.path.normpath(place)) for place in reversed(places) if place.is_file()), None)

    def write(self, record: Record, files: Mapping[str, bytes]) -> None:
        """All files are on disk in full before the first takes its place, and the record is the last to."""
        with ExitStack() as stack:
            for name, content in {"record.json": encode(record), **files}.items():
                stack.enter_context(replacing(self.path / name)).write_bytes(content)
            if any(name.startswith(AUTOMATIC) for name in files):
                (self.path / "record.json").unlink(missing_ok=True)

    def write_review(self, review: Review, masks: Segmentation | None) -> None:
        files = {"review.json": encode(review)} | (encode_masks(masks) if masks else {})
        with ExitStack() as stack:
            for name, content in files.items():
                stack.enter_context(replacing(self.path / CORRECTED / name)).write_bytes(content)

    def match_corrections_to(self, sha256: str) -> None:
        """Set aside corrections that were made on another version of the photograph, and bring back its own."""
        made_on, own = self.review().sha256, self.path / f"{CORRECTED}-for-{sha256[:12]}"
        if made_on and made_on != sha256:
            (self.path / CORRECTED).rename(self.path / f"{CORRECTED}-for-{made_on[:12]}")
        if own.exists() and not (self.path / CORRECTED).exists():
            own.rename(self.path / CORRECTED)


@dataclass(frozen=True)
class ResultsFolder:
    path: Path

    def method(self) -> Method | None:
        return read_record(self.path / MARKER, Method)

    def need_method(self) -> Method:
        if not (method := self.method()):
            raise RetinaError(f"{self.path} is not a results folder: it has no {MARKER}.")
        return method

    def set_method(self, method: Method) -> None:
        if not self.method() and (
            taken := [n for n in (MEASUREMENTS, EXCLUSIONS, DICTIONARY, PAGE) if (self.path / n).exists()]
        ):
            raise RetinaError(
                f"{self.path} is not a results folder, and its {taken[0]} would be replaced. Choose another."
            )
        write_record(self.path / MARKER, method)

    def entry(self, image: str) -> Entry:
        # The hash keeps apart names that differ only in case or in characters that no folder may have.
        legible = re.sub(r"[^\w.-]+", "_", image, flags=re.ASCII)[-60:].lstrip(".-")
        return Entry(self.path / "photographs" / f"{legible}-{hashlib.sha256(os.fsencode(image)).hexdigest()[:10]}")

    def records(self) -> Iterator[Record]:
        """In no particular order."""
        for path in (self.path / "photographs").glob("*"):
            if record := Entry(path).record():
                yield record

    def relative(self, sources: Mapping[str, Path]) -> dict[str, str]:
        with suppress(ValueError):  # on another drive
            return {role: Path(os.path.relpath(path, self.path)).as_posix() for role, path in sources.items()}
        return {}

    @contextmanager
    def locked(self, wait_seconds: float = 0) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(wait_seconds)
        except Timeout:
            raise RetinaError(f"Another run is writing to {self.path}. Try again when it has ended.") from None
        with lock:
            yield


def _with_choices(masks: Mapping[str, np.ndarray], review: Review, why_unclassified: str | None) -> Segmentation:
    has_classes = masks["artery"].any() or masks["vein"].any()
    return Segmentation(
        **masks,
        fovea=(review.fovea[0], review.fovea[1]) if review.fovea else None,
        why_unclassified=None if has_classes else why_unclassified,
        left_out=tuple((row, column) for row, column in review.left_out),
    ).repaired()


def choices_of(masks: Segmentation, review: Review) -> Review:
    return replace(review, fovea=list(masks.fovea) if masks.fovea else None, left_out=list(map(list, masks.left_out)))


def read_masks(files: Mapping[str, Path]) -> dict[str, np.ndarray]:
    return {name: read_mask(path) for name, path in files.items()}


def encode_masks(masks: Segmentation, folder: str = "") -> dict[str, bytes]:
    one_bit = [cv2.IMWRITE_PNG_BILEVEL, 1]
    encoded = {name: cv2.imencode(".png", getattr(masks, name).view(np.uint8), one_bit)[1] for name in MASKS}
    return {f"{folder}/{name}.png".lstrip("/"): content.tobytes() for name, content in encoded.items()}
