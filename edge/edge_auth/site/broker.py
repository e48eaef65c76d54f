"""One connection to the site's MQTT 5 broker. It is trusted with nothing: it only ever sees sealed messages."""

import queue
import socket
import ssl
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, Self

from edge_auth.errors import SiteError
from edge_auth.store.keypairs import PublicKey
from edge_auth_bridge.errors import needs_extra

KEEPALIVE_S = 10
PATIENCE_S = 10.0
MAX_UNCONFIRMED = 100
MAX_WAITING = 2000
MAX_MESSAGE_BYTES = 2**26


class Broker(NamedTuple):
    """Where it is. `ca` is the text of the certificates to trust, in place of the system's."""

    host: str
    port: int = 8883
    tls: bool = True
    ca: str | None = None
    username: str | None = None
    password: str | None = None

    def __repr__(self) -> str:
        return f"{self.host}:{self.port}"


class Received(NamedTuple):
    """`door` is the fingerprint of a door's key, and `leaf` the rest of the topic."""

    door: str
    leaf: str
    payload: bytes


def topic(door: PublicKey, leaf: str) -> str:
    return f"edge-auth-site/{door.fingerprint}/{leaf}"


class Connection:
    """Use it as a context manager. Every method raises SiteError once the broker is lost, or has stopped answering."""

    def __init__(self, broker: Broker, patience_s: float = PATIENCE_S) -> None:
        with needs_extra("door"):
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

        self._broker, self._patience_s = broker, patience_s
        self._inbox: queue.SimpleQueue[Received | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(MAX_UNCONFIRMED)
        self._answered = threading.Event()
        self._problem: str | None = None
        self._last: Any = None
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5, reconnect_on_failure=False)
        client.connect_timeout = min(patience_s, 3.0)
        client.username_pw_set(broker.username, broker.password)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_answer(
            reason.is_failure, reason
        )
        client.on_disconnect = lambda *_: self._on_answer(True, "the connection was lost")
        client.on_publish = lambda _client, _data, _id, reason, _properties: self._on_confirmed(
            reason.is_failure, reason
        )
        client.on_message = lambda _client, _data, message: self._on_message(message.topic, bytes(message.payload))
        self._client = client

    def __enter__(self) -> Self:
        from paho.mqtt.packettypes import PacketTypes
        from paho.mqtt.properties import Properties

        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.MaximumPacketSize = MAX_MESSAGE_BYTES
        try:
            if self._broker.tls:
                self._client.tls_set_context(ssl.create_default_context(cadata=self._broker.ca))
            self._client.connect(*self._broker[:2], KEEPALIVE_S, clean_start=True, properties=properties)
            if isinstance(connected := self._client.socket(), socket.socket):
                connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except (OSError, ValueError) as error:
            raise self._failure(str(error)) from error
        self._client.loop_start()
        if not self._answered.wait(self._patience_s) or self._problem:
            self.__exit__()
            raise self._failure(self._problem or "it does not answer")
        return self

    def __exit__(self, *_: object) -> None:
        self._client.on_disconnect = None
        self._client.disconnect()
        if isinstance(connected := self._client.socket(), socket.socket):
            # A frozen broker takes no farewell, and the client's thread would wait for it.
            with suppress(OSError):
                socket.socket.shutdown(connected, socket.SHUT_RD)
        self._client.loop_stop()

    def subscribe(self, topics: Iterable[str]) -> None:
        """What is retained comes at once. Our own messages do not come back."""
        from paho.mqtt.subscribeoptions import SubscribeOptions

        if listed := [(each, SubscribeOptions(qos=1, noLocal=True)) for each in topics]:
            self._client.subscribe(listed)

    def unsubscribe(self, topics: Iterable[str]) -> None:
        if listed := list(topics):
            self._client.unsubscribe(listed)

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        """It waits while the broker is behind, so that a large site's state is never in memory at once."""
        if self._problem or not self._room.acquire(timeout=self._patience_s):
            raise self._failure(self._problem or "it does not answer")
        self._last = self._client.publish(topic, payload, qos=1, retain=retain)

    def flush(self) -> None:
        """Wait a moment for the broker to confirm the last message."""
        if self._last:
            with suppress(RuntimeError):  # it was lost with the connection
                self._last.wait_for_publish(self._patience_s)

    def receive(self, timeout_s: float) -> Iterator[Received]:
        """All that has come, after waiting this long for the first."""
        with suppress(queue.Empty):
            for waited_s in (timeout_s, *[0.0] * self._inbox.qsize()):
                if received := self._inbox.get(timeout=waited_s):
                    yield received
        if self._problem:
            raise self._failure(self._problem)

    def _on_answer(self, has_failed: bool, reason: object) -> None:
        if has_failed:
            self._problem = self._problem or str(reason)
            self._inbox.put(None)
        self._answered.set()

    def _on_confirmed(self, has_failed: bool, reason: object) -> None:
        self._room.release()
        self._on_answer(has_failed, reason)

    def _on_message(self, topic: str, payload: bytes) -> None:
        door, _, leaf = topic.partition("/")[2].partition("/")
        if self._inbox.qsize() < MAX_WAITING:
            self._inbox.put(Received(door, leaf, payload))

    def _failure(self, why: str) -> SiteError:
        return SiteError(f"No link to the broker {self._broker!r} ({why}). Check it, and `edge-auth site broker`.")
