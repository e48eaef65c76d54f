"""Tell a table's signal from its clocks, counters and flags, and make a recording of it."""

import re
from collections.abc import Sequence

import numpy as np

from edge_auth_bridge.channels.names import is_time_name
from edge_auth_bridge.files.channels import choose_column
from edge_auth_bridge.files.contents import Options
from edge_auth_bridge.files.table.clock import place_counted, place_timed, required_period, rough_period
from edge_auth_bridge.files.table.rows import Column, Table
from edge_auth_bridge.recording import Floats, Recording

_TIME_UNITS = {
    1.0: r"s|sec|secs|seconds",
    1e-3: r"ms|msec|millis|milliseconds",
    1e-6: r"[uμ]s|usec|micros|microseconds",
    1e-9: r"ns|nanos|nanoseconds",
}
# The units are a factor of 1000 apart, so exactly one of them puts an unnamed clock in this range.
_PLAUSIBLE_HZ = (5, 5000)
_UNIX_TIME_MS = (1e12, 4e12)
_COMMON_RATE_HZ = 250
_MIN_CLOCK_ROWS = 10
_LEAST_WRAPS = 3


def read_table(table: Table, options: Options, stated_hz: float | None = None) -> Recording:
    """`stated_hz` is the rate in the file's header; a time column knows better."""
    signal = find_signal(table, options, stated_hz)
    clock = find_clock(table)
    if clock is None:
        rate_hz = options.settle_rate(stated_hz)
        return Recording(table.read([signal])[1][0], rate_hz)

    values, stamps = table.read([signal, clock])[1]
    unit_s = _named_unit_s(clock)
    if unit_s is None and _is_counter(clock):
        return Recording(place_counted(values, stamps), options.settle_rate(stated_hz))
    recording = place_timed(values, stamps * (unit_s or _likely_unit_s(clock, options, stated_hz)))
    return Recording(recording.samples, options.settle_rate(recording.rate_hz))


def find_signal(table: Table, options: Options, stated_hz: float | None = None) -> Column:
    signals = [column for column in table.columns if not (_is_clock(column) or _is_named_time(column))]
    names, values = [column.name for column in signals], [column.values for column in signals]
    return signals[choose_column(names, values, options.channel, options.rate_hz or stated_hz or _rough_rate_hz(table))]


def find_clock(table: Table) -> Column | None:
    """The steadiest clock, which is the sensor's own where a phone's stands beside it. Any time beats a counter."""
    clocks = [column for column in table.columns if _is_clock(column) or _is_broken_clock(column)]
    return min(clocks, key=lambda column: (_is_mere_counter(column), _unsteadiness(column)), default=None)


def _steps(column: Column) -> Floats:
    return np.diff(column.values[~np.isnan(column.values)])


def _words(name: str) -> Sequence[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def _named_unit_s(column: Column) -> float | None:
    if column.is_time_of_day:
        return 1.0
    if _UNIX_TIME_MS[0] < column.values[0] < _UNIX_TIME_MS[1]:
        return 1e-3
    words = _words(column.name)
    return next((unit_s for unit_s, names in _TIME_UNITS.items() if any(re.fullmatch(names, w) for w in words)), None)


def _is_named_time(column: Column) -> bool:
    return column.is_time_of_day or is_time_name(column.name)


def _is_counter(column: Column) -> bool:
    steps = _steps(column)
    return len(steps) >= _MIN_CLOCK_ROWS and bool(np.mean(steps == 1) > 0.9 and np.mean(steps == 2) < 0.01)


def _is_mere_counter(column: Column) -> bool:
    return _is_counter(column) and _named_unit_s(column) is None


def _is_clock(column: Column) -> bool:
    """No signal keeps rising. A count of beats does, but rests too long to pass for a clock unless it is named so."""
    steps = _steps(column)
    enough_ticks = np.sum(steps > 0) >= (2 if _is_named_time(column) else max(_MIN_CLOCK_ROWS, len(steps) / 20))
    return _is_counter(column) or (bool(enough_ticks) and rough_period(steps) is not None and not _goes_round(column))


def _goes_round(column: Column) -> bool:
    """Taken for a clock, a counter that wraps again and again would break the signal at each turn."""
    steps = _steps(column)
    falls = steps[steps < 0]
    return len(falls) >= _LEAST_WRAPS and bool(np.median(falls) < -0.75 * np.ptp(np.cumsum(steps)))


def _is_broken_clock(column: Column) -> bool:
    """Times that fall or cannot be read must be refused: passing over them would hide the gaps."""
    return _is_named_time(column) and bool(np.any(_steps(column) < 0) or np.isnan(column.values).all())


def _unsteadiness(column: Column) -> float:
    steps = _steps(column)
    period = rough_period(steps)
    return float(np.median(np.abs(steps / period - 1))) if period else np.inf


def _likely_unit_s(clock: Column, options: Options, stated_hz: float | None) -> float:
    period = required_period(_steps(clock))
    return _plausible_unit_s(period) or 1 / (period * options.settle_rate(stated_hz))


def _plausible_unit_s(period: float) -> float | None:
    lowest, highest = _PLAUSIBLE_HZ
    return next((unit_s for unit_s in _TIME_UNITS if lowest <= 1 / (period * unit_s) < highest), None)


def _rough_rate_hz(table: Table) -> float:
    """Good enough to look for beats with."""
    clock = find_clock(table)
    period = rough_period(_steps(clock)) if clock else None
    unit_s = _plausible_unit_s(period) if period else None
    return 1 / (period * unit_s) if period and unit_s else _COMMON_RATE_HZ
