"""Which device a port's name stands for. Many names can pass to another device, which may be the relay.

`ttyUSB0` and `event3` are handed out in the order of plugging in. A link by id is shared by all adapters of one make
that have no serial number, and the last one plugged in takes it. A link by path stays with the USB socket.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from edge_auth.door.config.tables import DoorConfig, UsbRelayLock
from edge_auth.door.hardware.serial_port import open_port
from edge_auth.door.messages import Part
from edge_auth.errors import DeviceError

ROOT = Path("/")
LISTEN_S = 3.0  # opening the port restarts an Arduino

_NUMBERED = re.compile(r"/dev/(ttyUSB|ttyACM|input/event)\d+")
# CH340, PL2303 and CP2102, which can be told by these links even while they are not plugged in.
_SHARED_ID = re.compile(r"usb-(1a86_(?!USB_(Single|Dual)).*|Prolific_.*_Controller(_D)?|.*_0001)-if\d\d(-port\d)?")
_FACTORY_SERIAL = "0001"
_USE_BY_PATH = "Name both by /dev/serial/by-path; `edge-auth door --check` gives the names."


def is_stable(port: str, root: Path = ROOT) -> bool:
    """Whether the name stays with its device, whatever else is plugged in and in whichever order."""
    if _NUMBERED.fullmatch(port) or _SHARED_ID.fullmatch(Path(port).name):
        return False
    return not (port.startswith("/dev/serial/by-id/") and lacks_serial_number(port, root))


def stable_name(port: str, root: Path = ROOT) -> str | None:
    """A stable link to the device that `port` names now, or None if it is not plugged in."""
    device = _device(port, root)
    for link in [*sorted(root.glob("dev/*/by-id/*")), *sorted(root.glob("dev/*/by-path/*"))]:
        name = str(ROOT / link.relative_to(root))
        if link.exists() and link.resolve() == device and is_stable(name, root):
            return name
    return None


def usb_device(port: str, root: Path = ROOT) -> Path | None:
    """The folder in sysfs of the USB device behind a port, if there is one."""
    name = _device(port, root).name
    kind = "input" if name.startswith("event") else "tty"
    folders = (root / "sys/class" / kind / name).resolve().parents
    return next((folder for folder in folders if (folder / "idVendor").exists()), None)


def lacks_serial_number(port: str, root: Path = ROOT) -> bool:
    """True of the relay, and of most Nano clones."""
    if not (folder := usb_device(port, root)):
        return False
    return not (folder / "serial").exists() or (folder / "serial").read_text().strip() in ("", _FACTORY_SERIAL)


def sharing(part: str, ports: Mapping[str, str]) -> list[str]:
    """The other parts whose ports lead to the same device just now."""
    device = os.path.realpath(ports[part])
    return [other for other, port in ports.items() if other != part and os.path.realpath(port) == device]


def require_own(part: str, ports: Mapping[str, str]) -> None:
    """Raise DeviceError if the part's device may be another's. The stable name keeps it, or else the lock does."""

    def claim(name: str) -> tuple[bool, bool]:
        return is_stable(ports[name]), name == Part.LOCK

    for other in sharing(part, ports):
        if claim(other) >= claim(part):
            raise DeviceError(f"{ports[part]} now leads to the same device as the port of [{other}]. {_USE_BY_PATH}")


def require_sensor(config: DoorConfig, root: Path = ROOT) -> None:
    """Raise DeviceError if the sensor's port may be the relay, which the search for a protocol could switch."""
    require_own(Part.SENSOR, config.ports)
    port = config.sensor.port
    if not (isinstance(config.lock, UsbRelayLock) and lacks_serial_number(port, root)):
        return
    device, relay = _device(port, root), _device(config.lock.port, root)
    if relay.exists() and relay != device and (is_stable(port, root) or is_stable(config.lock.port, root)):
        return
    # A relay never speaks first, and most sensors do. At a wrong speed they still give bytes.
    with open_port(str(device), config.sensor.baud or 115_200, LISTEN_S) as listening:
        if not listening.read(1) or _device(port, root) != device:
            raise DeviceError(
                f"{port} is silent and may be the relay, so it is sent nothing. Plug in both. {_USE_BY_PATH}"
            )


def _device(port: str, root: Path) -> Path:
    return Path(os.path.realpath(root / port.lstrip("/")))
