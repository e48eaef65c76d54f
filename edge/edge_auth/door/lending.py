"""The service's side of `sharing`: hands the sensor to one command at a time."""

import json
import os
import select
import socket
import threading
from contextlib import suppress
from pathlib import Path

from edge_auth.door import sharing
from edge_auth.door.errors import ServiceError
from edge_auth.door.sensor_feed import SensorFeed
from edge_auth.door.threads import POLL_S

REQUEST_TIMEOUT_S = 2.0


class Lender(threading.Thread):
    def __init__(self, store_folder: Path, feed: SensorFeed) -> None:
        """Raises ServiceError if a service already runs for this store or this sensor."""
        super().__init__(name="lender", daemon=True)
        self._feed = feed
        self._loan: socket.socket | None = None
        self._stopping = threading.Event()
        addresses = (sharing.store_address(store_folder), sharing.port_address(feed.table.port))
        self._listeners = [listener for address in addresses if (listener := _listen(address))]

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            ready, _, _ = select.select([*self._listeners, *filter(None, [self._loan])], [], [], POLL_S)
            if self._loan and self._loan in ready:
                self._end_loan(self._loan)
            for listener in self._listeners:
                if listener in ready:
                    # A caller that hangs up or talks nonsense is simply not served.
                    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
                        self._answer(listener)
        for connection in filter(None, [*self._listeners, self._loan]):
            connection.close()

    def _answer(self, listener: socket.socket) -> None:
        with listener.accept()[0] as caller:
            caller.settimeout(REQUEST_TIMEOUT_S)
            wanted_port = json.loads(caller.recv(sharing.MAX_MESSAGE_BYTES))["port"]
            caller.send(json.dumps(self._decide(caller, wanted_port)).encode())

    def _decide(self, caller: socket.socket, wanted_port: str | None) -> dict[str, object]:
        if wanted_port not in (None, os.path.realpath(self._feed.table.port)):
            return {"settings": None}
        if not _is_trusted(caller):
            return {"error": "The door service has this sensor. Run the command with sudo to borrow it."}
        if self._loan:
            return {"error": "Another edge-auth command has borrowed the door's sensor. Let it finish, then try again."}
        self._loan = caller.dup()
        self._feed.lend()
        return {"settings": vars(self._feed.table)}

    def _end_loan(self, loan: socket.socket) -> None:
        loan.close()
        self._loan = None
        self._feed.take_back()


def _is_trusted(connection: socket.socket) -> bool:
    return sharing.peer_uid(connection) in (0, os.geteuid())


def _listen(address: bytes) -> socket.socket | None:
    listener = sharing.new_socket()
    try:
        listener.bind(address)
    except OSError:
        with listener:
            listener.settimeout(REQUEST_TIMEOUT_S)
            if listener.connect_ex(address) == 0 and _is_trusted(listener):
                raise ServiceError(
                    "A door service is already running with this store or sensor. Stop it first."
                ) from None
        # Another user holds the address. That may cost the loans, but must not keep the door from starting.
        return None
    listener.listen()
    return listener
