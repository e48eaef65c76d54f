"""Signal from just before a claim: fingers are often on the sensor before the badge is shown."""

from collections import deque

import numpy as np

from edge_auth.signal.analysis import Analysis, analyse
from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.recording import Recording, join

PRE_TRIGGER_S = 3.0

_BEAT = np.arange(round(-0.15 * RATE_HZ), round(0.35 * RATE_HZ))
_MISSED_BEAT = 1.5  # times the usual interval
_MAX_DEPARTURE = 0.35  # of any one beat from the typical beat, as a share of that beat's size


class PreTriggerBuffer:
    """The last PRE_TRIGGER_S of the stream."""

    def __init__(self) -> None:
        self._chunks: deque[Recording] = deque()
        self._seconds = 0.0

    def add(self, chunk: Recording) -> None:
        self._chunks.append(chunk)
        self._seconds += chunk.seconds
        while self._seconds - self._chunks[0].seconds >= PRE_TRIGGER_S:
            self._seconds -= self._chunks.popleft().seconds

    def current_touch(self) -> Recording | None:
        """What came since contact was last broken; None if it is broken now."""
        if not self._chunks:
            return None
        recent = join(list(self._chunks)).last(PRE_TRIGGER_S)
        start = 1 + np.flatnonzero(np.isnan(recent.samples)).max(initial=-1)
        return Recording(recent.samples[start:], recent.rate_hz) if start < len(recent.samples) else None


def has_heartbeat(signal: Recording) -> bool:
    return analyse(signal).problem is None


def as_one_touch(earlier: Recording, later: Recording) -> Analysis | None:
    """The analysis of both together, if one heart beats right through them.

    Many sensors do not report lifted fingers, so the beats must show it. A wrong no only costs a second, so the test
    is a strict one.
    """
    analysis = analyse(join([earlier, later]))
    if analysis.problem or analysis.contact_share < 1:
        return None
    beats, intervals = analysis.beats, np.diff(analysis.beats)
    whole = beats[(beats + _BEAT[0] >= 0) & (beats + _BEAT[-1] < len(analysis.trace))]
    if len(whole) < 3 or whole[-1] < earlier.seconds * RATE_HZ or intervals.max() > _MISSED_BEAT * np.median(intervals):
        return None
    shapes = analysis.trace[whole[:, None] + _BEAT]
    shapes -= shapes.mean(axis=1, keepdims=True)
    typical = np.median(shapes, axis=0)
    return (
        analysis if np.linalg.norm(shapes - typical, axis=1).max() < _MAX_DEPARTURE * np.linalg.norm(typical) else None
    )
