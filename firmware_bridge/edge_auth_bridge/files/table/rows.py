"""Cut a text into a header and rows of numbers, a block at a time, so that a long file needs little memory."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.channels.names import is_recording_name
from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.header import (
    find_names,
    has_too_few_names,
    is_heading,
    names_channels,
    stated_rate_hz,
)
from edge_auth_bridge.files.table.recordings import Start, choose_recording
from edge_auth_bridge.recording import Floats
from edge_auth_bridge.text.commas import has_decimal_commas, splits_numbers
from edge_auth_bridge.text.fields import ARROW, SEPARATORS, Holds, Line, undressed
from edge_auth_bridge.text.layout import Layout, Rows
from edge_auth_bridge.text.learning import learn
from edge_auth_bridge.text.numbers import decimal_mark

# So many rows, from so many blocks at most, show what a column holds.
SURVEY_ROWS, _SURVEY_BLOCKS = 20_000, 6
_SURVEY_BYTES = 200_000
_MAX_HEADER_LINES = 1000
_MAX_COLUMNS = 100
_MAX_UNREADABLE_SHARE = 0.05
_NO_NUMBERS = "it holds no column of numbers. Export the recording as CSV, with one sample a row."
_SPLIT_NUMBERS = (
    "its commas seem to be both decimal marks and separators. "
    "Save it with semicolons between the columns, or with decimal points."
)


@dataclass(frozen=True, eq=False)
class Column:
    """A column of numbers or times. `values` are a typical stretch of a long table, or all of a short one."""

    position: int
    name: str
    values: Floats
    is_time_of_day: bool = False
    # Whether a serial monitor noted these times.
    is_arrival: bool = False


class Table:
    """The columns of a text. `tidy` changes each block first, and `separators` are found out unless given."""

    def __init__(
        self, contents: Contents, options: Options, *, tidy: Callable[[str], str] = str, separators: str | None = None
    ) -> None:
        self._contents, self._options, self._tidy = contents, options, tidy
        sample = self._sample()
        top = list(islice(chain.from_iterable(self._blocks()), _MAX_HEADER_LINES))
        self._layout = layout = _find_layout(sample, top, separators)
        if contents.size > 2 * limits.MAX_SAMPLES:
            lines = sum(text.count("\n") - text.count("\n\n") for text in contents.texts())
            limits.check_samples(lines / max(1, len(layout.cycle)) - _MAX_HEADER_LINES)

        self._first_line = self._find_first_row(top)
        above = [line for line in top[: self._first_line] if line.strip()]
        self.preamble = "\n".join(above)
        self._headers = set(filter(is_heading, above))
        names = [] if any(layout.names) and not layout.packet else find_names(above, layout)
        if not names and has_too_few_names(above, layout):
            raise FileError(_SPLIT_NUMBERS)
        layout.open_ended = len(names) > len(layout.fields)
        names = [name or label for name, label in zip(chain(names, repeat("")), layout.names, strict=False)]
        units = [f" ({each.suffix})" if each.suffix.isalpha() else "" for each in layout.fields]
        layout.names = [name + unit for name, unit in zip(names, units, strict=True)]

        values = replace(layout).read(sample).values[:SURVEY_ROWS]
        if len(values) == 1:
            raise FileError(_NO_NUMBERS)
        self.columns = [
            Column(at, layout.names[at], values[:, at], each.holds is Holds.TIME, each.gap == ARROW)
            for at, each in enumerate(layout.fields)
            if each.holds is not Holds.TEXT
        ]

    def read(self, columns: Sequence[Column]) -> Iterator[Floats]:
        """The given columns, some rows at a time. The first is the signal, which is NaN where a flag says so."""
        return choose_recording(self._stretches([column.position for column in columns]), self._options)

    def _stretches(self, positions: list[int]) -> Iterator[tuple[Start, Floats]]:
        layout, tally = replace(self._layout), _Garbled(self._first_line)
        named = next((at for at, name in enumerate(layout.names) if is_recording_name(name)), None)
        last_name = None
        for lines, following in pairwise(chain(filter(None, self._blocks(skip=self._first_line)), [[]])):
            rows = layout.read(lines)
            is_whole = _is_whole(rows)
            starts = {at: Start.HEADER for at in np.flatnonzero(~is_whole).tolist() if lines[at] in self._headers}
            if len(positions) == 1 and self._options.recording != 1:
                self._check_rates({lines[at] for at in np.flatnonzero(~is_whole).tolist()})
            keep = np.ones(len(lines), bool)
            keep[list(starts)] = False
            # A sketch may print a heading before each reading.
            starts = starts if len(starts) < len(lines) / 8 else {}
            if not following and is_whole.any():
                # The footer.
                keep[np.flatnonzero(is_whole | _is_mark(lines, rows))[-1] + 1 :] = False
            tally.add(lines, rows.garbled[:, positions] & keep[:, None], positions, is_last=not following)
            if named is not None and not layout.cycle:
                cells, changes = layout.cells(lines)[named], dict[int, Start]()
                for at in np.flatnonzero(is_whole).tolist():
                    changes |= {at: Start.NAME} if last_name not in (None, cells[at]) else {}
                    last_name = cells[at]
                # A column such as `record` may as well number the rows.
                starts |= changes if len(changes) <= 1 + len(lines) / 100 else {}

            values = rows.values[:, positions]
            values[layout.no_contact(rows.values), 0] = np.nan
            cuts = np.r_[0, np.cumsum(rows.counts * keep)][sorted(starts)]
            reasons = [Start.NONE, *(starts[at] for at in sorted(starts))]
            yield from zip(reasons, np.split(values[np.repeat(keep, rows.counts)], cuts), strict=True)

    def _check_rates(self, remarks: set[str]) -> None:
        first_hz = stated_rate_hz(self.preamble) if any(remarks) else None
        if first_hz and stated_rate_hz("\n".join(remarks)) not in (None, first_hz):
            raise FileError("it holds recordings at different sample rates. Save each in a file of its own.")

    def _blocks(self, start: int = 0, skip: int = 0) -> Iterator[list[str]]:
        for block in self._contents.blocks(start):
            lines = self._tidy(undressed(block)).split("\n")
            yield lines[skip:]
            skip = max(0, skip - len(lines))

    def _sample(self) -> list[str]:
        """Successive lines from where there is most variety, so that no long header or lead-off decides anything."""
        size = self._contents.size
        starts = [size * eighth // 8 for eighth in (4, 2, 6, 0, 1, 3, 5, 7)] if size > _SURVEY_BYTES else [0]
        start = min(max(starts, key=self._variety), max(0, size - _SURVEY_BYTES))
        text = self._tidy(undressed("\n".join(islice(self._contents.blocks(start), _SURVEY_BLOCKS))))
        if "!" in text or "#" in text or "\n \n" in text:
            text = re.sub(r"^(?:!.*|#(?!\d+$).*| +)$", "", text, flags=re.MULTILINE)
        lines = list(filter(None, text.split("\n")))[bool(start) :]
        # Without a header among them, lines are read much faster.
        skipped = 0 if start else max(len(lines) - SURVEY_ROWS, len(lines) // 100 * 2) // 2
        return lines[skipped : skipped + SURVEY_ROWS]

    def _variety(self, start: int) -> int:
        lines = next(self._contents.texts(start, 4096)).split("\n")[:200]
        return min(20, sum(bool(re.search(r"\d", line)) for line in set(lines)))

    def _find_first_row(self, top: Sequence[str]) -> int:
        """The index of its line. Titles lie above it."""
        for count in (30, len(top)):
            rows = replace(self._layout).read(top[:count])
            # The first rows may have more columns than most.
            if any(kind == Line.DAMAGE for kind in rows.kinds):
                rows = replace(self._layout, open_ended=True).read(top[:count])
            if len(found := np.flatnonzero(_is_whole(rows) | _is_mark(top[:count], rows))):
                parts = np.flatnonzero(rows.kinds[: found[0]] == Line.PART)
                return int(min([found[0], *parts[1 - len(self._layout.cycle) :]]))
        # The rows may begin with a long time without contact.
        return int((rows.kinds == Line.LEAD_OFF).argmax())


class _Garbled:
    """A few garbled lines are lost samples. Many mean a way of writing numbers that is not understood."""

    def __init__(self, first_line: int) -> None:
        self._line, self._lines, self._count = first_line, 0, 0
        self._first = ""

    def add(self, lines: Sequence[str], garbled: NDArray[np.bool_], positions: list[int], *, is_last: bool) -> None:
        found = [at for at in np.flatnonzero(garbled.any(axis=1)).tolist() if re.search(r"\d", lines[at])]
        if found and not self._first:
            column = positions[garbled[found[0]].argmax()] + 1
            self._first = f"column {column} is not a plain number in line {self._line + found[0] + 1}"
        self._line += len(lines)
        self._lines += len(lines) - lines.count("")
        self._count += len(found)
        if self._count > _MAX_UNREADABLE_SHARE * max(self._lines, 0 if is_last else SURVEY_ROWS):
            raise FileError(
                f"{self._first} and many more. Save it with numbers such as -12.5, and as many of them in each row."
            )


def _find_layout(sample: Sequence[str], top: Sequence[str], separators: str | None) -> Layout:
    text = "\n".join(sample)
    if separators is None:
        some = sample[len(sample) // 2 :][:200]
        if 2 * sum("," in line for line in some) > len(some):
            has_two_names = any(re.fullmatch(r"\W*[^\W\d][^,]*, *\W?[^\W\d][^,]*", line) for line in top[:100])
            is_parted = not has_decimal_commas(sample, has_two_names=has_two_names)
        else:
            # A rare comma marks thousands, or comes before a further label or a note.
            is_parted = bool(re.search(r', ?"?[a-zA-Z]', text)) and not re.search(r",\d", text)
        separators = SEPARATORS if is_parted else SEPARATORS.replace(",", "")
    # A log of nothing but lead-off marks is a recording all the same.
    layout = learn(sample or ["!"], separators)
    if layout and layout.packet and names_channels(top, layout):
        layout = learn(sample, separators, packets=False)
    if layout is None or not layout.numeric:
        raise FileError(_NO_NUMBERS)
    if "," in separators and not layout.packet and splits_numbers(sample):
        raise FileError(_SPLIT_NUMBERS)
    if len(layout.fields) > _MAX_COLUMNS:
        raise FileError(f"it has over {_MAX_COLUMNS} columns. Save one recording of the ECG, with one sample a row.")
    may_differ = "," in text or (re.search(r"\.\d{3}(?!\d)", text) and re.search(r"(?<![\d.:])\d{3}(?![\d.])", text))
    if may_differ and ("," not in separators or '"' in sample[len(sample) // 2]):
        columns = ["\n".join(cells) for cells in layout.cells(replace(layout).gather(sample))]
        if layout.packet:
            columns[layout.packet[0]] = re.sub(f"[{separators} ]+", "\n", columns[layout.packet[0]])
        layout.decimal_marks = list(map(decimal_mark, columns))
    return layout


def _is_whole(rows: Rows) -> NDArray[np.bool_]:
    return np.asarray((rows.kinds == Line.READING) & ~rows.garbled.any(axis=1))


def _is_mark(lines: Sequence[str], rows: Rows) -> NDArray[np.bool_]:
    """A bare `!` or `nan`. Words about leads may as well be a title."""
    marks = rows.kinds == Line.LEAD_OFF
    marks[marks] = [not re.search("(?i)lead|contact|electrode", lines[at]) for at in np.flatnonzero(marks).tolist()]
    return np.asarray(marks)
