"""The date, if it can be believed. A Pi without a battery boots with the time at which it was last switched off."""

import ctypes
from datetime import datetime, tzinfo
from pathlib import Path

# The kernel forgets after some hours offline that the clock was set; systemd-timesyncd remembers until the next boot.
SYNCHRONISED_SINCE_BOOT = Path("/run/systemd/timesync/synchronized")
_TIME_ERROR = 5
_TIMEX_BYTES = 256  # more than `struct timex` on any platform


def is_synchronised() -> bool:
    return SYNCHRONISED_SINCE_BOOT.exists() or _kernel_is_synchronised()


def site_time(zone: tzinfo | None = None, *, trust_clock: bool = False) -> datetime | None:
    """What a wall clock at the site shows, or None while that is unknown. Without a zone, this computer's is used."""
    return datetime.now(zone).replace(tzinfo=None) if trust_clock or is_synchronised() else None


def _kernel_is_synchronised() -> bool:
    # With all its fields zero, adjtimex(2) only reads. Other systems than Linux lack it.
    adjtimex = getattr(ctypes.CDLL(None), "adjtimex", None)
    return adjtimex is not None and 0 <= adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR
