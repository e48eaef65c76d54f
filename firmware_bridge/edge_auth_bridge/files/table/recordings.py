"""Several recordings that follow each other in one table."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

import numpy as np

from edge_auth_bridge.files.contents import Options
from edge_auth_bridge.recording import Floats

# Fewer rows than this between two headers are a false start, or a page.
_LEAST_ROWS = 500


class Start(Enum):
    """What stands between a stretch of rows and the one before."""

    NONE = auto()
    HEADER = auto()
    # Another value in a column such as `subject`.
    NAME = auto()


def choose_recording(stretches: Iterable[tuple[Start, Floats]], options: Options) -> Iterator[Floats]:
    """The rows of the recording that the user wants. Raises FileError at the end if that was not clear."""
    number, count, last, held = 0, 0, np.empty((0, 1)), list[Floats]()
    start = Start.NONE
    for reason, rows in stretches:
        if options.recording and number > options.recording:
            return
        start = max(start, reason, key=lambda each: each.value)
        if not len(rows):
            continue
        if start is Start.NAME or (start is Start.HEADER and count >= _LEAST_ROWS and not _runs_on(last, rows)):
            count, held = 0, []
        number += count < _LEAST_ROWS <= count + len(rows)
        count, last, start = count + len(rows), rows, Start.NONE
        held.append(rows)
        if count >= _LEAST_ROWS:
            yield from held if number == (options.recording or 1) else ()
            held = []
    options.choose_recording(max(1, number))
    yield from () if number else held


def _runs_on(before: Floats, after: Floats) -> bool:
    """A header may be repeated on each page, and then the clock in the second column runs on."""
    if before.shape[1] < 2:
        return False
    return bool(0 <= after[0, 1] - before[-1, 1] <= 2 * np.nanmax(np.diff(before[:, 1]), initial=0))
