"""Reading the CSV files that users write, such as manifests and protocols; and printing tables for the manual."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from math import isfinite
from pathlib import Path
from typing import TypeVar

from edge_auth_bridge.errors import FileError

Row = TypeVar("Row")


def read_table(path: Path, columns: Sequence[str], parse: Callable[[Mapping[str, str]], Row]) -> list[Row]:
    """Parse each row under the first line that names all the columns. A ValueError is reported with its line."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise FileError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error

    for separator in ",;\t":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        names = (_column_names(cells) for cells in reader)
        if header := next((cells for cells in names if set(columns) <= set(cells)), None):
            break
    else:
        raise FileError(f"{path} needs a header line with the columns {','.join(columns)}.")

    rows = []
    for cells in reader:
        row = dict.fromkeys(header, "") | dict(zip(header, map(str.strip, cells), strict=False))
        if not any(row.values()) or _column_names(cells) == header:
            continue
        try:
            if empty := [column for column in columns if not row[column]]:
                raise ValueError(f"the {empty[0]} is missing")
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError("there are more cells than columns")
            rows.append(parse(row))
        except ValueError as error:
            raise FileError(f"{path}, line {reader.line_num}: {error}. Correct that line.") from error
    return rows


def _column_names(cells: Sequence[str]) -> list[str]:
    """`Start (s)` is `start_s`."""
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def number(row: Mapping[str, str], column: str) -> float | None:
    """An optional cell that must not be negative; a decimal comma is fine."""
    if not (text := row.get(column)):
        return None
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = -1
    if not (isfinite(value) and value >= 0):
        raise ValueError(f"{column} is {text!r}, where a number from 0 up belongs")
    return value


def markdown(table: Sequence[Sequence[str]]) -> str:
    header, *rows = (f"| {' | '.join(row)} |" for row in table)
    return "\n".join([header, "|---" * len(table[0]) + "|", *rows])
