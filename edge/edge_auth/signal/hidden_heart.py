"""Interference in the very shape of a heartbeat, which the gate cannot tell from a paced heart.

It gives itself away when somebody touches the sensor: their own heart goes on under it, at a pace of its own.
"""

from itertools import pairwise

import numpy as np

from edge_auth.signal.average import OFFSETS, QRS, MeanBeat, mean_beat
from edge_auth.signal.beats import find_beats, usual_interval
from edge_auth.signal.filters import RATE_HZ, band_pass
from edge_auth_bridge.recording import Floats

_FEWEST_BEATS = 4
_SLIP, _HALF_QRS = 2, 12  # samples
_LEAST_LIKENESS = 0.8
# Slopes over levels. The P waves under a pacemaker have a pace of their own too, but are blunter than any QRS.
_LEAST_SHARPNESS = 0.25


def hides_a_heart(trace: Floats, beat: MeanBeat) -> bool:
    """Whether these beats keep time as a machine does, and others are left once they are taken away."""
    beats = beat.beats.tolist()
    usual = usual_interval(beats)
    if len(beats) < _FEWEST_BEATS or any((b - a + _SLIP) % usual > 2 * _SLIP for a, b in pairwise(beats)):
        return False
    start = max(0, beats[0] + OFFSETS[0])
    rest = band_pass(_without(trace, beat)[start : beats[-1] + OFFSETS[-1]], RATE_HZ)
    found = find_beats(rest.qrs_energy)
    apart = found[np.abs(start + found[:, None] - beat.beats).min(axis=1) > _HALF_QRS]
    hidden = mean_beat(rest, apart, np.ones(len(rest.qrs_energy), bool))
    if not hidden or len(hidden.beats) < _FEWEST_BEATS or hidden.likeness < _LEAST_LIKENESS:
        return False
    return bool(np.diff(hidden.shape[QRS]).std() > _LEAST_SHARPNESS * hidden.shape[QRS].std())


def _without(trace: Floats, beat: MeanBeat) -> Floats:
    margin = len(OFFSETS)
    rest = np.concatenate([np.zeros(margin), trace, np.zeros(margin)])
    rest[margin + beat.beats[:, None] + OFFSETS] = beat.residuals
    # A steep QRS never cancels well, so it is bridged.
    for at in (margin + beat.beats).tolist():
        rest[at - _HALF_QRS : at + _HALF_QRS] = np.linspace(rest[at - _HALF_QRS], rest[at + _HALF_QRS], 2 * _HALF_QRS)
    return rest[margin:-margin]
