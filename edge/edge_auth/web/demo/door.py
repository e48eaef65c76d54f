"""The real door service, with its sensor, reader, keypad and relay on pseudo-terminals."""

import threading
from contextlib import ExitStack
from pathlib import Path

from edge_auth.door.config.tables import DoorConfig, DoorTable, SensorTable, SerialInput, UsbRelayLock
from edge_auth.door.hardware.virtual import VirtualPort, VirtualRelay
from edge_auth.door.service import DoorService
from edge_auth_bridge.simulator.terminal import SimulatedSensor


class SimulatedDoor:
    """It runs until the `stack` is closed. `openings` counts how often the relay was switched on."""

    def __init__(self, stack: ExitStack, store_folder: Path, speed: float = 1.0) -> None:
        home = store_folder.parent
        self.sensor = stack.enter_context(SimulatedSensor(None, speed=speed))
        self.reader = stack.enter_context(VirtualPort(home / "reader"))
        self.keypad = stack.enter_context(VirtualPort(home / "keypad"))
        self._relay = stack.enter_context(VirtualRelay(home / "relay"))
        self.openings, self._stopping = 0, threading.Event()
        config = DoorConfig(
            door=DoorTable(trust_clock=True),
            sensor=SensorTable(port=self.sensor.port),
            reader=SerialInput(port=str(self.reader.link)),
            keypad=SerialInput(port=str(self.keypad.link)),
            lock=UsbRelayLock(port=str(self._relay.link)),
        )
        service = DoorService(config, store_folder)
        for run, stop in ((self._hear_relay, self._stopping.set), (service.run, service.stop)):
            (thread := threading.Thread(target=run)).start()
            stack.callback(thread.join)
            stack.callback(stop)

    def _hear_relay(self) -> None:
        while not self._stopping.is_set():
            self.openings += self._relay.next_order(0.2) is True
