"""A stretch of signal scaled to a grid of dots, for the terminal and the picture alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_auth.doctor.checkup import Checkup
from edge_auth.signal.analysis import analyse
from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.recording import Recording

Dots = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Strip:
    """Each column of dots is inked from `top` to `bottom`; both are -1 where there is no signal."""

    top: Dots
    bottom: Dots
    beats: Dots  # columns


def filtered_strip(checkup: Checkup, start_s: float, seconds: float, width: int, height: int) -> Strip:
    """What the model sees, with the beats marked if they are steady."""
    recording, analysis = checkup.recording, checkup.analysis
    if min(start_s + seconds, recording.seconds) * RATE_HZ > len(analysis.trace) + 1:
        # Of a long recording, the checkup has only the first part's trace.
        recording, start_s = recording.cut(max(0, start_s), seconds), min(start_s, 0)
        analysis = analyse(recording)
    trace = analysis.trace
    positions = np.arange(max(0, round(start_s * RATE_HZ)), min(len(trace), round((start_s + seconds) * RATE_HZ)))
    sources = np.minimum(positions * recording.rate_hz / RATE_HZ, len(recording.samples) - 1).astype(np.int64)
    shown = Recording(np.where(np.isnan(recording.samples[sources]), np.nan, trace[positions]), RATE_HZ)
    strip = plain_strip(shown, min(start_s, 0), seconds, width, height)
    columns = np.floor((analysis.beats / RATE_HZ - start_s) / seconds * width).astype(np.int64)
    return Strip(strip.top, strip.bottom, columns[(columns >= 0) & (columns < width) & checkup.usable])


def plain_strip(recording: Recording, start_s: float, seconds: float, width: int, height: int) -> Strip:
    """Each column spans the lowest to the highest of its samples, so that no R peak falls between two."""
    edges = np.rint((start_s + np.linspace(0, seconds, width + 1)) * recording.rate_hz).astype(np.int64)
    highs, lows = np.full(width, np.nan), np.full(width, np.nan)
    for column in np.flatnonzero((edges[:-1] >= 0) & (edges[:-1] < len(recording.samples))):
        # One sample of the next column joins the line up.
        values = recording.samples[edges[column] : edges[column + 1] + 1]
        highs[column], lows[column] = values.max(), values.min()

    top, bottom = np.full(width, -1), np.full(width, -1)
    known = np.isfinite(highs - lows)
    if known.any():
        highest, lowest = highs[known].max(), lows[known].min()
        middle, span = (highest + lowest) / 2, (highest - lowest) or 1.0
        top[known], bottom[known] = (np.rint((0.5 - (y[known] - middle) / span) * (height - 1)) for y in (highs, lows))
    return Strip(top, bottom, np.empty(0, dtype=np.int64))
