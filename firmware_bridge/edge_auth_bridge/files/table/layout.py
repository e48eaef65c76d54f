"""Find out how a text table is laid out, from lines taken all over it."""

import csv
import re
from collections.abc import Sequence
from itertools import pairwise

from edge_auth_bridge.files.table.numbers import TYPOGRAPHY, is_number

# Stands in where there is one column only: unlike a comma or a space, it is never part of a number.
NO_SEPARATOR = ";"

_SAMPLE_LINES = 100
_LONG_ROW_CELLS = 200
_FLAG_SEARCH_CHARS = 100_000
_LEAST_CARRY = 0.15
_DIGIT = re.compile(r"\d")
_QUOTED = re.compile(r'"[^"]*"')
# The Arduino plotter's `ecg:512`, and Teleplot's `>ecg:512`.
_LABEL = re.compile(r">?\b([^\W\d][\w+-]{0,30}) ?[:=] ?(?=[-+]?\d)")


def sample_lines(text: str) -> list[str]:
    """Lines with a digit, evenly spread, so that neither a long header nor a long lead-off decides anything."""
    lines: list[str] = []
    end = 0
    for step in range(_SAMPLE_LINES):
        digit = _DIGIT.search(text, max(end, len(text) * step // _SAMPLE_LINES))
        if digit is None:
            break
        end = text.find("\n", digit.start()) % (len(text) + 1)
        lines.append(text[text.rfind("\n", 0, digit.start()) + 1 : end])
    return lines


def find_separator(text: str, lines: Sequence[str]) -> str:
    lines = [_QUOTED.sub("0.0", line).strip(" ") for line in lines]
    for separator in ";\t|":
        if _most([separator in line for line in lines]):
            return separator
    if _most([" " in line and ("," not in line or _spaces_part_numbers(line)) for line in lines]):
        return " "
    if _most(["," in line for line in lines]) and not _is_one_column_of_decimals(text, lines):
        return ","
    return NO_SEPARATOR


def stand_up_long_row(text: str) -> str:
    """A recording saved as one long row, as a column. Other text is returned as it is."""
    long_rows = [line for line in sample_lines(text) if len(line) > 2 * _LONG_ROW_CELLS]
    if len(long_rows) != 1 or len(_DIGIT.findall(text.replace(long_rows[0], "", 1)[:100_000])) > _LONG_ROW_CELLS:
        return text
    row = long_rows[0].strip(" []")
    separator = find_separator("", [row[: 50 * _LONG_ROW_CELLS]])
    if row.count(separator) < _LONG_ROW_CELLS:
        return text
    if separator != " ":
        row = re.sub(rf"(?<=[{separator}])(?=[{separator}])", "nan", row.rstrip(separator))
    if '"' in row:
        cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True))
        return text.replace(long_rows[0], "\n".join(cells))
    return text.replace(long_rows[0], row.replace(separator, "\n"))


def labels_to_header(text: str) -> str:
    """Rows such as `ecg:512,bpm:70` as plain numbers under a header. Line numbers stay as they are."""
    lines = sample_lines(text)
    labelled = [line for line in lines if _LABEL.match(line)]
    if len(lines) < _SAMPLE_LINES // 2 or len(labelled) < len(lines) / 2:
        return text
    labels = _LABEL.findall(labelled[len(labelled) // 2])
    known = "|".join(map(re.escape, labels))
    numbers = re.sub(rf">?\b(?:{known}) ?[:=] ?", "", text)
    header = find_separator("", sample_lines(numbers)).join(labels)
    return header + numbers[numbers.find("\n") :]


def _most(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _spaces_part_numbers(line: str) -> bool:
    """True for `0,004 -12,5`; false for `4, -12` and for `2024-05-01 12:00:00,512`."""
    return all(is_number(cell) and "," not in (cell[0], cell[-1]) for cell in line.split())


def _is_one_column_of_decimals(text: str, lines: Sequence[str]) -> bool:
    """Whether `180,596` is one number or two columns of whole numbers."""
    with_comma = [line.translate(TYPOGRAPHY) for line in lines if "," in line and is_number(line)]
    pairs = [pair for line in with_comma if (pair := re.fullmatch(r"(-?\d{1,15}),(\d[\d.eE+-]*)", line))]
    if len(pairs) < 0.9 * sum("," in line for line in lines):
        return False
    # Nobody writes a whole number as -0 or 07.
    if any(pair[1] == "-0" or re.match(r"0\d", pair[2]) for pair in pairs):
        return True
    wholes = [int(pair[1]) for pair in pairs]
    looks_decimal = max(wholes) - min(wholes) <= 5 or all(len(pair[2]) == 1 for pair in pairs)
    return looks_decimal and not _has_two_names(text) and not _has_flag(text)


def _has_flag(text: str) -> bool:
    """Whether rows such as `512,1` or `1,512` hold a reading beside a flag or a short counter."""
    rows = re.findall(r"^(-?\d{1,15}),(\d{1,15})$", text[:_FLAG_SEARCH_CHARS], re.MULTILINE)
    if any(len(whole) > 1 for whole, _ in rows):
        return {fraction for _, fraction in rows} == {"0", "1"}
    # Where the whole part of a number steps, its decimals jump: from 0,998 to 1,003.
    jumps = [abs(float(f".{x}") - float(f".{y}")) for (a, x), (b, y) in pairwise(rows) if a != b]
    return _most([jump < _LEAST_CARRY for jump in jumps])


def _has_two_names(text: str) -> bool:
    header = ""
    for line in text[:10_000].split("\n"):
        if is_number(line):
            break
        header = line or header
    return "," in header.strip(",")
