"""The JSON records of a results folder. docs/results-folder.md describes them."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from napari_retina.errors import RetinaError
from napari_retina.storage.atomic import replacing

FORMAT_VERSION = 1
ACCEPTED, EXCLUDED = "accepted", "excluded"


@dataclass(frozen=True)
class Method:
    """How a folder's photographs are analysed. Rows made by two methods never share a table."""

    model: str
    """The model file's name and the start of its SHA-256; "masks" where the user gave the masks."""
    grader: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Record:
    """What was found in one photograph. It is written last, so it vouches for the files beside it."""

    image: str
    origin: str = ""
    """The input, a folder or a list, through which it came."""
    sources: dict[str, str] = field(default_factory=dict)
    """Absolute paths: "image" for the photograph, and any masks that the user gave."""
    relative_sources: dict[str, str] = field(default_factory=dict)
    """The same from the results folder, which finds them again when both were moved together."""
    stamp: list[int] = field(default_factory=list)
    """The sources' sizes and times. While these are unchanged, the sources are not hashed again."""
    sha256: str = ""
    pixels_sha256: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    """The user's own, from their list."""
    version: str = ""
    method: dict[str, Any] = field(default_factory=dict)
    listed_microns_per_pixel: float | None = None
    file_microns_per_pixel: float | None = None
    quality: dict[str, Any] | None = None
    fovea: list[float] | None = None
    why_unclassified: str | None = None
    review_sha256: str = ""
    """Of the corrections and the review that the values below reflect."""
    corrected: list[str] = field(default_factory=list)
    verdict: str = ""
    note: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    """Only the values that could be measured."""
    missing: dict[str, list[str]] = field(default_factory=dict)
    """Each reason, with the columns that it leaves empty."""
    exclusions: list[list[str]] = field(default_factory=list)
    failure: str = ""
    """Why there are no masks. The next run tries again."""
    withdrawn: bool = False
    """It is no longer in the input that it came through."""


@dataclass(frozen=True)
class Review:
    """A grader's choices. No run ever writes this."""

    sha256: str = ""
    """Of the photograph that was reviewed."""
    model: str = ""
    verdict: str = ""
    note: str = ""
    fovea: list[float] | None = None
    """Counts along with corrected masks."""
    left_out: list[list[float]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """This photograph's own calibration."""
    layer_microns_per_pixel: float | None = None


Stored = TypeVar("Stored", Method, Record, Review)


def encode(stored: Method | Record | Review) -> bytes:
    return json.dumps({"format": FORMAT_VERSION} | asdict(stored), indent=1, allow_nan=False).encode()


def write_record(path: Path, stored: Method | Record | Review) -> None:
    with replacing(path) as draft:
        draft.write_bytes(encode(stored))


def read_record(path: Path, kind: type[Stored]) -> Stored | None:
    """None where there is no such file. A damaged Record is as good as none, since a run can make it again."""
    try:
        values = json.loads(path.read_bytes())
        if values["format"] <= FORMAT_VERSION:
            return kind(**{part.name: values[part.name] for part in fields(kind) if part.name in values})
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError):
        if kind is Record:
            return None
        raise RetinaError(f"{path} is damaged. Restore it from a backup, or move it away.") from None
    raise RetinaError(f"{path} was written by a newer napari-retina. Upgrade to open it.")


def hash_files(*paths: Path) -> str:
    """One file's SHA-256; for several, that of their contents in turn."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
