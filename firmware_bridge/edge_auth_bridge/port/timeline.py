"""Decoded blocks and their arrival times become an even, fresh signal. Free of I/O and of clocks."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from edge_auth_bridge.channels.waveform import Kind, kind_of
from edge_auth_bridge.port.claims import TOLERANCE, Claim, Claims
from edge_auth_bridge.port.pace import Pace, fit, last_steady_start, measure
from edge_auth_bridge.protocols.base import Block, Decoder, stack
from edge_auth_bridge.protocols.timing import Grid
from edge_auth_bridge.recording import Floats

# How much of a steady stream a measurement needs: to find a rate, to confirm a known one, and to refuse one.
_FIRST_SPAN_S, _CONFIRMING_SPAN_S, _REFUSING_SPAN_S = 1.2, 0.3, 2.5
_LEAST_ARRIVALS = 4
# A new stretch this long replaces any earlier measurement, so that the rate follows a drifting oscillator.
_TRUSTED_SPAN_S = 4.0
_MOST_ARRIVALS = 300
# Beyond the usual wait between arrivals, a stream this far behind has lost data, and this far ahead is a backlog.
_SLACK_S = 0.1
# A stream may drift from its measured pace by this share before the difference adds up to a break.
_DRIFT = 0.03
_LONGEST_GAP_S = 4.0
# Some sketches slow down without contact. Their pace then says nothing, and this one stands in for it.
_SLOWEST_HZ, _STAND_IN_HZ = 89, 250.0


class Timeline:
    """Readings are held back until their pace is measured and bears out every rate that is claimed for them."""

    def __init__(
        self, decoder: Decoder, baud: int, given_rate_hz: float | None, fixed_rate_hz: float | None = None
    ) -> None:
        self._decoder = decoder
        self._baud = baud
        self._claims = Claims(decoder, given_rate_hz, fixed_rate_hz)
        self.pace: Pace | None = None
        # Set for good once the pace has plainly contradicted a claim. It completes "The sensor ...".
        self.refusal: str | None = None
        # Whether `pace` was ever measured on readings, and whether the stream has run unbroken since.
        self._is_known = self._is_checked = False
        self._contact = False
        # Time, rows so far and bytes so far, for each arrival since the last break.
        self._arrivals: deque[tuple[float, float, float]] = deque(maxlen=_MOST_ARRIVALS)
        self._last_arrival_s = 0.0
        self._next_fit_s = 0.0
        self._lateness_s = 0.0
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
        return self._claims.rate(self.pace.rows_hz)

    def add(self, data: bytes, arrived_s: float) -> None:
        said = self._said()
        block = self._decoder.feed(data)
        if said != self._said() and self._is_checked:
            self._break()
        if not len(block.rows) or self.refusal:
            return
        waited_s, self._last_arrival_s = arrived_s - self._last_arrival_s, arrived_s
        # Lead-off lines are shorter and need no conversion, so their pace says nothing. Our sketch has a timer.
        contact = bool(self._decoder.stated_rate_hz) or not np.isnan(block.rows).all()
        if contact != self._contact:
            self._contact = contact
            self._restart()
        if self.pace is None or (contact and not self._is_checked):
            self._hold(block, arrived_s)
        elif self._is_out_of_step(self.pace, block, waited_s):
            # Where in the block the break lies is unknown, so all of it goes.
            self._ready.append(_blank(self.pace, block, min(waited_s, _LONGEST_GAP_S)))
            self._break()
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
        self._break()
        self._ready.clear()
        self._grid = Grid()
        self._last_arrival_s, self._after_discard = now_s, True

    def _said(self) -> object:
        return self._decoder.stated_rate_hz, self._decoder.stamped_rates_hz, self._decoder.speed

    def _is_out_of_step(self, pace: Pace, block: Block, waited_s: float) -> bool:
        slip_s = waited_s - pace.duration_s(block)
        # Slips add up, so that a pause spread over two arrivals shows, and so does another pace.
        lateness_s = self._lateness_s + slip_s
        self._lateness_s = math.copysign(max(0, abs(lateness_s) - _DRIFT * min(waited_s, pace.interval_s)), lateness_s)
        broken = abs(self._lateness_s) > _SLACK_S + pace.interval_s
        return broken or self._after_discard or (not self._contact and slip_s > waited_s / 2)

    def _hold(self, block: Block, arrived_s: float) -> None:
        self._note(block, arrived_s)
        self._held.append(block)
        if len(self._arrivals) < _LEAST_ARRIVALS:
            return
        times_s, rows, _ = np.array(self._arrivals).T
        start = last_steady_start(times_s, rows, _SLACK_S)
        self._drop_held(max(start, len(self._held) - _MOST_ARRIVALS + 1))
        needed_s = _CONFIRMING_SPAN_S if self._decoder.stated_rate_hz or self._is_known else _FIRST_SPAN_S
        if len(self._arrivals) < _LEAST_ARRIVALS or arrived_s - self._arrivals[0][0] < needed_s:
            return

        pace = self._measure()
        if pace.span_s < _FIRST_SPAN_S:
            self._confirm(pace)
        elif self._is_idle(pace):
            self._idle(pace)
        elif self._has_changed(pace):
            self._drop_held(len(self._held) // 2)
        else:
            self._judge(pace)

    def _confirm(self, pace: Pace) -> None:
        """A short measurement is enough only where it agrees, for all its doubt, with a rate that is known already."""
        doubt = pace.doubt if self._decoder.speed == 1 else 0
        if self._dispute(pace, -doubt):
            return
        if self._is_known and self.pace and abs(pace.rows_hz / self.pace.rows_hz - 1) + doubt < TOLERANCE:
            self._release(self.pace)
        elif self._decoder.stated_rate_hz:
            self._release(pace)

    def _judge(self, pace: Pace) -> None:
        if not self._dispute(pace, 0):
            self._release(pace)
        elif pace.span_s >= _REFUSING_SPAN_S:
            claim = self._dispute(pace, pace.doubt if pace.span_s < 2 * _REFUSING_SPAN_S else 0)
            self.refusal = claim.complaint(self._claims.unhurried(pace.rows_hz)) if claim else None

    def _dispute(self, pace: Pace, allowance: float) -> Claim | None:
        """The claim, if any, that the pace misses by more than its tolerance and this allowance."""
        pace_hz = self._claims.unhurried(pace.rows_hz)
        claim = self._claims.worst(pace_hz, paced_by_link=pace.bytes_hz is not None)
        return claim if claim and claim.excess(pace_hz) > allowance else None

    def _is_idle(self, pace: Pace) -> bool:
        """Some sketches mark lead-off with a constant such as 0, and dawdle meanwhile."""
        if not self._contact:
            return True
        claim = self._dispute(pace, 0)
        if self._decoder.stated_rate_hz or pace.rows_hz >= (claim.rate_hz if claim else _SLOWEST_HZ):
            return False
        return all(kind_of(column, pace.rows_hz) is not Kind.WAVE for column in stack(self._held).rows.T)

    def _idle(self, pace: Pace) -> None:
        if not self._is_known:
            self.pace = replace(pace, rows_hz=_STAND_IN_HZ, bytes_hz=None) if pace.rows_hz < _SLOWEST_HZ else pace
        assert self.pace
        self._ready.append(_blank(self.pace, self._held[-1], pace.span_s))
        self._held.clear()
        self._restart()

    def _has_changed(self, pace: Pace) -> bool:
        """Whether the stretch has no one pace, as when a backlog drains or a sketch wakes up."""
        if len(self._arrivals) < 2 * _LEAST_ARRIVALS or pace.bytes_hz:
            return False
        times_s, rows, _ = np.array(self._arrivals).T
        first_hz, second_hz = (
            fit(*half)[0] for half in zip(np.array_split(times_s, 2), np.array_split(rows, 2), strict=True)
        )
        return abs(first_hz / second_hz - 1) > TOLERANCE + 4 * pace.doubt

    def _release(self, pace: Pace) -> None:
        # Nothing shows how long the first block had been waiting.
        self._drop_held(1)
        fresh, self._held = self._held, []
        self._ready += fresh
        if pace is not self.pace and (strides := stack(fresh).strides) is not None:
            self._bytes_per_sample = float(strides.mean())
        self.pace, self._is_known, self._is_checked = pace, True, True

    def _refine(self, pace: Pace, arrived_s: float) -> None:
        span_s = arrived_s - self._arrivals[0][0]
        enough = len(self._arrivals) >= _LEAST_ARRIVALS and span_s >= min(pace.span_s, _TRUSTED_SPAN_S)
        if enough and arrived_s >= self._next_fit_s:
            self.pace = self._measure()
            self._next_fit_s = arrived_s + span_s / 8
            if self._dispute(self.pace, self.pace.doubt):
                self._break()

    def _measure(self) -> Pace:
        times_s, rows, sent_bytes = np.array(self._arrivals).T
        return measure(times_s, rows, sent_bytes, self._baud, self._claims.given_hz is not None)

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

    def _break(self) -> None:
        """What follows may come from a board that has restarted at another pace."""
        self._restart()
        self._is_checked = False

    def _restart(self) -> None:
        self._drop_held(len(self._held))
        self._arrivals.clear()
        self._lateness_s = self._next_fit_s = 0


def _blank(pace: Pace, like: Block, seconds: float) -> Block:
    count = max(1, round(seconds * pace.rows_hz))
    strides = np.full(count, (pace.bytes_hz or 0) / pace.rows_hz)
    return Block(np.full((count, like.rows.shape[1]), np.nan), strides)
