"""The whole door: its loop, with the sensor, the access decision, the door's mode and its upkeep."""

import queue
from contextlib import suppress
from functools import partial
from pathlib import Path

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Event
from edge_auth.door import messages as m
from edge_auth.door.claims import Claims
from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.hardware.port_names import require_sensor
from edge_auth.door.listener import Listener
from edge_auth.door.loop import ACTOR, STOP_TIMEOUT_S, DoorLoop
from edge_auth.door.sensor import SensorFeed
from edge_auth.door.threads import Worker
from edge_auth.door.watchers import ModeWatcher, StatusWatcher
from edge_auth.store.clock import SiteClock
from edge_auth_bridge.errors import FileError

DECISION_PATIENCE_S = 20.0  # longer than a decision waits for a busy store


class DoorService(DoorLoop):
    """Builds the door's threads, and opens no device until `run`."""

    def __init__(self, config: DoorConfig, store_folder: Path) -> None:
        clock = SiteClock(config.door.timezone, config.door.trust_clock or None)
        auth = EdgeAuth(store_folder, actor=ACTOR, clock=clock)
        super().__init__(config, auth.append_to_log)
        self._claims = Worker("claims", Claims(config, auth, self.post, self._note).handle, DECISION_PATIENCE_S)
        feed = SensorFeed(config.sensor, self.post, self._claims.offer, partial(require_sensor, config))
        self._outcomes: queue.SimpleQueue[tuple[m.Input, str | None]] = queue.SimpleQueue()
        self._threads += [feed, self._claims, ModeWatcher(auth, self.post), auth.upkeep()]
        if self._parts.mqtt:
            self._threads.append(StatusWatcher(auth, self._parts.mqtt.tell))
        # As late as it can be: a service that fails before this leaves the socket free for the way out.
        self._threads.append(Listener(store_folder, feed, self._state, self._unlock))
        try:
            clock.remember(store_folder)
        except FileError as error:  # the exit button must work on a full disk too
            self._note(m.Note(Event.FAULT, detail=str(error)))

    def _handle(self, message: m.Input) -> list[m.Action]:
        actions = super()._handle(message)
        if isinstance(message, m.UnlockOrdered):
            note = [action for action in actions if isinstance(action, m.Note)][-1]
            self._outcomes.put((message, None if note.event is Event.UNLOCKED else note.detail))
        return actions

    def _perform(self, action: m.Action, now_s: float) -> None:
        if isinstance(action, m.Decide | m.DropClaim):
            self._claims.offer(action)
        else:
            super()._perform(action, now_s)

    def _unlock(self, order: m.UnlockOrdered) -> str | None:
        self.post(order)
        with suppress(queue.Empty):
            while (outcome := self._outcomes.get(timeout=m.MAX_INPUT_AGE_S))[0] is not order:
                pass
            return outcome[1]
        return "the service does not answer"

    def _settle(self) -> None:
        self._claims.offer(m.DropClaim("the service stopped"))
        self._claims.stop()
        self._claims.join(STOP_TIMEOUT_S)
