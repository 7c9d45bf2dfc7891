"""Read a table the way a spreadsheet saves it, and write one that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from napari_retina.errors import RetinaError
from napari_retina.storage.atomic import replacing

ENCODING = "utf-8-sig"  # the mark makes Excel read accents properly
NO_VALUE = ("", "na", "nan", "n/a", "#n/a")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def column_key(heading: str) -> str:
    """A heading without the case and spacing in which people differ."""
    return "_".join(heading.lower().replace("-", " ").split())


def read_sheet(path: Path, key_columns: Collection[str]) -> pd.DataFrame:
    """Every cell as text, indexed by line number. The header is the first row that names a key column."""
    try:
        text = path.read_text(ENCODING)
    except UnicodeDecodeError:
        raise RetinaError(f"{path.name} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise RetinaError(f"{path.name} cannot be read: {error.strerror}.") from None
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                if any(column_key(cell) in key_columns for cell in row):
                    numbered = ((reader.line_num, line) for line in reader)
                    return _table(path, row, {number: line for number, line in numbered if "".join(line).strip()})
        except csv.Error as error:
            raise RetinaError(f"{path.name}, line {reader.line_num}: {error}.") from None
    raise RetinaError(f"{path.name} has no column named {' or '.join(map(repr, key_columns))}.")


def parse_number(text: str, where: str) -> float:
    """A number with a decimal point or a decimal comma."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise RetinaError(f"{where}: {text!r} is not a plain number.") from None


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running text as a formula. Numbers such as -2.5 are left alone."""
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(FORMULA_STARTS):
        return cell
    return cell if cell[1:].replace(",", ".").replace(".", "", 1).isdigit() and cell[0] in "+-" else f"'{cell}"


def cells(row: Iterable[object]) -> list[object]:
    """NaN is the one number that differs from itself."""
    return [(f"{cell:.8g}" if cell == cell else "") if isinstance(cell, float) else as_text(cell) for cell in row]


def sheet_text(table: pd.DataFrame, delimiter: str = ",") -> str:
    rows = zip(*(column.tolist() for _, column in table.items()))
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(map(cells, [table.columns, *rows]))
    return text.getvalue()


def sheet_bytes(table: pd.DataFrame) -> bytes:
    return sheet_text(table).encode(ENCODING, "replace")


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(sheet_bytes(table))


def _table(path: Path, header: list[str], rows: dict[int, list[str]]) -> pd.DataFrame:
    names = {position: name.strip() for position, name in enumerate(header) if name.strip()}
    keys = [column_key(name) for name in names.values()]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise RetinaError(f"{path.name} has two columns named {repeated[0]!r}.")
    for line, row in rows.items():
        if stray := [cell for position, cell in enumerate(row) if cell.strip() and position not in names]:
            raise RetinaError(f"{path.name}, line {line}: {stray[0]!r} stands in a column without a heading.")
    body = [[row[at].strip() if at < len(row) else "" for at in names] for row in rows.values()]
    return pd.DataFrame(body, index=list(rows), columns=list(names.values()), dtype=object)
