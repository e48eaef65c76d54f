"""Readings taken at uneven times, put on an even grid."""

import numpy as np

from edge_auth_bridge.recording import Floats

# A longer break is cut to this: it separates the signal just as well, and a wild time stamp costs no memory.
LONGEST_GAP_SAMPLES = 2048
# Stands for a break of unknown length. Fewer could pass for a hole that is short enough to be filled in.
UNKNOWN_GAP_SAMPLES = 16

SPARKFUN_BAUD = 9600
BITS_PER_BYTE = 10
# Three digits and CRLF: the commonest line, and so the grid's step for a stream that the link paces.
BYTES_PER_SAMPLE = 5
SPARKFUN_RATE_HZ = SPARKFUN_BAUD / BITS_PER_BYTE / BYTES_PER_SAMPLE


class Grid:
    """Resamples a stream piece by piece. Time is counted in steps of the grid."""

    def __init__(self) -> None:
        self._last: tuple[float, Floats] | None = None

    def feed(self, steps: Floats, rows: Floats) -> Floats:
        """`steps` is the time from the row before to each row. Points next to a NaN row are NaN."""
        if not len(rows):
            return rows
        if self._last is None or len(self._last[1]) != rows.shape[1]:
            times, first = np.cumsum(steps) - steps[0], 0
        else:
            times, first = np.cumsum(np.r_[self._last[0], steps]), 1
            rows = np.vstack([self._last[1], rows])
        # Rounding keeps a reading that falls on a grid point exactly on it, however the stream was cut.
        times = np.round(times, 6)
        self._last = times[-1] % 1, rows[-1]
        points = np.arange(first, np.floor(times[-1]) + 1)
        return np.column_stack([np.interp(points, times, column) for column in rows.T])
