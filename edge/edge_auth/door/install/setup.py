"""Installs the door as a system service."""

import os
import pwd
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.install import system_files
from edge_auth.door.install.system_files import CONFIG_FILE, RULES_FILE, UNIT_FILE, UNIT_NAME, USER, USER_FILE
from edge_auth.errors import ServiceError
from edge_auth.store.anchor import remove_anchor
from edge_auth.store.location import SYSTEM_HOME, SYSTEM_STORE, anchor_files, secret_file, store_exists
from edge_auth.store.private_files import file_errors, write_private

COMMANDS = (
    f"systemd-sysusers {USER_FILE}",
    f"chgrp {USER} {CONFIG_FILE}",
    f"chown -R {USER}: {SYSTEM_HOME}",
    "udevadm control --reload",
    "udevadm trigger --subsystem-match=tty --subsystem-match=gpio",
    "systemctl daemon-reload",
    f"systemctl enable {UNIT_NAME}",
    f"systemctl restart {UNIT_NAME}",
)


def require_installable(program: Path = Path(__file__)) -> None:
    """Raise ServiceError unless this is root, under systemd, with a program that the sandbox can see."""
    if os.geteuid() != 0:
        raise ServiceError("Set-up changes the system. Run it with sudo, or see what it writes with --root DIR.")
    if not shutil.which("systemctl"):
        raise ServiceError("Set-up needs systemd. Without it, have your init system run `edge-auth door --config`.")
    for path in (program, Path(sys.executable), Path(sys.executable).resolve()):
        if path.parts[1] in ("home", "root", "tmp"):
            raise ServiceError(
                f"The service will not be allowed to see {path}. Install for the whole system, from the checkout:\n"
                '  sudo python3 -m venv /opt/edge-auth && sudo /opt/edge-auth/bin/pip install ".[door]"\n'
                "  sudo ln -s /opt/edge-auth/bin/edge-auth /usr/local/bin/"
            )


def write_files(config_text: str, config: DoorConfig, root: Path) -> list[Path]:
    """Write the door file, the unit, the user and the udev rule below `root`, and return their paths."""

    def below_root(path: Path) -> Path:
        return root / path.relative_to("/")

    files = {
        below_root(CONFIG_FILE): (config_text, 0o640),  # it may hold a password or a key
        below_root(UNIT_FILE): (system_files.unit(config), 0o644),
        below_root(USER_FILE): (system_files.user(config), 0o644),
        below_root(RULES_FILE): (system_files.udev_rules(config), 0o644),
    }
    with file_errors("write below", root):
        installed = below_root(CONFIG_FILE)
        if installed.exists() and (earlier := installed.read_bytes()) != config_text.encode():
            write_private(installed.with_suffix(".toml.previous"), earlier)
        for path, (text, mode) in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_private(path, text.encode())
            path.chmod(mode)
        installed.parent.chmod(0o755)
        below_root(SYSTEM_HOME).mkdir(mode=0o700, parents=True, exist_ok=True)
    return list(files)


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


def activate() -> None:
    """Make the user, and start the service now and at every boot."""
    for command in COMMANDS:
        try:
            subprocess.run(shlex.split(command), check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise ServiceError(
                f"`{command}` failed ({error}). Look at `journalctl -u {UNIT_NAME}`, then run set-up again."
            ) from error
