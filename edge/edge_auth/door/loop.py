"""The one loop that feeds the door's state machine, and hands its actions to other threads.

The loop itself reads no file, writes no log and waits for no device, so the exit button and the end of a release are
never held up by the store, the disk, the broker or a decision.
"""

import os
import queue
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from edge_auth.audit.entry import Event
from edge_auth.door import messages as m
from edge_auth.door.audit_writer import AuditWriter
from edge_auth.door.config.tables import Wiring
from edge_auth.door.machine import DoorMachine
from edge_auth.door.parts import build_parts
from edge_auth.door.threads import Worker

ACTOR = "door"
STOP_TIMEOUT_S = 3.0
WATCHDOG_INTERVAL_S = 2.0


class Watched(Protocol):
    """A thread that the loop starts, watches and stops."""

    @property
    def is_working(self) -> bool: ...

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def join(self, timeout: float) -> None: ...


class DoorLoop:
    """Runs a door's parts and its log, and by itself lets nobody in. It opens no device until `run`."""

    def __init__(self, config: Wiring, append_to_log: Callable[[m.Note], None]) -> None:
        self._inbox: queue.SimpleQueue[m.Input | None] = queue.SimpleQueue()
        self._machine = DoorMachine(config)
        self._parts = build_parts(config, self.post)
        self._audit_writer = Worker("audit writer", AuditWriter(append_to_log).write)
        self._threads: list[Watched] = [*self._parts.adapters, self._audit_writer]
        self._status = m.Status(None, None, False, None)
        self._faults: dict[str, str | None] = {}
        self.post(m.ModeIs(None))  # until the store has been read

    def run(self) -> None:
        """Until `stop` is called. However it ends, the lock is locked."""
        for thread in self._threads:
            thread.start()
        try:
            tell_systemd("READY=1")
            self._note(m.Note(Event.STARTED))
            self._loop()
        finally:
            self._shut_down()

    def post(self, message: m.Input) -> None:
        """Give the state machine an input, from any thread."""
        self._inbox.put(message)

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._inbox.put(None)

    def _loop(self) -> None:
        watchdog_due_s = 0.0
        while True:
            if time.monotonic() >= watchdog_due_s:
                # Without this, systemd kills the service, switches the relay off and starts it again.
                if all(thread.is_working for thread in self._threads):
                    tell_systemd("WATCHDOG=1")
                watchdog_due_s = time.monotonic() + WATCHDOG_INTERVAL_S
            wake_s = min(watchdog_due_s, self._machine.next_deadline_s or watchdog_due_s)
            try:
                message = self._inbox.get(timeout=max(0.0, wake_s - time.monotonic()))
            except queue.Empty:
                message = m.TimePassed()
            if message is None:
                return
            self._handle(message)

    def _handle(self, message: m.Input) -> list[m.Action]:
        now_s = time.monotonic()
        actions = self._machine.handle(message, now_s)
        for action in actions:
            self._perform(action, now_s)
        if isinstance(message, m.Health):
            self._faults = self._faults | {message.part: message.problem}
        return actions

    def _perform(self, action: m.Action, now_s: float) -> None:
        parts = self._parts
        match action:
            case m.SetLock(released) if parts.lock:
                parts.lock.set(released, now_s)
            case m.PassBadge(badge) if parts.osdp:
                parts.osdp.pass_badge(badge, now_s)
            case m.Show(cue) if parts.indicator:
                parts.indicator.show(cue)
            case m.Status():
                self._status = action
                if parts.mqtt:
                    parts.mqtt.tell(action)
            case m.Note():
                self._note(action)

    def _state(self) -> dict[str, Any]:
        """From any thread."""
        faults = [f"{part}: {problem}" for part, problem in self._faults.items() if problem and problem != m.LEASED]
        return vars(self._status) | {"faults": faults}

    def _note(self, note: m.Note) -> None:
        """From any thread."""
        self._audit_writer.offer(note)
        if self._parts.mqtt:
            self._parts.mqtt.tell(note)

    def _settle(self) -> None:
        """Finish what is under way, once the lock is locked and while the log and the broker can still hear of it."""

    def _shut_down(self) -> None:
        if self._parts.lock:
            self._parts.lock.stop()
        self._settle()
        self._note(m.Note(Event.STOPPED))
        for thread in self._threads:
            thread.stop()
        deadline_s = time.monotonic() + STOP_TIMEOUT_S
        for thread in self._threads:
            thread.join(max(0.0, deadline_s - time.monotonic()))


def is_under_systemd() -> bool:
    return "NOTIFY_SOCKET" in os.environ


def tell_systemd(state: str) -> None:
    """See sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
