"""The office speaks to a door's service through the broker, as a command does on the door's own computer.

A broker can hold a message back, or send it twice, and no clock at a door can be relied on. So the door hands out a
random ticket with each reply, and takes a request only with its last one, once. The ticket's age bounds the request's.
"""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_auth import lease
from edge_auth.device import Device
from edge_auth.errors import SiteError
from edge_auth.members.credentials import normalise_badge
from edge_auth.members.handouts import door_key
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import Door
from edge_auth.site.broker import Broker, Connection, topic
from edge_auth.site.messages import NONSENSE, Peer
from edge_auth.source import LiveSensor, Source
from edge_auth_bridge.errors import EdgeAuthError

GREETING_S = 2.0  # how long the office waits for its first ticket, and so how old its order is by then
SILENCE_S = 10.0
MAX_CALLS = 8


class Call:
    """The office's end, a `lease.Line`."""

    def __init__(self, connection: Connection, peer: Peer, door: Door, timeout_s: float) -> None:
        self._connection, self._peer, self._door = connection, peer, door
        self._id, self._ticket, self._count = os.urandom(12).hex(), None, 0
        connection.subscribe([topic(peer.other, "reply")])
        self._timeout_s = GREETING_S
        self.send()
        self.receive()
        self._timeout_s = timeout_s

    def send(self, **request: object) -> None:
        self._count += 1
        fields = {"call": self._id, "count": self._count, "ticket": self._ticket, "request": request}
        self._connection.publish(topic(self._peer.other, "call"), self._peer.wrap("call", fields))

    def receive(self) -> dict[str, Any]:
        deadline_s = time.monotonic() + self._timeout_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            for received in self._connection.receive(left_s):
                with suppress(*NONSENSE):
                    fields = self._peer.unwrap(received.payload, "reply").fields
                    if (fields["call"], fields["count"]) == (self._id, self._count):
                        self._ticket = fields["ticket"]
                        return dict(fields["answer"])
        raise SiteError(f"The door {self._door.name} does not answer. `edge-auth site doors` shows its last contact.")


@contextmanager
def call(members: MemberList, door: Door, timeout_s: float = lease.ANSWER_TIMEOUT_S) -> Iterator[Call]:
    """Raises SiteError if the door cannot be reached."""
    members.require_office()
    if not (broker := members.store.setting("broker")):
        raise SiteError(f"The door {door.name} can be reached only through a broker. See `edge-auth site broker`.")
    with Connection(Broker(**broker), GREETING_S) as connection:
        line = Call(connection, Peer(members.store.device_key, door_key(door)), door, timeout_s)
        try:
            yield line
        finally:
            with suppress(SiteError):
                line.send(do="hang up")
                connection.flush()


def unknown_badge_at(members: MemberList, door: Door) -> str | None:
    """It may be a PIN that went astray, so it leaves the door only when an administrator asks."""
    with call(members, door, lease.UNLOCK_TIMEOUT_S) as line:
        badge = lease.ask(line, do="unknown badge")["badge"]
    return None if badge is None else normalise_badge(badge)


@dataclass(frozen=True, kw_only=True)
class DoorSensor(Source):
    """Another door's sensor. Its signal travels sealed, and only while the office asks for it."""

    device: Device
    door: Door

    @contextmanager
    def open(self, store_folder: Path) -> Iterator[LiveSensor]:
        with self.device.members() as members, call(members, self.door) as line:
            yield lease.LeasedSensor(line, lease.ask(line, port=None, settings={}))


class Switchboard:
    """The door's end: one thread for each call, which passes its requests to the door service."""

    def __init__(self, device: Device, reply: Callable[[dict[str, Any]], None]) -> None:
        self._device, self._reply = device, reply
        self._calls: dict[str, queue.SimpleQueue[dict[str, Any] | None]] = {}

    def take(self, fields: dict[str, Any]) -> None:
        """A message that the office has signed, though perhaps long ago."""
        if inbox := self._calls.get(fields["call"]):
            inbox.put(fields)
        elif fields["count"] == 1 and len(self._calls) < MAX_CALLS:
            self._calls[fields["call"]] = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=[fields["call"]], name="call", daemon=True).start()

    def close(self) -> None:
        for inbox in list(self._calls.values()):
            inbox.put(None)

    def _serve(self, call_id: str) -> None:
        count, answer, service = 1, dict[str, Any](), None
        with suppress(queue.Empty, EdgeAuthError), ExitStack() as stack:
            stack.callback(self._calls.pop, call_id)
            while True:
                ticket, issued_s = os.urandom(12).hex(), time.monotonic()
                self._reply({"call": call_id, "count": count, "ticket": ticket, "answer": answer})
                while (fields := self._next(call_id, issued_s)) and fields["ticket"] != ticket:
                    pass
                if not fields or fields["request"].get("do") == "hang up":
                    return
                count, request = fields["count"], fields["request"]
                if request.get("do") == "unknown badge":
                    answer = {"badge": self._device.log().last_unknown_badge()}
                    continue
                service = service or stack.enter_context(lease.door_service(self._device.folder))
                answer = _pass_on(service, request | {"at_s": issued_s - GREETING_S})

    def _next(self, call_id: str, since_s: float) -> dict[str, Any] | None:
        return self._calls[call_id].get(timeout=max(0.0, since_s + SILENCE_S - time.monotonic()))


def _pass_on(service: lease.Connection | None, request: dict[str, Any]) -> dict[str, Any]:
    if service:
        with suppress(OSError, ValueError):
            service.send(**request)
            return service.receive()
    return {"error": lease.NO_SERVICE}
