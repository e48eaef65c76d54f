"""The noise-weighted mean beat of a recording."""

from math import tanh
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_auth.signal.beats import Indices
from edge_auth.signal.filters import FINE_STEPS, Filtered
from edge_auth_bridge.recording import Floats

# Samples around the middle of the QRS: wider than any network's input, which is stretched by heart rate.
OFFSETS = np.arange(-64, 128)
ANCHOR = 64
QRS = slice(ANCHOR - 20, ANCHOR + 21)

_FINE_OFFSETS = OFFSETS * FINE_STEPS
_P_WAVE, _PR_SEGMENT, _T_WAVE = (slice(ANCHOR + a, ANCHOR + b) for a, b in ((-34, -22), (-16, -10), (36, 60)))
_LIKE_THE_REST = 0.7  # correlation of a QRS with the typical one
_CORE = OFFSETS[QRS][8:-8]
# Noise is measured around every 16th sample, and spread smoothly over those between.
_NEARNESS = np.exp(-0.5 * ((OFFSETS[:, None] - OFFSETS[8::16]) / 10) ** 2)
_GATHER, _SPREAD = _NEARNESS / _NEARNESS.sum(axis=0), (_NEARNESS / _NEARNESS.sum(axis=1, keepdims=True)).T.copy()


class MeanBeat(NamedTuple):
    shape: Floats  # at OFFSETS, upright, in the sensor's unit
    beats: Indices  # those that went into it
    likeness: float  # median correlation of a single QRS with the typical one
    noise: float  # standard error of the shape over its spread
    muscle: float  # the slopes of a single beat's noise over those of the QRS
    residuals: Floats  # (beat, OFFSETS): what each beat has beside the shape, whichever way up


def mean_beat(filtered: Filtered, beats: Indices, usable: NDArray[np.bool_]) -> MeanBeat | None:
    """Average the beats that resemble each other. `usable` is false in gaps and at both ends."""
    beats = beats[usable.take(beats[:, None] + _CORE, mode="clip").all(axis=1)]
    if len(beats) < 2:
        return None
    before, peak, after = (filtered.qrs_energy[beats + step] for step in (-1, 0, 1))
    positions = beats + 0.5 * (before - after) / (before - 2 * peak + after)

    complexes = _cut(filtered.fine, positions, _FINE_OFFSETS[QRS])
    complexes -= complexes.sum(axis=1, keepdims=True) / complexes.shape[1]
    typical = median(complexes)
    products = complexes @ typical
    likeness = products / np.sqrt((complexes**2).sum(axis=1) * (typical @ typical) + 1e-300)
    alike = likeness > _LIKE_THE_REST
    if np.count_nonzero(alike) < 2:
        return None
    # One least-squares step against the typical QRS removes what noise did to the energy peak.
    slope = (typical[2:] - typical[:-2]) / 2
    lag = (complexes[alike, 1:-1] - typical[1:-1]) @ slope / (slope @ slope)
    windows = _cut(filtered.fine, positions[alike] - 2 * np.tanh(lag / 2), _FINE_OFFSETS)

    # Weighted sample by sample, so that a jolt in one T wave costs that wave and not the beat.
    variance = (windows - median(windows)) ** 2 @ _GATHER
    variance += median(variance.ravel()) + 1e-6 * (typical @ typical)
    weights = np.where(usable.take(beats[alike, None] + OFFSETS, mode="clip"), 1.0, 1e-4) / (variance @ _SPREAD)
    weights /= weights.sum(axis=0)
    shape = (weights * windows).sum(axis=0)
    residuals = windows - shape
    error = (weights * residuals).ravel()
    jitter = residuals[:, 1:] - residuals[:, :-1]
    muscle = float((weights[:, 1:] * jitter).ravel() @ jitter.ravel() / (slope @ slope)) ** 0.5
    noise = float(error @ error / (shape @ shape)) ** 0.5
    return MeanBeat(_upright(shape), beats[alike], float(median(likeness)), noise, muscle, residuals)


def median(values: Floats) -> Floats:
    """Along the first axis. `np.median` costs ten times as much on arrays this small."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2)


def _cut(fine: Floats, positions: Floats, fine_offsets: Indices) -> Floats:
    centres = (positions * FINE_STEPS + 0.5).astype(np.intp)
    return np.asarray(fine.take(centres[:, None] + fine_offsets, mode="clip"), dtype=np.float64)


def _upright(shape: Floats) -> Floats:
    """Undo swapped electrodes. Between the hands R, P and T point up, and the steepest edge falls from R to S."""
    shape = shape - shape[_PR_SEGMENT].sum() / 6
    qrs = shape[QRS][6:-6]
    height = float(qrs.max() - qrs.min())
    votes = (
        _lean(qrs)
        + _lean(qrs[:-1] - qrs[1:])
        + 0.75 * tanh(shape[_T_WAVE].sum() / (3 * height))
        + 0.5 * tanh(shape[_P_WAVE].sum() / (0.5 * height))
    )
    return np.asarray(shape if votes >= 0 else -shape)


def _lean(values: Floats) -> float:
    """From -1 when the large values are all negative to 1 when they are all positive."""
    squares = values * values
    return float(squares @ values / (squares @ np.abs(values)))
