"""The serial port itself: bytes with their time of arrival, and every failure as a plain message."""

import errno
import select
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import serial

from edge_auth_bridge.errors import SensorError

# After an arrival, bytes are left to gather for this long, so that a fast sensor costs few wake-ups.
_BATCH_S = 0.085
# Lets the rest of a burst follow its first byte.
_BURST_S = 0.003
_MOST_BURST_PARTS = 8
# The kernel hands over at most 4095 bytes a call.
_READ_BYTES = 4000
_MOST_READS = 64

_PORT_ERRORS = (OSError, termios.error)


class Link:
    def __init__(self, port: str, baud: int) -> None:
        self.port = port
        self._arrived_s = 0.0
        try:
            self._serial = serial.Serial(port, baud, timeout=0, write_timeout=1, exclusive=True)
        except _PORT_ERRORS as error:
            raise SensorError(_why_not_open(port, error)) from error
        except (ValueError, OverflowError) as error:
            raise SensorError(f"{port} cannot be opened at {baud} baud ({error}). Check --port and --baud.") from error

    @property
    def baud(self) -> int:
        return self._serial.baudrate

    def set_baud(self, baud: int) -> bool:
        """Change speed and drop what came before. False if the adapter cannot run at that speed."""
        before = self.baud
        try:
            self._serial.baudrate = baud
        except (ValueError, *_PORT_ERRORS):
            with self._noticing_unplug():
                self._serial.baudrate = before
            return False
        self.flush()
        return True

    def receive(self, timeout_s: float) -> tuple[bytes, float]:
        """The waiting bytes, and the monotonic time by which the last of them had arrived.

        After the pause for batching it waits for one more burst. That gives the time of a real arrival, where the
        time of a mere look would be late by an unknown part of the sender's rhythm.
        """
        called_s = time.monotonic()
        deadline_s = called_s + timeout_s
        time.sleep(max(0, min(self._arrived_s + _BATCH_S - called_s, 0.8 * timeout_s)))
        with self._noticing_unplug():
            data, arrived_s = self._drain()
            wait_s = deadline_s - time.monotonic()
            if wait_s > 0 and select.select([self._serial], [], [], min(wait_s, _BATCH_S) if data else wait_s)[0]:
                # After a quiet pause the burst is a long one, and may come in parts.
                for _ in range(1 if data else _MOST_BURST_PARTS):
                    time.sleep(_BURST_S)
                    more, now_s = self._drain()
                    if not more:
                        break
                    data, arrived_s = data + more, now_s
        if data:
            self._arrived_s = arrived_s
        return data, arrived_s

    def send(self, command: bytes) -> None:
        with self._noticing_unplug():
            self._serial.write(command)

    def flush(self) -> None:
        with self._noticing_unplug():
            self._serial.reset_input_buffer()

    def close(self) -> None:
        self._serial.close()

    def _drain(self) -> tuple[bytes, float]:
        data = b""
        for _ in range(_MOST_READS):
            before_s = time.monotonic()
            chunk = self._serial.read(_READ_BYTES)
            after_s = time.monotonic()
            data += chunk
            # If this process was put aside in between, the time does not belong to these bytes: look again.
            if len(chunk) < _READ_BYTES and after_s - before_s < _BURST_S:
                break
        return data, after_s

    @contextmanager
    def _noticing_unplug(self) -> Iterator[None]:
        try:
            yield
        except _PORT_ERRORS as error:
            raise SensorError(
                f"The sensor on {self.port} was unplugged, or another program is reading it. "
                "Plug it in again, close any serial monitor, and try again."
            ) from error


def _why_not_open(port: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return (
            f"There is no port {port}. Plug the sensor in, and leave --port out to have it found. "
            "If the port appears and vanishes again, brltty is taking it: sudo apt remove brltty"
        )
    if code in (errno.EACCES, errno.EPERM):
        return f"You may not open {port}. Run: sudo usermod -aG dialout $USER, then log out and in again."
    if code in (errno.EBUSY, errno.EAGAIN):
        return (
            f"{port} is in use by another program. Close any serial monitor or other edge-auth command. "
            "Just after plugging in it may be ModemManager, which lets go within a minute."
        )
    if not Path(port).is_char_device():
        return f"{port} is not a serial port. For a saved recording, use --file."
    return f"{port} does not work as a serial port ({error}). Check --port, or plug the sensor in again."
