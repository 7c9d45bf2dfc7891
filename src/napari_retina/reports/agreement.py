"""Compare two results tables, or repeats within one, metric by metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from napari_retina.cohort.tables import MIXED_SIZES
from napari_retina.errors import RetinaError
from napari_retina.metrics.catalogue import image_metrics
from napari_retina.reports import reliability
from napari_retina.storage.results import MEASUREMENTS
from napari_retina.storage.sheets import NO_VALUE, column_key, parse_number, read_sheet

TEXT_METRICS = ("centring", "laterality", "calibration_source")
SPLIT_NAMES = {"quality": "quality_grade"}


@dataclass(frozen=True)
class Comparison:
    """One metric in one group. ``means`` and ``differences`` are the points of its Bland-Altman plot."""

    statistics: dict[str, object]
    means: np.ndarray
    differences: np.ndarray


def read_table(path: Path) -> pd.DataFrame:
    path = path / MEASUREMENTS if path.is_dir() else path
    table = read_sheet(path, ["image"]).rename(columns=column_key)
    table.attrs["name"] = path.name
    return table


def compare_tables(first: pd.DataFrame, second: pd.DataFrame, by: Sequence[str] = ()) -> Iterator[Comparison]:
    """Differences are second minus first. Rows pair by image, whatever its file's suffix."""
    keys = [_keys(table) for table in (first, second)]
    if len(shared := keys[0][keys[0].isin(keys[1])]) < reliability.MIN_SUBJECTS:
        raise RetinaError(f"The tables share {len(shared)} image names, and at least three are needed.")
    first = first.loc[shared.index]
    second = second.loc[pd.Series(keys[1].index, keys[1])[shared]]
    names = _metrics(first, second)
    values = [_numbers(table, names) for table in (first, second)]
    for group, rows in _groups([first, second], by):
        for name in names:
            pairs = np.c_[values[0][name], values[1][name]][rows]
            pairs = pairs[np.isfinite(pairs).all(1)]
            icc, differences = reliability.icc_two_way(pairs), pairs[:, 1] - pairs[:, 0]
            about = {"metric": name, "group": group, "n": len(pairs), "n_missing": int(rows.sum()) - len(pairs)}
            limits = reliability.limits_of_agreement(differences)
            yield Comparison(about | _statistics(icc, limits, reliability.TWO_WAY), pairs.mean(1), differences)


def compare_repeats(table: pd.DataFrame, subject: Sequence[str], by: Sequence[str] = ()) -> Iterator[Comparison]:
    """Rows that agree in all ``subject`` columns are repeats. They have no order, so their bias is 0."""
    labels = pd.concat([_column([table], name) for name in subject], axis=1)
    subjects = np.where((labels != "").all(axis=1), labels.agg("\0".join, axis=1).factorize()[0], -1)
    if (np.bincount(subjects[subjects >= 0]) > 1).sum() < reliability.MIN_SUBJECTS:
        raise RetinaError(f"Fewer than three subjects have repeats, going by {' and '.join(subject)}.")
    names = _metrics(table)
    values = _numbers(table, names)
    for group, rows in _groups([table], by):
        for name in names:
            known = rows & (subjects >= 0) & np.isfinite(values[name])
            order = np.argsort(subjects[known], kind="stable")
            parts = np.split(values[name][known][order], np.flatnonzero(np.diff(subjects[known][order])) + 1)
            repeats = [part for part in parts if len(part) > 1]
            spread = reliability.within_variance(repeats) ** 0.5 if repeats else np.nan
            mean = abs(np.concatenate(repeats).mean()) if repeats else np.nan
            reach = 1.96 * 2**0.5 * spread
            about = {"metric": name, "group": group, "n": len(repeats), "n_missing": int((rows & ~known).sum())}
            icc, limits = reliability.icc_one_way(repeats), reliability.Interval(0, -reach, reach)
            about |= {"within_cv_percent": 100 * spread / mean if mean else np.nan}
            steps = np.concatenate([np.empty((2, 0)), *([part[:-1], part[1:]] for part in repeats)], axis=1)
            yield Comparison(about | _statistics(icc, limits, reliability.ONE_WAY), steps.mean(0), steps[1] - steps[0])


def size_warning(tables: Sequence[pd.DataFrame]) -> str:
    """Mixing image sizes adds variance between subjects that is no biology, which inflates an ICC."""
    name = "field_diameter_px"
    sizes = np.concatenate([np.empty(0), *(_numbers(table, [name])[name] for table in tables if name in table)])
    if np.isfinite(sizes).any() and np.nanmax(sizes) > MIXED_SIZES * np.nanmin(sizes):
        return "These photographs differ in size, which inflates the ICC of columns in pixels. Split them --by camera."
    return ""


def _statistics(icc: reliability.Interval, limits: reliability.Interval, form: str) -> dict[str, object]:
    return dict(
        zip(("icc", "icc_low", "icc_high", "bias", "limit_low", "limit_high", "icc_form"), (*icc, *limits, form))
    )


def _keys(table: pd.DataFrame) -> pd.Series:
    names = table.image.str.replace("\\", "/")
    stems = names.str.replace(r"\.[A-Za-z]\w{1,4}$", "", regex=True)
    if names.duplicated().any():
        raise RetinaError(f"{table.attrs['name']} has two rows for {names[names.duplicated()].iloc[0]}.")
    return stems.where(~stems.duplicated(keep=False), names)


def _metrics(*tables: pd.DataFrame) -> list[str]:
    names = [name for name in image_metrics() if name not in TEXT_METRICS and all(name in table for table in tables)]
    if not names:
        raise RetinaError("No metric is in every table. Columns must be named as in dictionary.csv, such as crae_px.")
    return names


def _numbers(table: pd.DataFrame, names: list[str]) -> dict[str, np.ndarray]:
    def number(cell: str, line: int, name: str) -> float:
        return np.nan if cell.lower() in NO_VALUE else parse_number(cell, f"{table.attrs['name']}, line {line}, {name}")

    columns = {}
    for name in names:
        try:
            columns[name] = np.array([float(cell or "nan") for cell in table[name].tolist()])
        except ValueError:
            columns[name] = np.array([number(cell, line, name) for line, cell in table[name].items()])
    return columns


def _column(tables: list[pd.DataFrame], name: str) -> pd.Series:
    """From the first table that has any value in it: one made from masks has no quality grades."""
    for key in (column_key(name), SPLIT_NAMES.get(column_key(name))):
        for table in tables:
            if key in table and (table[key] != "").any():
                return table[key]
    raise RetinaError(f"There is no column {name!r} with values in it.")


def _groups(tables: list[pd.DataFrame], by: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    yield "all", np.ones(len(tables[0]), bool)
    for name in by:
        column = _column(tables, name).to_numpy()
        yield from ((f"{name}: {value or 'unknown'}", column == value) for value in sorted(set(column)))
