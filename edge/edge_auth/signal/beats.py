"""Finding heartbeats in the QRS energy."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.recording import Floats

Indices = NDArray[np.intp]

_BLOCK = round(1.25 * RATE_HZ)  # nearly always holds a beat
_REFRACTORY = round(0.22 * RATE_HZ)
_WAVE_REACH = round(0.38 * RATE_HZ)  # a weaker peak this close to a beat is its P or T wave
_SURE, _POSSIBLE = 0.25, 0.04  # of the energy of the neighbouring beats


def find_beats(qrs_energy: Floats) -> Indices:
    """The middle of each QRS complex. Energy has one hump there, so it cannot jump between R and S."""
    inner = qrs_energy[1:-1]
    peaks = np.flatnonzero((inner > qrs_energy[:-2]) & (inner >= qrs_energy[2:])) + 1
    strength = qrs_energy[peaks] / _typical_energy(qrs_energy)[peaks // _BLOCK]
    possible = strength > _POSSIBLE
    candidates = _separate(list(zip(peaks[possible].tolist(), strength[possible].tolist(), strict=True)))
    return np.array(_follow_rhythm(candidates), dtype=np.intp)


def usual_interval(beats: list[int]) -> float:
    """In samples. The lower median, since a missed beat only ever lengthens an interval."""
    return _lower_median([later - earlier for earlier, later in pairwise(beats)])


def _lower_median(values: list[float]) -> float:
    return sorted(values)[(len(values) - 1) // 2]


def _typical_energy(qrs_energy: Floats) -> Floats:
    """Per block, the median of the nearby blocks' peaks: it follows the contact and ignores a jolt."""
    tops = np.maximum.reduceat(qrs_energy, np.arange(0, len(qrs_energy), _BLOCK)).tolist()
    whole = tops[: max(1, round(len(qrs_energy) / _BLOCK))]
    # A gap has no energy, and says nothing about the beats beside it.
    medians = [
        _lower_median([top for top in whole[first : first + 7] if top] or [np.inf])
        for first in range(max(1, len(whole) - 6))
    ]
    # Near either end, the nearest full neighbourhood serves.
    return np.array(medians[:1] * 3 + medians + medians[-1:] * 7)


def _separate(peaks: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """Drop each peak that a stronger neighbour explains."""
    kept: list[tuple[int, float]] = []
    for at, strength in peaks:
        while kept and _explains(strength, kept[-1][1], at - kept[-1][0]):
            kept.pop()
        if not kept or not _explains(kept[-1][1], strength, at - kept[-1][0]):
            kept.append((at, strength))
    return kept


def _explains(strength: float, other_strength: float, apart: int) -> bool:
    if apart < _REFRACTORY:
        return strength >= other_strength
    return apart < _WAVE_REACH and min(strength, 1.5) > 2.2 * other_strength


def _follow_rhythm(candidates: list[tuple[int, float]]) -> list[int]:
    """Keep the strong candidates, and a weak one only where the rhythm misses a beat."""
    sure = [index for index, (_, strength) in enumerate(candidates) if strength > _SURE]
    beats = [candidates[index][0] for index in sure]
    if len(beats) < 3:
        return beats
    usual = usual_interval(beats)
    for before, after in pairwise(sure):
        start, end = candidates[before][0], candidates[after][0]
        if end - start > 1.5 * usual:
            missed = [
                peak for peak in candidates[before + 1 : after] if min(peak[0] - start, end - peak[0]) > usual / 2
            ]
            if missed:
                beats.append(max(missed, key=lambda peak: peak[1])[0])
    return sorted(beats)
