"""Exercises each part in turn, through the adapters that the service uses. It opens no store and lets nobody in."""

import queue
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Protocol, TypeVar

from edge_auth.door import messages as m
from edge_auth.door.config.tables import ContactTable, DoorConfig, GpioLock, IndicatorTable, LockTable
from edge_auth.door.hardware.port_names import require_sensor
from edge_auth.door.messages import Cue, Part
from edge_auth.door.parts import build_parts
from edge_auth.errors import DeviceError
from edge_auth_bridge.errors import EdgeAuthError

WAIT_S = 30.0
SETTLE_S = 0.3
TIMER_MARGIN_S = 4.0  # the guide sets the timer a second longer than a release
TEST_DIGITS = "1234567890"

_Message = TypeVar("_Message")


class Owner(Protocol):
    """Whoever stands at the door."""

    def tell(self, text: str) -> None: ...

    def ask(self, question: str) -> bool:
        """True only for a clear yes."""

    def saw(self, question: str) -> bool:
        """As `ask`, for what the owner has seen. No answer is not taken for a fault: it raises EOFError."""


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    """`detail` never holds a badge, typed digits or anything about a heart."""

    part: Part
    outcome: Outcome
    detail: str


class _SkippedError(Exception):
    """The owner chose not to."""


class SelfTest:
    """`examine_sensor` listens for an ECG. It returns what it found, or raises with what is wrong."""

    def __init__(self, config: DoorConfig, owner: Owner, examine_sensor: Callable[[], str]) -> None:
        self._config = config
        self._owner = owner
        self._examine_sensor = examine_sensor
        self._inbox: queue.SimpleQueue[m.Input] = queue.SimpleQueue()
        # Retriggering would hide whether the timer ends a release.
        self._parts = build_parts(
            replace(config, lock=config.lock and replace(config.lock, retrigger=False)), self._inbox.put
        )
        steps: dict[Part, Callable[..., str]] = {
            Part.LOCK: self._lock,
            Part.EXIT_BUTTON: self._exit_button,
            Part.CONTACT: self._contact,
            Part.INDICATOR: self._indicator,
            Part.READER: self._reader,
            Part.KEYPAD: self._keypad,
            Part.SENSOR: self._sensor,
            Part.MQTT: self._broker,
            Part.OSDP: self._panel,
        }
        self._steps = {part: step for part, step in steps.items() if getattr(config, part)}

    @property
    def parts(self) -> list[Part]:
        return list(self._steps)

    def test(self, part: Part) -> Result:
        """Once for each part."""
        try:
            return Result(part, Outcome.PASSED, self._steps[part](getattr(self._config, part)))
        except _SkippedError as why:
            return Result(part, Outcome.SKIPPED, str(why))
        except EOFError:
            return Result(part, Outcome.SKIPPED, "A question was not answered.")
        except EdgeAuthError as error:
            return Result(part, Outcome.FAILED, str(error))

    # The steps

    def _lock(self, table: LockTable) -> str:
        # Asked before connecting: where the wiring is the wrong way round, even "off" opens the door.
        if not self._owner.ask(
            f"This switches the relay off, and then releases the lock for {table.unlock_s:g} s. Go on?"
        ):
            raise _SkippedError("The lock was not moved.")
        swap = "change active_low, or " if isinstance(table, GpioLock) else ""
        with self._connected(Part.LOCK):
            self._confirm("The relay is off. Is the lock locked?", f"Off is not locked: {swap}swap NO and NC.")
            self._release(table.unlock_s)
            self._confirm("Did the lock release?", "The lock did not release. Check its supply and the relay's wiring.")
            self._confirm("Is it locked again?", "The lock stays released. Check the relay's contacts and the timer.")
            hold_s = table.unlock_s + TIMER_MARGIN_S
            if not self._owner.ask(f"To test the hardware timer, hold the relay on for {hold_s:g} s?"):
                return "It released and locked again. The hardware timer was not tested."
            self._release(hold_s)
            self._confirm(
                "Did the lock lock by itself, before the relay went off?",
                "No timer ends a release, so a computer that hangs can leave the door open. Fit or set one.",
            )
        return "It released and locked again, and the hardware timer ends a release."

    def _exit_button(self, _: object) -> str:
        with self._connected(Part.EXIT_BUTTON):
            self._owner.tell("Press the exit button, and let it go. In this test it opens nothing.")
            self._next(m.ExitPressed, "No press came. Check line, and that the button connects it to GND.")
        return "A press came."

    def _contact(self, table: ContactTable) -> str:
        with self._connected(Part.CONTACT):
            if not self._owner.ask("Close the door. Is it closed?"):
                raise _SkippedError("The door was not closed.")
            time.sleep(SETTLE_S)
            states = [message.is_open for message in self._waiting() if isinstance(message, m.DoorMoved)]
            if states[-1:] != [False]:
                fix = f"active_low = {str(not table.active_low).lower()}"
                raise DeviceError(f"The closed door reads as open. Check line and the magnet, or write {fix}.")
            self._owner.tell("Open the door by its handle, and close it again.")
            self._next(m.DoorMoved, "The door never read as open. Check line, and look for a short circuit.")
            self._next(m.DoorMoved, "The door did not read as closed again. Check the gap to the magnet.")
        return "It followed the door."

    def _indicator(self, table: IndicatorTable) -> str:
        indicator = self._parts.indicator
        assert indicator
        shows = [
            ("green_line", Cue.HOLD_STILL, "Does the green light blink, and no other?"),
            ("red_line", Cue.NO, "Is the red light on, and no other?"),
            ("buzzer_line", Cue.ALARM, "Does the buzzer beep?"),
        ]
        wired = [show for show in shows if getattr(table, show[0]) is not None]
        wrong = []
        with self._connected(Part.INDICATOR):
            for key, cue, question in wired:
                indicator.show(cue)
                if not self._owner.saw(question):
                    wrong.append(key)
        if wrong:
            raise DeviceError(f"Not as it should be: {', '.join(wrong)}. Check the wiring, the numbers and active_low.")
        return f"As it should be: {', '.join(key for key, _, _ in wired)}."

    def _reader(self, _: object) -> str:
        with self._connected(Part.READER):
            self._owner.tell("Show a badge to the reader.")
            badge = self._next(m.BadgeShown, "No badge came. Check the port or the lines, and the kind of card.")
        self._owner.tell(f"This badge is {badge.text}. The report leaves that out.")
        return f"It read {'an RDM6300 frame' if badge.other_spellings else f'a badge of {len(badge.text)} characters'}."

    def _keypad(self, _: object) -> str:
        with self._connected(Part.KEYPAD):
            self._owner.tell(f"On the keypad, type 5 and *, then {TEST_DIGITS}, and # or Enter.")
            typed = self._next(m.DigitsTyped, "No digits came with # or Enter after them. Check the port or the lines.")
        if typed.digits != TEST_DIGITS:
            raise DeviceError(
                f"{len(typed.digits)} characters came, and not those that were asked for. Check each key."
            )
        return "Every key works."

    def _sensor(self, _: object) -> str:
        require_sensor(self._config)
        self._owner.tell("Rest two fingers on the electrodes, and hold still.")
        return self._examine_sensor()

    def _broker(self, _: object) -> str:
        with self._connected(Part.MQTT):
            return "The broker took the connection."

    def _panel(self, _: object) -> str:
        self._owner.tell("Waiting for the panel. It is offered no badge.")
        with self._connected(Part.OSDP):
            return "The panel opened the secure channel."

    # What they share

    @contextmanager
    def _connected(self, part: Part) -> Iterator[None]:
        """However the step ends, the adapter is stopped, which for the lock means locked."""
        adapter = next(adapter for adapter in self._parts.adapters if adapter.part is part)
        self._waiting()
        adapter.start()
        try:
            self._next(m.Health, "It did not connect.")
            yield
        finally:
            adapter.stop()
            adapter.join(WAIT_S)

    def _release(self, seconds: float) -> None:
        """It ends by the clock, and never waits for an answer."""
        lock = self._parts.lock
        assert lock
        self._owner.tell("The relay is on.")
        lock.set(True, time.monotonic())
        time.sleep(seconds)
        lock.set(False, time.monotonic())
        self._owner.tell("The relay is off.")
        time.sleep(SETTLE_S)
        self._raise_faults(self._waiting())

    def _confirm(self, question: str, otherwise: str) -> None:
        if not self._owner.saw(question):
            raise DeviceError(otherwise)

    def _next(self, kind: type[_Message], otherwise: str) -> _Message:
        deadline_s = time.monotonic() + WAIT_S
        while (left_s := deadline_s - time.monotonic()) > 0:
            try:
                message = self._inbox.get(timeout=left_s)
            except queue.Empty:
                break
            self._raise_faults([message])
            if isinstance(message, kind):
                return message
            if isinstance(message, m.Unreadable) and (problem := f"It sent {message.why}") != otherwise:
                self._owner.tell(otherwise := problem)
        raise DeviceError(otherwise)

    def _waiting(self) -> list[m.Input]:
        return [self._inbox.get() for _ in range(self._inbox.qsize())]

    @staticmethod
    def _raise_faults(messages: list[m.Input]) -> None:
        for message in messages:
            if isinstance(message, m.Health) and message.problem:
                raise DeviceError(message.problem)
