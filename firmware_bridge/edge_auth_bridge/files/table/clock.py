"""Put stamped or counted samples on an even grid, with NaN wherever time is missing.

Stamps are evidence, not orders. A row is moved only if the clock or the signal runs more evenly for it, and a late
stamp is a loss only if the following ones never catch up.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.recording import Floats, Recording

Indices = NDArray[np.intp]

_DAY_S = 86_400
# The coarsest rounding of a device's own clock: Arduino's millis().
_ROUNDING_S = 0.001
# A host stamps lines on arrival, so a loss shorter than its own delays cannot be seen.
_HOST_DELAY_S = 0.1
# Packets are delayed, and so overtaken, by no more than this.
_CATCH_UP_S = 2.5
_SMOOTHING_STAMPS = 33
# How long a restart took is unknown, and a longer pause than the maximum teaches nothing more.
_RESTART_GAP_S = 1.0
_MAX_GAP_S = 60.0
# A counter is read as a clock with this period.
_COUNT_S = 0.004
# A long table is placed in parts. The last rows of one wait for the next, since they may be out of order.
_PART_ROWS, _WAITING_ROWS = 30_000, 5000


@dataclass(frozen=True)
class Clock:
    """How to read a column of stamps. `wrap` is what they lose when they go round, where that is known."""

    unit_s: float = 1.0
    is_arrival: bool = False
    wrap: float | None = None

    @classmethod
    def counting(cls, counts: Floats) -> Self:
        """For a running number, from a stretch of it. The rate that it gives means nothing."""
        steps = np.diff(counts[~np.isnan(counts)])
        ticks = np.flatnonzero(steps > 0)
        if len(ticks) < 2:
            return cls(_COUNT_S)
        step, size = np.median(steps[ticks]), np.ptp(np.cumsum(steps))
        goes_round = np.count_nonzero(steps < -0.75 * size) > 1
        return cls(float(_COUNT_S * np.median(np.diff(ticks)) / step), wrap=float(size + step) if goes_round else None)

    def steps_s(self, stamps: Floats) -> Floats:
        steps = np.diff(stamps)
        if self.wrap:
            # A short counter cannot tell a step back from a loss, and losses are commoner.
            back = self.wrap // 4 if self.wrap > 100 else 0
            return ((steps + back) % self.wrap - back) * self.unit_s
        for wrap in (2**16, 2**32, _DAY_S / self.unit_s):
            steps[np.abs(steps + wrap) < min(wrap / 100, 10 / self.unit_s)] += wrap
        return steps * self.unit_s


def place(pieces: Iterable[Floats], clock: Clock) -> Recording:
    """`pieces` have a sample and its stamp in each row. Many neighbours may share a stamp."""
    samples, slots, seconds = limits.Samples(), 0, 0.0
    for values, steps_s in _parts(pieces, clock):
        period_s, slot_steps, errors_s = _pace(steps_s, clock.is_arrival)
        ends = np.r_[0, np.cumsum(slot_steps)].astype(np.int64)
        values = _evened_out(values, ends, errors_s, period_s)
        # All parts share one grid, however the pace has changed.
        stretch = period_s * slots / seconds if slots else 1
        if abs(stretch - 1) > 0.02:
            limits.check_samples(ends[-1] * stretch, 20 * _PART_ROWS)
            spread = np.full(ends[-1] + 1, np.nan)
            spread[ends] = values
            values = np.interp(np.arange(0, len(spread) - 0.5, 1 / stretch), np.arange(len(spread)), spread)
            ends, period_s = np.arange(len(values)), period_s / stretch
        # Each part begins with the last row of the one before.
        shared = int(slots > 0)
        samples.add_missing(ends[-1] + 1 - shared)[ends[shared:] - shared] = values[shared:]
        slots, seconds = slots + ends[-1], seconds + ends[-1] * period_s
    return Recording(samples.values, round(float(slots / seconds), 6))


def rough_period(stamps: Floats) -> float | None:
    """The usual step of a clock, unmoved by gaps, rounding, jitter and shared stamps. None if it does not advance."""
    stamps = stamps[~np.isnan(stamps)]
    span = max(1, min(len(stamps) // 8, 2000))
    spans = stamps[span:] - stamps[:-span]
    # A signal on a rising baseline still turns back as often as it goes on; a clock does only by a little.
    steps = np.diff(stamps)
    if np.count_nonzero(steps > 0) < 2 or np.mean(spans < 0) > 0.3:
        return None
    if (
        np.sum(steps < 0) > 0.1 * np.sum(steps > 0)
        and not np.ptp(np.quantile(spans, [0.05, 0.95])) < np.median(spans) / 5
    ):
        return None
    return float(np.median(spans) / span or (stamps[-1] - stamps[0]) / len(steps)) or None


def required_period(stamps: Floats) -> float:
    if (period := rough_period(stamps)) is None or period < 0:
        raise FileError("its time column does not count upward. Sort the rows by time, oldest first.")
    return period


def _parts(pieces: Iterable[Floats], clock: Clock) -> Iterator[tuple[Floats, Floats]]:
    """Samples in their true order, and the time from each to the next."""
    waiting = [np.empty((0, 2))]
    for piece in pieces:
        waiting.append(piece[~np.isnan(piece[:, 1])])
        if sum(map(len, waiting)) >= _PART_ROWS + _WAITING_ROWS:
            rows = _in_order(np.concatenate(waiting), clock)
            cut = max(1, len(rows) - _WAITING_ROWS)
            yield rows[:cut, 0], clock.steps_s(rows[:cut, 1])
            waiting = [rows[cut - 1 :]]
    rows = _in_order(np.concatenate(waiting), clock)
    yield rows[:, 0], clock.steps_s(rows[:, 1])


def _in_order(rows: Floats, clock: Clock) -> Floats:
    steps_s = clock.steps_s(rows[:, 1])
    if len(rows) > 3:
        # A stamp that is far from both its neighbours is garbled, as in a line cut short.
        before, after = np.r_[-steps_s[0], steps_s], np.r_[steps_s, -steps_s[-1]]
        limit_s = max(_RESTART_GAP_S, 2 * np.median(steps_s))
        stray = (before * after < 0) & (np.minimum(np.abs(before), np.abs(after)) > limit_s)
        if stray.any():
            rows = rows[~stray]
            steps_s = clock.steps_s(rows[:, 1])
    if not (steps_s < 0).any() or not (steps_s > 0).any():
        return rows
    # Nothing is moved across a restart.
    times_s: Floats = np.r_[0, np.cumsum(np.where(steps_s < -_CATCH_UP_S, 2 * _CATCH_UP_S, steps_s))].round(7)
    by_row = np.argsort(times_s, kind="stable")
    # Two packets may bear the same numbers by mistake, and then must not be shuffled into each other.
    is_start = np.r_[True, (steps_s < 0) | (steps_s > 2.5 * np.median(steps_s[steps_s > 0]))]
    by_packet = np.argsort(times_s[is_start][np.cumsum(is_start) - 1], kind="stable")
    orders: list[Indices] = [np.arange(len(rows)), by_packet, _without_repeats(by_row, rows)]
    slips = [_slips(times_s[order]) for order in orders]
    if min(slips) < min(0.02, slips[0]):
        return rows[orders[slips.index(min(slips))]]
    # A host's stamps, or wrong ones, are uneven in any order.
    return rows[min(orders, key=lambda order: np.nansum(np.abs(np.diff(rows[order, 0], 2))))]


def _slips(times_s: Floats) -> float:
    """The share of a clock's ticks that do not fit its pace."""
    ticks = np.flatnonzero(np.diff(times_s))
    if len(ticks) < 2:
        return 1
    sizes, steps_s = np.diff(ticks), np.diff(times_s[ticks])
    return float(np.mean(np.abs(steps_s - sizes * np.median(steps_s / sizes)) > 1.1 * _ROUNDING_S))


def _without_repeats(order: Indices, rows: Floats) -> Indices:
    """Leave out rows that were sent a second time, where each row has a stamp of its own."""
    same = np.diff(rows[order], axis=0) == 0
    repeats = same.all(axis=1) & (np.diff(order) > 1) & (same[:, 1].mean() < 0.3)
    return order[np.r_[True, ~repeats]]


def _pace(steps_s: Floats, is_arrival: bool) -> tuple[float, Floats, Floats | None]:
    """The period, the slots from each row to the next, and by how much each step is out where a device timed it."""
    restarts = steps_s < -_RESTART_GAP_S
    steps_s = np.where(restarts, 0, steps_s)
    usual_s = np.median(steps_s) if len(steps_s) else 0
    is_pause = steps_s > max(_CATCH_UP_S, 10 * usual_s)
    period_s = required_period(np.r_[0, np.cumsum(np.where(is_pause, 0, steps_s))])
    regular = np.abs(steps_s - usual_s) < 1.1 * _ROUNDING_S
    in_bursts = np.mean(steps_s < period_s / 4) > 0.2
    # A device's clock is so regular that its steps give the period exactly, however many rows were lost.
    if not in_bursts and regular.mean() > 0.75:
        period_s = float(steps_s[regular].mean())
    is_even = not (
        is_arrival or in_bursts or np.mean(np.abs(steps_s - period_s / 4) < period_s / 4 - _ROUNDING_S / 2) > 0.005
    )

    # The last row of a burst is the one that waited least for its stamp.
    ends = (
        np.flatnonzero(np.r_[steps_s > period_s / 2, True] | np.r_[restarts, True])
        if in_bursts
        else np.arange(len(steps_s) + 1)
    )
    times_s = np.r_[0, np.cumsum(steps_s)][ends]
    period_s = _burst_period(ends, times_s) if in_bursts and len(ends) > 2 else period_s
    lost_s = np.zeros(len(steps_s))
    for _ in range(1 if is_even else 3):
        lost_s[ends[:-1]] = _lost_time(times_s - period_s * ends, ends, period_s, is_even, is_arrival)
        lost_s[restarts] = _RESTART_GAP_S
        if not is_even:
            period_s = _slope(ends, times_s, np.r_[0, np.cumsum(lost_s > 0)][ends]) or period_s
    gaps = lost_s > 0
    if is_even and not gaps.all():
        # Steps back cancel the steps ahead that went before them.
        period_s = max(float(np.mean(steps_s[~gaps])), period_s / 2)
    slot_steps = np.where(gaps, 1 + np.maximum(1, np.rint(np.minimum(lost_s, _MAX_GAP_S) / period_s)), 1)
    is_timed = is_even and not (steps_s[~gaps] < 0).any()
    return period_s, slot_steps, np.where(gaps, 0, steps_s - period_s) if is_timed else None


def _burst_period(ends: Indices, times_s: Floats) -> float:
    """Over the bursts that came on time, if most did, or else over spans that are long enough to even out delays."""
    sizes, steps_s = np.diff(ends), np.diff(times_s)
    on_time = np.abs(steps_s - sizes * np.median(steps_s / sizes)) < 1.1 * _ROUNDING_S
    if on_time.mean() > 0.7 and steps_s[on_time].sum() > 0:
        return float(steps_s[on_time].sum() / sizes[on_time].sum())
    span = max(1, len(ends) // 8)
    return max(float(np.median((times_s[span:] - times_s[:-span]) / (ends[span:] - ends[:-span]))), 1e-9)


def _lost_time(lag_s: Floats, rows: Indices, period_s: float, is_even: bool, is_arrival: bool) -> Floats:
    """The time lost between each two of these rows, which lag so far behind an even pace."""
    tolerance_s = period_s / 2 + 0.6 * _ROUNDING_S
    if not is_even and len(lag_s) > 1:
        # A device that stamps whole packets is as punctual as one that stamps each row.
        jitter_s = float(np.quantile(np.maximum(-np.diff(lag_s), 0), 0.9))
        is_punctual = jitter_s < 0.6 * _ROUNDING_S and not is_arrival and len(rows) < rows[-1] / 1.2
        tolerance_s = tolerance_s + 2 * _ROUNDING_S if is_punctual else max(_HOST_DELAY_S, 2 * jitter_s)
    reach = int(min(_CATCH_UP_S, 100 * tolerance_s) / period_s) + 2
    if is_even and (np.diff(lag_s) < -tolerance_s).any():
        # Stamps that were wrong for a while lose nothing by coming back. Time that stays back is a restart.
        lost_s = _lasting_rise(lag_s, rows, reach, tolerance_s, over_all=True)
        falls_s = _lasting_rise(-lag_s, rows, reach, tolerance_s + period_s, over_all=True)
        return np.where(falls_s, _RESTART_GAP_S, lost_s)
    lost_s = _lasting_rise(lag_s, rows, reach, tolerance_s)
    if not is_even:
        # The last stamps have had no time to catch up, and the last packet may be cut short.
        is_recent = rows[1:] >= rows[-1] - (reach / 2 if tolerance_s >= _HOST_DELAY_S else 0)
        lost_s[is_recent & (lost_s < _RESTART_GAP_S)] = 0
    return lost_s


def _lasting_rise(lag_s: Floats, rows: Indices, reach: int, tolerance_s: float, *, over_all: bool = False) -> Floats:
    """For each step, how far the lag then stays above what it was, for `reach` rows, if that is past the tolerance.

    With `over_all`, above all that it was for as many rows before.
    """
    late = np.flatnonzero(np.diff(lag_s) > tolerance_s)
    after = np.column_stack([late + 1, np.searchsorted(rows, rows[late + 1] + reach)]).ravel()
    before = np.column_stack([np.searchsorted(rows, rows[late] - reach * over_all), late + 1]).ravel()
    rise_s = np.zeros(len(lag_s) - 1)
    rise_s[late] = np.minimum.reduceat(np.r_[lag_s, np.inf], after)[::2] - np.maximum.reduceat(lag_s, before)[::2]
    return np.where(rise_s > tolerance_s, rise_s, 0)


def _slope(rows: Indices, times_s: Floats, stretches: Indices) -> float | None:
    """The period that fits all stretches between gaps, by least squares that pass over the latest stamps."""
    weights: Floats = np.ones(len(rows))
    slope = 0.0
    for _ in range(2):
        sizes = np.bincount(stretches, weights) + 1e-12
        x, y = (each - (np.bincount(stretches, each * weights) / sizes)[stretches] for each in (rows, times_s))
        if (spread := weights * x @ x) < 1 or (slope := float(weights * x @ y / spread)) <= 0:
            return None
        lateness_s = y - slope * x
        weights = np.where(lateness_s <= np.quantile(lateness_s, 0.8) + _ROUNDING_S, 1.0, 0.0)
    return slope


def _evened_out(values: Floats, slots: Indices, errors_s: Floats | None, period_s: float) -> Floats:
    """Interpolate where the sampling really was uneven. Stamps that were only rounded leave the values as they are."""
    if errors_s is None:
        return values
    # Rounding and jitter come and go from one stamp to the next; a changing pace lasts.
    offsets_s = np.pad(np.r_[0, np.cumsum(errors_s)], _SMOOTHING_STAMPS // 2, mode="edge")
    offsets_s = np.convolve(offsets_s, np.full(_SMOOTHING_STAMPS, 1 / _SMOOTHING_STAMPS), "valid")
    if np.ptp(offsets_s) <= max(period_s, 2.5 * _ROUNDING_S):
        return values
    # Nothing is interpolated across a gap.
    gaps = np.flatnonzero(np.diff(slots) > 1)
    times = slots + offsets_s / period_s
    return np.asarray(
        np.interp(slots, np.insert(times, gaps + 1, times[gaps] + 0.5), np.insert(values, gaps + 1, np.nan))
    )
