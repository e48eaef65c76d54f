"""A whole door over pseudo-terminals, with the service as a program of its own."""

import re
import subprocess
import sys
import threading
from contextlib import ExitStack

from edge_auth.door.hardware.virtual import VirtualPort, VirtualRelay
from edge_auth.lease import door_state
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from tests.edge.door.people import BADGE, alice
from tests.edge.door.test_config import EXAMPLE
from tests.edge.door.waiting import PATIENCE_S, until

# The command as it is in the base install, where the libraries of the [door] extra cannot be imported.
BASE_INSTALL = [
    sys.executable,
    "-c",
    "import sys; sys.modules.update(dict.fromkeys(['gpiod', 'paho', 'osdp', 'evdev']));"
    "from edge_auth.cli.main import main; sys.exit(main())",
]
ENDINGS = ("unlocked", "rejected", "refused", "try_again", "locked_out", "fault", "badge_passed")


class Rig(ExitStack):
    def __init__(self, folder, store, **sensor_options):
        super().__init__()
        self.store = store
        self.config = folder / "door.toml"
        self.sensor_link = folder / "sensor"
        self._sensor_options = sensor_options or {"speed": 10}
        self.plug_sensor()
        self.reader = self.enter_context(VirtualPort(folder / "reader"))
        self.relay = self.enter_context(VirtualRelay(folder / "relay"))
        ports = iter([self.sensor_link, self.reader.link, self.relay.link])
        self.example = re.sub(r'/dev/[^"]+', lambda _: str(next(ports)), EXAMPLE)
        self.write_config()
        self._badges_shown = 0

    def write_config(self, more="", unlock_s=0.2):
        text = self.example.replace("rate_hz = 250", "").replace("unlock_s = 5", f"unlock_s = {unlock_s}")
        self.config.write_text(text + more)

    def plug_sensor(self):
        self.sensor = self.enter_context(SimulatedSensor(None, **self._sensor_options))
        self.sensor_link.symlink_to(self.sensor.port)
        # Or a service that is still running would probe whichever test gets this pseudo-terminal next.
        self.callback(self.sensor_link.unlink, missing_ok=True)

    def unplug_sensor(self):
        self.sensor_link.unlink()
        self.sensor.unplug()

    def launch(self, *arguments, **options):
        process = self.enter_context(subprocess.Popen([*BASE_INSTALL, *arguments, "--store", self.store], **options))
        self.callback(process.kill)
        return process

    def start(self):
        """Return once all is connected, and the relay has been told to lock."""
        self.service = self.launch("door", "--config", self.config, stderr=subprocess.PIPE, text=True)
        self.lines = lines = []
        threading.Thread(target=lines.extend, args=[self.service.stderr], daemon=True).start()
        for part in ("lock", "reader", "sensor"):
            self.expect(f"connected: {part}")
        assert self.relay.next_order(PATIENCE_S) is False
        return self

    def expect(self, *beginnings):
        """Wait for a line of the service's output, and take it out."""
        line = until(lambda: next((line for line in self.lines if line.startswith(beginnings)), None))
        self.lines.remove(line)
        return line.strip()

    def faults(self):
        """As the service gives them. A command waits only a second for that."""
        return until(lambda: door_state(self.store))["faults"]

    def show_badge(self, badge=BADGE):
        # Padded differently each time, or it would be a badge that still rests on the reader.
        self._badges_shown += 1
        self.reader.send(f"{'0' * (self._badges_shown % 2)}{badge}\r\n".encode())

    def attempt(self, recording, badge=BADGE):
        self.show_badge(badge)
        self.sensor.play(recording)
        ending = self.expect(*ENDINGS)
        self.sensor.play(None)
        return ending

    def assert_alice_gets_in(self):
        assert self.attempt(alice()) == "unlocked: alice: ECG"
        assert [self.relay.next_order(PATIENCE_S) for _ in range(2)] == [True, False]

    def assert_stayed_locked(self):
        assert self.relay.next_order(0.2) is None
