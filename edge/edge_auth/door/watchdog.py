"""Tells systemd that the service is up, and again and again that its main loop still turns. See sd_notify(3)."""

import os
import socket
from contextlib import suppress

INTERVAL_S = 2.0


def notify(state: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(state, socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
