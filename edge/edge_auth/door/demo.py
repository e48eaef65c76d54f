"""The real door service with a simulated sensor, reader, keypad and relay. Each line reports what the relay did."""

import json
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Entry, Event
from edge_auth.door.config.tables import DoorConfig, SensorTable, SerialInput, UsbRelayLock
from edge_auth.door.hardware.virtual import VirtualPort, VirtualRelay
from edge_auth.door.machine import REPEAT_S
from edge_auth.door.messages import ExitPressed
from edge_auth.door.service import DoorService
from edge_auth.errors import ServiceError
from edge_auth_bridge.simulator.person import simulate
from edge_auth_bridge.simulator.terminal import SimulatedSensor

ALICE, STRANGER = 1, 2
SPEED = 4.0
UNLOCK_S = 0.5
PATIENCE_S = 40.0

_ENDINGS = (Event.UNLOCKED, Event.REJECTED, Event.REFUSED, Event.TRY_AGAIN, Event.LOCKED_OUT, Event.FAULT)


@dataclass(frozen=True)
class Scene:
    """What was played, what the log and the relay did, and whether that was right."""

    what: str
    logged: str
    opened: bool
    expected: bool


class _Stage:
    def __init__(self, stack: ExitStack) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.auth = EdgeAuth(folder / "store")
        self.auth.enroll("alice", simulate(ALICE, seconds=30), badge="4711")
        self.sensor = stack.enter_context(SimulatedSensor(None, speed=SPEED))
        self._sensor_link = folder / "sensor"
        self._sensor_link.symlink_to(self.sensor.port)
        self.reader = stack.enter_context(VirtualPort(folder / "reader"))
        self.keypad = stack.enter_context(VirtualPort(folder / "keypad"))
        self._relay = stack.enter_context(VirtualRelay(folder / "relay"))
        config = DoorConfig(
            sensor=SensorTable(port=str(self._sensor_link)),
            reader=SerialInput(port=str(self.reader.link)),
            keypad=SerialInput(port=str(self.keypad.link)),
            lock=UsbRelayLock(port=str(self._relay.link), unlock_s=UNLOCK_S),
        )
        self.service = DoorService(config, self.auth.folder)
        thread = threading.Thread(target=self.service.run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(self.service.stop)
        self._entries_seen = 0
        for _ in config.ports:
            self._next_entry(Event.CONNECTED)
        self._relay.next_order(PATIENCE_S)

    def unplug_sensor(self) -> None:
        # The link goes first: the pseudo-terminal's number passes to the next terminal that anyone opens.
        self._sensor_link.unlink()
        self.sensor.unplug()

    def outcome(self, what: str, *, should_open: bool) -> Scene:
        entry = self._next_entry(*_ENDINGS)
        self.sensor.play(None)
        # The pause also keeps the next badge from counting as a repeat of this one.
        opened = self._relay.next_order(REPEAT_S) is True
        relocked = not opened or self._relay.next_order(PATIENCE_S) is False
        logged = ": ".join(filter(None, (entry.event, entry.name, entry.detail)))
        return Scene(what, logged, opened, expected=opened == should_open and relocked)

    def _next_entry(self, *events: Event) -> Entry:
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s:
            for entry in self.auth.log().entries[self._entries_seen :]:
                self._entries_seen += 1
                if entry.event in events:
                    return entry
            time.sleep(0.05)
        raise ServiceError("The simulated door did not answer. Run the demo again when this computer is less busy.")


def run_demo(as_json: bool) -> int:
    """Print each scene, and return 0 if the relay did what it should in all of them."""
    if not as_json:
        print("A simulated door, where alice has badge 4711. Simulated people show the plumbing, not the accuracy.\n")
    scenes = []
    with ExitStack() as stack:
        for scene in _play(_Stage(stack)):
            scenes.append(scene)
            if not as_json:
                relay = "opens, then locks" if scene.opened else "stays locked"
                print(f"{scene.what}\n    the door {relay}; log: {scene.logged}", flush=True)
    if as_json:
        print(json.dumps({"scenes": scenes}, default=vars))
    return 0 if all(scene.expected for scene in scenes) else 1


def _play(stage: _Stage) -> Iterator[Scene]:
    stage.reader.send(b"4711\n")
    stage.sensor.play(simulate(ALICE, seconds=20, visit=1))
    yield stage.outcome("Alice shows her badge and touches the sensor", should_open=True)

    stage.reader.send(b"4711\n")
    stage.sensor.play(simulate(STRANGER, seconds=20))
    yield stage.outcome("A stranger tries with her badge", should_open=False)

    stage.reader.send(b"1234\n")
    yield stage.outcome("Someone shows an unknown badge", should_open=False)

    stage.auth.access("alice", suspended=True)
    stage.reader.send(b"4711\n")
    yield stage.outcome("Alice is suspended, and tries again", should_open=False)

    stage.auth.access("bob", new=True, badge="4712", pin="492817")
    stage.reader.send(b"4712\n")
    time.sleep(1)
    stage.keypad.send(b"492817#")
    yield stage.outcome("Bob, whose ECG does not work, uses badge and PIN", should_open=True)

    stage.unplug_sensor()
    yield stage.outcome("The sensor is unplugged", should_open=False)

    stage.service.post(ExitPressed())
    yield stage.outcome("Someone presses the exit button", should_open=True)
