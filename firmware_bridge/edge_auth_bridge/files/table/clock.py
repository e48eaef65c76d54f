"""Put stamped or counted samples on an even grid, with NaN wherever time is missing."""

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.recording import Floats, Recording

_DAY_S = 86_400
# The coarsest rounding of a device's own clock: Arduino's millis().
_ROUNDING_S = 0.001
# A host stamps lines on arrival, so a loss shorter than its own delays cannot be seen.
_HOST_DELAY_S = 0.1
_CATCH_UP_S = 2.5
_SMOOTHING_STAMPS = 33
# How long a restart took is unknown, and a longer pause than the maximum teaches nothing more.
_RESTART_GAP_S = 1.0
_MAX_GAP_S = 60.0


def place_counted(values: Floats, counts: Floats) -> Floats:
    """Samples that carry a running number, which may wrap round."""
    values, counts = _where(~np.isnan(counts), values, counts)
    steps = np.diff(counts) % (np.ptp(counts) + 1)
    return _spread(values, np.rint(steps))


def place_timed(values: Floats, times_s: Floats, *, on_arrival: bool = False) -> Recording:
    """Samples that carry a time: the device's own, or the host's, which many neighbours may share."""
    values, times_s = _drop_stray_stamps(values, times_s)
    steps_s = np.diff(times_s)
    steps_s[steps_s < 10 - _DAY_S] += _DAY_S
    period_s = required_period(steps_s)
    steps_s[steps_s < 0] = max(_RESTART_GAP_S, 2 * period_s)

    in_bursts = on_arrival or np.mean(steps_s < period_s / 4) > 0.2
    # A device's clock is so regular that its steps give the period exactly, however many rows were lost.
    regular = np.abs(steps_s - np.median(steps_s)) < 1.1 * _ROUNDING_S
    if not in_bursts and regular.mean() > 0.75:
        period_s = float(steps_s[regular].mean())
    lost_s = _lost_time(steps_s, period_s, _HOST_DELAY_S if in_bursts else period_s / 2 + 0.6 * _ROUNDING_S)
    gaps = lost_s > 0
    period_s = _burst_period(steps_s, gaps, period_s) if in_bursts else float(np.mean(steps_s[~gaps]))
    slot_steps = np.where(gaps, 1 + np.maximum(1, np.rint(np.minimum(lost_s, _MAX_GAP_S) / period_s)), 1)
    samples = _spread(values, slot_steps)
    if not in_bursts:
        samples = _even_out(samples, slot_steps, np.where(gaps, 0, steps_s - period_s), period_s)
    return Recording(samples, round(1 / period_s, 6))


def rough_period(steps: Floats) -> float | None:
    """The usual step of a clock, unmoved by gaps, rounding and shared stamps. None if it does not advance."""
    ticks = np.flatnonzero(steps > 0)
    if len(ticks) < 2 or np.sum(steps < 0) > 0.05 * len(ticks):
        return None
    # Measure from one of the longer steps to another, so that whole bursts lie between.
    marks = ticks[steps[ticks] >= np.quantile(steps[ticks], 0.5)]
    marks = marks[:: max(1, min(len(marks) // 10, 50))]
    if len(marks) < 2:
        marks = ticks
    elapsed = np.concatenate([[0], np.cumsum(np.maximum(steps, 0))])[marks]
    return float(np.median(np.diff(elapsed) / np.diff(marks))) or None


def required_period(steps: Floats) -> float:
    if (period := rough_period(steps)) is None:
        raise FileError("its time column does not count upward. Sort the rows by time, oldest first.")
    return period


def _drop_stray_stamps(values: Floats, times_s: Floats) -> tuple[Floats, Floats]:
    """Leave out rows whose stamp is unreadable or out of line with both neighbours, as a line cut short is."""
    values, times_s = _where(~np.isnan(times_s), values, times_s)
    before, here, after = times_s[:-2], times_s[1:-1], times_s[2:]
    keep = np.ones(len(times_s), dtype=bool)
    keep[1:-1] = (before > after) | ((before <= here) & (here <= after))
    if len(times_s) > 3:
        keep[0] = abs(times_s[1] - times_s[0]) <= max(_RESTART_GAP_S, 2 * (times_s[2] - times_s[1]))
    return _where(keep, values, times_s)


def _where(keep: NDArray[np.bool_], values: Floats, stamps: Floats) -> tuple[Floats, Floats]:
    """An hour's columns are too large to copy for nothing."""
    return (values, stamps) if keep.all() else (values[keep], stamps[keep])


def _lost_time(steps_s: Floats, period_s: float, tolerance_s: float) -> Floats:
    """The time lost in each step. A late stamp is no loss if the following ones catch up."""
    lag_s = np.concatenate([[0], np.cumsum(steps_s - period_s), [np.inf]])
    late = np.flatnonzero(steps_s - period_s > tolerance_s)
    window = int(min(_CATCH_UP_S, 25 * tolerance_s) / period_s) + 2
    bounds = np.column_stack([late + 1, np.minimum(late + 1 + window, len(lag_s) - 1)]).ravel()
    lost_s = np.zeros(len(steps_s))
    lost_s[late] = np.minimum.reduceat(lag_s, bounds)[::2] - lag_s[late]
    lost_s[lost_s <= tolerance_s] = 0
    return lost_s


def _burst_period(steps_s: Floats, gaps: NDArray[np.bool_], rough_s: float) -> float:
    """The mean period over whole bursts: from the last sample of one to the last sample of the next."""
    ends = np.flatnonzero(steps_s > rough_s)
    if len(ends) < 2 or gaps[ends[:-1]].all():
        return rough_s
    whole = ~gaps[ends[:-1]]
    return float(np.add.reduceat(steps_s, ends)[:-1][whole].sum() / np.diff(ends)[whole].sum())


def _spread(values: Floats, slot_steps: Floats) -> Floats:
    limits.check_samples(slot_steps.sum())
    slots = np.concatenate([[0], np.cumsum(slot_steps)]).astype(np.int64)
    samples = np.full(slots[-1] + 1, np.nan)
    samples[slots] = values
    return samples


def _even_out(samples: Floats, slot_steps: Floats, errors_s: Floats, period_s: float) -> Floats:
    """Interpolate where the sampling really was uneven. Stamps that were only rounded leave the values as they are."""
    # Rounding and a host's jitter come and go from one stamp to the next; a changing pace lasts.
    offsets_s = np.pad(np.concatenate([[0], np.cumsum(errors_s)]), _SMOOTHING_STAMPS // 2, mode="edge")
    offsets_s = np.convolve(offsets_s, np.full(_SMOOTHING_STAMPS, 1 / _SMOOTHING_STAMPS), "valid")
    if np.ptp(offsets_s) <= max(period_s, 2.5 * _ROUNDING_S):
        return samples
    grid = np.arange(len(samples), dtype=np.float64)
    slots = np.concatenate([[0], np.cumsum(slot_steps)])
    return np.interp(grid, grid + np.interp(grid, slots, offsets_s / period_s), samples)
