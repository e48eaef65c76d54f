"""Time on a computer without a battery-backed clock, which boots with the date at which it was last switched off."""

import ctypes
import json
import time
from collections.abc import Callable
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from edge_auth.store.private_files import file_errors, make_folder, write_private

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

DAY_S = 24 * 3600.0
BOOT_ID_FILE = Path("/proc/sys/kernel/random/boot_id")
# The kernel forgets after some hours offline that the clock was set; systemd-timesyncd remembers until the next boot.
SYNCHRONISED_SINCE_BOOT = Path("/run/systemd/timesync/synchronized")

_UPTIME_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_CLOCKS_DIFFER_S = 60.0
_TIME_ERROR = 5
_TIMEX_BYTES = 256  # more than `struct timex` on any platform
_DEFAULT_SETTINGS = {"version": 1, "timezone": None, "trust_clock": False}


class Moment(NamedTuple):
    """A point in time by two clocks. Uptime cannot be set and never jumps; Unix time counts only if `trusted`."""

    boot_id: str
    uptime_s: float
    unix_s: float = 0.0
    trusted: bool = False

    def surely_since(self, earlier: "Moment") -> float:
        """The seconds that have passed for certain. After a reboot that is the uptime and no more."""
        return self.uptime_s - earlier.uptime_s if self._same_boot(earlier) else self.uptime_s

    def at_most_since(self, earlier: "Moment") -> float:
        """The seconds that can have passed: without bound after a reboot, unless both dates can be believed."""
        if self._same_boot(earlier):
            return self.uptime_s - earlier.uptime_s
        if self.trusted and earlier.trusted and self.unix_s >= earlier.unix_s:
            return max(self.unix_s - earlier.unix_s, self.uptime_s)
        return float("inf")

    def since_elsewhere(self, earlier: "Moment") -> float:
        """As `at_most_since`, for a moment that may be another computer's, whose clock can be a little ahead."""
        if self._same_boot(earlier):
            return self.uptime_s - earlier.uptime_s
        is_sure = self.trusted and earlier.trusted and self.unix_s >= earlier.unix_s - _CLOCKS_DIFFER_S
        return self.unix_s - earlier.unix_s if is_sure else float("inf")

    def _same_boot(self, earlier: "Moment") -> bool:
        return self.boot_id == earlier.boot_id and self.uptime_s >= earlier.uptime_s


class SiteClock:
    """The time at the door.

    `zone` is that of schedules and expiry, by default the computer's. `trust` is True to believe the date always, None
    to believe it once it is synchronised, and False never to.
    """

    def __init__(self, zone: "ZoneInfo | None" = None, trust: bool | None = None) -> None:
        self.zone = zone
        self.trust = trust

    def now(self) -> Moment:
        trusted = is_synchronised() if self.trust is None else self.trust
        return Moment(_boot_id(), time.clock_gettime(_UPTIME_CLOCK), time.time(), trusted)

    def wall_time(self, moment: Moment) -> datetime | None:
        """What a clock on the site's wall shows, or None if the date cannot be believed."""
        return datetime.fromtimestamp(moment.unix_s, self.zone).replace(tzinfo=None) if moment.trusted else None

    def remember(self, store_folder: Path) -> None:
        """Keep these settings beside a store, so that the commands read a schedule as its door does."""
        settings = _DEFAULT_SETTINGS | {"timezone": self.zone and self.zone.key, "trust_clock": bool(self.trust)}
        if settings != _settings(store_folder):
            with file_errors("make", store_folder.parent):
                make_folder(store_folder.parent)
            write_private(_settings_file(store_folder), json.dumps(settings).encode())

    @classmethod
    def of(cls, store_folder: Path) -> Self:
        """The clock of the door that last ran on a store. With damaged settings, the date is never believed."""
        match _settings(store_folder):
            case {"version": 1, "timezone": None, "trust_clock": bool(trust_clock)}:
                return cls(None, trust_clock or None)
            case {"version": 1, "timezone": str(name), "trust_clock": bool(trust_clock)}:
                from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

                try:
                    return cls(ZoneInfo(name), trust_clock or None)
                except (ZoneInfoNotFoundError, ValueError, OSError):
                    pass
        return cls(trust=False)


def is_synchronised() -> bool:
    """Whether the date has been set from the network since boot."""
    if SYNCHRONISED_SINCE_BOOT.exists():
        return True
    # With all its fields zero, adjtimex(2) only reads.
    adjtimex = _adjtimex()
    return adjtimex is not None and 0 <= adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR


@cache
def _adjtimex() -> Callable[[object], int] | None:
    return getattr(ctypes.CDLL(None), "adjtimex", None)  # only Linux has it


@cache
def _boot_id() -> str:
    return BOOT_ID_FILE.read_text().strip() if BOOT_ID_FILE.exists() else ""


def _settings(store_folder: Path) -> object:
    try:
        return json.loads(_settings_file(store_folder).read_bytes())
    except FileNotFoundError:
        return _DEFAULT_SETTINGS
    except (OSError, ValueError):
        return None


def _settings_file(store_folder: Path) -> Path:
    # Not inside, because a door may start before the first enrolment has made the store.
    return store_folder.parent / f"{store_folder.name}.clock"
