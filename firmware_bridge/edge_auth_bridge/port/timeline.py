"""Decoded blocks and their arrival times become an even, fresh signal. Free of I/O and of clocks."""

from collections import deque
from dataclasses import replace

import numpy as np

from edge_auth_bridge.port.pace import Pace, last_steady_start, measure
from edge_auth_bridge.protocols.base import Block, Decoder, stack
from edge_auth_bridge.protocols.timing import Grid
from edge_auth_bridge.recording import Floats

# How much of a steady stream the first measurement needs; less where it only serves to notice gaps.
_FIRST_SPAN_S = 1.2
_FIRST_SPAN_WITH_STATED_RATE_S = 0.3
_LEAST_ARRIVALS = 4
# A new stretch this long replaces any earlier measurement, so that the rate follows a drifting oscillator.
_TRUSTED_SPAN_S = 4.0
_MOST_ARRIVALS = 300
# Beyond the usual wait between arrivals, a stream this far behind has lost data, and this far ahead is a backlog.
_SLACK_S = 0.1
_MOST_BREAKS_IN_A_ROW = 3
_LONGEST_GAP_S = 4.0
# Some sketches slow down without contact. Their pace then says nothing, and this one stands in for it.
_SLOWEST_HZ, _STAND_IN_HZ = 100, 250.0


class Timeline:
    def __init__(self, decoder: Decoder, baud: int, given_rate_hz: float | None) -> None:
        self._decoder = decoder
        self._baud = baud
        self._given_rate_hz = given_rate_hz
        self.pace: Pace | None = None
        # Lead-off lines are shorter and need no conversion, so only a pace measured under contact holds under contact.
        self._pace_holds_for_contact = False
        self._contact = False
        # Time, rows so far and bytes so far, for each arrival since the last break.
        self._arrivals: deque[tuple[float, float, float]] = deque(maxlen=_MOST_ARRIVALS)
        self._last_arrival_s = 0.0
        self._next_fit_s = 0.0
        self._lateness_s = 0.0
        self._breaks = 0
        self._after_discard = False
        # Blocks that wait for a measurement, one for each arrival; and blocks that may be handed out.
        self._held: list[Block] = []
        self._ready: list[Block] = []
        self._grid = Grid()
        self._bytes_per_sample = 1.0

    @property
    def timing(self) -> tuple[float, str]:
        """The rate of the rows that `take` returns, and where that figure comes from."""
        assert self.pace
        if self.pace.bytes_hz:
            return self.pace.bytes_hz / self._bytes_per_sample, "paced by the link"
        rate_hz = self._given_rate_hz or self._decoder.stated_rate_hz or self.pace.rows_hz
        for stamped_hz in self._decoder.stamped_rates_hz:
            if 2 / 3 < stamped_hz / rate_hz < 3 / 2:
                return stamped_hz, "time stamps"
        if self._given_rate_hz:
            return rate_hz, "given"
        return rate_hz, "stated by the sensor" if self._decoder.stated_rate_hz else "measured"

    def add(self, data: bytes, arrived_s: float) -> None:
        block = self._decoder.feed(data)
        if not len(block.rows):
            return
        waited_s, self._last_arrival_s = arrived_s - self._last_arrival_s, arrived_s
        contact = not np.isnan(block.rows).all()
        if contact != self._contact:
            self._contact = contact
            self._restart()
        if self.pace is None or (contact and not self._pace_holds_for_contact):
            self._hold(block, arrived_s)
        elif self._is_out_of_step(self.pace, block, waited_s):
            # Where in the block the break lies is unknown, so all of it goes.
            self._ready.append(_blank(self.pace, block, min(waited_s, _LONGEST_GAP_S)))
            self._restart()
        else:
            self._ready.append(block)
            if contact:
                self._note(block, arrived_s)
                self._refine(self.pace, arrived_s)
        self._after_discard = False

    def take(self) -> Floats:
        """The rows since the last call, evenly spaced at the rate of `timing`."""
        if not self._ready or self.pace is None:
            return np.empty((0, 1))
        block, self._ready = stack(self._ready), []
        if self.pace.bytes_hz and block.strides is not None:
            return self._grid.feed(block.strides / self._bytes_per_sample, block.rows)
        self._grid = Grid()
        return block.rows

    def discard(self, now_s: float) -> None:
        """Forget what has arrived. The next block goes too: it may open with the decoder's leftovers."""
        self._restart()
        self._ready.clear()
        self._grid = Grid()
        self._last_arrival_s, self._after_discard = now_s, True

    def _is_out_of_step(self, pace: Pace, block: Block, waited_s: float) -> bool:
        slip_s = waited_s - pace.duration_s(block)
        # A pause may be spread over two arrivals, so lateness carries over, fading.
        self._lateness_s = max(0, 0.8 * self._lateness_s + slip_s)
        broken = max(self._lateness_s, -slip_s) > _SLACK_S + pace.interval_s
        if broken and self._contact:
            self._breaks += 1
            self._pace_holds_for_contact = self._breaks < _MOST_BREAKS_IN_A_ROW
        return broken or self._after_discard or (not self._contact and slip_s > waited_s / 2)

    def _hold(self, block: Block, arrived_s: float) -> None:
        self._note(block, arrived_s)
        self._held.append(block)
        if len(self._arrivals) < _LEAST_ARRIVALS:
            return
        times_s, rows, _ = np.array(self._arrivals).T
        start = last_steady_start(times_s, rows, _SLACK_S)
        self._drop_held(max(start, len(self._held) - _MOST_ARRIVALS + 1))
        needed_s = _FIRST_SPAN_WITH_STATED_RATE_S if self._decoder.stated_rate_hz else _FIRST_SPAN_S
        if len(self._arrivals) < _LEAST_ARRIVALS or arrived_s - self._arrivals[0][0] < needed_s:
            return

        pace = self._measure()
        if not self._contact and pace.rows_hz < _SLOWEST_HZ:
            pace = replace(pace, rows_hz=_STAND_IN_HZ, bytes_hz=None)
        # Nothing shows how long the first block had been waiting.
        self._drop_held(1)
        fresh, self._held = self._held, []
        self._ready += fresh
        self.pace, self._pace_holds_for_contact, self._breaks = pace, self._contact, 0
        if (strides := stack(fresh).strides) is not None:
            self._bytes_per_sample = float(strides.mean())

    def _refine(self, pace: Pace, arrived_s: float) -> None:
        span_s = arrived_s - self._arrivals[0][0]
        if span_s >= _FIRST_SPAN_S / 2:
            self._breaks = 0
        enough = len(self._arrivals) >= _LEAST_ARRIVALS and span_s >= min(pace.span_s, _TRUSTED_SPAN_S)
        if enough and arrived_s >= self._next_fit_s:
            self.pace = self._measure()
            self._next_fit_s = arrived_s + span_s / 8

    def _measure(self) -> Pace:
        times_s, rows, sent_bytes = np.array(self._arrivals).T
        return measure(times_s, rows, sent_bytes, self._baud, self._given_rate_hz is not None)

    def _note(self, block: Block, arrived_s: float) -> None:
        _, rows, sent_bytes = self._arrivals[-1] if self._arrivals else (0, 0, 0)
        more_bytes = 0 if block.strides is None else float(block.strides.sum())
        self._arrivals.append((arrived_s, rows + len(block.rows), sent_bytes + more_bytes))

    def _drop_held(self, count: int) -> None:
        for _ in range(count):
            block = self._held.pop(0)
            self._arrivals.popleft()
            if self.pace:
                self._ready.append(_blank(self.pace, block, self.pace.interval_s))

    def _restart(self) -> None:
        self._drop_held(len(self._held))
        self._arrivals.clear()
        self._lateness_s = self._next_fit_s = 0


def _blank(pace: Pace, like: Block, seconds: float) -> Block:
    count = max(1, round(seconds * pace.rows_hz))
    strides = np.full(count, (pace.bytes_hz or 0) / pace.rows_hz)
    return Block(np.full((count, like.rows.shape[1]), np.nan), strides)
