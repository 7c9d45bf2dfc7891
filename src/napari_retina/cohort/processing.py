"""Bring one photograph's entry up to date. The same function runs in a worker, on a cluster and in the widget."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_retina import __version__
from napari_retina.cohort.jobs import Job
from napari_retina.errors import RetinaError
from napari_retina.imaging.field import find_field
from napari_retina.metrics.calibration import Calibration
from napari_retina.metrics.checks import IMAGE, Exclusion
from napari_retina.metrics.measurements import Measurements, measure_masks
from napari_retina.pipeline.analysis import examine, quality_exclusions
from napari_retina.pipeline.measuring import gather_masks
from napari_retina.pipeline.segmenting import Model, open_model
from napari_retina.quality import Quality
from napari_retina.segmentation import Segmentation
from napari_retina.settings import Settings
from napari_retina.storage.photographs import read_photograph
from napari_retina.storage.pictures import Picture
from napari_retina.storage.records import ACCEPTED, EXCLUDED, Method, Record, Review, hash_files
from napari_retina.storage.results import AUTOMATIC, FIGURE, Entry, ResultsFolder, encode_masks
from napari_retina.storage.sheets import sheet_bytes

GIVEN_MASKS = "masks"
Illustrator = Callable[[np.ndarray | None, Segmentation, Measurements], bytes]


@dataclass(frozen=True)
class Plan:
    folder: ResultsFolder
    method: Method
    model: Path | None = None
    grader: Path | None = None
    device: str | None = None
    illustrate: Illustrator | None = None


def is_current(job: Job, plan: Plan, record: Record | None) -> bool:
    """Decided without opening the photograph, so that resuming a large folder is quick."""
    if record is None or record.failure or record.withdrawn:
        return False
    entry = plan.folder.entry(job.image)
    return (
        all(getattr(record, name) == value for name, value in _identity(job, plan).items())
        and record.review_sha256 == entry.review_hash()
        and all(path.exists() for path in entry.mask_files(AUTOMATIC).values())
    )


def process(job: Job, plan: Plan, model: Model | None = None) -> None:
    """A fault of the photograph is recorded. A fault of the results folder, such as a full disk, is raised."""
    entry = plan.folder.entry(job.image)
    old, record = entry.record(), new_record(job, plan)
    try:
        record = replace(record, sha256=_content_hash(job))
        picture = _read_photograph(job, plan)
        entry.match_corrections_to(record.sha256)
        if old and _has_usable_masks(entry, old, record):
            found = {name: getattr(old, name) for name in ("quality", "fovea", "why_unclassified")}
            record = _with_picture(replace(record, **found), picture)
            return store(entry, record, entry.automatic_masks(record), picture, plan.illustrate)
        if plan.method.model == GIVEN_MASKS:
            quality, masks = None, _given_masks(job, picture)
        else:
            assert picture
            quality, masks = examine(picture.pixels, model or open_model(plan.model, plan.device), plan.grader)
        store(entry, with_findings(record, picture, quality, masks), masks, picture, plan.illustrate, is_new=True)
    except RetinaError as error:
        entry.write(replace(record, failure=str(error)), {})
    except OSError:
        raise
    except Exception as error:  # one odd photograph must not end a run of thousands
        record_failure(job, plan, f"it could not be analysed ({type(error).__name__}: {error})")


def record_failure(job: Job, plan: Plan, reason: str) -> None:
    plan.folder.entry(job.image).write(replace(new_record(job, plan), failure=reason), {})


def new_record(job: Job, plan: Plan) -> Record:
    return Record(job.image, relative_sources=plan.folder.relative(job.sources), **_identity(job, plan))


def with_findings(record: Record, picture: Picture | None, quality: Quality | None, masks: Segmentation) -> Record:
    fovea = list(masks.fovea) if masks.fovea else None
    found = replace(
        record, quality=asdict(quality) if quality else None, fovea=fovea, why_unclassified=masks.why_unclassified
    )
    return _with_picture(found, picture)


def store(
    entry: Entry,
    record: Record,
    automatic: Segmentation,
    picture: Picture | None,
    illustrate: Illustrator | None,
    is_new: bool = False,
) -> None:
    """Measure the masks that count, corrected or not, and write all that follows from them."""
    review_hash, review, masks = entry.review_hash(), entry.review(), entry.reviewed_masks(automatic)
    measurements = measure_masks(masks, *settings_of(record, review))
    corrected = masks.differences(automatic)
    # Accepting one model's masks says nothing about another's.
    has_lapsed = review.verdict == ACCEPTED and not entry.has_corrections() and review.model != record.method["model"]
    verdict = "" if has_lapsed else review.verdict
    exclusions = (
        [] if verdict == ACCEPTED else quality_exclusions(Quality(**record.quality) if record.quality else None)
    )
    if verdict == EXCLUDED:
        exclusions.insert(0, Exclusion(IMAGE, "excluded in review" + f": {review.note}" * bool(review.note)))
    missing = defaultdict(list)
    for name, reason in measurements.missing.items():
        missing[reason].append(name)
    record = replace(
        record,
        version=__version__,
        review_sha256=review_hash,
        corrected=corrected,
        verdict=verdict,
        note=review.note,
        summary={k: v for k, v in measurements.summary.items() if isinstance(v, str) or math.isfinite(v)},
        missing=dict(missing),
        exclusions=[list(exclusion) for exclusion in exclusions + measurements.exclusions],
    )
    files = {f"{name}.csv": sheet_bytes(getattr(measurements, name)) for name in ("segments", "junctions", "trunks")}
    files |= encode_masks(automatic, AUTOMATIC) if is_new else {}
    if illustrate:
        files[FIGURE] = illustrate(picture.pixels if picture else None, masks, measurements)
    else:
        (entry.path / FIGURE).unlink(missing_ok=True)
    entry.write(record, files)


def settings_of(record: Record, review: Review) -> tuple[Settings, Calibration]:
    """The folder's settings, then this photograph's pixel size from the list, then the grader's."""
    listed = {"microns_per_pixel": record.listed_microns_per_pixel} if record.listed_microns_per_pixel else {}
    layer = review.layer_microns_per_pixel
    found = Calibration(layer, "layer") if layer else Calibration(record.file_microns_per_pixel, "file")
    return Settings(**(record.method["settings"] | listed | review.settings)), found


def hash_pixels(rgb: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(rgb).data).hexdigest()


def _identity(job: Job, plan: Plan) -> dict[str, Any]:
    states = [path.stat() for path in job.sources.values() if path.exists()]
    stamp = [number for state in states for number in (state.st_size, state.st_mtime_ns, state.st_ctime_ns)]
    return {
        "origin": str(job.origin),
        "sources": {role: str(path) for role, path in job.sources.items()},
        "stamp": stamp + [round(1000 * at) for at in job.fovea or ()],
        "columns": job.columns,
        "listed_microns_per_pixel": job.microns_per_pixel,
        "version": __version__,
        "method": vars(plan.method),
    }


def _content_hash(job: Job) -> str:
    try:
        return hash_files(*filter(Path.is_file, job.sources.values()))
    except OSError as error:
        raise RetinaError(f"{Path(error.filename or job.image).name} cannot be read: {error.strerror}.") from None


def _read_photograph(job: Job, plan: Plan) -> Picture | None:
    """A list of masks may name its rows in the image column, without any such file."""
    path = job.sources.get("image")
    return read_photograph(path) if path and (plan.method.model != GIVEN_MASKS or path.is_file()) else None


def _with_picture(record: Record, picture: Picture | None) -> Record:
    if picture is None:
        return replace(record, pixels_sha256=record.sha256)
    return replace(record, pixels_sha256=hash_pixels(picture.pixels), file_microns_per_pixel=picture.microns_per_pixel)


def _has_usable_masks(entry: Entry, old: Record, new: Record) -> bool:
    """A changed setting, list or correction needs measuring again, but no network."""
    made_by = [
        (record.sha256, record.version, record.method["model"], record.method["grader"]) for record in (old, new)
    ]
    is_whole = not old.failure and all(path.exists() for path in entry.mask_files(AUTOMATIC).values())
    return is_whole and made_by[0] == made_by[1] and new.method["model"] != GIVEN_MASKS


def _given_masks(job: Job, picture: Picture | None) -> Segmentation:
    given: dict[str, Any] = {role: path for role, path in job.sources.items() if role != "image"}
    if picture:
        given.setdefault("field", find_field(picture.pixels))
    return gather_masks(given, job.fovea)
