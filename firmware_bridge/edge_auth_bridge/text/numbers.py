"""The cells of one column as numbers, in whichever way the writer's locale spells them."""

import math
import re
from collections.abc import Sequence

import numpy as np

from edge_auth_bridge.recording import Floats

# Typographic minus signs and the Arabic decimal mark; then thousands spaces and marks of direction, which go.
TYPOGRAPHY = str.maketrans("\u2212\u2013\u066b", "--.", "\u00a0\u202f\u066c\u2019\u200e\u200f\u061c\ufeff")
# What programs write in place of a number that they lack.
MISSING = r"!|[-+]?(?:nan|inf)|ovf|null|none|#?n/?a|err(?:or)?|--+"

_ABSURD = 1e30
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_TIME_OF_DAY = r"(?:(\d{1,2}):)?(\d{1,3}):(\d{1,2})(?:[.,:](\d{1,12}))?"


def parse_numbers(cells: Sequence[str], decimal_mark: str = ".") -> Floats:
    """What is no number becomes NaN."""
    column = "\n".join(cells).replace('"', "").replace("'", "").replace("_", " ")
    thousands_mark = "," if decimal_mark == "." else "."
    if thousands_mark in column:
        column = re.sub(rf"(?<=\d)[{thousands_mark}](?=\d{{3}}(?!\d))|,$", "", column, flags=re.MULTILINE)
    spelled = column.replace(decimal_mark, ".").split("\n") if cells else []
    try:
        values = np.array(spelled, dtype=np.float64)
    except ValueError:
        known = {cell: _number(cell) for cell in set(spelled)}
        values = np.array([known[cell] for cell in spelled], dtype=np.float64)
    return without_absurd(values)


def without_absurd(values: Floats) -> Floats:
    values[np.abs(values) > _ABSURD] = np.nan
    return values


def parse_times(cells: Sequence[str], *, unpadded: bool = False) -> Floats:
    """Seconds since midnight. The date is left aside, so its order of day and month cannot be misread.

    Some serial monitors leave out leading zeros, so that `.97` is 97 ms; that is `unpadded`.
    """
    column, digits = "\n".join([*cells, ""]), 3 if unpadded else 0
    first = re.search(_TIME_OF_DAY, cells[0]) if cells and column.isascii() else None
    if first and len(first[4] or "") >= digits and len(column) == len(cells) * (len(cells[0]) + 1):
        # Where all cells are written alike, each digit is worth what its place says.
        table = np.frombuffer(column.encode(), np.uint8).reshape(len(cells), -1) - np.uint8(ord("0"))
        if (np.maximum(table, 9) == np.maximum(table[0], 9)).all():
            groups = (table[:, slice(*first.span(at))] for at in range(1, 5))
            hour, minute, second, rest = (group @ 10.0 ** np.arange(group.shape[1])[::-1] for group in groups)
            return np.asarray(hour * 3600 + minute * 60 + (second + rest / 10 ** len(first[4] or "")))
    found = re.findall(rf"^(?:.*?{_TIME_OF_DAY})?.*", column, re.MULTILINE)[: len(cells)]
    seconds = (
        int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{whole}.{fraction.zfill(digits)}") if whole else math.nan
        for hours, minutes, whole, fraction in found
    )
    return np.fromiter(seconds, np.float64, len(cells))


def decimal_mark(column: str) -> str:
    """One cell cannot tell whether 1,234 is above one or above a thousand; a column, one cell a line, can."""
    column = column.replace('"', "")
    points, commas = column.count("."), column.count(",")
    both = re.search(r"\d(?:\.\d{3},|,\d{3}\.)(?=\d)", column) if points and commas else None
    if both and 3 * column.count(both[0][-1]) > min(points + commas, column.count("\n")):
        return both[0][-1]
    mark, other = (",", ".") if commas > points else (".", ",")
    # A thousands mark always stands before three digits, and the signal passes from the hundreds to 'one point...'.
    hundreds, thousands = r"^ *-?\d{3} *$", rf"^ *-?[1-9][{mark}]\d{{3}} *$"
    groups = not re.search(rf"[{mark}](?!\d{{3}}\b)", column) and all(
        re.search(pattern, column, re.MULTILINE) for pattern in (thousands, hundreds)
    )
    return other if groups or re.search(rf"\d(?:[{mark}]\d{{3}}){{2}}", column) else mark


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return _TRUTH.get(cell.strip().lower(), math.nan)
