"""Takes the machine's notes to the terminal or journal, and to the audit log."""

import logging
import time
from collections import Counter
from collections.abc import Callable

from edge_auth.audit.entry import Event
from edge_auth.audit.log import AuditLog
from edge_auth.door.messages import Note
from edge_auth.door.threads import describe
from edge_auth.text import printable

# Anyone outside, or a loose cable, can cause these at will. Unlimited, they would push all else out of the log.
_CHEAP_EVENTS = (
    Event.REFUSED,
    Event.TRY_AGAIN,
    Event.LOCKED_OUT,
    Event.FAULT,
    Event.CONNECTED,
    Event.FORCED_OPEN,
    Event.ALARM_CLEARED,
)
FLOOD_WINDOW_S = 600.0
FLOOD_LIMIT = 30

_logger = logging.getLogger(__name__)


class Recorder:
    def __init__(self, open_log: Callable[[], AuditLog], clock: Callable[[], float] = time.monotonic) -> None:
        self._open_log = open_log
        self._clock = clock
        self._window_start_s = clock()
        self._counts: Counter[tuple[Event, str | None]] = Counter()
        self._problem: str | None = None

    def record(self, note: Note) -> None:
        if self._clock() - self._window_start_s > FLOOD_WINDOW_S or note.event is Event.STOPPED:
            self._close_window()
        if note.event in _CHEAP_EVENTS:
            self._counts[note.event, note.name] += 1
        if self._counts[note.event, note.name] <= FLOOD_LIMIT:
            self._write(note)

    def _close_window(self) -> None:
        for (event, name), count in self._counts.items():
            if count > FLOOD_LIMIT:
                self._write(Note(Event.LEFT_OUT, name, f"{count - FLOOD_LIMIT} more of {event} in ten minutes"))
        self._counts.clear()
        self._window_start_s = self._clock()

    def _write(self, note: Note) -> None:
        _logger.info("%s", printable(": ".join(filter(None, (note.event, note.name, note.detail)))))
        try:
            self._open_log().append(note.event, note.name, note.detail)
            self._problem = None
        except Exception as error:  # the door goes on without its log, though it then accepts nobody
            if (problem := describe(error)) != self._problem:
                _logger.warning("not logging: %s", printable(problem))
            self._problem = problem
