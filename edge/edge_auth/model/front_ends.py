"""What a network sees of a stretch of signal.

A front end makes one row per stretch, which is what gets sealed for key rotation, and turns rows into network input.
A change to the rows needs a new name, since sealed rows must stay usable by every later model of the same name.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge_auth.signal.analysis import Analysis
from edge_auth.signal.average import OFFSETS
from edge_auth.signal.contact import fill_gaps, find_gaps
from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.recording import Floats, Recording

MEAN_BEAT = "mean-beat"
RAW_WINDOW = "raw-window"

# Samples around the QRS at 75 beats a minute. The network sees all but MARGIN at each end; training warps into it.
BEAT_TIMES = np.arange(-56.0, 88.0)
MARGIN = 8

_QRS_END = 10
_AFTER_QRS = np.maximum(BEAT_TIMES - _QRS_END, 0)
_RATE_EXPONENT = 0.45
_WINDOW_S = 5


@dataclass(frozen=True)
class FrontEnd:
    shortest_s: float
    row: Callable[[Recording, Analysis], Floats]
    network_input: Callable[[Floats], Floats]  # of one row, as (time, channel)


def rate_corrected(row: Floats) -> Floats:
    """The mean beat at BEAT_TIMES. Heart rate moves the T wave, so time after the QRS is stretched to undo that."""
    stretch = (min(max(row[-1], 0.4), 1.4) / 0.8) ** _RATE_EXPONENT
    return np.asarray(np.interp(BEAT_TIMES + _AFTER_QRS * (stretch - 1), OFFSETS, row[:-1]))


def standardised(beats: Floats) -> Floats:
    """Zero mean and unit variance over the part that the network sees, for one beat or many."""
    length = len(BEAT_TIMES) - 2 * MARGIN
    centred = beats - beats[..., MARGIN:-MARGIN].sum(axis=-1, keepdims=True) / length
    return np.asarray(centred / np.sqrt((centred[..., MARGIN:-MARGIN] ** 2).sum(axis=-1, keepdims=True) / length))


def beat_channels(beats: Floats) -> Floats:
    """Level and slope, compressed so that 8 bits resolve the P wave beside the R peak."""
    level = standardised(beats)
    slope = level[..., MARGIN + 1 : 1 - MARGIN] - level[..., MARGIN - 1 : -1 - MARGIN]
    return np.arcsinh(np.stack([level[..., MARGIN:-MARGIN], 2 * slope], axis=-1))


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


FRONT_ENDS = {
    MEAN_BEAT: FrontEnd(0, _mean_beat_row, lambda row: beat_channels(rate_corrected(row))),
    RAW_WINDOW: FrontEnd(_WINDOW_S - 0.05, _raw_window_row, lambda row: row[:, None]),
}
