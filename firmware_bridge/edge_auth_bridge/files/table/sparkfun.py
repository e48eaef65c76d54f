"""A saved stream of SparkFun's AD8232 sketch. It has no timer: each reading waits until the line before it is sent."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from edge_auth_bridge.files import limits
from edge_auth_bridge.files.contents import Options
from edge_auth_bridge.files.table.clock import Clock, place
from edge_auth_bridge.files.table.columns import find_signal
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.protocols.timing import BYTES_PER_SAMPLE, SPARKFUN_RATE_HZ, Grid
from edge_auth_bridge.recording import Floats, Recording

_BAUD_TOLERANCE = 0.015


def read_paced(table: Table, options: Options) -> Recording | None:
    # Nothing in the lines tells this sketch from one with a timer, so only the user or a serial monitor's stamps can.
    is_told = options.sensor == "sparkfun" and options.rate_hz is None
    if len(table.columns) == 2 and table.columns[0].is_arrival:
        signal = find_signal(table.columns, options, SPARKFUN_RATE_HZ)
        stamps, clock = table.columns[0], Clock(is_arrival=True)
        rate_hz = place(paced([np.column_stack([signal.values, stamps.values])]), clock).rate_hz
        if not math.isclose(rate_hz, SPARKFUN_RATE_HZ, rel_tol=_BAUD_TOLERANCE):
            return None
        recording = place(paced(table.read([signal, stamps])), clock)
        return Recording(recording.samples, options.settle_rate(recording.rate_hz))
    if not is_told:
        return None
    pieces = paced(table.read([find_signal(table.columns, options, SPARKFUN_RATE_HZ)]))
    return Recording(limits.collect(rows[:, 0] for rows in pieces), SPARKFUN_RATE_HZ)


def paced(pieces: Iterable[Floats]) -> Iterator[Floats]:
    """Rows that open with a reading, resampled by the time that their lines took to send."""
    grid, last_bytes = Grid(), BYTES_PER_SAMPLE
    for rows in pieces:
        # The digits and CRLF. A lead-off line, NaN here, is the one character `!`.
        sizes = np.r_[last_bytes, 3 + np.digitize(np.nan_to_num(rows[:, 0]), [10, 100, 1000])]
        yield grid.feed(sizes[:-1] / BYTES_PER_SAMPLE, rows)
        last_bytes = sizes[-1]
