"""What a network sees of a window of signal.

A front end makes one row per window, which is what gets sealed for key rotation, and turns rows into network input.
A bundle states the signal settings that it was trained with, and is refused if they are not these. Sealed rows rely on
them too, so other settings need a front end of another name.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from edge_auth.signal.analysis import Analysis
from edge_auth.signal.average import OFFSETS
from edge_auth.signal.contact import fill_gaps, find_gaps
from edge_auth.signal.filters import BAND_HZ, MAINS_HZ, RATE_HZ
from edge_auth_bridge.recording import Floats, Recording

MEAN_BEAT = "mean-beat"
RAW_WINDOW = "raw-window"

# Samples around the QRS at 75 beats a minute. The network sees all but MARGIN at each end; training warps into it.
BEAT_TIMES = np.arange(-56.0, 88.0)
MARGIN = 8

_IN_QRS = BEAT_TIMES.clip(-10, 10)
# How waves change with the interval between beats, as powers of it: the times of P and T, and the height of T.
_TIME_POWERS = np.where(BEAT_TIMES < 0, 0.2, 0.39)
_GAIN_POWERS = np.interp(BEAT_TIMES, [16, 32], [0, -0.25])
_USUAL_INTERVAL_S = 0.8
_WINDOW_S = 5


class FrontEnd(NamedTuple):
    shortest_s: float
    row: Callable[[Recording, Analysis], Floats]
    network_input: Callable[[Floats], Floats]  # of one row, as (time, channel)
    settings: Mapping[str, object]  # as JSON holds them


def rate_corrected(row: Floats) -> Floats:
    """The mean beat at BEAT_TIMES, with what heart rate does to the P and T waves undone."""
    slowness = min(max(row[-1], 0.4), 1.4) / _USUAL_INTERVAL_S
    times = _IN_QRS + (BEAT_TIMES - _IN_QRS) * slowness**_TIME_POWERS
    return np.asarray(np.interp(times, OFFSETS, row[:-1]) * slowness**_GAIN_POWERS)


def standardised(beats: Floats) -> Floats:
    """Zero mean and unit variance over the part that the network sees, for one beat or many."""
    length = len(BEAT_TIMES) - 2 * MARGIN
    centred = beats - beats[..., MARGIN:-MARGIN].sum(axis=-1, keepdims=True) / length
    return np.asarray(centred / np.sqrt((centred[..., MARGIN:-MARGIN] ** 2).sum(axis=-1, keepdims=True) / length))


def beat_channels(beats: Floats) -> Floats:
    """Level and slope, compressed so that 8 bits resolve the P wave beside the R peak."""
    level = standardised(beats)[..., None]
    slope = level[..., MARGIN + 1 : 1 - MARGIN, :] - level[..., MARGIN - 1 : -1 - MARGIN, :]
    return np.asarray(np.arcsinh(np.concatenate([level[..., MARGIN:-MARGIN, :], 2 * slope], axis=-1)))


def _mean_beat_row(recording: Recording, analysis: Analysis) -> Floats:
    """The mean beat, then the interval between beats in seconds."""
    assert analysis.mean_beat and analysis.heart_rate_bpm
    shape = analysis.mean_beat.shape
    return np.concatenate([shape / np.abs(shape).max(), [60 / analysis.heart_rate_bpm]])


def _raw_window_row(recording: Recording, analysis: Analysis) -> Floats:
    """The last five seconds at 200 Hz, z-scored and otherwise unfiltered, as Pinto et al. have it."""
    window = recording.last(_WINDOW_S)
    length = _WINDOW_S * RATE_HZ
    samples = np.fft.irfft(np.fft.rfft(fill_gaps(window.samples, find_gaps(window))), length)
    return np.asarray((samples - samples.mean()) / samples.std())


_MEAN_BEAT_SETTINGS = {
    "rate_hz": RATE_HZ,
    "band_hz": list(BAND_HZ),
    "mains_hz": list(MAINS_HZ),
    "beat_s": [(BEAT_TIMES[0] + MARGIN) / RATE_HZ, (BEAT_TIMES[-1] + 1 - MARGIN) / RATE_HZ],
    "corrected_to_interval_s": _USUAL_INTERVAL_S,
}
FRONT_ENDS = {
    MEAN_BEAT: FrontEnd(0, _mean_beat_row, lambda row: beat_channels(rate_corrected(row)), _MEAN_BEAT_SETTINGS),
    RAW_WINDOW: FrontEnd(
        _WINDOW_S - 0.05, _raw_window_row, lambda row: row[:, None], {"rate_hz": RATE_HZ, "window_s": _WINDOW_S}
    ),
}
