"""The trace and its readings, drawn in a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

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


@contextmanager
def live_view(console: Console, activity: str) -> Iterator[Watcher]:
    """A watcher that redraws in place, and leaves the screen as it found it."""
    opening = Text("Looking for the sensor's signal...")
    with Live(opening, console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        live.refresh()

        def watch(checkup: Checkup, heard_s: float) -> None:
            # A terminal that has been closed must not cost the recording.
            with suppress(OSError):
                live.update(frame(console, checkup, f"{activity}: {heard_s:.0f} s. Ctrl-C stops."), refresh=True)

        yield watch


def frame(console: Console, checkup: Checkup, status: str) -> Group:
    readings = Text("  ").join(
        Text.assemble((f"{name} ", "dim"), value) for name, value in checkup.readings().items() if name != "Clean"
    )
    return Group(
        Text(printable(checkup.source), "dim", no_wrap=True, overflow="crop"),
        trace(console, checkup),
        readings,
        Text(checkup.verdict, "bold green" if checkup.usable else "bold yellow"),
        Text(status, "dim"),
    )


def trace(console: Console, checkup: Checkup, end_s: float | None = None) -> Text:
    """The seconds up to `end_s`, by default the latest, under a row that marks the beats."""
    columns, rows = max(1, console.width - 1), int(np.clip(console.height - _ROWS_OF_TEXT, 2, _MAX_ROWS))
    seconds = min(columns / _COLUMNS_PER_S, _LONGEST_S)
    start_s = (checkup.recording.seconds if end_s is None else max(end_s, seconds)) - seconds
    strip = filtered_strip(checkup, start_s, seconds, 2 * columns, 4 * rows)
    ascii_only = console.options.ascii_only
    marks = np.full(columns, " ")
    marks[strip.beats // 2] = "v" if ascii_only else "▼"
    lines = ["".join(_character(bits, ascii_only) for bits in row) for row in _cells(strip, rows)]
    return Text.assemble(("".join(marks) + "\n", "red"), ("\n".join(lines), "green"), no_wrap=True)


def _cells(strip: Strip, rows: int) -> list[list[int]]:
    heights = np.arange(4 * rows)[:, None]
    dots = ((heights >= strip.top) & (heights <= strip.bottom)).reshape(rows, 4, -1, 2)
    cells: list[list[int]] = (dots * _DOT_BITS[:, None, :]).sum(axis=(1, 3)).tolist()
    return cells


def _character(bits: int, ascii_only: bool) -> str:
    if not bits:
        return " "
    return "*" if ascii_only else chr(_BRAILLE + bits)
