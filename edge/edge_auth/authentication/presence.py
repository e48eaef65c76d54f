"""Whether somebody is still at the sensor. Many sensors do not report lifted fingers, and send noise or a constant."""

from edge_auth.signal.analysis import analyse
from edge_auth_bridge.recording import Recording, join

# Together they stay within the five seconds for which a signal may open the door.
WINDOW_S = 4.0
CHECK_EVERY_S = 0.5

# The log of the odds of a heart. It is far under what the gate refuses, so that a restless hand keeps its full time.
_NOBODY_ODDS = -4.0


class Presence:
    """Feed it the signal that follows an attempt's first comparison."""

    def __init__(self) -> None:
        self._chunks: list[Recording] = []
        self._due_s = WINDOW_S

    def has_left(self, chunk: Recording) -> bool:
        self._chunks.append(chunk)
        self._due_s -= chunk.seconds
        if self._due_s > 0:
            return False
        window = join(self._chunks).last(WINDOW_S)
        self._chunks, self._due_s = [window], CHECK_EVERY_S
        opinion = analyse(window).opinion
        return opinion is None or opinion.heart < _NOBODY_ODDS
