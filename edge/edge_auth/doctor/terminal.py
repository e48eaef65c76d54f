"""The trace and its readings, drawn with ECMA-48's codes. A library for this would be 7% of the install."""

import os
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TextIO

import numpy as np

from edge_auth.doctor.checkup import Checkup
from edge_auth.doctor.jobs import Watcher
from edge_auth.doctor.strip import Strip, filtered_strip
from edge_auth.text import printable

_COLUMNS_PER_S = 18
_LONGEST_S = 8.0
_MAX_ROWS = 9
_ROWS_OF_TEXT = 8
_BRAILLE = 0x2800
# The bit of each dot in a braille character: four rows of two.
_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_BOLD, _DIM, _RED, _GREEN, _YELLOW = "1", "2", "31", "32", "33"


class Line(NamedTuple):
    text: str
    style: str = ""


class Screen(NamedTuple):
    """A terminal. Its size is asked for at each frame, since it can change."""

    stream: TextIO

    @property
    def size(self) -> os.terminal_size:
        with suppress(OSError):
            if all(size := os.get_terminal_size(self.stream.fileno())):
                return size
        return shutil.get_terminal_size()

    def text(self, lines: Iterable[Line]) -> str:
        """In colour, unless NO_COLOR is set, and with nothing that the terminal's encoding lacks."""
        plain = bool(os.environ.get("NO_COLOR"))
        text = "\n".join(line.text if plain else f"\x1b[{line.style}m{line.text}\x1b[0m" for line in lines)
        return text.encode(self.stream.encoding, "replace").decode(self.stream.encoding)


@contextmanager
def live_view(screen: Screen, activity: str) -> Iterator[Watcher]:
    """A watcher that redraws in place, and leaves the screen as it found it."""
    drawn = 1

    def draw(lines: list[Line]) -> None:
        nonlocal drawn
        lines, back = lines[: screen.size.lines], "\r" + "\x1b[A" * (drawn - 1)
        # A terminal that has been closed must not cost the recording. With wrapping off, each line stays one row.
        with suppress(OSError):
            print(f"\x1b[?7l{back}\x1b[J{screen.text(lines)}\x1b[?7h", end="", file=screen.stream, flush=True)
        drawn = max(1, len(lines))

    draw([Line("Looking for the sensor's signal...")])
    try:
        yield lambda checkup, heard_s: draw(frame(screen, checkup, f"{activity}: {heard_s:.0f} s. Ctrl-C stops."))
    finally:
        draw([])


def frame(screen: Screen, checkup: Checkup, status: str) -> list[Line]:
    def wrapped(text: str, style: str = "") -> list[Line]:
        return [Line(each, style) for each in textwrap.wrap(text, max(1, screen.size.columns - 1))]

    readings = "  ".join(f"{name} {value}" for name, value in checkup.readings().items() if name != "Clean")
    return [
        Line(printable(checkup.source), _DIM),
        *trace(screen, checkup),
        *wrapped(readings),
        *wrapped(checkup.verdict, f"{_BOLD};{_GREEN if checkup.usable else _YELLOW}"),
        Line(status, _DIM),
    ]


def trace(screen: Screen, checkup: Checkup, end_s: float | None = None) -> list[Line]:
    """The seconds up to `end_s`, by default the latest, under a row that marks the beats."""
    width, height = screen.size
    columns, rows = max(1, width - 1), int(np.clip(height - _ROWS_OF_TEXT, 2, _MAX_ROWS))
    seconds = min(columns / _COLUMNS_PER_S, _LONGEST_S)
    start_s = (checkup.recording.seconds if end_s is None else max(end_s, seconds)) - seconds
    strip = filtered_strip(checkup, start_s, seconds, 2 * columns, 4 * rows)
    ascii_only = not screen.stream.encoding.lower().startswith("utf")
    marks = np.full(columns, " ")
    marks[strip.beats // 2] = "v" if ascii_only else "▼"
    lines = ("".join(_character(bits, ascii_only) for bits in row) for row in _cells(strip, rows))
    return [Line("".join(marks), _RED), *(Line(line, _GREEN) for line in lines)]


def _cells(strip: Strip, rows: int) -> list[list[int]]:
    heights = np.arange(4 * rows)[:, None]
    dots = ((heights >= strip.top) & (heights <= strip.bottom)).reshape(rows, 4, -1, 2)
    cells: list[list[int]] = (dots * _DOT_BITS[:, None, :]).sum(axis=(1, 3)).tolist()
    return cells


def _character(bits: int, ascii_only: bool) -> str:
    if not bits:
        return " "
    return "*" if ascii_only else chr(_BRAILLE + bits)
