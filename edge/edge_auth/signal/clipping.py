"""Peaks that the sensor cut off. Flat tops look alike, so left as they are they would let impostors in."""

from typing import NamedTuple

import numpy as np

from edge_auth.signal.contact import runs
from edge_auth_bridge.recording import Floats

_WIDEST_PEAK_S = 0.08
_SLOPE_S = 0.004
_MOST_BY_CHANCE = 2  # samples that a signal with room to spare has at its extreme


class Unclipped(NamedTuple):
    samples: Floats
    share: float  # of the samples that sat at a limit
    lost_height: float  # of the usual cut peak, over the range that the sensor showed


def restore_peaks(samples: Floats, rate_hz: float) -> Unclipped:
    """Continue each cut peak as the parabola that its two flanks lead into."""
    low, high = samples.min(), samples.max()
    at_limits, lost_height = 0, 0.0
    for limit, up in ((high, 1), (low, -1)):
        at_limit = samples == limit
        if (count := int(np.count_nonzero(at_limit))) <= _MOST_BY_CHANCE or low == high:
            continue
        at_limits += count
        step = max(1, round(_SLOPE_S * rate_hz))
        start, end = np.array(runs(at_limit, 0)).T
        is_peak = (end - start <= _WIDEST_PEAK_S * rate_hz) & (start > step) & (end + step < len(samples))
        if not is_peak.any():
            continue
        start, end = start[is_peak], end[is_peak]
        before, after, width = samples[start - 1], samples[end], end - start + 1
        flanks = up * (before - samples[start - 1 - step] + after - samples[end + step]) / (2 * step)
        peak = np.repeat(np.arange(len(start)), end - start)
        inside = np.concatenate([np.arange(*span) for span in zip(start.tolist(), end.tolist(), strict=True)])
        along = (inside - start[peak] + 1) / width[peak]
        curve = before[peak] + (after - before)[peak] * along + up * (flanks * width)[peak] * along * (1 - along)
        excess = np.maximum(up * (curve - limit), 0)
        samples = samples.copy()
        samples[inside] += up * excess
        heights = np.maximum.reduceat(excess, np.cumsum(end - start) - (end - start))
        lost_height += float(np.quantile(heights, 0.75) / (high - low)) if len(heights) > 1 else 0
    return Unclipped(samples, at_limits / len(samples), lost_height)
