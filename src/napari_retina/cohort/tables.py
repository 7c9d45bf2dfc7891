"""Rebuild a results folder's top-level tables from its records, one row at a time."""

import csv
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from napari_retina.metrics.catalogue import TRUNK, Metric, image_metrics, junction_metrics, segment_metrics
from napari_retina.metrics.checks import IMAGE, STANDARD_ZONE, Exclusion, zone_columns
from napari_retina.storage.atomic import replacing
from napari_retina.storage.records import Method, Record
from napari_retina.storage.results import DICTIONARY, EXCLUSIONS, MEASUREMENTS, ResultsFolder
from napari_retina.storage.sheets import ENCODING, as_text, cells, column_key, write_sheet

MIXED_SIZES = 1.05  # the ratio of the largest field's diameter to the smallest's
SHOWN_FAILURES = 5
OTHER_METHOD = "it was analysed with another model or other settings than this folder's; run it again"

NAME = Metric("image", "Image", "", "The photograph's path below the input, or as your list gives it.")
GRADE = Metric("quality_grade", "Quality", "", "good, usable or reject, by the quality grader.")
WHY = [
    Metric("scope", "Scope", "", "The widest check that failed: image, whole fundus or standard zone."),
    Metric("reason", "Reason", "", "Every check that failed."),
]
PROVENANCE = [
    Metric("reject_probability", "Probability of reject", "", "By the quality grader."),
    Metric("review_verdict", "Verdict", "", "accepted or excluded in the Review widget; empty if not reviewed."),
    Metric("review_note", "Note", "", "The note left in the Review widget."),
    Metric("corrected", "Corrected", "", "What was corrected: vessel, artery, vein, disc, fovea, trunks."),
    Metric("duplicate_of", "Duplicate of", "", "The first image in the folder with exactly the same pixels."),
    Metric("missing", "Missing because", "", "Why values in this row are empty. record.json has it column by column."),
    Metric("results_entry", "Entry", "", "The folder with this photograph's masks, tables and record."),
]


@dataclass
class Tally:
    total: int = 0
    measured: int = 0
    excluded: Counter[str] = field(default_factory=Counter)
    failed: int = 0
    """Photographs that gave no masks at all."""
    examples: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def describe(self) -> str:
        excluded = ", ".join(f"{count} for the {scope}" for scope, count in self.excluded.items()) or "none"
        opening = f"{self.measured} of {self.total} photographs are in {MEASUREMENTS}. Excluded: {excluded}."
        more = [f"  {EXCLUSIONS} lists them all."] * (self.excluded.total() > len(self.examples))
        return "\n".join([opening, *(f"  {example}" for example in self.examples), *more, *self.notices])


class _Glance(NamedTuple):
    image: str
    pixels: str
    field_diameter: float | None
    drawn_by: str
    """The model on whose masks it was corrected; empty if it was not."""


def exclusions_of(record: Record, method: Method) -> list[Exclusion]:
    """Widest scope first."""
    if record.withdrawn:
        return [Exclusion(IMAGE, "it is no longer among the inputs")]
    if record.failure:
        return [Exclusion(IMAGE, record.failure)]
    is_comparable = record.method == vars(method) or (record.corrected and record.method["settings"] == method.settings)
    found = [Exclusion(*exclusion) for exclusion in record.exclusions]
    found.sort(key=lambda exclusion: (exclusion.scope != IMAGE, exclusion.scope == STANDARD_ZONE))
    return found if is_comparable else [Exclusion(IMAGE, OTHER_METHOD), *found]


def write_tables(folder: ResultsFolder, parquet: bool = False, visit: Callable[[Record], object] = id) -> Tally:
    """The caller holds the folder's lock. ``visit`` sees each record first, and may rewrite it on disk."""
    method, glances, own_columns, calibrated = folder.need_method(), [], set(), False
    for record in folder.records():
        visit(record)
        drawn_by = folder.entry(record.image).review().model if record.corrected else ""
        glances.append(_Glance(record.image, record.pixels_sha256, record.summary.get("field_diameter_px"), drawn_by))
        own_columns.add(tuple(record.columns))
        calibrated |= "microns_per_pixel" in record.summary
    glances.sort()
    ours = [GRADE, *image_metrics(calibrated).values(), *PROVENANCE]
    taken = {metric.name for metric in (NAME, *WHY, *ours)}
    theirs = {name: "input_" * (column_key(name) in taken) + name for names in sorted(own_columns) for name in names}
    values, blanked = [metric.name for metric in ours], dict.fromkeys(zone_columns())
    tally = Tally(len(glances))
    firsts: dict[str, str] = {}
    with ExitStack() as stack:
        main, excluded = (
            csv.writer(stack.enter_context(draft.open("w", encoding=ENCODING, errors="replace", newline="")))
            for draft in [stack.enter_context(replacing(folder.path / name)) for name in (MEASUREMENTS, EXCLUSIONS)]
        )
        main.writerow(map(as_text, [NAME.name, *theirs.values(), *values]))
        excluded.writerow(map(as_text, [NAME.name, *(metric.name for metric in WHY), *theirs.values(), *values]))
        for glance in glances:
            entry = folder.entry(glance.image)
            record = entry.record() or Record(glance.image, failure="its record was removed")
            first = firsts.setdefault(glance.pixels, glance.image) if glance.pixels and not record.withdrawn else None
            row = _row(record) | {"results_entry": f"photographs/{entry.path.name}"}
            row["duplicate_of"] = first if first != glance.image else None
            own, found = [record.columns.get(name) for name in theirs], exclusions_of(record, method)
            if found:
                reason = "; ".join(dict.fromkeys(exclusion.reason for exclusion in found))
                excluded.writerow(cells([record.image, found[0].scope, reason, *own, *map(row.get, values)]))
                tally.excluded[found[0].scope] += 1
                tally.examples += [f"{record.image}: {reason}"] * (len(tally.examples) < SHOWN_FAILURES)
                tally.failed += bool(record.failure)
                row |= blanked
            if all(exclusion.scope == STANDARD_ZONE for exclusion in found):
                main.writerow(cells([record.image, *own, *map(row.get, values)]))
                tally.measured += 1
    _write_dictionary(folder, [NAME, *WHY, *ours], calibrated)
    _write_parquet(folder, parquet, [NAME.name, *theirs.values()])
    tally.notices = _notices(folder, method, glances)
    return tally


def _row(record: Record) -> dict[str, Any]:
    quality = record.quality or {}
    return record.summary | {
        GRADE.name: quality.get("label"),
        "reject_probability": quality.get("probabilities", {}).get("reject"),
        "review_verdict": record.verdict,
        "review_note": record.note,
        "corrected": " ".join(record.corrected),
        "missing": "; ".join(record.missing),
    }


def _notices(folder: ResultsFolder, method: Method, glances: list[_Glance]) -> list[str]:
    notices, sizes = [], [glance.field_diameter for glance in glances if glance.field_diameter]
    if sizes and max(sizes) > MIXED_SIZES * min(sizes):
        notices.append(
            f"The fields of view range from {min(sizes):g} to {max(sizes):g} px, so columns in pixels do not compare "
            "across these photographs. Use the columns in microns or in disc diameters."
        )
    if older := sum(glance.drawn_by not in ("", method.model) for glance in glances):
        notices.append(
            f"Photographs corrected on another model's masks: {older}. They keep that model's widths, which may not "
            "compare with the rest. The corrected column marks them."
        )
    hashes = [glance.pixels for glance in glances if glance.pixels]
    if repeats := len(hashes) - len(set(hashes)):
        notices.append(f"Duplicates of another photograph: {repeats}. The duplicate_of column names them.")
    if set_aside := sum(1 for _ in folder.path.glob("photographs/*/corrected-for-*")):
        notices.append(
            f"Corrections kept but not used, as their photograph has changed: {set_aside} (corrected-for-*)."
        )
    return notices


def _write_dictionary(folder: ResultsFolder, columns: list[Metric], calibrated: bool) -> None:
    tables = {"image": columns, "trunks": TRUNK, "segments": segment_metrics(calibrated).values()}
    tables["junctions"] = junction_metrics(calibrated).values()
    rows = [(name, m.name, m.label, m.unit, m.definition, m.source) for name, table in tables.items() for m in table]
    headings = ["table", "column", "label", "unit", "definition", "source"]
    write_sheet(pd.DataFrame(rows, columns=headings), folder.path / DICTIONARY)


def _write_parquet(folder: ResultsFolder, is_wanted: bool, text_columns: list[str]) -> None:
    """Once asked for, it is kept in step with the CSV files."""
    import pyarrow as arrow
    from pyarrow import csv as arrow_csv
    from pyarrow import parquet

    texts = {*text_columns, "laterality", "centring", "calibration_source", GRADE.name}
    texts |= {metric.name for metric in (*WHY, *PROVENANCE[1:])}
    types = dict.fromkeys([*image_metrics(), PROVENANCE[0].name], arrow.float64()) | dict.fromkeys(
        texts, arrow.string()
    )
    for name in (MEASUREMENTS, EXCLUSIONS):
        if (target := (folder.path / name).with_suffix(".parquet")).exists() or is_wanted:
            options = arrow_csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
            parsing = arrow_csv.ParseOptions(newlines_in_values=True)
            with (
                replacing(target) as draft,
                arrow_csv.open_csv(folder.path / name, parse_options=parsing, convert_options=options) as batches,
                parquet.ParquetWriter(draft, batches.schema) as writer,
            ):
                for batch in batches:
                    writer.write_batch(batch)
