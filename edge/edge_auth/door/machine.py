"""The door's rules, free of I/O: inputs and a monotonic time go in, actions come out.

The lock is released in one place, `_release`, for one of three causes: a grant for the claim that is open, the exit
button, or a remote command where the owner allows it. Each release has its end set before it starts.
"""

from dataclasses import dataclass
from enum import Enum, auto

from edge_auth.audit.entry import Event
from edge_auth.door import messages as m
from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.messages import Cue, Part

CLAIM_S = 50.0  # a backstop: an attempt ends sooner by itself, unless its signal or the store has stalled
SENSOR_WAIT_S = 8.0  # long enough for a sensor that is just coming back
CUE_S = 2.0
REPEAT_S = 0.5  # some readers send a badge again and again while it is near
TOUCH_PAUSE_S = 4.0  # time to lift the fingers before they count as a new touch
LATCH_S = 2.0  # a door that was pushed in the last moment of a release opens just after it


class _Timer(Enum):
    RELEASE = auto()
    LATCH = auto()
    CLAIM = auto()
    CUE = auto()
    REPEAT = auto()
    TOUCH_PAUSE = auto()
    HELD_OPEN = auto()


@dataclass(frozen=True)
class _Claim:
    number: int
    badge_shown: str | None


class DoorMachine:
    def __init__(self, config: DoorConfig) -> None:
        self._config = config
        self._now_s = 0.0
        self._timers: dict[_Timer, float] = {}
        self._actions: list[m.Action] = []
        self._healthy: dict[Part, bool] = {}
        self._claim: _Claim | None = None
        self._claims_opened = 0
        self._last_badge = ""
        self._is_open: bool | None = None
        self._release_used = False
        self._alarm = False
        self._result_cue = Cue.IDLE
        self._shown: Cue | None = None
        self._reported: m.Status | None = None

    @property
    def next_deadline_s(self) -> float | None:
        """When `handle` must be called again, if no input comes first."""
        return min(self._timers.values(), default=None)

    def handle(self, message: m.Input, now_s: float) -> list[m.Action]:
        self._now_s, self._actions = now_s, []
        for timer in [timer for timer, due_s in self._timers.items() if due_s <= now_s]:
            self._expire(timer)
        self._receive(message)
        self._report()
        return self._actions

    def _expire(self, timer: _Timer) -> None:
        if timer is _Timer.RELEASE:
            self._relock()
        elif timer is _Timer.CLAIM:
            self._drop_claim("no decision in time" if self._healthy.get(Part.SENSOR) else "no sensor")
        elif timer is _Timer.HELD_OPEN:
            self._raise_alarm(Event.HELD_OPEN)
        self._timers.pop(timer, None)

    def _receive(self, message: m.Input) -> None:
        match message:
            case m.BadgeShown(text):
                self._on_badge(text)
            case m.DigitsTyped(digits) if self._claim and self._claim.badge_shown is not None:
                self._actions.append(m.CheckPin(self._claim.number, digits))
            case m.DigitsTyped(digits):
                self._open_claim(digits, typed=True)
            case m.Touched() if self._config.door.touch_only:
                if not (self._claim or self._timers.keys() & {_Timer.TOUCH_PAUSE, _Timer.RELEASE}):
                    self._open_claim(None)
            case m.Granted(claim) if self._claim and self._claim.number == claim:
                self._on_granted(message)
            case m.Denied(claim, event, name, detail):
                self._actions.append(m.Note(event, name, detail))
                if self._claim and self._claim.number == claim:
                    self._close_claim(Cue.TRY_AGAIN if event is Event.TRY_AGAIN else Cue.NO)
            case m.ExitPressed():
                self._release(None, "exit button")
            case m.RemoteCommand(unlock=True) if self._config.mqtt and self._config.mqtt.remote_unlock:
                self._release(None, "remote command")
            case m.RemoteCommand(unlock=False):
                self._relock()
            case m.DoorMoved(is_open) if is_open != self._is_open:
                self._on_door_moved(is_open)
            case m.Health(part, problem) if self._healthy.get(part) != (problem is None):
                self._on_health_changed(part, problem)

    def _on_badge(self, text: str) -> None:
        is_repeat = text == self._last_badge and _Timer.REPEAT in self._timers
        self._last_badge = text
        self._start(_Timer.REPEAT, REPEAT_S)
        if not is_repeat and not (self._claim and self._claim.badge_shown == text):
            self._open_claim(text)

    def _open_claim(self, badge: str | None, *, typed: bool = False) -> None:
        self._claims_opened += 1
        self._claim = _Claim(self._claims_opened, None if typed else badge)
        can_go_on = self._healthy.get(Part.SENSOR) or self._config.has_keys
        self._start(_Timer.CLAIM, CLAIM_S if can_go_on else SENSOR_WAIT_S)
        self._actions.append(m.OpenClaim(self._claims_opened, badge, typed))

    def _drop_claim(self, reason: str) -> None:
        if self._claim:
            self._actions.append(m.DropClaim(reason))
            self._close_claim(Cue.TRY_AGAIN)

    def _close_claim(self, cue: Cue) -> None:
        self._claim = None
        self._timers.pop(_Timer.CLAIM, None)
        self._start(_Timer.TOUCH_PAUSE, TOUCH_PAUSE_S)
        self._start(_Timer.CUE, CUE_S)
        self._result_cue = cue
        # Two refusals in a row are two signals.
        self._shown = None

    def _on_granted(self, grant: m.Granted) -> None:
        admitted = self._pass_badge(grant) if self._config.osdp else self._release(grant.name, grant.proof)
        self._close_claim(Cue.WELCOME if admitted else Cue.TRY_AGAIN)

    def _pass_badge(self, grant: m.Granted) -> bool:
        if not (grant.badge and self._healthy.get(Part.OSDP)):
            self._actions.append(m.Note(Event.TRY_AGAIN, grant.name, "the panel is offline"))
            return False
        self._actions += [m.PassBadge(grant.badge), m.Note(Event.BADGE_PASSED, grant.name, grant.proof)]
        return True

    def _release(self, name: str | None, cause: str) -> bool:
        # A release is never kept for a relay that comes back later, when the person has gone.
        if not (self._config.lock and self._healthy.get(Part.LOCK)):
            self._actions.append(m.Note(Event.TRY_AGAIN, name, f"{cause}, but the lock is not connected"))
            return False
        self._start(_Timer.RELEASE, self._config.lock.unlock_s)
        self._release_used = False
        self._actions += [m.SetLock(released=True), m.Note(Event.UNLOCKED, name, cause)]
        return True

    def _relock(self) -> None:
        if self._timers.pop(_Timer.RELEASE, None) is not None:
            self._actions.append(m.SetLock(released=False))
            self._start(_Timer.LATCH, LATCH_S)

    def _on_door_moved(self, is_open: bool) -> None:
        was_open, self._is_open = self._is_open, is_open
        contact = self._config.contact
        if is_open and contact:
            self._start(_Timer.HELD_OPEN, contact.held_open_s)
            self._release_used = True
            if contact.forced_alarm and was_open is False and not self._timers.keys() & {_Timer.RELEASE, _Timer.LATCH}:
                self._raise_alarm(Event.FORCED_OPEN)
        elif was_open:
            self._timers.pop(_Timer.HELD_OPEN, None)
            if self._release_used:
                # Whoever it was for has gone through; nobody follows on the rest of their time.
                self._relock()
            if self._alarm:
                self._alarm = False
                self._actions.append(m.Note(Event.ALARM_CLEARED, detail="the door is closed"))

    def _raise_alarm(self, event: Event) -> None:
        self._alarm = True
        self._actions.append(m.Note(event))

    def _on_health_changed(self, part: Part, problem: str | None) -> None:
        self._healthy[part] = problem is None
        if problem is None:
            self._actions.append(m.Note(Event.CONNECTED, detail=part))
            if part is Part.SENSOR and self._claim:
                self._start(_Timer.CLAIM, CLAIM_S)
            return
        self._actions.append(m.Note(Event.FAULT, detail=f"{part}: {problem}"))
        if part is Part.SENSOR:
            self._drop_claim("the sensor was lost")
        elif part is Part.LOCK:
            self._relock()

    def _start(self, timer: _Timer, seconds: float) -> None:
        self._timers[timer] = self._now_s + seconds

    def _report(self) -> None:
        released = _Timer.RELEASE in self._timers if self._healthy.get(Part.LOCK) else None
        status = m.Status(released, self._is_open, self._alarm, self._healthy.get(Part.SENSOR))
        if status != self._reported:
            self._reported = status
            self._actions.append(status)
        if (cue := self._cue()) != self._shown:
            self._shown = cue
            self._actions.append(m.Show(cue))

    def _cue(self) -> Cue:
        if self._claim:
            return Cue.HOLD_STILL
        if _Timer.CUE in self._timers:
            return self._result_cue
        if self._alarm:
            return Cue.ALARM
        return Cue.WELCOME if _Timer.RELEASE in self._timers else Cue.IDLE
