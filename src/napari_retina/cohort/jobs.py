"""List what a run has to do, from files, folders and spreadsheets of paths."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_retina.errors import RetinaError
from napari_retina.metrics.calibration import require_plausible
from napari_retina.segmentation import Point
from napari_retina.storage.pictures import is_picture
from napari_retina.storage.results import MARKER
from napari_retina.storage.sheets import NO_VALUE, column_key, parse_number, read_sheet

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
PATH_COLUMNS = ("image", "path", "file", "filename", "file_name", "photograph", "photo", "image_path", "file_path")
MASK_ROLES = ("av", "artery", "vein", "vessel", "disc", "field")
# Pictures that we cannot read are named among the exclusions, and not passed over like other stray files.
UNREAD_PICTURES = (".heic", ".heif", ".avif", ".jp2", ".j2k", ".jxl", ".cr2", ".cr3", ".nef", ".dng", ".e2e", ".fda")
PIXEL_SIZE_COLUMN = r"(pixel|px)_?(size|spacing)|(micron|micromet|[uµμm]m).*(per|/).*(pixel|px)"
ROLE_WORDS = r"([_. -]+(av|artery|arteries|veins?|vessels?|disc|od|field|fov|mask|labels?))+$"


@dataclass(frozen=True)
class Job:
    image: str
    """Its name in the tables: the path below the input."""
    origin: Path
    sources: dict[str, Path]
    """The photograph under "image", and any masks under their roles."""
    columns: dict[str, str] = field(default_factory=dict)
    microns_per_pixel: float | None = None
    fovea: Point | None = None


def list_jobs(inputs: Sequence[Path], role: str = "image") -> tuple[list[Job], list[Path]]:
    """The jobs, and the stray files that were passed over. Loose pictures are taken as ``role``."""
    jobs: list[Job] = []
    strays: list[Path] = []
    for given in dict.fromkeys(path.resolve() for path in inputs):
        if (given / MARKER).exists():
            raise RetinaError(f"{given} is a results folder. Give the folder that holds the photographs.")
        if given.is_dir():
            jobs += [Job(path.relative_to(given).as_posix(), given, {role: path}) for path in _pictures(given, strays)]
        elif not given.exists():
            raise RetinaError(f"{given} does not exist.")
        elif given.suffix.lower() in LIST_SUFFIXES:
            jobs += _listed(given, with_masks=role != "image")
        elif given.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise RetinaError(f"{given.name} is a workbook. In the spreadsheet, save the list as 'CSV UTF-8'.")
        else:
            jobs.append(Job(given.name, given, {role: given}))
    if not jobs:
        raise RetinaError(f"No pictures were found in {', '.join(map(str, inputs))}.")
    return _with_distinct_names(jobs), strays


def add_masks(jobs: list[Job], places: Mapping[str, Path]) -> list[Job]:
    """Give each job its partner from each file or folder. Partners share a name, but for endings such as _vein."""
    for role, place in places.items():
        partners = list_jobs([place], role)[0]
        if not jobs or (len(jobs) == 1 and place.is_file()):
            jobs = [replace(jobs[0], sources=jobs[0].sources | partners[0].sources)] if jobs else partners
            continue
        by_key: dict[str, Path] = {}
        for partner in partners:
            if (other := by_key.setdefault(_key(partner), partner.sources[role])) != partner.sources[role]:
                raise RetinaError(f"Both {other.name} and {partner.image} in {place} fit the same photograph.")
        if not any(_key(job) in by_key for job in jobs):
            raise RetinaError(f"No {role} mask in {place} is named like {jobs[0].image}. Rename them, or give a list.")
        keys = set(map(_key, jobs))
        jobs = [replace(j, sources=j.sources | {role: by_key[_key(j)]}) if _key(j) in by_key else j for j in jobs]
        jobs += [partner for partner in partners if _key(partner) not in keys and role not in ("disc", "field")]
    return jobs


def with_parent(job: Job) -> Job:
    """The job under a name that is one folder longer."""
    parts = next(iter(job.sources.values())).parts
    return replace(job, image="/".join(parts[-len(Path(job.image).parts) - 1 :]))


def _key(job: Job) -> str:
    return re.sub(ROLE_WORDS, "", Path(job.image.lower().removesuffix(".gz")).with_suffix("").as_posix())


def _pictures(folder: Path, strays: list[Path]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    seen = {folder}
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        inside = {name: Path(parent, name).resolve() for name in sorted(folders) if not name.startswith(".")}
        folders[:] = [name for name, real in inside.items() if real not in seen and not (real / MARKER).exists()]
        seen.update(inside.values())
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            if is_picture(path) or path.suffix.lower() in UNREAD_PICTURES:
                yield path
            else:
                strays.append(path)


def _with_distinct_names(jobs: list[Job]) -> list[Job]:
    jobs = list({tuple(job.sources.items()): job for job in jobs}.values())  # a file given twice is one job
    while True:
        namesakes = defaultdict(list)
        for job in jobs:
            namesakes[job.image].append(job)
        if len(namesakes) == len(jobs):
            return jobs
        renamed = [with_parent(job) if len(namesakes[job.image]) > 1 else job for job in jobs]
        if renamed == jobs:
            raise RetinaError(f"{max(namesakes, key=lambda name: len(namesakes[name]))} is given twice.")
        jobs = renamed


def _listed(path: Path, with_masks: bool) -> Iterator[Job]:
    roles = MASK_ROLES if with_masks else ()
    table = read_sheet(path, PATH_COLUMNS + roles)
    headings = {column_key(heading): heading for heading in table}
    naming = next(headings[key] for key in PATH_COLUMNS + roles if key in headings)
    sizes = [heading for key, heading in headings.items() if re.search(PIXEL_SIZE_COLUMN, key)]
    if len(sizes) > 1:
        raise RetinaError(f"{path.name} gives the pixel size twice, under {sizes[0]!r} and {sizes[1]!r}.")
    if with_masks and not headings.keys() & set(roles):
        raise RetinaError(f"{path.name} lists no masks. Name its columns from: {', '.join(roles)}.")
    files = {"image": naming} if column_key(naming) in PATH_COLUMNS else {}
    files |= {role: headings[role] for role in roles if role in headings}
    lines: dict[str, int] = {}
    for line, row in zip(table.index, table.to_dict("records")):
        where, name = f"{path.name}, line {line}", row[naming]
        if not name:
            raise RetinaError(f"{where}: the {naming!r} cell is empty.")
        sources = {
            r: Path(os.path.normpath(path.parent / row[h].replace("\\", "/"))) for r, h in files.items() if row[h]
        }
        if lines.setdefault(str(next(iter(sources.values()))), line) != line:
            raise RetinaError(f"{where}: {name} is listed twice.")
        microns = None
        if sizes and row[sizes[0]].lower() not in NO_VALUE:
            in_mm = re.search(r"(?<![a-z])mm(?![a-z])", sizes[0].lower())
            microns = require_plausible(parse_number(row[sizes[0]], where) * (1000 if in_mm else 1), where)
        y, x = (row.get(headings.get(key), "") if with_masks else "" for key in ("fovea_y", "fovea_x"))
        fovea = (parse_number(y, where), parse_number(x, where)) if x or y else None
        yield Job(name, path, sources, {k: v for k, v in row.items() if column_key(k) != "image"}, microns, fovea)
