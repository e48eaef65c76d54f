"""The text of the systemd units, the service's user and the udev rule."""

import re
import stat
import sys
from pathlib import Path

from edge_auth.door.config.tables import DoorConfig, KeyboardInput, UsbRelayLock
from edge_auth.door.hardware.port_names import is_stable
from edge_auth.store.location import SYSTEM_HOME, SYSTEM_STORE
from edge_auth_bridge.relay import RELAY_LINK

USER = "edge-auth"
UNIT_NAME = "edge-auth-door.service"
WEB_UNIT_NAME = "edge-auth-web.service"
CONFIG_FILE = Path("/etc/edge-auth/door.toml")
CA_FILE = CONFIG_FILE.with_name("broker-ca.pem")
UNIT_FILE = Path("/etc/systemd/system") / UNIT_NAME
WEB_UNIT_FILE = UNIT_FILE.with_name(WEB_UNIT_NAME)
USER_FILE = Path("/etc/sysusers.d/edge-auth.conf")
RULES_FILE = Path("/etc/udev/rules.d/70-edge-auth.rules")

_HEADER = "# Written by `edge-auth door --setup`, which overwrites it."
# What ProtectHome and PrivateTmp take away.
_HIDDEN_FOLDERS = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
_SANDBOX = f"""\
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
# For backups.
ReadWritePaths=-/media -/mnt
ProtectHome=yes
PrivateTmp=yes
ProtectProc=invisible
ProtectHostname=yes
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectKernelLogs=yes
ProtectControlGroups=yes
# A door may join a site after it was set up.
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
RemoveIPC=yes
SystemCallArchitectures=native
SystemCallErrorNumber=EPERM
# The last three ask whether the clock is synchronised; ProtectClock would forbid that.
SystemCallFilter=@system-service adjtimex clock_adjtime clock_adjtime64"""


def is_hidden(path: Path) -> bool:
    """Whether the sandbox hides this path, or what it links to."""
    return any(name.is_relative_to(folder) for name in (path, path.resolve()) for folder in _HIDDEN_FOLDERS)


def is_out_of_reach(file: Path) -> bool:
    """Whether a file that exists is hidden from the service, or closed to other users than its owner's."""
    folders = {*file.parents, *file.resolve().parents}
    is_public = file.stat().st_mode & stat.S_IROTH and all(folder.stat().st_mode & stat.S_IXOTH for folder in folders)
    return is_hidden(file) or not is_public


def unit() -> str:
    """The door service."""
    door = _command(f"door --config {CONFIG_FILE}")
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

{_SANDBOX}

[Install]
WantedBy=multi-user.target
"""


def web_unit(host: str) -> str:
    """The admin page. It shares the door's user and store, but has no device and gives way to the door."""
    return f"""{_HEADER}
[Unit]
Description=edge-auth admin page
Wants=network-online.target
After=network-online.target {UNIT_NAME}
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart={_command(f"serve --host {host}")}
Restart=always
RestartSec=10
TimeoutStopSec=10

# Weights and no quota: a page that is held back while it writes to the store would hold the door back too.
Nice=10
CPUWeight=20
IOWeight=20
MemoryMax=400M
MemorySwapMax=0
# For kernels that have the memory controller switched off, as Raspberry Pi OS has.
LimitDATA=1G
OOMScoreAdjust=1000
TasksMax=128

{_SANDBOX}
PrivateDevices=yes
DevicePolicy=closed
# Keeps it out of the door's memory and open devices, which belong to the same user.
PrivateUsers=yes
# The door file may hold a password or a key.
InaccessiblePaths=-{CONFIG_FILE.parent}

[Install]
WantedBy=multi-user.target
"""


def web_host(unit_text: str) -> str | None:
    """The address that `web_unit` was given."""
    found = re.search(r"(?m)^ExecStart=.* serve --host (\S+)", unit_text)
    return found[1] if found else None


def user(config: DoorConfig) -> str:
    """A sysusers.d file, with only the groups that this door needs."""
    has_keyboard = any(isinstance(table, KeyboardInput) for table in (config.reader, config.keypad))
    groups = {"dialout": True, "gpio": bool(config.gpio_tables), "input": has_keyboard}
    memberships = [f"m {USER} {group}" for group, is_needed in groups.items() if is_needed]
    return "\n".join([_HEADER, f'u {USER} - "edge-auth door" {SYSTEM_HOME}', *memberships, ""])


def udev_rules(config: DoorConfig) -> str:
    """Rules that give the service its ports and GPIO chips."""
    lines = [_HEADER, "# ModemManager would send modem commands to these ports."]
    for port in filter(_is_serial_device, config.ports.values()):
        lines.append(f'{_match(port)}, GROUP="dialout", MODE="0660", ENV{{ID_MM_DEVICE_IGNORE}}="1"')
    if isinstance(lock := config.lock, UsbRelayLock) and _is_serial_device(lock.port) and is_stable(lock.port):
        lines += ["# No command takes this one for a sensor.", f'{_match(lock.port)}, SYMLINK+="{RELAY_LINK.name}"']
    if config.gpio_tables:
        lines.append('SUBSYSTEM=="gpio", KERNEL=="gpiochip*", GROUP="gpio", MODE="0660"')
    return "\n".join([*lines, ""])


def _is_serial_device(port: str) -> bool:
    return port.startswith("/dev/") and not port.startswith("/dev/input/")


def _match(port: str) -> str:
    """With a wildcard for each character that means something in a rule."""
    name = re.sub(r"[^\w/.:+@#=-]", "?", port.removeprefix("/dev/"))
    return f'SUBSYSTEM=="tty", {"SYMLINK" if "/" in name or not name.startswith("tty") else "KERNEL"}=="{name}"'


def _command(arguments: str) -> str:
    python = sys.executable.replace("%", "%%")
    return f'"{python}" -I -m edge_auth {arguments} --store {SYSTEM_STORE}'
