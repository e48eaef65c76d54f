"""The door's clock settings, kept beside its store, so that the commands read a schedule as the door does."""

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_auth.access.clock import site_time
from edge_auth.store.private_files import file_errors, make_folder, write_private

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

_DEFAULTS = {"version": 1, "timezone": None, "trust_clock": False}


def remember_clock(store_folder: Path, zone: "ZoneInfo | None", *, trust_clock: bool) -> None:
    """Writes only on a change."""
    settings = _DEFAULTS | {"timezone": zone and zone.key, "trust_clock": trust_clock}
    if settings != _settings(store_folder):
        with file_errors("make", store_folder.parent):
            make_folder(store_folder.parent)
        write_private(_file(store_folder), json.dumps(settings).encode())


def time_at_site(store_folder: Path) -> datetime | None:
    """As `site_time`, with the settings of the door that last ran on this store. Damaged ones give None."""
    match _settings(store_folder):
        case {"version": 1, "timezone": None, "trust_clock": bool(trust_clock)}:
            return site_time(trust_clock=trust_clock)
        case {"version": 1, "timezone": str(name), "trust_clock": bool(trust_clock)}:
            from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

            try:
                return site_time(ZoneInfo(name), trust_clock=trust_clock)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                return None
    return None


def _settings(store_folder: Path) -> Any:
    try:
        return json.loads(_file(store_folder).read_bytes())
    except FileNotFoundError:
        return _DEFAULTS
    except (OSError, ValueError):
        return None


def _file(store_folder: Path) -> Path:
    # Not inside, because a door may start before the first enrolment has made the store.
    return store_folder.parent / f"{store_folder.name}.clock"
