#!/usr/bin/python3 -S
"""Runs in the guest: makes the GPIO chips and a keyboard reader, then works their inputs as the host says."""

import fcntl
import os
import struct
import subprocess
import time
from pathlib import Path

# As on a Pi 5, where only the first reaches the header, and the second has the Bluetooth pins.
CHIPS = {"pinctrl-rp1": 54, "gpio-brcmstb@107d508500": 32}
# From linux/uinput.h and linux/input-event-codes.h.
UI_DEV_CREATE, UI_DEV_SETUP, UI_SET_EVBIT, UI_SET_KEYBIT = 0x5501, 0x405C5503, 0x40045564, 0x40045565
EV_SYN, EV_KEY = 0, 1


def make_chip(label):
    """Returns the folder of its lines."""
    device = Path("/sys/kernel/config/gpio-sim", label)
    (device / "bank").mkdir(parents=True)
    (device / "bank/label").write_text(label)
    (device / "bank/num_lines").write_text(str(CHIPS[label]))
    (device / "live").write_text("1")
    names = [(device / name).read_text().strip() for name in ("dev_name", "bank/chip_name")]
    return Path("/sys/devices/platform", *names)


def trace_outputs():
    """From now until the power is off, the kernel itself prints each level that is driven."""
    event = Path("/sys/kernel/tracing/events/gpio/gpio_value")
    (event / "filter").write_text("get == 0")
    (event / "enable").write_text("1")


def make_keyboard():
    device = os.open("/dev/uinput", os.O_WRONLY)
    fcntl.ioctl(device, UI_SET_EVBIT, EV_KEY)
    for code in range(1, 100):
        fcntl.ioctl(device, UI_SET_KEYBIT, code)
    fcntl.ioctl(device, UI_DEV_SETUP, struct.pack("4H80sI", 3, 0xFFFF, 0x35, 1, b"badge reader", 0))
    fcntl.ioctl(device, UI_DEV_CREATE)
    return device


def pull(line, level):
    (header / f"sim_gpio{line}/pull").write_text("pull-up" if int(level) else "pull-down")


def level(line):
    return (header / f"sim_gpio{line}/value").read_text().strip()


def pulse(*lines):
    for line in lines:
        pull(line, 0)
        pull(line, 1)
        time.sleep(0.002)


def keys(*codes):
    for code in codes:
        for event in ((EV_KEY, int(code), 1), (EV_SYN, 0, 0), (EV_KEY, int(code), 0), (EV_SYN, 0, 0)):
            os.write(keyboard, struct.pack("llHHi", 0, 0, *event))
        time.sleep(0.01)


subprocess.run(["modprobe", "--all", "gpio_sim", "uinput"], check=True)
trace_outputs()
is_header_first = "header_chip=0" in Path("/proc/cmdline").read_text()
header = {label: make_chip(label) for label in sorted(CHIPS, reverse=is_header_first)}["pinctrl-rp1"]
for chip in Path("/sys/class/gpio").glob("gpiochip*"):
    if (chip / "label").read_text().strip() == "pinctrl-rp1":
        Path("/dev/kmsg").write_text(f"<3>the header starts at {(chip / 'base').read_text()}")
pull(17, 1)  # the resistor that the guide asks for, on an active-low relay
keyboard = make_keyboard()
subprocess.run(["systemd-notify", "--ready"], check=True)

with Path("/dev/virtio-ports/board").open("r+b", buffering=0) as host:
    for request in host:
        job, *arguments = request.decode().split()
        answer = {"pull": pull, "level": level, "pulse": pulse, "keys": keys}[job](*arguments)
        host.write(f"{answer}\n".encode())
