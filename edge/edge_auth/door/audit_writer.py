"""Takes the door's notes to the terminal or journal, and to the audit log."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable

from edge_auth.audit.entry import Event, Note
from edge_auth.errors import describe
from edge_auth.text import printable

# Anyone outside, or a loose cable, can cause these at will. Unlimited, they would push all else out of the log.
_CHEAP_EVENTS = (
    Event.REFUSED,
    Event.TRY_AGAIN,
    Event.LOCKED_OUT,
    Event.ALARM,
    Event.FAULT,
    Event.CONNECTED,
    Event.FORCED_OPEN,
    Event.ALARM_CLEARED,
)
FLOOD_WINDOW_S = 600.0
FLOOD_LIMIT = 30
# An unknown badge after such a pause is logged beyond the limit, or the last one's number would be given to a newcomer.
BADGE_PAUSE_S = 10.0

_logger = logging.getLogger(__name__)


class AuditWriter:
    """Of events that are cheap to cause, it writes FLOOD_LIMIT of a kind and name a window, and counts the rest."""

    def __init__(self, append: Callable[[Note], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._append = append
        self._clock = clock
        self._window_start_s = clock()
        self._counts: Counter[tuple[Event, str | None]] = Counter()
        self._left_out: Counter[tuple[Event, str | None]] = Counter()
        self._badge_s = -math.inf
        self._problem: str | None = None
        self._unwritten = 0

    def write(self, note: Note) -> None:
        """Never raises."""
        if self._clock() - self._window_start_s > FLOOD_WINDOW_S or note.event is Event.STOPPED:
            self._close_window()
        kind, is_lone_badge = (note.event, note.name), False
        if note.event in _CHEAP_EVENTS:
            self._counts[kind] += 1
        if note.unknown_badge is not None:
            is_lone_badge, self._badge_s = self._clock() - self._badge_s >= BADGE_PAUSE_S, self._clock()
        if self._counts[kind] <= FLOOD_LIMIT or is_lone_badge:
            self._put(note)
        else:
            self._left_out[kind] += 1

    def _close_window(self) -> None:
        for (event, name), count in self._left_out.items():
            self._put(Note(Event.LEFT_OUT, name, f"{count} more of {event} in ten minutes"))
        self._counts.clear()
        self._left_out.clear()
        self._window_start_s = self._clock()

    def _put(self, note: Note) -> None:
        _logger.info("%s", printable(": ".join(filter(None, (note.event, note.name, note.detail)))))
        try:
            if self._unwritten:
                detail = f"{self._unwritten} that only the journal has: {self._problem}"
                self._append(Note(Event.LEFT_OUT, detail=detail))
                self._problem, self._unwritten = None, 0
            self._append(note)
        except Exception as error:  # the door goes on without its log, though it then accepts nobody
            self._unwritten += 1
            if (problem := describe(error)) != self._problem:
                _logger.warning("not logging: %s", printable(problem))
            self._problem = problem
