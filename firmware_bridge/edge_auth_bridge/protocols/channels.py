"""Which input of a board the electrodes are on. Users count channels from 1; columns count from 0."""

import numpy as np

from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.protocols.base import Protocol
from edge_auth_bridge.recording import Floats

# Long enough to hold a beat at any resting heart rate.
_WINDOW_S = 2.0
_SMOOTHING_S = 0.02
_ECHO_CORRELATION = 0.7


def column_of(channel: int | str, columns: int, protocol: Protocol) -> int:
    """The column of a channel given as 2, "2" or "A2"."""
    digits = str(channel).upper().removeprefix("A")
    number = int(digits) if digits.isdecimal() and len(digits) < 3 else 0
    if number == protocol.usual_channel and columns == 1:
        return 0
    if not 1 <= number <= columns:
        choice = f"give 1 to {columns}" if columns > 1 else "give 1"
        raise SensorError(f"This {protocol.name} stream has no channel {channel}. Leave --channel out, or {choice}.")
    return number - 1


def beat_strengths(rows: Floats, rate_hz: float) -> Floats:
    """For each column, how far its steepest slopes stand out from the usual ones; zero for hum, noise and drift.

    An open input echoes its neighbour, only weaker, so the strength keeps the signal's scale.
    """
    rows = _complete(rows)
    width = max(1, round(_SMOOTHING_S * rate_hz))
    if len(rows) < 10 * width:
        return np.zeros(rows.shape[1])
    # The difference of two neighbouring 20 ms means passes the QRS and cancels most mains hum.
    sums = np.cumsum(rows - rows[0], axis=0)
    slopes = np.abs(sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]) / width
    usual, steep = np.percentile(slopes, (50, 99), axis=0)
    strengths: Floats = np.where(steep > 6 * usual, steep - usual, 0)
    return strengths


def best_channel(rows: Floats, rate_hz: float, usual: int = 0) -> int:
    """The column with the clearest beats. It is `usual` unless another one is plainly better."""
    return _best(beat_strengths(rows, rate_hz), usual)


class ChannelFollower:
    """Keeps choosing while the stream runs, because nobody may be touching the electrodes when a port is opened."""

    def __init__(self, column: int) -> None:
        self.column = column
        self._window: list[Floats] = []
        self._is_first = True
        self._has_beaten = False
        self._rival: int | None = None

    def pick(self, rows: Floats, rate_hz: float) -> Floats:
        """The chosen column of the next rows. A change of column starts with a gap."""
        before = None if self._is_first else self.column
        self._window.append(rows)
        if self._is_first or sum(map(len, self._window)) >= _WINDOW_S * rate_hz:
            self._reconsider(np.vstack(self._window), rate_hz)
            self._window, self._is_first = [], False
        return rows[:, self.column] if before in (None, self.column) else np.full(len(rows), np.nan)

    def _reconsider(self, rows: Floats, rate_hz: float) -> None:
        strengths = beat_strengths(rows, rate_hz)
        best = _best(strengths, self.column)
        if best == self.column:
            self._has_beaten |= bool(strengths[best])
            self._rival = None
        elif strengths[self.column] and self._has_beaten and not _is_echo(rows, self.column, best):
            self._rival = None
        elif self._has_beaten and self._rival != best:
            # One knock on an open input must not take the place of a channel that has shown beats.
            self._rival = best
        else:
            self.column, self._has_beaten, self._rival = best, True, None


def _best(strengths: Floats, usual: int) -> int:
    return int(strengths.argmax()) if strengths.max() > 1.05 * strengths[usual] else usual


def _is_echo(rows: Floats, column: int, source: int) -> bool:
    rows = _complete(rows)
    return bool(abs(np.corrcoef(rows[:, column], rows[:, source])[0, 1]) > _ECHO_CORRELATION)


def _complete(rows: Floats) -> Floats:
    complete: Floats = rows[~np.isnan(rows).any(axis=1)]
    return complete
