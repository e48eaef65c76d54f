"""Where a recording holds no signal: lifted fingers, lost data, or an amplifier stuck at one value."""

import numpy as np
from numpy.typing import NDArray

from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.recording import Floats, Recording

Mask = NDArray[np.bool_]

_STUCK_S = 0.5
_BRIDGED_S = 0.012  # a hole this short is filled without harm to a QRS
_SETTLING = round(0.06 * RATE_HZ)
_EDGE = 4
_ABSURD = 1e30  # no unit gives this, and its powers would overflow


def find_gaps(recording: Recording) -> Mask:
    samples = recording.samples
    gaps = ~(np.abs(samples) < _ABSURD)
    repeats = samples[1:] == samples[:-1]
    if np.count_nonzero(repeats) >= _STUCK_S * recording.rate_hz:
        for start, end in runs(repeats, _STUCK_S * recording.rate_hz):
            gaps[start : end + 1] = True
    return gaps


def fill_gaps(samples: Floats, gaps: Mask) -> Floats:
    """Straight lines across the gaps, which keep the time and do not ring in the filters."""
    if not gaps.any():
        return samples
    known = np.flatnonzero(~gaps)
    return np.asarray(np.interp(np.arange(len(samples)), known, samples[known]))


def usable_samples(gaps: Mask, rate_hz: float, length: int) -> Mask:
    """At RATE_HZ: false in and beside each gap, and at both ends."""
    usable = np.ones(length, dtype=bool)
    usable[:_EDGE] = usable[-_EDGE:] = False
    if gaps.any():
        scale = RATE_HZ / rate_hz
        for start, end in runs(gaps, _BRIDGED_S * rate_hz):
            usable[max(0, round(start * scale) - _SETTLING) : round(end * scale) + _SETTLING] = False
    return usable


def runs(mask: Mask, longer_than: float) -> list[list[int]]:
    runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return list(runs[runs[:, 1] - runs[:, 0] > longer_than].tolist())
