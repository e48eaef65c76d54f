"""Tell a table's signal from its clocks, counters and flags, and make a recording of it."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from edge_auth_bridge.channels.names import is_counter_name, is_host_name, is_rate_name, is_time_name
from edge_auth_bridge.channels.waveform import beat_interval_s
from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.channels import choose_column
from edge_auth_bridge.files.contents import Options
from edge_auth_bridge.files.table.clock import Clock, place, required_period, rough_period
from edge_auth_bridge.files.table.rows import Column
from edge_auth_bridge.recording import Floats, Recording

_TIME_UNITS = {
    1.0: r"s|sec|secs|seconds",
    1e-3: r"ms|msec|millis|milliseconds",
    1e-6: r"[uμ]s|usec|micros|microseconds",
    1e-9: r"ns|nanos|nanoseconds",
}
_NAMED_UNITS = _TIME_UNITS | {60.0: r"min|minutes"}
# The units are a factor of 1000 apart, so exactly one of them puts an unnamed clock in this range.
_PLAUSIBLE_HZ = (5, 5000)
_SLOWEST_TICKED_HZ = 80
_UNIX_TIME_MS = (1e12, 4e12)
_COMMON_RATE_HZ = 250
_MIN_CLOCK_ROWS = 10
_LEAST_WRAPS = 3
_LARGEST_PACKET = 130
_RESTING_BPM = (48, 96)
# How closely a host's stamps bear out a device's clock.
_AGREEMENT = 0.05


def read_columns(
    columns: Sequence[Column],
    read: Callable[[Sequence[Column]], Iterable[Floats]],
    options: Options,
    stated_hz: float | None,
) -> Recording:
    """`read` gives the rows of some columns. `stated_hz` is the rate in the file's header; a time knows better."""
    stated_hz = stated_hz or _rate_in_column(columns)
    clocks = _Clocks(columns)
    signal = _find_signal(clocks.others, options, options.rate_hz or stated_hz or clocks.rough_rate_hz())
    time, counter = clocks.choose(signal, options.rate_hz or stated_hz)
    if counter:
        rate_hz = options.settle_rate(_counted_hz(time, counter) if time else stated_hz)
        return Recording(place(read([signal, counter]), Clock.counting(counter.values)).samples, rate_hz)
    if time is None:
        rate_hz = options.settle_rate(stated_hz)
        return Recording(limits.collect(rows[:, 0] for rows in read([signal])), rate_hz)
    unit_s = _unit_s(time) or 1 / (required_period(time.values) * options.settle_rate(stated_hz))
    recording = place(read([signal, time]), Clock(unit_s, _is_host(time)))
    return Recording(recording.samples, options.settle_rate(recording.rate_hz))


def find_signal(columns: Sequence[Column], options: Options, rate_hz: float) -> Column:
    return _find_signal(_Clocks(columns).others, options, rate_hz)


def _find_signal(columns: Sequence[Column], options: Options, rate_hz: float) -> Column:
    names, values = [column.name for column in columns], [column.values for column in columns]
    return columns[choose_column(names, values, options.channel, rate_hz)]


class _Clocks:
    """The columns that keep rising, as no signal does. Each is a time or a counter."""

    def __init__(self, columns: Sequence[Column]) -> None:
        rising = [column for column in columns if _rises(column)]
        self.others = [column for column in columns if column not in rising and not _is_named_time(column)]
        if not rising and len(columns) > 1 and any(map(_is_reversed, columns)):
            raise FileError("its rows are numbered or timed downward. Sort them, oldest first.")
        self._counters = [column for column in rising if _is_counter(column)]
        # Times that fall or cannot be read must be refused: passing over them would hide the gaps.
        broken = [column for column in columns if _is_named_time(column) and _is_disordered(column)]
        times = [column for column in rising if column not in self._counters] or [c for c in broken if c not in rising]
        # A sensor's own clock comes before that of a phone or a computer, and is the steadier.
        self._times = sorted(times, key=lambda column: (_is_host(column), _unsteadiness(column)))

    def rough_rate_hz(self) -> float:
        """Good enough to look for beats with."""
        return next(filter(None, map(_implied_hz, self._times)), _COMMON_RATE_HZ)

    def choose(self, signal: Column, known_hz: float | None) -> tuple[Column | None, Column | None]:
        """The time, and the counter if that is to place the rows."""
        times, counters = list(self._times), list(self._counters)
        while times and _may_count(times[0]) and not self._is_time(times[0], signal, known_hz):
            counters.append(times.pop(0))
        # A counter of samples says more than one of packets, and one that skips says more than a row number.
        counters.sort(key=lambda column: (_is_shared(column), not np.ptp(_steps(column))))
        time, counter = next(iter(times), None), next(iter(counters), None)
        if time and counter:
            skips = np.ptp(_steps(counter)) and not _is_shared(counter)
            return time, counter if skips and _unsteadiness(time) > max(0.1, 2 * _unsteadiness(counter)) else None
        return time, counter

    def _is_time(self, column: Column, signal: Column, known_hz: float | None) -> bool:
        """Whole, even steps without a name look the same from a clock and from a counter, so others must tell."""
        implied_hz = _implied_hz(column)
        other_hz = known_hz or next((_implied_hz(each) for each in self._times if not _may_count(each)), None)
        if not implied_hz or other_hz:
            return bool(implied_hz and other_hz and math.isclose(implied_hz, other_hz, rel_tol=_AGREEMENT))
        interval_s = beat_interval_s(signal.values, implied_hz)
        if interval_s and not _RESTING_BPM[0] <= 60 / interval_s <= _RESTING_BPM[1]:
            raise FileError(
                f"column {column.position + 1} may be a time or a counter. Give the sample rate with --rate HZ; "
                f"if that column is a time, it is --rate {implied_hz:.5g}."
            )
        return True


def _counted_hz(time: Column, counter: Column) -> float | None:
    """The rate of a counter's samples, by times that are too unsteady to place them."""
    times = place([np.column_stack([time.values, counter.values])], Clock.counting(counter.values)).samples
    known = np.flatnonzero(np.isfinite(times))
    period, unit_s = rough_period(np.interp(np.arange(len(times)), known, times[known])), _unit_s(time)
    return 1 / (period * unit_s) if period and unit_s else None


def _rate_in_column(columns: Sequence[Column]) -> float | None:
    rates = (np.unique(column.values[np.isfinite(column.values)]) for column in columns if is_rate_name(column.name))
    return next((float(values[0]) for values in rates if len(values) == 1), None)


def _steps(column: Column) -> Floats:
    return np.diff(column.values[~np.isnan(column.values)])


def _named_unit_s(column: Column) -> float | None:
    if column.is_time_of_day:
        return 1.0
    if len(column.values) and _UNIX_TIME_MS[0] < column.values[-1] < _UNIX_TIME_MS[1]:
        return 1e-3
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", column.name).casefold())
    units_s = (unit_s for unit_s, names in _NAMED_UNITS.items() if any(re.fullmatch(names, word) for word in words))
    # PhysioNet's tables count in units such as `0.004 sec`.
    factor = re.search(r"\((\d*\.?\d+) ", column.name)
    return next((unit_s * (float(factor[1]) if factor else 1) for unit_s in units_s), None)


def _unit_s(column: Column) -> float | None:
    period, (lowest, highest) = rough_period(column.values), _PLAUSIBLE_HZ
    # A tick may be of any length, so a rate that is too slow more likely means another unit.
    lowest = _SLOWEST_TICKED_HZ if "tick" in column.name.casefold() else lowest
    plausible = (unit_s for unit_s in _TIME_UNITS if period and lowest <= 1 / (period * unit_s) < highest)
    return _named_unit_s(column) or next(plausible, None)


def _implied_hz(column: Column) -> float | None:
    period, unit_s = rough_period(column.values), _unit_s(column)
    return 1 / (period * unit_s) if period and unit_s else None


def _is_named_time(column: Column) -> bool:
    return column.is_time_of_day or is_time_name(column.name)


def _is_host(column: Column) -> bool:
    return column.is_arrival or is_host_name(column.name)


def _counts_by_one(column: Column) -> bool:
    """Each row, or each packet of rows. A clock in milliseconds at a little under 1 kHz often skips one."""
    steps = _steps(column)
    moves = steps[steps != 0]
    if len(moves) < _MIN_CLOCK_ROWS or (len(moves) < 0.8 * len(steps) and _is_named_time(column)):
        return False
    return bool(np.mean(moves == 1) > 0.85 and np.sum(steps == 2) - np.sum(steps == 0) < 0.01 * len(steps))


def _is_counter(column: Column) -> bool:
    is_named = is_counter_name(column.name) and not np.any(_steps(column) % 1)
    return (is_named or _counts_by_one(column)) and _named_unit_s(column) is None


def _may_count(column: Column) -> bool:
    steps = _steps(column)
    usual = np.median(steps) if len(steps) else 0
    is_even = usual >= 1 and not usual % 1 and np.mean(steps % usual != 0) < 0.002
    return bool(is_even and not _is_named_time(column) and _named_unit_s(column) is None)


def _is_disordered(column: Column) -> bool:
    """Not so a time that goes round, nor the time since the row before, which rises and falls among a few values."""
    steps = _steps(column)
    is_interval = np.sum(steps > 0) > np.sum(steps < 0) / 2 and len(np.unique(column.values)) < len(steps) / 20
    return bool((steps < 0).any() and not is_interval and not _goes_round(steps))


def _is_reversed(column: Column) -> bool:
    steps = _steps(column)
    return len(steps) >= _MIN_CLOCK_ROWS and (not column.name or is_counter_name(column.name)) and all(steps < 0)


def _goes_round(steps: Floats) -> bool:
    falls = steps[steps < 0]
    return bool(_LEAST_WRAPS <= len(falls) < len(steps) / 2 and np.median(falls) < -0.75 * np.ptp(np.cumsum(steps)))


def _is_shared(column: Column) -> bool:
    """Whether all rows of a packet bear one stamp."""
    return bool(np.mean(_steps(column) == 0) > 0.2)


def _rises(column: Column) -> bool:
    """A count of beats rises too, but rests too long to pass for a clock."""
    steps = _steps(column)
    rises, falls = steps[steps > 0], steps[steps < 0]
    if len(steps) >= _MIN_CLOCK_ROWS and np.mean(steps == 1) > 0.85:
        return True
    if len(falls) > 0.1 * len(rises) and steps.sum() <= np.ptp(np.cumsum(steps)) / 2:
        return False
    # Taken for a clock, a counter that wraps again and again would break the signal at each turn.
    if _goes_round(steps) or not rough_period(column.values):
        return False
    if _is_named_time(column) or len(rises) >= max(_MIN_CLOCK_ROWS, len(steps) / 20):
        return True
    # Packets are counted at even steps, or stamped in proportion to their size.
    most_unsteady = 0.01 if np.median(rises) == 1 else 0.2
    is_often = len(rises) >= max(_MIN_CLOCK_ROWS, len(steps) / _LARGEST_PACKET)
    return is_often and _unsteadiness(column) < most_unsteady


def _unsteadiness(column: Column) -> float:
    """How much the pace varies from one tick to the next. A packet's stamp is that of its first or its last sample."""
    steps = _steps(column)
    ticks = np.flatnonzero(steps)
    if len(ticks) < 2 or np.median(steps[ticks]) < 0:
        return math.inf
    paces = (moves / np.diff(ticks) for moves in (steps[ticks[1:]], steps[ticks[:-1]]))
    return min(float(np.minimum(np.abs(each / (np.median(each) or 1) - 1), 1).mean()) for each in paces)
