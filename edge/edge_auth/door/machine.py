"""The door's states, free of I/O: inputs and a monotonic time go in, actions come out.

Three small machines run side by side: the person's Entry, the Lock, and the Leaf as its contact sees it. Each state has
at most one deadline. Who may come in is not decided here; entries go out as `Decide`, and come back as `Granted` or
`Denied`. docs/architecture.md has the diagram.

The lock is released in one place, `_release`, for one of four causes: a grant for the entry that is open, the exit
button, an administrator's order, or a remote command where the owner allows it. A cause older than MAX_INPUT_AGE_S is
dropped, and each release has its end set before it starts. So has a hold, which is renewed every second from the store,
and ends when that stops.
"""

import math
from enum import Enum, auto
from typing import Generic, TypeVar

from edge_auth.audit.entry import Event
from edge_auth.door import messages as m
from edge_auth.door.config.tables import Wiring
from edge_auth.door.messages import Cue, Part
from edge_auth.members.rules import Mode
from edge_auth.results import Reason

CLAIM_S = 50.0  # a backstop: an authentication ends sooner by itself, unless its signal or the store has stalled
SENSOR_WAIT_S = 8.0  # long enough for a sensor that is just coming back
CUE_S = 2.0
REST_S = 2.0
REPEAT_S = 0.5  # some readers send a badge again and again while it is near
LATCH_S = 2.0
HOLD_S = 4.0
# A noisy reader must leave most of the log's share for faults to the other parts.
UNREADABLE_WINDOW_S, UNREADABLE_LIMIT = 600.0, 10

_TRY_AGAIN = (Reason.FAILURE_TO_ACQUIRE, Reason.CANCELLED)


class Entry(Enum):
    """How far the person at the door has got."""

    IDLE = auto()
    DECIDING = auto()
    SHOWING = auto()  # the result
    RESTING = auto()  # time to lift the fingers before they count as a new touch


class Lock(Enum):
    """What the relay was last told."""

    LOCKED = auto()
    RELEASED = auto()
    USED = auto()  # still released, and the door has opened
    HELD = auto()  # released by the door's mode, however often it opens
    LATCHING = auto()  # locked, but a door that was pushed in the last moment opens just now


class Leaf(Enum):
    """The door itself, as its contact sees it."""

    UNKNOWN = auto()
    CLOSED = auto()
    OPEN = auto()
    FORCED = auto()
    HELD_OPEN = auto()


_RELEASED = (Lock.RELEASED, Lock.USED, Lock.HELD)
_ALARMS = (Leaf.FORCED, Leaf.HELD_OPEN)
_State = TypeVar("_State")


class _Timed(Generic[_State]):
    def __init__(self, state: _State) -> None:
        self.enter(state)

    def enter(self, state: _State, until_s: float = math.inf) -> None:
        self.state, self.until_s = state, until_s


class DoorMachine:
    """One door. Call `handle` for each input, and with TimePassed at `next_deadline_s`."""

    def __init__(self, config: Wiring) -> None:
        self._config = config
        self._entry, self._lock, self._leaf = _Timed(Entry.IDLE), _Timed(Lock.LOCKED), _Timed(Leaf.UNKNOWN)
        self._now_s = 0.0
        self._actions: list[m.Action] = []
        self._healthy: dict[Part, bool] = {}
        # The requests of the open entry: what began it, and any digits since.
        self._requests = range(1, 1)
        self._entry_badge: str | None = None
        self._last_badge = ("", -math.inf)
        self._unreadable: dict[str, float] = {}  # what was logged lately, and when
        self._result_cue = Cue.IDLE
        self._shown: Cue | None = None
        self._reported: m.Status | None = None
        self._mode: Mode | None = Mode.NORMAL
        self._logged_mode = Mode.NORMAL
        self._hold_was_ended = False
        self._release_until_s = -math.inf

    @property
    def next_deadline_s(self) -> float | None:
        """When `handle` must be called again, if no input comes first."""
        due_s = min(self._entry.until_s, self._lock.until_s, self._leaf.until_s)
        return due_s if due_s < math.inf else None

    def handle(self, message: m.Input, now_s: float) -> list[m.Action]:
        """Take one input, and return what the caller must do, in order."""
        self._actions = []
        while (due_s := self.next_deadline_s) is not None and due_s <= now_s:
            self._now_s = due_s
            self._time_out()
        self._now_s = now_s
        if isinstance(message, m.Perishable) and message.at_s is not None and now_s - message.at_s > m.MAX_INPUT_AGE_S:
            self._on_late(message)
        else:
            self._receive(message)
        self._report()
        return self._actions

    def _time_out(self) -> None:
        if self._lock.until_s == self._now_s:
            self._relock() if self._lock.state in _RELEASED else self._lock.enter(Lock.LOCKED)
        elif self._leaf.until_s == self._now_s and self._lock.state is Lock.HELD and self._config.contact:
            self._leaf.enter(self._leaf.state, self._now_s + self._config.contact.held_open_s)
        elif self._leaf.until_s == self._now_s:
            self._leaf.enter(Leaf.HELD_OPEN)
            self._actions.append(m.Note(Event.HELD_OPEN))
        elif self._entry.state is Entry.DECIDING:
            self._drop_claim("no decision in time" if self._healthy.get(Part.SENSOR) else "no sensor")
        elif self._entry.state is Entry.SHOWING:
            self._entry.enter(Entry.RESTING, self._now_s + REST_S)
        else:
            self._entry.enter(Entry.IDLE)

    def _receive(self, message: m.Input) -> None:
        match message:
            case m.BadgeShown():
                self._on_badge(message)
            case m.DigitsTyped():
                self._request(message)
            case m.Touched() if self._config.door.touch_only and self._entry.state is Entry.IDLE:
                if self._lock.state not in _RELEASED:
                    self._request(message)
            case m.Granted(request) if self._is_awaited(request):
                admitted = self._pass_badge(message) if self._config.osdp else self._release(message.proof, message)
                self._show_result(Cue.WELCOME if admitted else Cue.TRY_AGAIN)
            case m.Denied(request, reason) if self._is_awaited(request) and request == self._requests[-1]:
                self._show_result(Cue.TRY_AGAIN if reason in _TRY_AGAIN else Cue.NO)
            case m.ExitPressed():
                self._release("exit button")
            case m.RemoteCommand(unlock=True) if self._config.mqtt and self._config.mqtt.remote_unlock:
                self._release_from_afar("remote command")
            case m.RemoteCommand(unlock=False):
                self._lock_from_afar()
            case m.UnlockOrdered(by):
                self._release_from_afar(f"ordered by {by}")
            case m.ModeIs():
                self._on_mode(message)
            case m.DoorMoved(is_open) if is_open != self._is_open:
                self._on_door_opened() if is_open else self._on_door_closed()
            case m.Unreadable(part, why):
                self._on_unreadable(f"{part}: it sent {why}")
            case m.Health(part, problem) if self._healthy.get(part) != (problem is None):
                self._on_health_changed(part, problem)

    def _on_late(self, message: m.Perishable) -> None:
        match message:
            case m.Granted(request):
                self._note(Event.TRY_AGAIN, "the decision came too late", message)
                if self._is_awaited(request):
                    self._show_result(Cue.TRY_AGAIN)
            case m.RemoteCommand(unlock=False):
                self._lock_from_afar()
            case m.ModeIs(mode) if mode is not Mode.OPEN:
                self._on_mode(message)
            case m.RemoteCommand() | m.UnlockOrdered():
                self._note(Event.TRY_AGAIN, "a remote command came too late")
            case m.BadgeShown() | m.DigitsTyped() | m.ExitPressed():
                self._note(Event.TRY_AGAIN, "a badge, key or button came too late")

    # The entry

    def _on_badge(self, badge: m.BadgeShown) -> None:
        (last_text, last_s), self._last_badge = self._last_badge, (badge.text, self._now_s)
        is_repeat = badge.text == last_text and self._now_s < last_s + REPEAT_S
        if not is_repeat and not (self._entry.state is Entry.DECIDING and self._entry_badge == badge.text):
            self._request(badge)

    def _on_unreadable(self, detail: str) -> None:
        self._unreadable = {
            text: at_s for text, at_s in self._unreadable.items() if self._now_s - at_s < UNREADABLE_WINDOW_S
        }
        if detail not in self._unreadable and len(self._unreadable) < UNREADABLE_LIMIT:
            self._unreadable[detail] = self._now_s
            self._note(Event.FAULT, detail)

    def _request(self, entry: m.BadgeShown | m.DigitsTyped | m.Touched) -> None:
        # A PIN that is typed just as the ECG is accepted must not cost that grant.
        goes_on = self._entry.state is Entry.DECIDING and isinstance(entry, m.DigitsTyped)
        number = self._requests.stop
        self._requests = range(self._requests.start if goes_on else number, number + 1)
        self._entry_badge = entry.text if isinstance(entry, m.BadgeShown) else None
        can_go_on = self._healthy.get(Part.SENSOR) or self._config.has_keys
        self._entry.enter(Entry.DECIDING, self._now_s + (CLAIM_S if can_go_on else SENSOR_WAIT_S))
        self._actions.append(m.Decide(number, entry))

    def _is_awaited(self, request: int) -> bool:
        return self._entry.state is Entry.DECIDING and request in self._requests

    def _drop_claim(self, why: str) -> None:
        if self._entry.state is Entry.DECIDING:
            self._actions.append(m.DropClaim(why))
            self._show_result(Cue.TRY_AGAIN)

    def _show_result(self, cue: Cue) -> None:
        self._entry.enter(Entry.SHOWING, self._now_s + CUE_S)
        self._result_cue = cue
        self._shown = None  # two denials in a row are two signals

    # The lock

    def _pass_badge(self, grant: m.Granted) -> bool:
        if not (grant.badge and self._healthy.get(Part.OSDP)):
            self._note(Event.TRY_AGAIN, "the panel is offline", grant)
            return False
        self._actions.append(m.PassBadge(grant.badge))
        self._note(Event.BADGE_PASSED, grant.proof, grant)
        return True

    def _release(self, cause: str, grant: m.Granted | None = None) -> bool:
        # A release is never kept for a relay that comes back later, when the person has gone.
        if not (self._config.lock and self._healthy.get(Part.LOCK)):
            self._note(Event.TRY_AGAIN, f"{cause}, but the lock is not connected", grant)
            return False
        self._release_until_s = self._now_s + self._config.lock.unlock_s
        if self._lock.state is not Lock.HELD:
            self._lock.enter(Lock.RELEASED, self._release_until_s)
        self._actions.append(m.SetLock(released=True))
        self._note(Event.UNLOCKED, cause, grant)
        return True

    def _release_from_afar(self, cause: str) -> None:
        if self._mode in (Mode.LOCKDOWN, None):
            self._note(Event.REFUSED, f"{cause}, but {'in lockdown' if self._mode else 'the store cannot be read'}")
        else:
            self._release(cause)

    def _lock_from_afar(self) -> None:
        self._hold_was_ended = self._mode is Mode.OPEN
        self._relock()

    def _on_mode(self, now: m.ModeIs) -> None:
        self._mode = now.mode
        if now.mode and now.mode is not self._logged_mode:
            self._logged_mode, self._hold_was_ended = now.mode, False
            self._note(Event.MODE_CHANGED, now.mode.replace("_", " ") + (f", by {now.by}" if now.by else ""))
        if now.mode is Mode.OPEN and self._healthy.get(Part.LOCK) and not self._hold_was_ended:
            if self._lock.state not in _RELEASED:
                self._actions.append(m.SetLock(released=True))
            self._lock.enter(Lock.HELD, self._now_s + HOLD_S)
        elif self._lock.state is Lock.HELD and self._release_until_s > self._now_s:
            self._lock.enter(Lock.RELEASED, self._release_until_s)  # somebody is on their way out
        elif self._lock.state is Lock.HELD:
            self._relock()

    def _relock(self) -> None:
        self._release_until_s = -math.inf
        if self._lock.state in _RELEASED:
            self._lock.enter(Lock.LATCHING, self._now_s + LATCH_S)
            self._actions.append(m.SetLock(released=False))

    # The leaf

    @property
    def _is_open(self) -> bool | None:
        return None if self._leaf.state is Leaf.UNKNOWN else self._leaf.state is not Leaf.CLOSED

    def _on_door_opened(self) -> None:
        if not (contact := self._config.contact):
            return
        forced = contact.forced_alarm and self._leaf.state is Leaf.CLOSED and self._lock.state is Lock.LOCKED
        self._leaf.enter(Leaf.FORCED if forced else Leaf.OPEN, self._now_s + contact.held_open_s)
        if forced:
            self._note(Event.FORCED_OPEN)
        if self._lock.state is Lock.RELEASED:
            self._lock.enter(Lock.USED, self._lock.until_s)

    def _on_door_closed(self) -> None:
        if self._lock.state is Lock.USED:
            # Whoever it was for has gone through; nobody follows on the rest of their time.
            self._relock()
        if self._leaf.state in _ALARMS:
            self._note(Event.ALARM_CLEARED, "the door is closed")
        self._leaf.enter(Leaf.CLOSED)

    # The parts, and what others see

    def _on_health_changed(self, part: Part, problem: str | None) -> None:
        self._healthy[part] = problem is None
        if problem is None:
            self._note(Event.CONNECTED, part)
            if part is Part.SENSOR and self._entry.state is Entry.DECIDING:
                self._entry.enter(Entry.DECIDING, self._now_s + CLAIM_S)
            return
        self._note(Event.FAULT, f"{part}: {problem}")
        if part is Part.SENSOR:
            self._drop_claim("the sensor was lost")
        elif part is Part.LOCK:
            self._relock()

    def _note(self, event: Event, detail: str = "", grant: m.Granted | None = None) -> None:
        name, member_id = (grant.name, grant.member_id) if grant else (None, "")
        self._actions.append(m.Note(event, name, detail, member_id=member_id))

    def _report(self) -> None:
        released = self._lock.state in _RELEASED if self._healthy.get(Part.LOCK) else None
        status = m.Status(released, self._is_open, self._leaf.state in _ALARMS, self._healthy.get(Part.SENSOR))
        if status != self._reported:
            self._reported = status
            self._actions.append(status)
        if (cue := self._cue()) != self._shown:
            self._shown = cue
            self._actions.append(m.Show(cue))

    def _cue(self) -> Cue:
        if self._entry.state is Entry.DECIDING:
            return Cue.HOLD_STILL
        if self._entry.state is Entry.SHOWING:
            return self._result_cue
        if self._leaf.state in _ALARMS:
            return Cue.ALARM
        return Cue.WELCOME if self._lock.state in _RELEASED else Cue.IDLE
