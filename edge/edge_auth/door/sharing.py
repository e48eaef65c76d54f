"""Borrowing the sensor from a running door service. Every command with a live source imports this, so it stays light.

A loan is a connection to the service: it closes the port, answers with its settings, and takes the port back when the
connection ends, however that happens. The sockets are abstract, so a full disk cannot stop them and none is left over.
"""

import hashlib
import json
import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from edge_auth_bridge.errors import SensorError

# The service may be in the middle of finding a sensor's protocol.
ANSWER_TIMEOUT_S = 20.0
MAX_MESSAGE_BYTES = 8192


@dataclass(frozen=True)
class SensorSettings:
    port: str
    sensor: str | None = None
    baud: int | None = None
    rate_hz: float | None = None
    channel: str | None = None


@contextmanager
def borrow_sensor(store_folder: Path, port: str | None) -> Iterator[SensorSettings | None]:
    """Give the door's sensor settings while its port is free; None if no service runs or `port` is another sensor."""
    addresses = [store_address(store_folder), *([port_address(port)] if port else [])]
    for address in addresses if sys.platform == "linux" else []:
        with new_socket() as loan:
            if loan.connect_ex(address) == 0 and (settings := _ask(loan, port)):
                # Any user can listen on an abstract address, and must not get to choose whose signal is enrolled.
                if port is None and peer_uid(loan) not in (0, os.geteuid(), _owner(store_folder)):
                    raise SensorError("Another user's program poses as the door service. Name the sensor with --port.")
                yield settings
                return
    yield None


def store_address(folder: Path) -> bytes:
    return _address("store", folder.resolve())


def port_address(port: str) -> bytes:
    return _address("port", Path(port).absolute())


def new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def peer_uid(connection: socket.socket) -> int:
    credentials = struct.Struct("iII")
    _, uid, _ = credentials.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size))
    return int(uid)


def _address(kind: str, path: Path) -> bytes:
    return f"\0edge-auth/{kind}/{hashlib.sha256(os.fsencode(path)).hexdigest()}".encode()


def _owner(folder: Path) -> int:
    return next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()).stat().st_uid


def _ask(loan: socket.socket, port: str | None) -> SensorSettings | None:
    loan.settimeout(ANSWER_TIMEOUT_S)
    try:
        loan.send(json.dumps({"port": port and os.path.realpath(port)}).encode())
        answer = json.loads(loan.recv(MAX_MESSAGE_BYTES))
    except (OSError, ValueError) as error:
        raise SensorError(f"The door service did not hand over the sensor ({error}). Try again.") from error
    if "error" in answer:
        raise SensorError(answer["error"])
    return SensorSettings(**answer["settings"]) if answer["settings"] else None
