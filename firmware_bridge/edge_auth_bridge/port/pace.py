"""How fast a stream really runs, from the times at which its pieces arrive."""

from dataclasses import dataclass, replace

import numpy as np

from edge_auth_bridge.protocols.base import Block
from edge_auth_bridge.protocols.timing import BITS_PER_BYTE, SPARKFUN_BAUD
from edge_auth_bridge.recording import Floats

NOMINAL_RATES_HZ = (100, 125, 128, 130, 200, 250, 256, 300, 360, 400, 500, 512, 1000, 1024, 2000)

# How well one arrival is timed, at best.
_JITTER_S = 0.004
# An Uno's 9600 baud is 0.16% fast, and its resonator adds up to 0.5%.
_BAUD_TOLERANCE = 0.008


@dataclass(frozen=True)
class Pace:
    rows_hz: float
    # Set where the link is full, so that each reading waits for the line before it.
    bytes_hz: float | None
    span_s: float
    # The usual time between arrivals.
    interval_s: float
    # By what share the rate may be out, given how long and how punctually the stream was heard.
    doubt: float

    def duration_s(self, block: Block) -> float:
        if self.bytes_hz and block.strides is not None:
            return float(block.strides.sum()) / self.bytes_hz
        return len(block.rows) / self.rows_hz


def measure(times_s: Floats, rows: Floats, sent_bytes: Floats, baud: int, rate_is_given: bool) -> Pace:
    """The pace of a stream that had delivered so many rows and bytes by each time. Bytes are zero unless it is text."""
    span_s = float(times_s[-1] - times_s[0])
    interval_s = float(np.median(np.diff(times_s)))
    rows_hz, rows_scatter_s = fit(times_s, rows)
    doubt = (2 * _JITTER_S + rows_scatter_s) / span_s
    pace = Pace(_snap(rows_hz, NOMINAL_RATES_HZ, span_s), None, span_s, interval_s, doubt)
    if not (np.diff(sent_bytes) > 0).all():
        return pace

    bytes_hz, bytes_scatter_s = fit(times_s, sent_bytes)
    # A pseudo-terminal or a USB bridge passes on the sketch's 9600 baud whatever speed is set at this end.
    capacities_hz = (baud / BITS_PER_BYTE, SPARKFUN_BAUD / BITS_PER_BYTE)
    if not any(abs(bytes_hz / full - 1) < _BAUD_TOLERANCE + _JITTER_S / span_s for full in capacities_hz):
        return pace
    # A timer may fill the link by chance. Lines of one length fit both clocks, and then a given rate stands.
    if rate_is_given:
        link_is_clock = _is_plainly_less(bytes_scatter_s, rows_scatter_s)
    else:
        link_is_clock = not _is_plainly_less(rows_scatter_s, bytes_scatter_s)
    return replace(pace, rows_hz=rows_hz, bytes_hz=_snap(bytes_hz, capacities_hz, span_s)) if link_is_clock else pace


def fit(times_s: Floats, counts: Floats) -> tuple[float, float]:
    """Counts a second, and the scatter of the arrivals about that line.

    An arrival can be late but never early, so the line goes through the most punctual ones: a few from each third
    of the stretch. A plain regression would follow every hiccup of a busy computer.
    """
    times_s, counts = times_s - times_s[0], counts - counts[0]
    thirds = np.array_split(np.arange(len(counts)), 3)
    period_s = times_s[-1] / counts[-1]
    for _ in range(3):
        lateness_s = times_s - period_s * counts
        best = np.concatenate([part[np.argsort(lateness_s[part])[: 1 + len(part) // 6]] for part in thirds])
        centred = counts[best] - counts[best].mean()
        period_s = centred @ times_s[best] / (centred @ centred)
    lateness_s = times_s - period_s * counts
    return float(1 / period_s), float(np.median(lateness_s) - lateness_s.min())


def last_steady_start(times_s: Floats, rows: Floats, slack_s: float) -> int:
    """The index of the arrival after the last stall or backlog."""
    waits_s, gains = np.diff(times_s), np.diff(rows)
    slips_s = waits_s - gains * np.median(waits_s / gains)
    breaks = np.flatnonzero(np.abs(slips_s) > slack_s + np.median(waits_s))
    return int(breaks[-1]) + 1 if len(breaks) else 0


def _snap(measured: float, nominals: tuple[float, ...], span_s: float) -> float:
    """A nominal rate that the measurement cannot tell from its own result is the better guess."""
    nearest = min(nominals, key=lambda nominal: abs(nominal - measured))
    return float(nearest) if abs(measured / nearest - 1) < max(_JITTER_S / span_s, 0.0005) else measured


def _is_plainly_less(scatter_s: float, other_s: float) -> bool:
    return 1.5 * scatter_s + _JITTER_S / 4 < other_s
