"""The cells of one column as numbers, in whichever way the writer's locale spells them."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from edge_auth_bridge.recording import Floats

Parser = Callable[[Sequence[str]], Floats]

# Typographic minus signs and the Arabic decimal mark; then thousands spaces, quotes and direction marks, which go.
TYPOGRAPHY = str.maketrans("\u2212\u2013\u066b", "--.", "\u00a0\u202f\u066c\u2019'\u200e\u200f\u061c\ufeff")

_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_DECORATED_NUMBER = re.compile(rf"\(?{_NUMBER.pattern}(?:[)-]| ?[muµμ]?[sV])?")
_TIME_OF_DAY = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):(\d{1,2}(?:[.,]\d+)?)")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.translate(TYPOGRAPHY).strip()))


def resembles_number(cell: str) -> bool:
    """Also true of `(12.5)`, `12.5-` and `12.5 mV`, which deserve a refusal that says so."""
    return bool(_DECORATED_NUMBER.fullmatch(cell.translate(TYPOGRAPHY).strip()))


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.search(cell))


def parse_times_of_day(cells: Sequence[str]) -> Floats:
    """Seconds since midnight. The date is left aside, so its order of day and month cannot be misread."""
    return np.array([_seconds(cell) for cell in cells], dtype=np.float64)


def number_parser(cells: Sequence[str]) -> Parser:
    """A parser for the column that these cells come from. What is no number becomes NaN."""
    return partial(_parse_numbers, decimal_mark=_decimal_mark("\n".join(cells).translate(TYPOGRAPHY)))


def _decimal_mark(column: str) -> str:
    """One cell cannot tell whether 1,234 is above one or above a thousand; the whole column can."""
    points, commas = column.count("."), column.count(",")
    both = re.search(r"\d[.,]\d{3}([.,])\d", column) if points and commas else None
    if both and 3 * column.count(both[1]) > points + commas:
        return both[1]
    mark, other = (",", ".") if commas > points else (".", ",")
    return other if _groups_thousands(column, re.escape(mark)) else mark


def _groups_thousands(column: str, mark: str) -> bool:
    """The mark always stands before three digits, and the signal passes from the hundreds to 'one point something'."""
    signs_of_decimals = rf"{mark}(?!\d{{3}}\b)"
    hundreds, thousands = r"^ *-?\d{3} *$", rf"^ *-?[1-9]{mark}\d{{3}} *$"
    return not re.search(signs_of_decimals, column) and all(
        re.search(pattern, column, re.MULTILINE) for pattern in (hundreds, thousands)
    )


def _parse_numbers(cells: Sequence[str], decimal_mark: str) -> Floats:
    column = "\n".join(cells).translate(TYPOGRAPHY)
    thousands_mark = "," if decimal_mark == "." else "."
    if thousands_mark in column:
        column = re.sub(rf"(?<=\d)[{thousands_mark}](?=\d{{3}}(?!\d))|,$", "", column, flags=re.MULTILINE)
    spelled = column.replace(decimal_mark, ".").split("\n") if cells else []
    try:
        values = np.array(spelled, dtype=np.float64)
    except ValueError:
        values = np.array([_number(cell) for cell in spelled], dtype=np.float64)
    values[np.isinf(values)] = np.nan
    return values


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _seconds(cell: str) -> float:
    if not (time := _TIME_OF_DAY.search(cell)):
        return math.nan
    return int(time[1] or 0) * 3600 + int(time[2]) * 60 + float(time[3].replace(",", "."))
