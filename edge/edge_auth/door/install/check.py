"""What could go wrong with a valid door file on this computer. Opens no device, so it is safe beside a running door."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from edge_auth.door.config.document import Document, Finding
from edge_auth.door.config.tables import DoorConfig, GpioLock
from edge_auth.door.parts import build_parts


def check(document: Document, config: DoorConfig, root: Path = Path("/")) -> list[str]:
    """Return warnings. Raises MissingExtraError if the file needs a library that is not installed."""
    build_parts(config, post=lambda _message: None)
    findings = [*_files(config), *_port_names(config, root), *_secrets(document, config), *_pi_gpio(config, root)]
    return [document.describe(finding) for finding in findings]


def is_unstable(port: str) -> bool:
    """`ttyUSB0` and `event3` are handed out in the order of plugging in; udev keeps links that do not change."""
    return re.fullmatch(r"/dev/(ttyUSB|ttyACM|input/event)\d+", port) is not None


def stable_name(port: str, dev: Path = Path("/dev")) -> str | None:
    """The link to the device that `port` names now, or None if it is not plugged in."""
    device = (dev / Path(port).relative_to("/dev")).resolve()
    # CH340 adapters have no serial number, so two of them would share one name by id.
    by_id = [link for link in dev.glob("*/by-id/*") if not link.name.startswith("usb-1a86_")]
    for link in [*sorted(by_id), *sorted(dev.glob("*/by-path/*"))]:
        if link.exists() and link.resolve() == device:
            return str("/dev" / link.relative_to(dev))
    return None


def _files(config: DoorConfig) -> Iterator[Finding]:
    files = [(name, "port", port) for name, port in config.ports.items()]
    files += [(name, "chip", table.chip) for name, table in config.gpio_tables.items()]
    if config.mqtt and config.mqtt.ca_file:
        files.append(("mqtt", "ca_file", config.mqtt.ca_file))
    for name, key, path in files:
        if not os.access(path, os.F_OK):
            yield Finding(
                name, key, f"{path} is not there. Correct the name, or plug it in; the door will wait for it."
            )
        elif not os.access(path, os.R_OK):
            yield Finding(name, key, f"this user may not open {path}. Join its group, or install with --setup.")


def _port_names(config: DoorConfig, root: Path) -> Iterator[Finding]:
    for name, port in config.ports.items():
        if is_unstable(port):
            stable = stable_name(port, root / "dev")
            fix = f'Write port = "{stable}"' if stable else "Plug it in and check again to get its stable name."
            yield Finding(name, "port", f"{port} can be another device after a replug. {fix}")


def _secrets(document: Document, config: DoorConfig) -> Iterator[Finding]:
    if document.path.stat().st_mode & stat.S_IROTH:
        fix = f"every user can read this secret. Run: chmod o-r {document.path}"
        if config.mqtt and config.mqtt.password:
            yield Finding("mqtt", "password", fix)
        if config.osdp:
            yield Finding("osdp", "key", fix)


def _pi_gpio(config: DoorConfig, root: Path) -> Iterator[Finding]:
    boot_file = root / "boot/firmware/config.txt"
    if isinstance(config.lock, GpioLock) and boot_file.exists() and b"strict_gpiod" not in boot_file.read_bytes():
        yield Finding("lock", "line", f"a Pi holds a line after a crash. Add dtparam=strict_gpiod to {boot_file}.")
