"""The ports that might have a sensor on them."""

from dataclasses import dataclass
from pathlib import Path

from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.relay import is_relay

# These names stay the same when a replugged board comes back under another number.
_STABLE_NAMES = Path("/dev/serial/by-id")
# Adapters of one make that have one of these share their link by id. The link by path stays with the USB socket.
_NO_SERIAL_NUMBER = ("", "0001")


@dataclass(frozen=True)
class Candidate:
    path: str
    label: str


def find_ports() -> list[Candidate]:
    """USB and Bluetooth serial ports. Built-in ones exist with or without a sensor, so they must be named."""
    from serial.tools.list_ports import comports

    by_id, by_path = (
        {str(link.resolve()): str(link) for link in folder.glob("*")}
        for folder in (_STABLE_NAMES, _STABLE_NAMES.with_name("by-path"))
    )
    return [
        Candidate(
            (by_path if (port.serial_number or "") in _NO_SERIAL_NUMBER else by_id).get(port.device, port.device),
            port.product or port.name,
        )
        for port in sorted(comports())
        if (port.vid is not None or port.name.startswith("rfcomm")) and not is_relay(port.device)
    ]


def only_port() -> str:
    """Several ports are listed and not tried, because opening one resets whatever Arduino is on it."""
    candidates = find_ports()
    if not candidates:
        raise SensorError(
            "No sensor is plugged in. Plug one in, or give --port or --file. If it is plugged in, try another "
            "cable; and brltty takes away boards with a CH340 chip: sudo apt remove brltty"
        )
    if len(candidates) > 1:
        choices = "".join(f"\n  --port {candidate.path}  ({candidate.label})" for candidate in candidates)
        raise SensorError(f"Several serial devices are plugged in. Choose the sensor:{choices}")
    return candidates[0].path
