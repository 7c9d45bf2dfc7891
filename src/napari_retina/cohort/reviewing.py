"""Take one photograph out of a results folder for a grader, and put it back."""

from dataclasses import asdict, dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from napari_retina.cohort.jobs import Job, with_parent
from napari_retina.cohort.processing import (
    GIVEN_MASKS,
    Illustrator,
    Plan,
    hash_pixels,
    new_record,
    store,
    with_findings,
)
from napari_retina.cohort.tables import exclusions_of
from napari_retina.errors import RetinaError
from napari_retina.quality import Quality
from napari_retina.segmentation import LAYERS, Segmentation
from napari_retina.settings import Settings
from napari_retina.storage.atomic import replacing
from napari_retina.storage.photographs import read_photograph
from napari_retina.storage.pictures import Picture
from napari_retina.storage.records import Method, Record, Review, hash_files
from napari_retina.storage.results import Entry, ResultsFolder, choices_of

USUAL_AVR = (0.5, 0.95)
LOCK_WAIT_SECONDS = 2


@dataclass(frozen=True, eq=False)
class Case:
    """A photograph's automatic results, and what is saved of its review."""

    record: Record
    picture: Picture | None
    automatic: Segmentation
    saved: Segmentation
    review: Review = field(default_factory=Review)
    folder: ResultsFolder | None = None
    review_sha256: str = ""
    """Of the corrections on disk when they were last read or written from here."""

    @property
    def quality(self) -> Quality | None:
        return Quality(**self.record.quality) if self.record.quality else None

    @property
    def draft_key(self) -> str:
        """Two graders' masks of one photograph must not share their unsaved corrections."""
        if self.record.method["model"] != GIVEN_MASKS:
            return self.record.pixels_sha256
        return hash_pixels(np.packbits([getattr(self.automatic, name) for name in LAYERS]))


class Listed(NamedTuple):
    urgency: float
    image: str
    doubt: str
    verdict: str


def new_case(
    name: str,
    source: Path | None,
    picture: Picture | None,
    quality: Quality | None,
    masks: Segmentation,
    models: tuple[str, str] = (GIVEN_MASKS, ""),
) -> Case:
    """For masks that were made in the viewer."""
    sources = {"image": str(source)} if source else {}
    record = Record(name, sources=sources, method=vars(Method(*models, asdict(Settings()))))
    record = replace(
        record, sha256=hash_files(source) if source else hash_pixels(picture.pixels if picture else masks.vessel)
    )
    return Case(with_findings(record, picture, quality, masks), picture, masks, masks)


def open_case(folder: ResultsFolder, image: str) -> Case:
    entry = folder.entry(image)
    record = entry.record()
    if record is None or record.failure:
        raise RetinaError(f"{image} has no masks to review: {record.failure if record else 'it was not analysed.'}")
    review_hash, automatic = entry.review_hash(), entry.automatic_masks(record)
    picture = read_photograph(source) if (source := entry.source(record)) else None
    if picture and hash_pixels(picture.pixels) != record.pixels_sha256:
        raise RetinaError(f"{image} has changed since it was analysed. Run the folder again.")
    return Case(record, picture, automatic, entry.reviewed_masks(automatic), entry.review(), folder, review_hash)


def save_case(case: Case, masks: Segmentation, review: Review, folder: ResultsFolder, illustrate: Illustrator) -> Case:
    """Returns the case as it is now saved. The top-level tables are not rebuilt."""
    with folder.locked(LOCK_WAIT_SECONDS):
        if not folder.method():
            folder.set_method(Method(**case.record.method))
        entry, record = _place(case, folder)
        if entry.review_hash() not in ("", case.review_sha256):
            raise RetinaError(
                f"{record.image} already has other corrections in that folder. Open it in the Review widget; "
                "yours are kept, and will be laid over them."
            )
        old = entry.record()
        is_new = old is None or bool(old.failure)
        automatic = case.automatic if is_new else entry.automatic_masks(record)
        review = replace(choices_of(masks, review), sha256=record.sha256, model=record.method["model"])
        # Masks that the user brought into the viewer may exist nowhere else, so no run may replace them.
        is_corrected = bool(masks.differences(automatic)) or (is_new and record.method["model"] == GIVEN_MASKS)
        if (
            is_corrected
            or review.verdict
            or review.note
            or review.settings
            or review.layer_microns_per_pixel
            or entry.review_hash()
        ):
            entry.write_review(review, masks if is_corrected or entry.has_corrections() else None)
        store(entry, record, automatic, case.picture, illustrate, is_new)
        return Case(entry.record() or record, case.picture, automatic, masks, review, folder, entry.review_hash())


def list_for_review(folder: ResultsFolder) -> list[Listed]:
    """Doubtful photographs first; then the rest, those already reviewed, and those without masks."""
    method = folder.need_method()
    return sorted((listing(record, method) for record in folder.records()), key=lambda row: (-row.urgency, row.image))


def listing(record: Record, method: Method) -> Listed:
    doubts = [exclusion.reason for exclusion in exclusions_of(record, method)]
    urgency = 2.0 * bool(doubts)
    if not USUAL_AVR[0] <= (avr := record.summary.get("avr", USUAL_AVR[0])) <= USUAL_AVR[1]:
        doubts.append(f"an AVR of {avr:.2f} is unusual")
        urgency += 3  # unlike an exclusion, this one would reach a paper
    if record.quality:
        urgency += 1 - record.quality["probabilities"]["good"]
        doubts += ["its quality is only usable"] * (record.quality["label"] == "usable")
    verdict = ", ".join(filter(None, ["corrected" * bool(record.corrected), record.verdict]))
    urgency = -2 if record.failure or record.withdrawn else -1 if record.verdict else urgency
    return Listed(urgency, record.image, "; ".join(doubts), verdict)


def _place(case: Case, folder: ResultsFolder) -> tuple[Entry, Record]:
    """The entry that holds these pixels already, or a new one."""
    own = folder.entry(case.record.image).record()
    for record in [own] if own and own.pixels_sha256 == case.record.pixels_sha256 else folder.records():
        if record.pixels_sha256 == case.record.pixels_sha256 and not record.failure:
            return folder.entry(record.image), replace(record, withdrawn=False)
    source = Path(case.record.sources.get("image", case.record.image))
    job = Job(case.record.image, source, {"image": source})
    names = chain([job.image, with_parent(job).image], (f"{case.record.image} ({number})" for number in count(2)))
    job = replace(job, image=next(name for name in names if not folder.entry(name).path.exists()))
    entry, sources = folder.entry(job.image), {"image": source} if case.record.sources else {}
    if case.picture and not sources:  # it came from no file, so the folder must hold it
        sources["image"] = entry.path / "photograph.png"
        with replacing(sources["image"]) as draft:
            draft.write_bytes(cv2.imencode(".png", np.ascontiguousarray(case.picture.pixels[..., ::-1]))[1].tobytes())
    method = replace(Method(**case.record.method), settings=folder.need_method().settings)
    record = new_record(replace(job, sources=sources), Plan(folder, method))
    return entry, with_findings(replace(record, sha256=case.record.sha256), case.picture, case.quality, case.automatic)
