"""Answers commands on the service's socket (see `edge_auth.lease`): its state, an unlock, or the sensor lease."""

import os
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_auth import lease
from edge_auth.door.messages import UnlockOrdered
from edge_auth.door.threads import POLL_S
from edge_auth.errors import ServiceError

if TYPE_CHECKING:
    from edge_auth.door.sensor import SensorFeed

REQUEST_TIMEOUT_S = 2.0
# What a command that hangs up, falls silent or talks nonsense causes.
BAD_PEER = (OSError, ValueError, LookupError, TypeError, RecursionError)


class Listener(threading.Thread):
    """Raises ServiceError if a service already runs for this store or this sensor. `unlock` returns why it did not."""

    def __init__(
        self,
        store_folder: Path,
        feed: "SensorFeed | None",
        state: Callable[[], dict[str, Any]],
        unlock: Callable[[UnlockOrdered], str | None],
    ) -> None:
        super().__init__(name="listener", daemon=True)
        self._feed, self._state, self._unlock = feed, state, unlock
        self._stopping = threading.Event()
        addresses = [lease.store_address(store_folder), *([lease.port_address(feed.table.port)] if feed else [])]
        self._listeners = [listener for address in addresses if (listener := _listen(address))]

    @property
    def is_working(self) -> bool:
        return self.is_alive()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            for listener in select.select(self._listeners, [], [], POLL_S)[0]:
                with suppress(*BAD_PEER):
                    self._answer(lease.Connection(listener.accept()[0], REQUEST_TIMEOUT_S))
        for listener in self._listeners:
            listener.close()

    def _answer(self, command: lease.Connection) -> None:
        granted = False
        try:
            request = command.receive()
            if "do" in request:
                self._obey(command, request)
            elif not self._feed or request["port"] not in (None, os.path.realpath(self._feed.table.port)):
                command.send(description=None)
            elif not _is_trusted(command.socket):
                command.send(error="The door service has this sensor. Run the command with sudo to use it.")
            elif not (granted := _grant(self._feed, command, dict(request["settings"]))):
                command.send(
                    error="Another edge-auth command is using the door's sensor. Let it finish, then try again."
                )
        finally:
            if not granted:
                command.close()

    def _obey(self, command: lease.Connection, request: dict[str, Any]) -> None:
        if not _is_trusted(command.socket):
            command.send(error="Only the door's own user may ask that. Run the command with sudo.")
        elif request["do"] == "state":
            command.send(**self._state())
        elif request["do"] == "unlock":
            # The monotonic clock is one for all programs, so an order that has waited in the socket shows its age.
            refusal = self._unlock(UnlockOrdered(str(request["by"]), at_s=float(request["at_s"])))
            command.send(error=f"The door stayed locked: {refusal}.") if refusal else command.send()


def _grant(feed: "SensorFeed", command: lease.Connection, settings: dict[str, Any]) -> bool:
    # The feed may not yet have seen that the last command has gone.
    deadline_s = time.monotonic() + REQUEST_TIMEOUT_S
    while not (granted := feed.grant_lease(command, settings)) and time.monotonic() < deadline_s:
        time.sleep(0.05)
    return granted


def _is_trusted(connection: socket.socket) -> bool:
    return lease.peer_uid(connection) in (0, os.geteuid())


def _listen(address: bytes) -> socket.socket | None:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(address)
    except OSError:
        with listener:
            listener.settimeout(REQUEST_TIMEOUT_S)
            if listener.connect_ex(address) == 0 and _is_trusted(listener):
                raise ServiceError(
                    "A door service is already running with this store or sensor. Stop it first."
                ) from None
        # Another user holds the address. That may cost the leases, but must not keep the door from starting.
        return None
    listener.listen()
    return listener
