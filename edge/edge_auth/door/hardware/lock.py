"""Drives either kind of relay. Off means locked, and is the first and the last thing said on every connection."""

import queue
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Protocol

from edge_auth.door.config.tables import GpioLock, LockTable
from edge_auth.door.errors import DeviceError
from edge_auth.door.hardware.usb_relay import UsbRelay
from edge_auth.door.messages import Part
from edge_auth.door.threads import POLL_S, Adapter, Post


class Relay(Protocol):
    def switch(self, on: bool) -> None: ...

    def check(self) -> None:
        """Raise if the relay is gone."""

    def close(self) -> None: ...


class Lock(Adapter):
    def __init__(self, table: LockTable, post: Post) -> None:
        super().__init__(Part.LOCK, post)
        self._open_relay = _opener(table)
        self._orders: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def set(self, released: bool) -> None:
        self._orders.put(released)

    def stop(self) -> None:
        super().stop()
        self.set(released=False)

    def serve(self) -> None:
        with _locked(self._open_relay) as relay:
            # Orders from before this connection are void.
            self._orders = queue.SimpleQueue()
            self.connected()
            is_on = False
            try:
                while not self.stopping.is_set():
                    try:
                        wanted = self._orders.get(timeout=POLL_S)
                    except queue.Empty:
                        relay.check()
                        continue
                    if wanted != is_on:
                        is_on = wanted
                        relay.switch(wanted)
            finally:
                if is_on:
                    with suppress(OSError):
                        relay.switch(False)


def relock(table: LockTable) -> None:
    """Lock once, for when the service has ended without doing so."""
    try:
        with _locked(_opener(table)):
            pass
    except OSError as error:
        raise DeviceError(f"Cannot switch the relay off ({error}). Unplug it, and plug it in again.") from error


@contextmanager
def _locked(open_relay: Callable[[], Relay]) -> Iterator[Relay]:
    with closing(open_relay()) as relay:
        relay.switch(False)
        yield relay


def _opener(table: LockTable) -> Callable[[], Relay]:
    if isinstance(table, GpioLock):
        from edge_auth.door.hardware.gpio_relay import GpioRelay

        return partial(GpioRelay, table)
    return partial(UsbRelay, table)
