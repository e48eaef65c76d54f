"""The running door: one loop that feeds the state machine and hands its actions to other threads.

The loop itself reads no file, writes no log and waits for no device, so the exit button and the end of a release are
never held up by the store, the disk, the broker or a decision.
"""

import os
import queue
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Event
from edge_auth.door import messages as m
from edge_auth.door.audit_writer import AuditWriter
from edge_auth.door.claims import Claims
from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.listener import Listener
from edge_auth.door.machine import DoorMachine
from edge_auth.door.parts import build_parts
from edge_auth.door.sensor import LEASED, SensorFeed
from edge_auth.door.threads import Adapter, Worker
from edge_auth.door.watchers import ModeWatcher, StatusWatcher
from edge_auth.store.clock import SiteClock
from edge_auth.upkeep import Upkeep
from edge_auth_bridge.errors import FileError

ACTOR = "door"
STOP_TIMEOUT_S = 3.0
WATCHDOG_INTERVAL_S = 2.0
DECISION_PATIENCE_S = 20.0  # longer than a decision waits for a busy store


class DoorService:
    """Builds the door's threads, and opens no device until `run`."""

    def __init__(self, config: DoorConfig, store_folder: Path) -> None:
        self._inbox: queue.SimpleQueue[m.Input | None] = queue.SimpleQueue()
        clock = SiteClock(config.door.timezone, config.door.trust_clock or None)
        auth = EdgeAuth(store_folder, actor=ACTOR, clock=clock)
        self._machine = DoorMachine(config)
        self._parts = build_parts(config, self.post)
        self._claims = Worker("claims", Claims(config, auth, self.post, self._note).handle, DECISION_PATIENCE_S)
        self._audit_writer = Worker("audit writer", AuditWriter(auth.append_to_log).write)
        feed = SensorFeed(config.sensor, self.post, self._claims.offer)
        self._status = m.Status(None, None, False, None)
        self._faults: dict[m.Part, str | None] = {}
        self._outcomes: queue.SimpleQueue[tuple[m.Input, str | None]] = queue.SimpleQueue()
        self.post(m.ModeIs(None))  # until the store has been read
        mqtt = self._parts.mqtt
        self._threads: list[Adapter | Listener | Worker[Any] | ModeWatcher | StatusWatcher | Upkeep] = [
            *self._parts.adapters,
            feed,
            Listener(store_folder, feed, self._state, self._unlock),
            self._claims,
            self._audit_writer,
            ModeWatcher(auth, self.post),
            *([StatusWatcher(auth, mqtt.tell)] if mqtt else []),
            auth.upkeep(),
        ]
        try:
            clock.remember(store_folder)
        except FileError as error:  # the exit button must work on a full disk too
            self._note(m.Note(Event.FAULT, detail=str(error)))

    def run(self) -> None:
        """Until `stop` is called. However it ends, the lock is locked."""
        for thread in self._threads:
            thread.start()
        try:
            _tell_systemd(b"READY=1")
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
                    _tell_systemd(b"WATCHDOG=1")
                watchdog_due_s = time.monotonic() + WATCHDOG_INTERVAL_S
            wake_s = min(watchdog_due_s, self._machine.next_deadline_s or watchdog_due_s)
            try:
                message = self._inbox.get(timeout=max(0.0, wake_s - time.monotonic()))
            except queue.Empty:
                message = m.TimePassed()
            if message is None:
                return
            now_s = time.monotonic()
            actions = self._machine.handle(message, now_s)
            for action in actions:
                self._perform(action, now_s)
            if isinstance(message, m.Health):
                self._faults = self._faults | {message.part: message.problem}
            elif isinstance(message, m.UnlockOrdered):
                note = [action for action in actions if isinstance(action, m.Note)][-1]
                self._outcomes.put((message, None if note.event is Event.UNLOCKED else note.detail))

    def _state(self) -> dict[str, Any]:
        faults = [f"{part}: {problem}" for part, problem in self._faults.items() if problem and problem != LEASED]
        return vars(self._status) | {"faults": faults}

    def _unlock(self, order: m.UnlockOrdered) -> str | None:
        self.post(order)
        with suppress(queue.Empty):
            while (outcome := self._outcomes.get(timeout=m.MAX_INPUT_AGE_S))[0] is not order:
                pass
            return outcome[1]
        return "the service does not answer"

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
            case m.Decide() | m.DropClaim():
                self._claims.offer(action)
            case m.Note():
                self._note(action)

    def _note(self, note: m.Note) -> None:
        """From any thread."""
        self._audit_writer.offer(note)
        if self._parts.mqtt:
            self._parts.mqtt.tell(note)

    def _shut_down(self) -> None:
        if self._parts.lock:
            self._parts.lock.stop()
        # The open claim is settled while the log and the broker can still hear of it.
        self._claims.offer(m.DropClaim("the service stopped"))
        self._claims.stop()
        self._claims.join(STOP_TIMEOUT_S)
        self._note(m.Note(Event.STOPPED))
        for thread in self._threads:
            thread.stop()
        deadline_s = time.monotonic() + STOP_TIMEOUT_S
        for thread in self._threads:
            thread.join(max(0.0, deadline_s - time.monotonic()))


def _tell_systemd(state: bytes) -> None:
    """See sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(state, socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
