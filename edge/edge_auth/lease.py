"""How a command reaches the running door service: for its state, an unlock, or the sensor lease.

The service never gives up the sensor's port. It reads on the command's behalf, one request at a time, and takes the
sensor back when the connection ends or the requests stop. So a command that is killed, stopped or hung cannot keep it.

Messages are lines of JSON on an abstract socket, which a full disk cannot stop and which leaves no file behind.
"""

import hashlib
import json
import os
import socket
import struct
import sys
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from edge_auth.store.location import SYSTEM_HOME
from edge_auth_bridge.errors import SensorError

if TYPE_CHECKING:
    from edge_auth_bridge.port import Description
    from edge_auth_bridge.recording import Recording

# The service may have to finish finding a sensor's protocol, and then find it again with the command's settings.
ANSWER_TIMEOUT_S = 40.0
STATE_TIMEOUT_S = 1.0
UNLOCK_TIMEOUT_S = 6.0  # by then the order is too old to open anything
NO_SERVICE = "The door service is not running. Start it with `sudo systemctl start edge-auth-door` at that door."
_MAX_MESSAGE_BYTES = 2**22


class Line(Protocol):
    """A way to a door's service, on this computer or through the site's broker."""

    def send(self, **message: object) -> None: ...

    def receive(self) -> dict[str, Any]: ...


class Connection:
    """Either end. A peer that has gone raises OSError, and one that talks nonsense ValueError."""

    def __init__(self, connected: socket.socket, timeout_s: float) -> None:
        self.socket = connected
        connected.settimeout(timeout_s)
        self._lines = connected.makefile("rb")

    def send(self, **message: object) -> None:
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> dict[str, Any]:
        if not (line := self._lines.readline(_MAX_MESSAGE_BYTES)):
            raise ConnectionError("the connection was closed")
        if not isinstance(message := json.loads(line), dict):
            raise ValueError("not a message")
        return message

    def close(self) -> None:
        self._lines.close()
        self.socket.close()


class LeasedSensor:
    """The door's sensor, with the `description` and `read` of one that is opened directly."""

    description: "Description"

    def __init__(self, service: Line, answer: dict[str, Any]) -> None:
        self._service = service
        self._describe(answer)

    def read(self, timeout_s: float) -> "Recording":
        """The signal since the last read, possibly none."""
        import numpy as np

        from edge_auth_bridge.recording import Recording

        answer = ask(self._service, read_s=timeout_s)
        self._describe(answer)
        return Recording(np.frombuffer(bytearray(b64decode(answer["samples"])), np.float64), answer["rate_hz"])

    def _describe(self, answer: dict[str, Any]) -> None:
        from edge_auth_bridge.port import Description

        self.description = Description(**answer["description"])


@contextmanager
def lease_sensor(store_folder: Path, port: str | None, settings: Mapping[str, object]) -> Iterator[LeasedSensor | None]:
    """Yield the door's sensor, or None if no service runs or `port` is another sensor.

    `settings` are arguments of `open_sensor`. Those that are not None take the place of the door's.
    """
    addresses = [store_address(store_folder), *([port_address(port)] if port else [])]
    for address in addresses if sys.platform == "linux" else []:
        with closing(Connection(socket.socket(socket.AF_UNIX), ANSWER_TIMEOUT_S)) as service:
            if service.socket.connect_ex(address) != 0:
                continue
            if not _is_genuine(service, store_folder):
                if port is None:
                    raise SensorError("Another user's program poses as the door service. Name the sensor with --port.")
                continue
            answer = ask(service, port=port and os.path.realpath(port), settings=settings)
            if answer["description"]:
                yield LeasedSensor(service, answer)
                return
    yield None


@contextmanager
def door_service(store_folder: Path, timeout_s: float = ANSWER_TIMEOUT_S) -> Iterator[Connection | None]:
    """Yield a connection to the service that runs on this store, or None if there is none."""
    with closing(Connection(socket.socket(socket.AF_UNIX), timeout_s)) as service:
        is_there = sys.platform == "linux" and service.socket.connect_ex(store_address(store_folder)) == 0
        yield service if is_there and _is_genuine(service, store_folder) else None


def door_state(store_folder: Path) -> dict[str, Any] | None:
    """The fields of the door's `Status` and its `faults`, or None if no service answers."""
    with suppress(SensorError), door_service(store_folder, STATE_TIMEOUT_S) as service:
        return ask(service, do="state") if service else None
    return None


def store_address(folder: Path) -> bytes:
    """Where the service that runs on this store listens."""
    return _address("store", folder.resolve())


def port_address(port: str) -> bytes:
    """Where the service that has this sensor listens."""
    return _address("port", Path(port).absolute())


def peer_uid(connection: socket.socket) -> int:
    """The user at the other end, as the kernel vouches for it."""
    credentials = struct.Struct("iII")
    _, uid, _ = credentials.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size))
    return int(uid)


def _address(kind: str, path: Path) -> bytes:
    return f"\0edge-auth/{kind}/{hashlib.sha256(os.fsencode(path)).hexdigest()}".encode()


def _is_genuine(service: Connection, store_folder: Path) -> bool:
    """Any user can listen on an abstract address, and must not get to choose whose signal is enrolled."""
    return peer_uid(service.socket) in (0, os.geteuid(), _owner(store_folder), _owner(SYSTEM_HOME))


def _owner(folder: Path) -> int:
    return next(path for path in (folder.absolute(), *folder.absolute().parents) if os.access(path, 0)).stat().st_uid


def ask(service: Line, **request: object) -> dict[str, Any]:
    """Send one request, and return its answer. Raises SensorError for a refusal or a lost connection."""
    try:
        service.send(**request)
        answer = service.receive()
    except (OSError, ValueError) as error:
        raise SensorError(
            f"The door service has stopped, or has hung up after a pause ({error}). Try again."
        ) from error
    if "error" in answer:
        raise SensorError(answer["error"])
    return answer
