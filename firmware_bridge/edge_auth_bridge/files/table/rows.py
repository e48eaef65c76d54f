"""Cut a text into a header and rows of numbers, a block at a time, so that a long file needs little memory."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.channels.names import is_recording_name
from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.header import find_names
from edge_auth_bridge.recording import Floats
from edge_auth_bridge.text.fields import ARROW, SEPARATORS, Holds, Line, split
from edge_auth_bridge.text.layout import Layout, Rows
from edge_auth_bridge.text.learning import has_decimal_commas, learn, splits_numbers
from edge_auth_bridge.text.numbers import decimal_mark

# So many rows, from so many blocks at most, show what a column holds.
SURVEY_ROWS, _SURVEY_BLOCKS = 20_000, 6
_MAX_HEADER_LINES = 1000
_MAX_COLUMNS = 100
_MAX_UNREADABLE_SHARE = 0.05
# Fewer rows than this between two headers are a false start, or a page.
_LEAST_RECORDING_ROWS = 500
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

    def __init__(self, contents: Contents, *, tidy: Callable[[str], str] = str, separators: str | None = None) -> None:
        self._contents, self._tidy = contents, tidy
        sample = self._sample()
        top = list(islice(chain.from_iterable(self._blocks()), _MAX_HEADER_LINES))
        self._layout = layout = _find_layout(sample, top, separators)
        if contents.size > 2 * limits.MAX_SAMPLES:
            lines = sum(text.count("\n") - text.count("\n\n") for text in contents.texts())
            limits.check_samples(lines / max(1, len(layout.cycle)) - _MAX_HEADER_LINES)

        self._first_line = self._find_first_row(top)
        above = [line for line in top[: self._first_line] if line.strip()]
        self.preamble = "\n".join(above)
        names = [] if any(layout.names) and not layout.packet else find_names(above, layout)
        if not names and "," in layout.separators and self._has_too_few_names(above):
            raise FileError(_SPLIT_NUMBERS)
        layout.open_ended = len(names) > len(layout.fields)
        layout.names = names = [
            f"{name or label} ({each.suffix})" if each.suffix.isalpha() else name or label
            for each, label, name in zip(
                layout.fields, layout.names, chain(names, [""] * len(layout.fields)), strict=False
            )
        ]
        self._headers = {line for line in above if len(split(line, layout.separators)) >= len(layout.fields)}

        self._sampled = replace(self._layout).read(sample).values[:SURVEY_ROWS]
        if len(self._sampled) == 1:
            raise FileError(_NO_NUMBERS)
        self.columns = [
            Column(at, names[at], self._sampled[:, at], each.holds is Holds.TIME, each.gap == ARROW)
            for at, each in enumerate(layout.fields)
            if each.holds is not Holds.TEXT
        ]

    def read(self, columns: Sequence[Column]) -> Iterator[Floats]:
        """The given columns, some rows at a time. The first is the signal, which is NaN where a flag says so."""
        return (rows for rows, _ in self._read(columns))

    def read_recording(self, columns: Sequence[Column], options: Options) -> Iterator[Floats]:
        """The same, of one of the recordings that follow each other under a repeated header or another name."""
        starts, count, last, held = 0, 0, None, list[Floats]()
        for rows, breaks in self._read(columns):
            for at, part in enumerate(np.split(rows, breaks)):
                # A header may be repeated on each page, and then the clock runs on.
                if at and count >= _LEAST_RECORDING_ROWS and not (len(columns) > 1 and _runs_on(last, part)):
                    count = 0
                if count < _LEAST_RECORDING_ROWS <= count + len(part):
                    starts += 1
                count, last = count + len(part), part if len(part) > 1 else last
                held.append(part)
                if count >= _LEAST_RECORDING_ROWS:
                    yield from held if starts == (options.recording or 1) else ()
                    held = []
        yield from () if starts else held
        options.choose_recording(max(1, starts))

    def _read(self, columns: Sequence[Column]) -> Iterator[tuple[Floats, list[int]]]:
        """Also the rows before which another recording may begin."""
        layout, positions = replace(self._layout), [column.position for column in columns]
        named = [at for at, name in enumerate(layout.names) if is_recording_name(name) and at not in positions]
        line_count, row_count, garbled_count, first_garbled, last_name = self._first_line, 0, 0, (0, 0), None
        blocks = filter(None, self._blocks(skip=self._first_line))
        lines = next(blocks, None)
        while lines is not None:
            following, rows = next(blocks, None), layout.read(lines)
            odd = np.flatnonzero(~_is_whole(rows)).tolist()
            breaks = [at for at in odd if lines[at] in self._headers]
            keep = np.ones(len(lines), bool)
            keep[breaks] = False
            if following is None and len(odd) < len(lines):
                # The footer.
                keep[np.flatnonzero(_is_whole(rows) | _is_mark(lines, rows))[-1] + 1 :] = False
            if named:
                cells = layout.cells(lines)[named[0]]
                for at in np.flatnonzero(_is_whole(rows)).tolist():
                    breaks += [at] if last_name not in (None, cells[at]) else []
                    last_name = cells[at]

            garbled = np.argwhere(rows.garbled[:, positions] & keep[:, None]).tolist()
            garbled = [(at, column) for at, column in garbled if re.search(r"\d", lines[at])]
            if garbled and not garbled_count:
                first_garbled = positions[garbled[0][1]] + 1, line_count + garbled[0][0] + 1
            garbled_count += len({at for at, _ in garbled})
            row_count += int(np.count_nonzero(rows.counts))
            if garbled_count > _MAX_UNREADABLE_SHARE * max(row_count, SURVEY_ROWS if following else 0):
                raise FileError(
                    "column {} is not a plain number in line {} and many more. ".format(*first_garbled)
                    + "Save it with numbers such as -12.5, the same number of them in each row."
                )
            values = rows.values[:, positions]
            values[layout.no_contact(rows.values), 0] = np.nan
            starts = np.r_[0, np.cumsum(rows.counts * keep)]
            yield values[np.repeat(keep, rows.counts)], starts[sorted(breaks)].tolist()
            line_count, lines = line_count + len(lines), following

    def _blocks(self, start: int = 0, skip: int = 0) -> Iterator[list[str]]:
        for block in self._contents.blocks(start):
            lines = self._tidy(block).split("\n")
            yield lines[skip:]
            skip = max(0, skip - len(lines))

    def _sample(self) -> list[str]:
        """Successive lines from where there is most variety, so that no long header or lead-off decides anything."""
        size = self._contents.size
        starts = [size * eighth // 8 for eighth in (4, 2, 6, 0, 1, 3, 5, 7)] if size > 100_000 else [0]
        excerpts = {start: set(next(self._contents.texts(start, 8192)).split("\n")) for start in starts}
        start = max(
            starts, key=lambda start: min(50, sum(bool(re.search(r"\d", line)) for line in islice(excerpts[start], 60)))
        )
        start = min(start, max(0, size - 200_000))
        lines = list(chain.from_iterable(islice(self._blocks(start), _SURVEY_BLOCKS)))[bool(start) :]
        lines = [line for line in lines if line[:1] not in "!#" and line.strip()]
        skipped = max(0, len(lines) - SURVEY_ROWS) // 2 if start == 0 else 0
        return lines[skipped : skipped + SURVEY_ROWS]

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

    def _has_too_few_names(self, above: Sequence[str]) -> bool:
        """As in `time,ecg` above `4,512,25`."""
        names = above[-1].rstrip(", ").split(",") if above else []
        is_header = 1 < len(names) and any(re.search(r"(?i)e[ck]g|value|volt|lead", name) for name in names[1:])
        return (
            is_header
            and len(names) < len(self._layout.fields)
            and not any(self._layout.names)
            and {each.gap for each in self._layout.fields[:-1]} == {","}
        )


def _find_layout(sample: Sequence[str], top: Sequence[str], separators: str | None) -> Layout:
    if separators is None:
        words = [line for line in top[:100] if re.fullmatch(r"\W*[^\W\d][^,]*, *\W?[^\W\d][^,]*", line)]
        no_comma = SEPARATORS.replace(",", "")
        some = sample[len(sample) // 2 :][:200]
        has_commas = 2 * sum("," in line for line in some) > len(some)
        is_decimal = not has_commas or has_decimal_commas(sample, has_two_names=bool(words))
        separators = no_comma if is_decimal else SEPARATORS
    # A log of nothing but lead-off marks is a recording all the same.
    layout = learn(sample or ["!"], separators)
    if layout is None or not layout.numeric:
        raise FileError(_NO_NUMBERS)
    if "," in separators and not layout.packet and splits_numbers(sample):
        raise FileError(_SPLIT_NUMBERS)
    if len(layout.fields) > _MAX_COLUMNS:
        raise FileError(f"it has over {_MAX_COLUMNS} columns. Save the ECG alone, with one sample a row.")
    if ("," not in separators or '"' in sample[len(sample) // 2]) and any(
        "," in line or "." in line for line in sample
    ):
        columns = ["\n".join(cells) for cells in layout.cells(list(replace(layout).gather(sample)))]
        if layout.packet:
            columns[layout.packet[0]] = re.sub(f"[{separators} ]+", "\n", columns[layout.packet[0]])
        layout.decimal_marks = list(map(decimal_mark, columns))
    return layout


def _is_whole(rows: Rows) -> NDArray[np.bool_]:
    return np.asarray((rows.kinds == Line.READING) & ~rows.garbled.any(axis=1))


def _is_mark(lines: Sequence[str], rows: Rows) -> NDArray[np.bool_]:
    """A bare `!` or `nan`. Words about leads may as well be a title."""
    marks = rows.kinds == Line.LEAD_OFF
    marks[marks] = [not re.search("(?i)lead|contact|electrode", lines[at]) for at in np.flatnonzero(marks)]
    return np.asarray(marks)


def _runs_on(before: Floats | None, after: Floats) -> bool:
    if before is None or not len(after):
        return False
    return bool(0 <= after[0, 1] - before[-1, 1] <= 2 * np.nanmax(np.diff(before[:, 1]), initial=0))
