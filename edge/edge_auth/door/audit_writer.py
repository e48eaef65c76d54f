"""Takes the door's notes to the terminal or journal, and to the audit log."""

import logging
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

_logger = logging.getLogger(__name__)


class AuditWriter:
    """Of events that are cheap to cause, it writes FLOOD_LIMIT of a kind and name a window, and counts the rest."""

    def __init__(self, append: Callable[[Note], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._append = append
        self._clock = clock
        self._window_start_s = clock()
        self._counts: Counter[tuple[Event, str | None]] = Counter()
        self._problem: str | None = None

    def write(self, note: Note) -> None:
        """Never raises."""
        if self._clock() - self._window_start_s > FLOOD_WINDOW_S or note.event is Event.STOPPED:
            self._close_window()
        if note.event in _CHEAP_EVENTS:
            self._counts[note.event, note.name] += 1
        if self._counts[note.event, note.name] <= FLOOD_LIMIT:
            self._put(note)

    def _close_window(self) -> None:
        for (event, name), count in self._counts.items():
            if count > FLOOD_LIMIT:
                self._put(Note(Event.LEFT_OUT, name, f"{count - FLOOD_LIMIT} more of {event} in ten minutes"))
        self._counts.clear()
        self._window_start_s = self._clock()

    def _put(self, note: Note) -> None:
        _logger.info("%s", printable(": ".join(filter(None, (note.event, note.name, note.detail)))))
        try:
            self._append(note)
            self._problem = None
        except Exception as error:  # the door goes on without its log, though it then accepts nobody
            if (problem := describe(error)) != self._problem:
                _logger.warning("not logging: %s", printable(problem))
            self._problem = problem
