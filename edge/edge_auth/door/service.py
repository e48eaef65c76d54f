"""The running door: one loop that feeds the state machine and hands its actions to other threads.

The loop itself reads no file, writes no log and waits for no device, so the exit button and the end of a release are
never held up by the store, the disk, the broker or a decision.
"""

import queue
import time
from functools import partial
from pathlib import Path
from typing import Any

from edge_auth.access.site import remember_clock
from edge_auth.audit.entry import Event
from edge_auth.audit.log import open_log
from edge_auth.door import messages as m
from edge_auth.door import watchdog
from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.judge import Judge
from edge_auth.door.lending import Lender
from edge_auth.door.machine import DoorMachine
from edge_auth.door.parts import build_parts
from edge_auth.door.recorder import Recorder
from edge_auth.door.sensor_feed import SensorFeed
from edge_auth.door.threads import Adapter, Worker
from edge_auth.store.store import Store
from edge_auth_bridge.errors import FileError

STOP_TIMEOUT_S = 3.0
MAX_GRANT_LAG_S = 10.0


class DoorService:
    def __init__(self, config: DoorConfig, store_folder: Path) -> None:
        self._inbox: queue.SimpleQueue[m.Input | None] = queue.SimpleQueue()
        post = self.post
        log = partial(open_log, store_folder)
        self._machine = DoorMachine(config)
        self._parts = build_parts(config, post)
        self._judge = Worker("judge", Judge(config, partial(Store.open, store_folder), log, self._post_answer).handle)
        self._recorder = Worker("recorder", Recorder(log).record)
        feed = SensorFeed(config.sensor, post, self._judge.offer)
        self._threads: list[Adapter | Lender | Worker[Any]] = [
            *self._parts.adapters,
            feed,
            Lender(store_folder, feed),
            self._judge,
            self._recorder,
        ]
        try:
            remember_clock(store_folder, config.door.timezone, trust_clock=config.door.trust_clock)
        except FileError as error:  # the exit button must work on a full disk too
            self._perform(m.Note(Event.FAULT, detail=str(error)))

    def run(self) -> None:
        """Until `stop` is called. However it ends, the lock is locked."""
        for thread in self._threads:
            thread.start()
        try:
            watchdog.notify(b"READY=1")
            self._perform(m.Note(Event.STARTED))
            self._loop()
        finally:
            self._shut_down()

    def post(self, message: m.Input) -> None:
        self._inbox.put(message)

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._inbox.put(None)

    def _post_answer(self, answer: m.Input) -> None:
        # After a stall of the store or the disk, the person may have given up, and another may stand at the door.
        if isinstance(answer, m.Granted) and self._judge.lag_s > MAX_GRANT_LAG_S:
            answer = m.Denied(answer.claim, Event.TRY_AGAIN, answer.name, "the decision came too late")
        self.post(answer)

    def _loop(self) -> None:
        watchdog_due_s = 0.0
        while True:
            if time.monotonic() >= watchdog_due_s:
                if all(thread.is_alive() for thread in self._threads):
                    watchdog.notify(b"WATCHDOG=1")
                watchdog_due_s = time.monotonic() + watchdog.INTERVAL_S
            wake_s = min(watchdog_due_s, self._machine.next_deadline_s or watchdog_due_s)
            try:
                message = self._inbox.get(timeout=max(0.0, wake_s - time.monotonic()))
            except queue.Empty:
                message = m.TimePassed()
            if message is None:
                return
            for action in self._machine.handle(message, time.monotonic()):
                self._perform(action)

    def _perform(self, action: m.Action) -> None:
        parts = self._parts
        match action:
            case m.SetLock(released) if parts.lock:
                parts.lock.set(released)
            case m.PassBadge(badge) if parts.osdp:
                parts.osdp.pass_badge(badge)
            case m.Show(cue) if parts.indicator:
                parts.indicator.show(cue)
            case m.OpenClaim() | m.CheckPin() | m.DropClaim():
                self._judge.offer(action)
            case m.Note():
                self._recorder.offer(action)
        if parts.mqtt and isinstance(action, m.Note | m.Status):
            parts.mqtt.tell(action)

    def _shut_down(self) -> None:
        self._perform(m.DropClaim("the service stopped"))
        self._perform(m.Note(Event.STOPPED))
        for thread in self._threads:
            thread.stop()
        deadline_s = time.monotonic() + STOP_TIMEOUT_S
        for thread in self._threads:
            thread.join(max(0.0, deadline_s - time.monotonic()))
