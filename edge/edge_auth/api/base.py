"""What all parts of `EdgeAuth` share."""

import os
import pwd
from pathlib import Path

from edge_auth.device import Device
from edge_auth.errors import SettingError
from edge_auth.members.credentials import clean_name
from edge_auth.source import as_path
from edge_auth.store.clock import SiteClock
from edge_auth.store.location import store_folder


class Base:
    def __init__(
        self, store: Path | str | None = None, *, actor: str | None = None, clock: SiteClock | None = None
    ) -> None:
        self.folder = store_folder(optional_path(store))
        self.actor = _login_name() if actor is None else clean_name(actor)
        self._device = Device(self.folder, self.actor, clock)

    @property
    def clock(self) -> SiteClock:
        """The clock by which schedules and expiry are read."""
        return self._device.clock


def ignore(_: object) -> None:
    pass


def whole(value: object, what: str, lowest: int = 1, highest: int | None = None) -> int:
    """A caller's number. Raises UsageError."""
    if type(value) is not int or value < lowest or (highest is not None and value > highest):
        end = "or more" if highest is None else f"to {highest}"
        raise SettingError(what, f"{what} is a whole number, {lowest} {end}, and not {value!r}.")
    return value


def optional_path(path: object) -> Path | None:
    return None if path is None or (isinstance(path, str) and not path) else as_path(path)


def _login_name() -> str:
    if os.geteuid() == 0 and (behind_sudo := os.environ.get("SUDO_USER")):
        return behind_sudo
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return f"uid {os.geteuid()}"
