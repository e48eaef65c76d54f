"""Drives either kind of relay. Off means locked, and is the first and the last thing said on every connection."""

import math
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
# The relay is off for this long to give the hardware timer a fresh closing edge.
GAP_S = 0.2
# Lets the end of an ordinary release come first. With the gap, it is within the second that the guide gives the timer.
RETRIGGER_DELAY_S = 0.3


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
        self._unlock_s = table.unlock_s
        self._retrigger_s = table.unlock_s + RETRIGGER_DELAY_S if table.retrigger else math.inf
        self._closed_s: float | None = None  # since when the relay is on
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
            try:
                self._obey(relay)
            finally:
                if self._closed_s is not None:
                    with suppress(OSError):
                        self._switch(relay, False)

    def _obey(self, relay: UsbRelay | GpioRelay) -> None:
        is_in_gap, at_s = False, 0.0
        while not self.stopping.is_set():
            self.beat()
            wait_s = 0.0 if is_in_gap else min(POLL_S, max(0.0, self._retrigger_s - self._on_for_s()))
            try:
                wanted, at_s = self._orders.get(timeout=wait_s)
            except queue.Empty:
                relay.check()
                if not (is_in_gap or self._on_for_s() >= self._retrigger_s):
                    continue
                wanted, at_s = True, at_s if is_in_gap else time.monotonic()
            if wanted and time.monotonic() - at_s > STALL_S:
                raise DeviceError("a release reached the relay too late, and was dropped")
            # By now the timer is running out. An order that comes in the gap decides whether the relay closes again.
            if is_in_gap := wanted and self._on_for_s() > self._unlock_s:
                self._switch(relay, False)
                self.stopping.wait(GAP_S)
            elif wanted != (self._closed_s is not None):
                self._switch(relay, wanted)

    def _on_for_s(self) -> float:
        return 0.0 if self._closed_s is None else time.monotonic() - self._closed_s

    def _switch(self, relay: UsbRelay | GpioRelay, on: bool) -> None:
        self._closed_s = time.monotonic() if on else None
        relay.switch(on)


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
