"""Installs the door as a system service."""

import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from edge_auth.door.config.document import Document, Finding
from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.hardware.port_names import is_stable
from edge_auth.door.install import system_files
from edge_auth.door.install.system_files import (
    CA_FILE,
    CONFIG_FILE,
    RULES_FILE,
    UNIT_FILE,
    UNIT_NAME,
    USER,
    USER_FILE,
    WEB_UNIT_FILE,
    WEB_UNIT_NAME,
    is_hidden,
    is_out_of_reach,
)
from edge_auth.errors import ConfigError, ServiceError
from edge_auth.store.anchor import remove_anchor
from edge_auth.store.location import SYSTEM_HOME, SYSTEM_STORE, anchor_files, secret_file, store_exists
from edge_auth.store.private_files import file_errors, write_private

WEB_COMMANDS = (f"systemctl enable {WEB_UNIT_NAME}", f"systemctl restart {WEB_UNIT_NAME}")
NO_WEB_COMMANDS = (f"systemctl disable --now {WEB_UNIT_NAME}", f"rm {WEB_UNIT_FILE}", "systemctl daemon-reload")
WEB_START_S = 90.0

_CERTIFICATE = re.compile(r"-----BEGIN [A-Z ]*CERTIFICATE-----.*?-----END [A-Z ]*CERTIFICATE-----", re.DOTALL)


def require_installable(program: Path = Path(__file__)) -> None:
    """Raise ServiceError unless this is root, under systemd, with a program that the sandbox can see."""
    if os.geteuid() != 0:
        raise ServiceError("Set-up changes the system. Run it with sudo, or see what it writes with --root DIR.")
    if not shutil.which("systemctl"):
        raise ServiceError("Set-up needs systemd. Without it, have your init system run `edge-auth door --config`.")
    for path in (program, Path(sys.executable)):
        if is_hidden(path):
            raise ServiceError(
                f"The service will not be allowed to see {path}. Install for the whole system, from the checkout:\n"
                '  sudo python3 -m venv /opt/edge-auth && sudo /opt/edge-auth/bin/pip install ".[door]"\n'
                "  sudo ln -s /opt/edge-auth/bin/edge-auth /usr/local/bin/"
            )


def installed_web_host(root: Path) -> str | None:
    """Where the admin page listens, or None if it is not set up."""
    unit = _below(root, WEB_UNIT_FILE)
    with file_errors("read", unit):
        return system_files.web_host(unit.read_text()) if unit.exists() else None


def write_files(document: Document, config: DoorConfig, root: Path, web_host: str | None = None) -> list[Path]:
    """Write the door file, the units, the user and the udev rule below `root`, and return their paths."""
    files = {}
    if config.mqtt and (ca_file := config.mqtt.ca_file) and (certificates := _certificates_to_copy(document, ca_file)):
        files[CA_FILE] = (certificates, 0o644)
        document = document.with_text_value(ca_file, str(CA_FILE))
    files |= {
        CONFIG_FILE: (document.text, 0o640),  # it may hold a password or a key
        UNIT_FILE: (system_files.unit(), 0o644),
        USER_FILE: (system_files.user(config), 0o644),
        RULES_FILE: (system_files.udev_rules(config), 0o644),
    }
    if web_host:
        files[WEB_UNIT_FILE] = (system_files.web_unit(web_host), 0o644)
    with file_errors("write below", root):
        installed = _below(root, CONFIG_FILE)
        if installed.exists() and (earlier := installed.read_bytes()) != document.text.encode():
            write_private(installed.with_suffix(".toml.previous"), earlier)
        for name, (text, mode) in files.items():
            path = _below(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_private(path, text.encode())
            path.chmod(mode)
        installed.parent.chmod(0o755)
        _below(root, SYSTEM_HOME).mkdir(mode=0o700, parents=True, exist_ok=True)
    return [_below(root, name) for name in files]


def _below(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _certificates_to_copy(document: Document, ca_file: str) -> str | None:
    """Of a file that the service could not read. Only certificates are taken, as it may hold a private key too."""
    path = Path(ca_file)
    with file_errors("read", path):
        if not (is_hidden(path) or (path.exists() and is_out_of_reach(path))):
            return None
        certificates = _CERTIFICATE.findall(path.read_text("latin-1"))
    if not certificates:
        fix = "Name the PEM file of the authority that signed the broker's."
        raise ConfigError(document.describe(Finding("mqtt", "ca_file", f"{path} holds no certificate. {fix}")))
    return "\n".join([*certificates, ""])


def owners_store(default: Path) -> Path:
    """Under sudo, the people were enrolled in the store of whoever typed sudo, not in root's."""
    if store_exists(default) or "SUDO_UID" not in os.environ:
        return default
    return Path(pwd.getpwuid(int(os.environ["SUDO_UID"])).pw_dir, ".local/share/edge-auth/store")


def copy_store(source: Path, target: Path = SYSTEM_STORE) -> bool:
    """Keep those who were enrolled before there was a door. A store or secret at the target is never replaced."""
    shares_secret = secret_file(source) == secret_file(target)
    if not store_exists(source) or target.exists() or (secret_file(target).exists() and not shares_secret):
        return False
    draft = target.with_suffix(".draft")
    with file_errors("copy", source):
        shutil.copytree(source, draft, dirs_exist_ok=True)
        if not shares_secret:
            write_private(secret_file(target), secret_file(source).read_bytes())
        # The anchor comes along, so that a copy is no way to pass off an older store as the latest.
        remove_anchor(target)
        for anchor, its_copy in zip(anchor_files(source), anchor_files(target), strict=True):
            if anchor.exists():
                write_private(its_copy, anchor.read_bytes())
        draft.rename(target)
    return True


def door_commands(config: DoorConfig) -> list[str]:
    """What makes the user, and starts the door now and at every boot."""
    # Applying the rule counts as plugging in again, which hands a shared name by id to whichever adapter comes last.
    holders = [
        Path(port).resolve() for port in config.ports.values() if not is_stable(port) and Path(port).is_symlink()
    ]
    return [
        f"systemd-sysusers {USER_FILE}",
        f"chgrp {USER} {CONFIG_FILE}",
        f"chown -R {USER}: {SYSTEM_HOME}",
        # udev may have read the rule before its groups were made, and reloads only a file that has changed since.
        f"touch {RULES_FILE}",
        "udevadm control --reload",
        "udevadm trigger --settle --subsystem-match=tty --subsystem-match=gpio",
        *(f"udevadm trigger --settle {shlex.quote(str(device))}" for device in holders),
        "systemctl daemon-reload",
        f"systemctl enable {UNIT_NAME}",
        f"systemctl restart {UNIT_NAME}",
    ]


def activate(commands: Iterable[str]) -> None:
    """Run the commands in turn. Raises ServiceError unless the whole door is then running."""
    for command in commands:
        run(command)
    # The service has a status only where it could not start in full.
    if status := _property(UNIT_NAME, "StatusText"):
        raise ServiceError(status)


def web_greeting() -> str:
    """Wait for what the admin page prints at its start: its address or a first link. Raises if it fails."""
    invocation, deadline_s = _property(WEB_UNIT_NAME, "InvocationID"), time.monotonic() + WEB_START_S
    while True:
        is_up = _property(WEB_UNIT_NAME, "SubState") == "running"
        time.sleep(1)  # for the journal
        printed = run(f"journalctl --quiet --output cat _SYSTEMD_INVOCATION_ID={invocation}").strip()
        if is_up and "://" in printed:
            return printed
        if not is_up or time.monotonic() > deadline_s:
            raise ServiceError(
                f"The door is running, but the admin page is not. {printed}\n"
                "Run set-up again with an address of this computer as --web-host, or with --no-web."
            )


def is_running() -> bool:
    """Whether the installed door has its parts, or is about to."""
    return UNIT_FILE.exists() and _property(UNIT_NAME, "ActiveState") in ("active", "activating")


def _property(unit: str, name: str) -> str:
    return run(f"systemctl show --value --property {name} {unit}").strip()


def run(command: str) -> str:
    """Returns what the command printed, and raises ServiceError if it fails."""
    try:
        return subprocess.run(shlex.split(command), check=True, stdout=subprocess.PIPE, text=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise ServiceError(
            f"`{command}` failed ({error}). Look at `journalctl -u {UNIT_NAME}`, then try again."
        ) from error
