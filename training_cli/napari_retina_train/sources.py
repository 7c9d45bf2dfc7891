"""List the examples in a manifest, a public data set as it is distributed, or a results folder."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from napari_retina.cohort.processing import hash_pixels
from napari_retina.errors import RetinaError
from napari_retina.storage.photographs import read_photograph
from napari_retina.storage.pictures import is_picture
from napari_retina.storage.records import ACCEPTED, EXCLUDED, Record, hash_files
from napari_retina.storage.results import AUTOMATIC, CORRECTED, MARKER, ResultsFolder
from napari_retina.storage.sheets import column_key, parse_number, read_sheet
from napari_retina_train.example import Example

PATIENT_COLUMNS = ("group", "patient", "patient_id", "subject")
MAX_VALIDATION_GROUPS = 4  # of each data set: a validation reads whole photographs

# Data set, role, and a pattern on "folder/file" whose group is the photograph's key.
LAYOUTS = (
    ("DRIVE", "image", r"images/(\d\d)_(?:training|test)\.tif"),
    ("DRIVE", "vessel", r"1st_manual/(\d\d)_manual1\.gif"),
    ("DRIVE", "field", r"mask/(\d\d)_(?:training|test)_mask\.gif"),
    ("DRIVE", "vessel", r"vessel/(\d\d)_(?:training|test)\.png"),
    ("DRIVE", "av", r"av/(\d\d)_(?:training|test)\.png"),
    ("CHASE_DB1", "image", r".*/image_(\d\d[lr])\.jpg"),
    ("CHASE_DB1", "vessel", r".*/image_(\d\d[lr])_1stho\.png"),
    ("STARE", "image", r".*/im(\d{4})\.ppm(?:\.gz)?"),
    ("STARE", "vessel", r".*/im(\d{4})\.ah\.ppm(?:\.gz)?"),
    ("HRF", "image", r"images/(\d\d_(?:h|g|dr))\.jpg"),
    ("HRF", "vessel", r"manual1/(\d\d_(?:h|g|dr))\.tif"),
    ("HRF", "field", r"mask/(\d\d_(?:h|g|dr))_mask\.tif"),
    ("HRF", "av", r".*/(\d\d_(?:h|g|dr))_avmanual\.png"),
)
# The keys of each set's customary test part.
TEST_KEYS = {"DRIVE": r"[01]\d|20", "CHASE_DB1": r"1[1-4].", "STARE": r"0(255|291|319|324)", "HRF": r"0[1-5]_.*"}


def list_examples(sources: Sequence[Path]) -> list[Example]:
    """Folders are read together, so RITE's labels find DRIVE's photographs."""
    examples: list[Example] = []
    folders = []
    for source in sources:
        if (source / MARKER).exists():
            examples += _from_results(ResultsFolder(source))
        elif source.is_dir():
            folders.append(source)
        else:
            examples += _from_manifest(source)
    return examples + list(_from_layouts(folders))


def hold_out(examples: list[Example], share: float, seed: int) -> tuple[list[Example], list[Example]]:
    """Training and validation parts that share no patient."""
    groups = defaultdict(set)
    for example in examples:
        groups[example.dataset].add(example.group)
    random, held = np.random.default_rng(seed), set()
    for dataset in sorted(groups):
        names = sorted(groups[dataset])
        wanted = min(int(np.ceil(share * len(names))), len(names) - 1, MAX_VALIDATION_GROUPS)
        held |= {names[index] for index in random.permutation(len(names))[:wanted]}
    return [e for e in examples if e.group not in held], [e for e in examples if e.group in held]


def _from_manifest(path: Path) -> Iterator[Example]:
    table = read_sheet(path, ["image"]).rename(columns=column_key)
    for line, row in zip(table.index, table.to_dict("records")):
        where = f"{path.name}, line {line}"
        if not row["image"]:
            raise RetinaError(f"{where}: the image is missing.")
        split = row.get("split", "").lower() or "train"
        if split not in ("train", "dev", "test"):
            raise RetinaError(f"{where}: the split is {split!r}, but must be train, dev or test.")
        files = {
            name: path.parent / row[name].replace("\\", "/")
            for name in ("image", "vessel", "av", "disc", "field")
            if row.get(name)
        }
        y, x = row.get("fovea_y", ""), row.get("fovea_x", "")
        yield Example(
            image=files.pop("image"),
            dataset=row.get("dataset") or path.stem,
            group=next(filter(None, map(row.get, PATIENT_COLUMNS)), row["image"]),
            split=split,
            masks=files,
            fovea=(parse_number(y, where), parse_number(x, where)) if x or y else None,
            quality=row.get("quality", "").lower(),
        )


def _from_results(folder: ResultsFolder) -> list[Example]:
    """Only what a person has corrected or accepted: the model's own masks would teach it nothing new."""
    folder.need_method()
    examples = []
    for record in sorted(folder.records(), key=lambda record: record.image):
        entry = folder.entry(record.image)
        if record.failure or record.verdict == EXCLUDED or not (entry.has_corrections() or record.verdict == ACCEPTED):
            continue
        image = entry.source(record)
        if image is None or (len(record.sources) == 1 and not _is_unchanged(image, record)):
            raise RetinaError(f"The photograph {record.image} has moved or changed. Run analyse on the folder again.")
        files = entry.mask_files(AUTOMATIC) | {
            n: path for n, path in entry.mask_files(CORRECTED).items() if path.exists()
        }
        if "artery_area_density" not in record.summary:
            del files["artery"], files["vein"]
        fovea = (record.summary["fovea_row"], record.summary["fovea_column"]) if "fovea_row" in record.summary else None
        columns = {column_key(name): value for name, value in record.columns.items()}
        group = next(filter(None, map(columns.get, PATIENT_COLUMNS)), record.pixels_sha256)
        examples.append(Example(image, "reviewed", group, masks=files, fovea=fovea))
    if not examples:
        raise RetinaError(f"No photograph in {folder.path} has been corrected or accepted in review.")
    return examples


def _is_unchanged(image: Path, record: Record) -> bool:
    return hash_files(image) == record.sha256 or hash_pixels(read_photograph(image).pixels) == record.pixels_sha256


def _from_layouts(folders: list[Path]) -> Iterator[Example]:
    found: dict[tuple[str, str], dict[str, Path]] = defaultdict(dict)
    for folder in folders:
        matches = [
            (dataset, match[1], role, path)
            for path in sorted(filter(is_picture, folder.resolve().rglob("*")))
            for dataset, role, pattern in LAYOUTS
            if (match := re.fullmatch(pattern, f"{path.parent.name}/{path.name}".lower()))
        ]
        if not matches:
            raise RetinaError(f"{folder} is neither a results folder nor DRIVE, RITE, STARE, CHASE_DB1 or HRF.")
        for dataset, key, role, path in matches:
            found[dataset, key].setdefault(role, path)
    for (dataset, key), files in sorted(found.items()):
        if "image" not in files:
            label = next(iter(files.values()))
            raise RetinaError(f"{label} has no photograph. RITE's are DRIVE's: give both folders with --data.")
        if "av" in files:
            files.setdefault("vessel", files["av"])
        patient = key[:2] if dataset == "CHASE_DB1" else key
        split = "test" if re.fullmatch(TEST_KEYS[dataset], key) else "train"
        yield Example(files.pop("image"), dataset, f"{dataset}-{patient}", split, files)
