"""What a column's values say about it: whether it was measured or made up by the sketch, and whether it beats."""

from enum import Enum, auto

import numpy as np

from edge_auth_bridge.recording import Floats

# Of a measured signal's moves, about a quarter are small ones against the main direction.
_MOST_SMALL_RETURNS = 0.04
_LEAST_COUNTS, _LEAST_COUNTING_S = 20, 1.0
# A measured signal changes this often within a QRS. A resampled flag changes twice at either edge.
_BUSY_MOVES, _BUSY_S = 6, 0.12
_MOST_MOVES_AT_EXTREMES = 0.8

_SMOOTHING_S = 0.02
_STEEP_FACTOR = 5
# What is left of pure hum once it has cancelled, as a share of its size.
_ROUNDING = 1e-3
_QRS_S = 0.12
_BEAT_INTERVAL_S = (0.25, 2.5)
# Noise may look like two beats once in so many seconds.
_CHANCE_PAIR_S = 30


class Kind(Enum):
    FLAT = auto()
    # A counter or a clock.
    COUNTER = auto()
    # A flag, a figure that is updated now and then, or too little of anything else to tell.
    STEPS = auto()
    # Something measured, be it hum or a heart.
    WAVE = auto()


def kind_of(values: Floats, rate_hz: float) -> Kind:
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    at = np.flatnonzero(steps)
    if not len(at):
        return Kind.FLAT
    if goes_one_way(steps[at]):
        is_long = len(at) >= _LEAST_COUNTS and at[-1] - at[0] >= _LEAST_COUNTING_S * rate_hz
        return Kind.COUNTER if is_long and _keeps_pace(steps) else Kind.STEPS
    is_busy = (at[_BUSY_MOVES - 1 :] - at[: 1 - _BUSY_MOVES] <= max(_BUSY_S * rate_hz, _BUSY_MOVES)).any()
    extreme = (values == values.min()) | (values == values.max())
    is_flag = np.mean(extreme[at] | extreme[at + 1]) > _MOST_MOVES_AT_EXTREMES
    return Kind.WAVE if is_busy and not is_flag else Kind.STEPS


def goes_one_way(moves: Floats) -> bool:
    """Whether these non-zero steps turn back only to wrap round, which is a longer step than those forward."""
    onward = moves if 2 * np.count_nonzero(moves > 0) >= len(moves) else -moves
    forward = np.sort(onward[onward > 0])
    small_returns = (onward < 0) & (-onward <= 1.001 * forward[int(0.8 * len(forward))])
    return bool(np.count_nonzero(small_returns) <= _MOST_SMALL_RETURNS * len(moves))


def _keeps_pace(steps: Floats) -> bool:
    """An amplifier that recovers from a knock also goes one way, but ever more slowly."""
    halves = [np.abs(half[half != 0]) for half in np.array_split(steps, 2)]
    first, second = (len(half) * np.median(half) if len(half) else 0 for half in halves)
    return bool(min(first, second) > 0.8 * max(first, second))


def slopes(values: Floats, rate_hz: float) -> Floats:
    """The difference of two neighbouring 20 ms means, which passes the QRS and cancels most mains hum."""
    width = max(1, round(_SMOOTHING_S * rate_hz))
    sums = np.cumsum(values - values[:1])
    result: Floats = (sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]) / width
    return result


def beat_strength(values: Floats, rate_hz: float) -> float:
    """How far a wave's beats stand out from its usual slopes; zero for hum, noise, drift and a single knock.

    An open input echoes its neighbour, only weaker, so the strength keeps the signal's scale.
    """
    return _beats(values, rate_hz)[0]


def beat_interval_s(values: Floats, rate_hz: float) -> float | None:
    """The usual time between the beats, if there are any."""
    strength, intervals_s = _beats(values, rate_hz)
    return float(np.median(intervals_s)) if strength else None


def _beats(values: Floats, rate_hz: float) -> tuple[float, Floats]:
    """A beat is a steep slope that turns steeply back within a QRS, and it takes two at a heart's distance."""
    values = values[np.isfinite(values)]
    slope = slopes(values, rate_hz)
    # Time at a rail or at rest would make any noise beside it stand out.
    sizes = np.abs(slope[slope != 0])
    if len(sizes) < _BEAT_INTERVAL_S[0] * rate_hz:
        return 0, sizes[:0]
    ranks = [len(sizes) // 2, len(sizes) * 49 // 50]
    usual, steep = np.partition(sizes, ranks)[ranks]
    at = np.flatnonzero(np.abs(slope) > max(_STEEP_FACTOR * usual, steep / 3, _ROUNDING * np.ptp(values)))
    turns = at[1:][(slope[at[1:]] * slope[at[:-1]] < 0) & (np.diff(at) <= _QRS_S * rate_hz)]
    intervals_s = np.diff(turns) / rate_hz
    shortest_s, longest_s = _BEAT_INTERVAL_S
    pairs_s = intervals_s[(shortest_s <= intervals_s) & (intervals_s <= longest_s)]
    return float(steep - usual) if len(pairs_s) > len(slope) / rate_hz // _CHANCE_PAIR_S else 0, pairs_s
