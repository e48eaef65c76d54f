"""Cut text into a header and rows of numbers, a block at a time, so that a long file needs little memory."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.table import layout, numbers
from edge_auth_bridge.recording import Floats

_BLOCK_CHARS = 200_000
_MAX_HEADER_LINES = 1000
_MAX_COLUMNS = 100
_MAX_UNREADABLE_SHARE = 0.05
_BLANK = ' \t,;|"\0'
_LEAD_OFF = ("!", "nan")
# A comment, or a sketch's message such as `BPM: 72`. Other text stands where a sample should be.
_REMARK = re.compile(r"^(?:# |[A-Za-z][A-Za-z ]{1,30}[:=]).*", re.MULTILINE)
_UNIT = re.compile(r"[\[(']?(?:[mnuµμ]?[sv]|sec(?:onds)?|counts|adc|[hms:.]{4,}|units?|-|)[\])']?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    """A column of numbers or times. `cells` are the first block of a long table, or all of a short one."""

    position: int
    name: str
    is_time_of_day: bool
    cells: Sequence[str]

    @cached_property
    def parse(self) -> numbers.Parser:
        return numbers.parse_times_of_day if self.is_time_of_day else numbers.number_parser(self.cells)

    @cached_property
    def values(self) -> Floats:
        return self.parse(self.cells)


class Table:
    """The numeric columns of a text. `names` serves where the header is not a row of the table."""

    def __init__(self, text: str, *, names: Sequence[str] | None = None, separator: str | None = None) -> None:
        sample = [line for line in layout.sample_lines(text) if not line.startswith("#")]
        # A log of nothing but lead-off marks has no digit, and is a recording all the same.
        sample = sample or ["!"]
        self._text = text
        self._separator = separator or layout.find_separator(text, sample)
        self._quoted = sum('"' in line for line in sample) > len(sample) / 20

        sample_rows = self._split(sample)
        self._width = Counter(map(len, sample_rows)).most_common(1)[0][0]
        if self._width > _MAX_COLUMNS:
            raise FileError(f"it has over {_MAX_COLUMNS} columns. Save the ECG alone, with one sample a row.")
        self._times = self._positions_of(numbers.is_time_of_day, sample_rows)
        self._numbers = self._positions_of(_is_sample, sample_rows)

        self._start, self._end = self._find_rows()
        self.preamble = text[: self._start]
        names = names or self._find_names()
        self._width = max(self._width, len(names))

        self._first_lines, cells = next(self._blocks())
        self.columns = [self._column(position, names, cells) for position in sorted({*self._times, *self._numbers})]

    def read(self, columns: Sequence[Column]) -> tuple[NDArray[np.int64], list[Floats]]:
        """The index of each row's line in the text, and the whole of the given columns."""
        lines = [self._first_lines]
        values = [[column.values] for column in columns]
        for column in columns:
            _check_readable(column, self._first_lines)
        for block_lines, cells in self._blocks(skip=1):
            lines.append(block_lines)
            limits.check_samples(sum(map(len, lines)))
            for column, blocks in zip(columns, values, strict=True):
                blocks.append(column.parse(cells[column.position :: self._width]))
        return np.concatenate(lines), [np.concatenate(blocks) for blocks in values]

    def _split(self, lines: Sequence[str]) -> list[list[str]]:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE
        rows = list(csv.reader(lines, delimiter=self._separator, skipinitialspace=True, quoting=quoting))
        if len(rows) != len(lines):
            raise FileError("a quoted cell runs over several lines. Save it as CSV, one sample a row.")
        return rows

    def _positions_of(self, is_kind: Callable[[str], bool], rows: Sequence[Sequence[str]]) -> list[int]:
        return [
            position
            for position in range(self._width)
            if sum(is_kind(row[position]) for row in rows if position < len(row)) > len(rows) / 2
        ]

    def _is_row(self, line: str) -> bool:
        if line.strip(_BLANK).lower() in _LEAD_OFF:
            return True
        cells = self._split([line])[0] + [""] * self._width
        return all(_is_sample(cells[position]) for position in self._numbers) and all(
            numbers.is_time_of_day(cells[position]) for position in self._times
        )

    def _find_rows(self) -> tuple[int, int]:
        """Where in the text the first row starts and the last one ends; titles and footers lie outside."""
        lines = islice(re.finditer(r"[^\n]+", self._text), _MAX_HEADER_LINES)
        start = next((line.start() for line in lines if self._is_row(line[0])), None)
        if start is None or not self._numbers:
            raise FileError("it holds no column of numbers. Export the recording as CSV, with one sample a row.")
        end = len(self._text)
        for _ in range(_MAX_HEADER_LINES):
            line_start = self._text.rfind("\n", 0, end) + 1
            if self._is_row(self._text[line_start:end]):
                break
            end = line_start - 1
        return start, end

    def _find_names(self) -> list[str]:
        """The last row of words above the numbers, with the units where they have a row of their own."""
        units: list[str] = []
        for line in reversed(re.findall(r"[^\n]+", self.preamble)):
            cells = [cell.strip(" '\"") for cell in self._split([line.lstrip("#% ").rstrip(" ")])[0]]
            spaces_in_names = self._separator == " " and len(cells) > self._width
            if len(cells) <= self._numbers[-1] or spaces_in_names or not any(cells):
                continue
            if any(numbers.is_number(cells[position]) for position in self._numbers):
                continue
            if units or not all(_UNIT.fullmatch(cell) for cell in cells):
                units += [""] * len(cells)
                return [f"{name} ({unit})" if unit else name for name, unit in zip(cells, units, strict=False)]
            units = cells
        return units

    def _column(self, position: int, names: Sequence[str], cells: Sequence[str]) -> Column:
        name = names[position] if position < len(names) else ""
        return Column(position, name, position in self._times, cells[position :: self._width])

    def _blocks(self, skip: int = 0) -> Iterator[tuple[NDArray[np.int64], list[str]]]:
        """The line index of each row, and the rows' cells end to end."""
        start, line_index = self._start, self._text.count("\n", 0, self._start)
        while start < self._end:
            end = self._text.find("\n", start + _BLOCK_CHARS, self._end) % (self._end + 1)
            block = self._text[start:end]
            if (skip := skip - 1) < 0:
                lines, cells = self._cut(block)
                yield line_index + lines, cells
            start, line_index = end + 1, line_index + block.count("\n") + 1

    def _cut(self, block: str) -> tuple[NDArray[np.int64], list[str]]:
        """Blank lines and remarks are no rows, and every row is given the same width."""
        if self._tidy_rows.fullmatch(block):
            cells = block.replace("\n", self._separator).split(self._separator)
            return np.arange(len(cells) // self._width, dtype=np.int64), cells
        lines = _REMARK.sub("", block).split("\n")
        kept = [index for index, line in enumerate(lines) if line.strip(_BLANK)]
        rows = self._split([lines[index] for index in kept])
        return np.array(kept, dtype=np.int64), [cell for row in rows for cell in self._to_width(row)]

    @cached_property
    def _tidy_rows(self) -> re.Pattern[str]:
        """Full rows that open with a number and quote nothing. Cutting those at once is three times as quick."""
        separator = re.escape(self._separator)
        letter = rf'[^{separator}"\n]'
        row = rf"[-0-9]{letter}*+(?:{separator}{letter}++){{{self._width - 1}}}"
        return re.compile(rf"{row}(?:\n{row})*+")

    def _to_width(self, row: list[str]) -> list[str]:
        # Numbers beyond the last column mean that a line end was lost, and then no cell is to be trusted.
        if len(row) > self._width and any(map(numbers.is_number, row[self._width :])):
            return ["0?"] * self._width
        return row[: self._width] + [""] * (self._width - len(row))


def _is_sample(cell: str) -> bool:
    return numbers.resembles_number(cell) or cell.strip().lower() in _LEAD_OFF


def _check_readable(column: Column, lines: NDArray[np.int64]) -> None:
    """A few garbled cells are lost samples. Many mean a way of writing numbers that is not understood."""
    unread = np.flatnonzero(np.isnan(column.values)).tolist()
    garbled = [index for index in unread if re.search(r"\d", column.cells[index])]
    if len(garbled) > _MAX_UNREADABLE_SHARE * len(column.cells):
        raise FileError(
            f"column {column.position + 1} is not a plain number in line {lines[garbled[0]] + 1} and many more. "
            "Save it with numbers such as -12.5, without units or brackets."
        )
