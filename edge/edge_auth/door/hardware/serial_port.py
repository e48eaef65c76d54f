"""Opening the serial port of a reader, relay or panel."""

import errno
import os

import serial

from edge_auth.errors import DeviceError

WRITE_TIMEOUT_S = 1.0

_FIXES = {
    errno.ENOENT: "Plug it in, or correct the port in the door file.",
    errno.EACCES: "Add this user to the group dialout.",
    errno.EAGAIN: "Another program, perhaps a second door service, is using it.",
}


def open_port(path: str, baud: int, timeout_s: float) -> serial.Serial:
    """Open a port for this program alone. Raises DeviceError with the likely fix."""
    try:
        return serial.Serial(path, baud, timeout=timeout_s, write_timeout=WRITE_TIMEOUT_S, exclusive=True)
    except serial.SerialException as error:
        cause = os.strerror(error.errno) if error.errno else "not a serial port"
        fix = _FIXES.get(error.errno or 0, "Check the port in the door file.")
        raise DeviceError(f"Cannot open {path}: {cause}. {fix}") from error
