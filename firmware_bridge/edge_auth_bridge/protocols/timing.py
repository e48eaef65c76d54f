"""Readings taken at uneven times, put on an even grid."""

import numpy as np
from numpy.typing import ArrayLike

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.protocols.base import Mask
from edge_auth_bridge.recording import Floats, Recording

# A longer break is cut to this: it separates the signal just as well, and a wild time stamp costs no memory.
LONGEST_GAP_SAMPLES = 2048
# A step between stamps this many times the usual one means that readings were lost.
GAP_STEPS = 3.5

SPARKFUN_BAUD = 9600
BITS_PER_BYTE = 10
# Three digits and CRLF: the commonest line, and so the grid's step for a stream that the link paces.
BYTES_PER_SAMPLE = 5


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


def usual_step(steps: Floats) -> float:
    """The mean step between time stamps, leaving out jumps and resets. Repeated stamps count as steps of zero."""
    return float(steps[_is_regular(steps)].mean())


def from_line_lengths(lengths: ArrayLike, values: ArrayLike, baud: int = SPARKFUN_BAUD) -> Recording:
    """A log of a sketch with no timer, where each reading waits for the line before it. Lengths exclude CRLF."""
    steps = (np.roll(np.asarray(lengths, np.float64), 1) + 2) / BYTES_PER_SAMPLE
    samples = Grid().feed(steps, np.asarray(values, np.float64)[:, None])
    return Recording(samples[:, 0], baud / BITS_PER_BYTE / BYTES_PER_SAMPLE)


def from_stamps(stamps_s: ArrayLike, values: ArrayLike) -> Recording:
    """A log with a time on each line, at its mean rate. Where time jumps or runs backwards, there is a gap."""
    stamps, samples = np.asarray(stamps_s, np.float64), np.asarray(values, np.float64)
    steps_s = np.diff(stamps)
    if not (steps_s > 0).any():
        raise FileError("The time column never advances. Remove it and give the sample rate with --rate.")
    step_s = usual_step(steps_s)
    breaks = np.flatnonzero(~_is_regular(steps_s))
    # Stamps too coarse to tell neighbours apart give only the mean rate.
    steps = np.ones_like(steps_s) if (steps_s == 0).any() else steps_s / step_s
    # All gaps together are no longer than the readings, so that memory follows the size of the log.
    longest = np.clip(len(samples) // max(len(breaks), 1), GAP_STEPS, LONGEST_GAP_SAMPLES)
    steps[breaks] = np.clip(np.nan_to_num(steps_s[breaks] / step_s), GAP_STEPS, longest) / 2
    steps = np.insert(steps, breaks, steps[breaks])
    samples = np.insert(samples, breaks + 1, np.nan)
    return Recording(Grid().feed(np.r_[0, steps], samples[:, None])[:, 0], 1 / step_s)


def _is_regular(steps: Floats) -> Mask:
    return (steps >= 0) & (steps < GAP_STEPS * np.median(steps[steps > 0]))
