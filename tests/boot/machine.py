"""A computer in QEMU, with the wires and USB sockets of a door. `.ci/boot` makes its disk."""

import json
import os
import re
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

PATIENCE_S = 180  # every instruction of the guest is emulated
ADDRESS = "10.0.2.15"
PAGE_PORT = 8080


def until(condition, patience_s=PATIENCE_S):
    deadline_s = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Machine:
    """`usb` maps a socket's number to QEMU's options for the device in it, and `terminals` names their far ends."""

    def __init__(self, image, folder, terminals, usb):
        self._work, self._folder = Path(os.environ["BOOT_WORK"]), folder
        self._terminals, self.usb = terminals, usb
        self._console = self._work / f"{image}.console"
        self._console.write_text("")
        self._disk = folder / "disk.qcow2"
        base = self._work / f"{image}.img"
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", base, self._disk], check=True)
        self._running = ExitStack()

    # Power

    def power_on(self, header_chip):
        self._ssh_port, self.page_port = free_port(), free_port()
        forwards = [f"hostfwd=tcp:127.0.0.1:{a}-:{b}" for a, b in ((self._ssh_port, 22), (self.page_port, PAGE_PORT))]
        [kernel], [initrd] = (self._work.glob(f"debian/boot/{name}-*") for name in ("vmlinuz", "initrd.img"))
        options = [
            # With a thread for each processor, the guest's kernel can panic while it patches its own code.
            ("-accel", "tcg,thread=single"),
            ("-machine", "q35"),
            ("-cpu", "Nehalem"),
            ("-smp", "2"),
            ("-m", "1G"),
            ("-display", "none"),
            ("-kernel", kernel),
            ("-initrd", initrd),
            (
                "-append",
                f"root=/dev/vda rw console=ttyS0 loglevel=5 tp_printk mitigations=off header_chip={header_chip}",
            ),
            ("-drive", f"file={self._disk},if=virtio"),
            ("-chardev", f"file,id=console,path={self._console},append=on"),
            ("-serial", "chardev:console"),
            ("-nic", ",".join(["user,model=virtio,restrict=on,ipv6=off", *forwards])),
            ("-qmp", f"unix:{self._folder}/qmp,server=on,wait=off"),
            ("-chardev", f"socket,id=board,path={self._folder}/board,server=on,wait=off"),
            ("-device", "virtio-serial"),
            ("-device", "virtserialport,chardev=board,name=board"),
            ("-device", "virtio-rng"),
            ("-device", "qemu-xhci,addr=9,p2=8,p3=0"),
            *[("-chardev", f"serial,id={name},path={path}") for name, path in self._terminals.items()],
            *[("-device", json.dumps(self._usb_device(number))) for number in self.usb],
        ]
        words = [word for option in options for word in option]
        self._qemu = self._running.enter_context(
            subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults", "-no-reboot", *words]
            )
        )
        self._running.callback(self._qemu.kill)
        self._monitor, self._board = self._connect("qmp"), self._connect("board")
        self._monitor.readline()
        self._ask_qemu("qmp_capabilities")
        until(lambda: self.run("true", check=False).returncode == 0, 2 * PATIENCE_S)
        self.run("systemctl is-system-running --wait", check=False)

    def shut_down(self):
        self.run("sudo systemctl poweroff", check=False)
        self._qemu.wait(PATIENCE_S)
        self._running.close()

    def cut_power(self):
        """Whatever the guest has not yet sent to its disk is lost."""
        self._running.close()

    # The owner's shell

    def run(self, command, *, check=True, typed=None):
        """As the user pi. With `typed`, on a terminal."""
        done = subprocess.run(
            self.ssh(command, terminal=typed is not None),
            input=typed or "",
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert not (check and done.returncode), f"{command}\n{done.stdout}{done.stderr}"
        return done

    def ssh(self, command, *, terminal):
        settings = {
            "User": "pi",
            "Port": self._ssh_port,
            "IdentityFile": self._work / "key",
            "IdentityAgent": "none",
            "UserKnownHostsFile": "/dev/null",
            "StrictHostKeyChecking": "no",
            "LogLevel": "error",
            "BatchMode": "yes",
            "ConnectTimeout": 20,
            "ControlMaster": "auto",
            "ControlPath": self._folder / "ssh-%p",
            "ControlPersist": "yes",
            "RequestTTY": "force" if terminal else "no",
        }
        return ["ssh", "-F", "none", *(f"-o{key}={value}" for key, value in settings.items()), "127.0.0.1", command]

    def write(self, path, text):
        subprocess.run(self.ssh(f"sudo tee {path} > /dev/null", terminal=False), input=text, text=True, check=True)

    # Wires

    def board(self, *words):
        """One job of guest/board.py."""
        print(*words, file=self._board, flush=True)
        return self._board.readline().strip()

    def driven(self):
        """Each (line, level) that the kernel has driven, over all boots. Lines of other chips have no header number."""
        levels, base = [], None
        found = re.findall(r"header starts at (\d+)\s|gpio_value: (\d+) set (\d)", self._console.read_text("latin-1"))
        for start, number, level in found:
            if start:
                base = int(start)
            else:
                levels.append((int(number) - base if 0 <= int(number) - base < 54 else None, int(level)))
        return levels

    def plug(self, number, device):
        self.usb[number] = device
        self._ask_qemu("device_add", **self._usb_device(number))

    def unplug(self, number):
        self._ask_qemu("device_del", id=f"usb{number}")
        time.sleep(2)  # until the guest has seen it go
        return self.usb.pop(number)

    def press_keys(self, *chords):
        """On the USB keyboard. A chord is QEMU's names of its keys, such as `shift+3`."""
        for chord in chords:
            self._ask_qemu("send-key", keys=[{"type": "qcode", "data": key} for key in chord.split("+")])
            time.sleep(0.3)

    def _usb_device(self, number):
        return {"id": f"usb{number}", "port": str(number), **self.usb[number]}

    def _connect(self, name):
        connection = self._running.enter_context(socket.socket(socket.AF_UNIX))
        until(lambda: connection.connect_ex(str(self._folder / name)) == 0, 20)
        connection.settimeout(PATIENCE_S)
        return self._running.enter_context(connection.makefile("rw"))

    def _ask_qemu(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor, flush=True)
        while "event" in (answer := json.loads(self._monitor.readline())):
            pass
        assert "error" not in answer, answer
