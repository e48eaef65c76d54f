"""The text of the systemd unit, the service's user and the udev rule."""

import re
import sys
from pathlib import Path

from edge_auth.door.config.tables import DoorConfig, KeyboardInput
from edge_auth.store.location import SYSTEM_HOME, SYSTEM_STORE

USER = "edge-auth"
UNIT_NAME = "edge-auth-door.service"
CONFIG_FILE = Path("/etc/edge-auth/door.toml")
UNIT_FILE = Path("/etc/systemd/system") / UNIT_NAME
USER_FILE = Path("/etc/sysusers.d/edge-auth.conf")
RULES_FILE = Path("/etc/udev/rules.d/70-edge-auth.rules")

_HEADER = "# Written by `edge-auth door --setup`, which overwrites it."


def unit(config: DoorConfig) -> str:
    """The service, in a sandbox that allows no more than this door needs."""
    python = sys.executable.replace("%", "%%")
    door = f'"{python}" -I -m edge_auth door --config {CONFIG_FILE} --store {SYSTEM_STORE}'
    return f"""{_HEADER}
[Unit]
Description=edge-auth door
# It waits for no network and no device, and never gives up restarting.
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={door}
# Runs after every end, be it a stop, a crash, a kill or the watchdog.
ExecStopPost=-{door} --relock
Restart=always
RestartSec=1
WatchdogSec=10
WatchdogSignal=SIGKILL
TimeoutStopSec=15
OOMScoreAdjust=-500

User={USER}
UMask=0077
StateDirectory={SYSTEM_HOME.name}
StateDirectoryMode=0700
CacheDirectory={USER}
Environment=XDG_CACHE_HOME=/var/cache/{USER}
# A core dump would hold keys and ECG.
LimitCORE=0

CapabilityBoundingSet=
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
ProtectProc=invisible
ProtectHostname=yes
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectKernelLogs=yes
ProtectControlGroups=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
RemoveIPC=yes
RestrictAddressFamilies=AF_UNIX{" AF_INET AF_INET6" if config.mqtt else ""}
SystemCallArchitectures=native
SystemCallErrorNumber=EPERM
# The last three ask whether the clock is synchronised; ProtectClock would forbid that.
SystemCallFilter=@system-service adjtimex clock_adjtime clock_adjtime64

[Install]
WantedBy=multi-user.target
"""


def user(config: DoorConfig) -> str:
    """A sysusers.d file, with only the groups that this door needs."""
    has_keyboard = any(isinstance(table, KeyboardInput) for table in (config.reader, config.keypad))
    groups = {"dialout": True, "gpio": bool(config.gpio_tables), "input": has_keyboard}
    memberships = [f"m {USER} {group}" for group, is_needed in groups.items() if is_needed]
    return "\n".join([_HEADER, f'u {USER} - "edge-auth door" {SYSTEM_HOME}', *memberships, ""])


def udev_rules(config: DoorConfig) -> str:
    """Rules that give the service its ports and GPIO chips."""
    lines = [_HEADER, "# ModemManager would send modem commands to these ports."]
    for name in _device_names(list(config.ports.values())):
        match = f'SYMLINK=="{name}"' if "/" in name or not name.startswith("tty") else f'KERNEL=="{name}"'
        if not name.startswith("input/"):
            lines.append(f'SUBSYSTEM=="tty", {match}, GROUP="dialout", MODE="0660", ENV{{ID_MM_DEVICE_IGNORE}}="1"')
    if config.gpio_tables:
        lines.append('SUBSYSTEM=="gpio", KERNEL=="gpiochip*", GROUP="gpio", MODE="0660"')
    return "\n".join([*lines, ""])


def _device_names(ports: list[str]) -> list[str]:
    """Relative to /dev, with a wildcard for each character that means something in a rule."""
    return [re.sub(r"[^\w/.:+@#=-]", "?", port.removeprefix("/dev/")) for port in ports if port.startswith("/dev/")]
