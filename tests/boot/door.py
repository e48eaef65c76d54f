"""The guide's door around the emulated computer, and the people at it."""

import json
import os
import re
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from edge_auth.door.hardware.lock import USB_OFF, USB_ON
from edge_auth.door.hardware.virtual import VirtualPort
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from tests.boot.machine import Machine, until

UNIT = "edge-auth-door"
RELAY_LINE, BUTTON_LINE, CONTACT_LINE = 17, 27, 22
GREEN_LINE, RED_LINE, BUZZER_LINE = 23, 24, 25
D0_LINE, D1_LINE = 5, 6
SENSOR, READER, RELAY, KEYPAD = 1, 2, 3, 4  # USB sockets
# QEMU's adapters are FTDI's. Without a serial number, they share one name by id, as CH340s do.
SHARED_ID = "/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL-if00-port0"
GPIO_LOCK = f'[lock]\nkind = "gpio"\nline = {RELAY_LINE}\nactive_low = true\nunlock_s = 5\n'
BADGE = "4711"  # the guide's
RDM6300_FRAME = b"\x020A0074CBB104\x03"  # of a card on which 0007654321 is printed
ENDINGS = ("unlocked", "rejected", "refused", "try_again", "locked_out")


def by_path(socket):
    return f"/dev/serial/by-path/pci-0000:00:09.0-usb-0:{socket}:1.0-port0"


class Door(ExitStack):
    def __init__(self, image, folder, checkout):
        super().__init__()
        self.checkout = checkout
        self.sensor = self.enter_context(SimulatedSensor(None))
        self.reader = self.enter_context(VirtualPort(folder / "reader"))
        relay = self.enter_context(VirtualPort(folder / "relay"))
        self._sent_to_relay = b""
        threading.Thread(target=self._hear, args=[relay], daemon=True).start()
        terminals = {"sensor": self.sensor.port, "reader": self.reader.link, "relay": relay.link}
        usb = {n: {"driver": "usb-serial", "chardev": name, "serial": ""} for n, name in enumerate(terminals, SENSOR)}
        self.machine = Machine(image, folder, terminals, usb | {KEYPAD: {"driver": "usb-kbd"}})
        self.callback(self.machine.cut_power)
        self.run = self.machine.run
        self.journal = []

    def power_on(self, header_chip=1):
        self.machine.power_on(header_chip)
        self.journal = []
        follow = f"sudo journalctl --boot --follow --lines all --output cat --unit {UNIT}"
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        following = self.enter_context(subprocess.Popen(self.machine.ssh(follow, terminal=False), **pipes))
        self.callback(following.kill)
        threading.Thread(target=self._follow, args=[following.stdout, self.journal], daemon=True).start()

    # The guide

    def guide(self, heading, language):
        """The blocks of one section of docs/door.md, as the guest's checkout has it."""
        page = Path(os.environ["BOOT_WORK"], self.checkout, "docs/door.md").read_text()
        return re.findall(f"```{language}\n(.*?)```", page.split(f"\n## {heading}\n")[1].split("\n## ")[0], re.DOTALL)

    def guides_file(self, **tables):
        """With the optional parts, this computer's names for the ports, and any `tables` in place of the guide's."""
        ports = map(by_path, (SENSOR, READER, RELAY))
        text = re.sub('/dev/[^"]+', lambda _: next(ports), "\n".join(self.guide("Describe the door", "toml")))
        guides = {table[1 : table.index("]")]: table for table in re.split(r"(?m)^(?=\[)", text) if table}
        return "".join((guides | tables).values())

    def set_up(self, text, options="", parts=("lock", "exit_button", "reader", "sensor")):
        self.machine.write("door.toml", text)
        self.forget()
        output = self.run(f"sudo edge-auth door --config door.toml --setup {options}").stdout
        self.expect_start(*parts)
        return output

    # The service

    def expect(self, *beginnings):
        """Wait for a line of the journal, and take it out."""
        line = until(lambda: next((line for line in self.journal if line.startswith(beginnings)), None))
        self.journal.remove(line)
        return line

    def expect_start(self, *parts):
        for part in parts or ("lock", "exit_button", "reader", "sensor"):
            self.expect(f"connected: {part}")

    def has(self, beginning, within_s=0):
        time.sleep(within_s)
        return any(line.startswith(beginning) for line in self.journal)

    def restart(self, *parts):
        self.forget()
        self.run(f"sudo systemctl daemon-reload && sudo systemctl restart {UNIT}")
        self.expect_start(*parts)

    @contextmanager
    def staying_up(self):
        """The same service runs throughout, and for longer than its watchdog waits."""
        invocation, until_s = self.show("InvocationID"), time.monotonic() + 15
        yield
        until(lambda: time.monotonic() > until_s)
        assert (self.show("InvocationID"), self.show("ActiveState")) == (invocation, "active")

    def log(self, options):
        return json.loads(self.run(f"sudo edge-auth log --json {options}").stdout)["entries"]

    def assert_store_is_whole(self):
        """`log` checks every entry, and that neither store nor log is older than the anchor."""
        assert self.log("")
        assert re.search("alice(?!.*damaged)", self.run("sudo edge-auth list").stdout)

    def forget(self):
        self.journal.clear()

    def show(self, name, unit=UNIT):
        return self.run(f"systemctl show --value --property {name} {unit}").stdout.strip()

    # The people

    def attempt(self, show_badge, recording):
        self.forget()
        show_badge()
        self.sensor.play(recording)
        ending = self.expect(*ENDINGS)
        self.sensor.play(None)
        return ending

    def assert_opens(self, show_badge, recording, cause="alice: ECG"):
        with self.releasing_once():
            assert self.attempt(show_badge, recording) == f"unlocked: {cause}"

    def assert_exit_button_works(self):
        with self.releasing_once():
            self.press_exit_button()

    def show_badge(self, badge):
        self.reader.send(f"{badge}\r\n".encode())

    def move_leaf(self, *, is_open):
        self.machine.board("pull", CONTACT_LINE, int(is_open))
        time.sleep(1)

    def replug(self, socket):
        self.machine.plug(socket, self.machine.unplug(socket))
        until(lambda: self.run(f"test {SHARED_ID} -ef {by_path(socket)}", check=False).returncode == 0)

    def enrol(self, command, recording):
        self.sensor.play(recording)
        output = self.run(command).stdout
        self.sensor.play(None)
        return output

    def press_exit_button(self):
        for level in (0, 1):
            self.machine.board("pull", BUTTON_LINE, level)
            time.sleep(0.5)

    def send_wiegand(self, frame):
        self.machine.board("pulse", *(D1_LINE if bit == "1" else D0_LINE for bit in frame))

    # The lock

    def relays(self):
        """Each state that the USB relay and the GPIO relay were ever given; True is on.

        The GPIO relay holds its state when the line is let go, as on a Pi without strict_gpiod.
        """
        frames = re.findall(b"....", self._sent_to_relay, re.DOTALL)
        assert set(frames) <= {USB_ON, USB_OFF}, "the relay was probed"
        driven = self.machine.driven()
        assert None not in dict(driven), "a line of another chip was driven"
        return [frame == USB_ON for frame in frames], [level == 0 for line, level in driven if line == RELAY_LINE]

    @property
    def releases(self):
        return sum(map(sum, self.relays()))

    @property
    def is_released(self):
        return any(states[-1] for states in self.relays() if states)

    @contextmanager
    def staying_locked(self):
        """No relay is switched on."""
        releases = self.releases
        yield
        assert self.releases == releases

    @contextmanager
    def releasing_once(self):
        releases = self.releases
        yield
        until(lambda: self.releases > releases and not self.is_released)
        assert self.releases == releases + 1

    def _hear(self, relay):
        with suppress(OSError, IndexError):
            while True:
                self._sent_to_relay += relay.receive(256, 1)

    def _follow(self, lines, journal):
        with suppress(ValueError):
            for line in lines:
                print("journal:", line, end="")
                journal.append(line.strip())
