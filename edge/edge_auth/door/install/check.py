"""What could go wrong with a valid door file on this computer. Takes no port or line, so a running door is safe."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from edge_auth.door.config.document import Document, Finding
from edge_auth.door.config.tables import DoorConfig, GpioLock
from edge_auth.door.hardware.port_names import is_stable, sharing, stable_name
from edge_auth.door.install.system_files import is_out_of_reach
from edge_auth.door.parts import build_parts
from edge_auth.errors import ConfigError, DeviceError


def check(document: Document, config: DoorConfig, root: Path = Path("/")) -> list[str]:
    """Return warnings. Raises for two ports that lead to one device, and for a library that is not installed."""
    build_parts(config, post=lambda _message: None)
    if shared := list(_shared_devices(config)):
        raise ConfigError("\n".join(map(document.describe, [*shared, *_port_names(config, root)])))
    findings = [*_files(config), *_port_names(config, root), *_secrets(document, config), *_gpio(config, root)]
    return [document.describe(finding) for finding in findings]


def _shared_devices(config: DoorConfig) -> Iterator[Finding]:
    for name in config.ports:
        for other in sharing(name, config.ports):
            if other < name:
                fix = "Give each its own; `ls -l /dev/serial/by-path` lists them."
                yield Finding(name, "port", f"port in [{name}] leads to the same device as port in [{other}]. {fix}")


def _files(config: DoorConfig) -> Iterator[Finding]:
    files = [(name, "port", port) for name, port in config.ports.items()]
    if config.mqtt and config.mqtt.ca_file:
        files.append(("mqtt", "ca_file", config.mqtt.ca_file))
    for name, key, path in files:
        if not os.access(path, os.F_OK):
            yield Finding(
                name, key, f"{path} is not there. Correct the name, or plug it in; the door will wait for it."
            )
        elif not os.access(path, os.R_OK):
            yield Finding(name, key, f"this user may not open {path}. Join its group, or install with --setup.")
        elif key == "ca_file" and is_out_of_reach(Path(path)):
            yield Finding(name, key, f"the service cannot read {path}, so --setup gives it a copy.")


def _port_names(config: DoorConfig, root: Path) -> Iterator[Finding]:
    for name, port in config.ports.items():
        if not is_stable(port, root):
            stable = stable_name(port, root)
            if not stable:
                fix = "Plug it in and check again to get its stable name."
            elif sharing(name, config.ports):
                fix = f"Just now it is {stable}."
            else:
                fix = f'Write port = "{stable}"'
            why = ", as its adapter has no serial number" if "/by-id/" in port else ""
            yield Finding(name, "port", f"{port} can be another device after a replug{why}. {fix}")


def _secrets(document: Document, config: DoorConfig) -> Iterator[Finding]:
    if document.path.stat().st_mode & stat.S_IROTH:
        fix = f"every user can read this secret. Run: chmod o-r {document.path}"
        if config.mqtt and config.mqtt.password:
            yield Finding("mqtt", "password", fix)
        if config.osdp:
            yield Finding("osdp", "key", fix)


def _gpio(config: DoorConfig, root: Path) -> Iterator[Finding]:
    for name, table in config.gpio_tables.items():
        from edge_auth.door.hardware.gpio_chips import HEADER_MODULES, find_chip

        try:
            path, label = find_chip(table.chip)
        except DeviceError as error:
            yield Finding(name, "chip", str(error))
            continue
        if not label:
            yield Finding(name, "chip", f"{path} is not there. Name this computer's GPIO chip with chip = ...")
        elif re.fullmatch(r"/dev/gpiochip\d+", table.chip or ""):
            fix = "Remove this line" if label in HEADER_MODULES else f'Write chip = "{label}"'
            yield Finding(name, "chip", f"{path} can be another chip after an upgrade of the kernel. {fix}")
        if (
            isinstance(table, GpioLock)
            and label in HEADER_MODULES
            and (fix := _held_outputs(HEADER_MODULES[label], root))
        ):
            yield Finding(name, "line", f"a Pi goes on driving the relay after a crash. {fix}")


def _held_outputs(module: str, root: Path) -> str:
    """What to do if the running kernel holds an output that nobody has any more. `strict_gpiod` acts only at boot."""
    parameter, boot_file = (
        root / f"sys/module/{module}/parameters/persist_gpio_outputs",
        root / "boot/firmware/config.txt",
    )
    add = f"Add dtparam=strict_gpiod under [all] in {boot_file}, and reboot."
    if not parameter.exists():
        return f"This kernel is too old to be told otherwise, so upgrade it. {add}"
    if parameter.read_text().strip() == "N":
        return ""
    if boot_file.exists() and re.search(rb"(?m)^\s*dtparam=[^#\n]*\bstrict_gpiod\b", boot_file.read_bytes()):
        return f"dtparam=strict_gpiod is not in effect. Check that it stands under [all] in {boot_file}, and reboot."
    return add
