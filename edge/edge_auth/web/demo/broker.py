"""A stand-in for the site's broker, inside this process. The sealed messages that it carries are the real ones."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self
from unittest.mock import patch

from edge_auth.site import broker, calls, link
from edge_auth.site.broker import Received


@contextmanager
def simulated_broker() -> Iterator[None]:
    """Within the block, whichever broker a store names is this one."""
    hub = _Hub()
    with ExitStack() as stack:
        for module in (broker, calls, link):
            stack.enter_context(patch.object(module, "Connection", lambda *_: _Connection(hub)))
        yield


class _Hub:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.retained: dict[str, bytes] = {}
        self.subscriptions: dict[_Connection, set[str]] = {}


class _Connection:
    """With the methods of `site.broker.Connection`."""

    def __init__(self, hub: _Hub) -> None:
        self._hub = hub
        self._inbox: queue.SimpleQueue[Received] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        with self._hub.lock:
            self._hub.subscriptions[self] = set()
        return self

    def __exit__(self, *_: object) -> None:
        with self._hub.lock:
            del self._hub.subscriptions[self]

    def subscribe(self, topics: Iterable[str]) -> None:
        with self._hub.lock:
            for topic in topics:
                self._hub.subscriptions[self].add(topic)
                if payload := self._hub.retained.get(topic):
                    self._deliver(topic, payload)

    def unsubscribe(self, topics: Iterable[str]) -> None:
        with self._hub.lock:
            self._hub.subscriptions[self].difference_update(topics)

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        with self._hub.lock:
            if retain:
                self._hub.retained[topic] = payload
            for other, topics in self._hub.subscriptions.items():
                if other is not self and topic in topics:
                    other._deliver(topic, payload)

    def flush(self) -> None:
        """A message has arrived once it is published."""

    def receive(self, timeout_s: float) -> Iterator[Received]:
        with suppress(queue.Empty):
            for waited_s in (timeout_s, *[0.0] * self._inbox.qsize()):
                yield self._inbox.get(timeout=waited_s)

    def _deliver(self, topic: str, payload: bytes) -> None:
        _, door, leaf = topic.split("/", 2)
        self._inbox.put(Received(door, leaf, payload))
