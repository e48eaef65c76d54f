"""Which signal counts for a claim: all from the badge on, and a little from before if it is the same touch."""

from collections import deque

import numpy as np

from edge_auth.signal.analysis import analyse
from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.recording import Recording, join

LOOK_BACK_S = 3.0
# Earlier signal is held back until this much has come after the badge, to show that the touch goes on.
CONFIRM_S = 1.5

_BEAT = np.arange(round(-0.15 * RATE_HZ), round(0.35 * RATE_HZ))
_MISSED_BEAT = 1.5  # times the usual interval
_MAX_DEPARTURE = 0.35  # of any one beat from the typical beat, as a share of that beat's size


class PreTriggerBuffer:
    """The last LOOK_BACK_S of the stream."""

    def __init__(self) -> None:
        self._chunks: deque[Recording] = deque()
        self._seconds = 0.0

    def add(self, chunk: Recording) -> None:
        self._chunks.append(chunk)
        self._seconds += chunk.seconds
        while self._seconds - self._chunks[0].seconds >= LOOK_BACK_S:
            self._seconds -= self._chunks.popleft().seconds

    def current_touch(self) -> Recording | None:
        """What came since contact was last broken; None if it is broken now."""
        if not self._chunks:
            return None
        recent = join(list(self._chunks)).last(LOOK_BACK_S)
        start = 1 + np.flatnonzero(np.isnan(recent.samples)).max(initial=-1)
        return Recording(recent.samples[start:], recent.rate_hz) if start < len(recent.samples) else None


class ClaimSignal:
    """Turns the chunks that follow a badge into the signal to decide on."""

    def __init__(self, earlier: Recording | None) -> None:
        self._earlier = earlier
        self._held: list[Recording] = []

    def admit(self, chunk: Recording) -> Recording | None:
        if self._earlier is None:
            return chunk
        self._held.append(chunk)
        later = join(self._held)
        if later.seconds < CONFIRM_S:
            return None
        earlier, self._earlier = self._earlier, None
        return join([earlier, later]) if is_one_touch(earlier, later.cut(0, CONFIRM_S)) else later


def has_heartbeat(signal: Recording) -> bool:
    return analyse(signal).problem is None


def is_one_touch(earlier: Recording, later: Recording) -> bool:
    """Whether one heart beats right through both. Many sensors do not report lifted fingers, so the beats must show it.

    A wrong no only costs a second or two, so the test is a strict one.
    """
    analysis = analyse(join([earlier, later]))
    if analysis.problem or analysis.contact_share < 1:
        return False
    beats, intervals = analysis.beats, np.diff(analysis.beats)
    whole = beats[(beats + _BEAT[0] >= 0) & (beats + _BEAT[-1] < len(analysis.trace))]
    if len(whole) < 3 or whole[-1] < earlier.seconds * RATE_HZ or intervals.max() > _MISSED_BEAT * np.median(intervals):
        return False
    shapes = analysis.trace[whole[:, None] + _BEAT]
    shapes -= shapes.mean(axis=1, keepdims=True)
    typical = np.median(shapes, axis=0)
    return bool(np.linalg.norm(shapes - typical, axis=1).max() < _MAX_DEPARTURE * np.linalg.norm(typical))
