"""Drives either kind of relay. Off means locked, and is the first and the last thing said on every connection."""

import queue
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module

from edge_auth.door.config.tables import GpioLock, LockTable, UsbRelayLock
from edge_auth.door.hardware.serial_port import open_port
from edge_auth.door.messages import Part
from edge_auth.door.threads import POLL_S, STALL_S, Adapter, Post
from edge_auth.errors import DeviceError

USB_BAUD = 9600
USB_ON = bytes.fromhex("A0 01 01 A2")
USB_OFF = bytes.fromhex("A0 01 00 A1")


class UsbRelay:
    """The common one-channel board with a CH340 serial chip. It reports nothing back."""

    def __init__(self, table: UsbRelayLock) -> None:
        self._port = open_port(table.port, USB_BAUD, timeout_s=0)

    def switch(self, on: bool) -> None:
        self._port.write(USB_ON if on else USB_OFF)

    def check(self) -> None:
        """Raises once the board is unplugged."""
        self._port.read(256)

    def close(self) -> None:
        self._port.close()


class GpioRelay:
    """A relay module on a GPIO line."""

    def __init__(self, table: GpioLock) -> None:
        from edge_auth.door.hardware import gpio

        self._request = gpio.request_outputs(table.chip, [table.line], active_low=table.active_low)
        self.switch = partial(gpio.drive, self._request, table.line)
        # Raises once a GPIO expander is gone.
        self.check = partial(gpio.is_active, self._request, table.line)

    def close(self) -> None:
        self._request.release()


class Lock(Adapter):
    """Passes the state machine's orders to the relay."""

    patience_s = 5.0

    def __init__(self, table: LockTable, post: Post) -> None:
        super().__init__(Part.LOCK, post)
        self._open_relay = _opener(table)
        self._orders: queue.SimpleQueue[tuple[bool, float]] = queue.SimpleQueue()

    def set(self, released: bool, at_s: float) -> None:
        """`at_s` is the monotonic time of the order. A release that has waited for too long is not carried out."""
        self._orders.put((released, at_s))

    def stop(self) -> None:
        super().stop()
        self.set(False, time.monotonic())

    def serve(self) -> None:
        with _locked(self._open_relay) as relay:
            # Orders from before this connection are void.
            self._orders = queue.SimpleQueue()
            self.connected()
            is_on = False
            try:
                while not self.stopping.is_set():
                    self.beat()
                    try:
                        wanted, at_s = self._orders.get(timeout=POLL_S)
                    except queue.Empty:
                        relay.check()
                        continue
                    if wanted and time.monotonic() - at_s > STALL_S:
                        raise DeviceError("a release reached the relay too late, and was dropped")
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
def _locked(open_relay: Callable[[], UsbRelay | GpioRelay]) -> Iterator[UsbRelay | GpioRelay]:
    with closing(open_relay()) as relay:
        relay.switch(False)
        yield relay


def _opener(table: LockTable) -> Callable[[], UsbRelay | GpioRelay]:
    if isinstance(table, GpioLock):
        import_module("edge_auth.door.hardware.gpio")  # now, so that `--check` finds a missing [door] extra
        return partial(GpioRelay, table)
    return partial(UsbRelay, table)
