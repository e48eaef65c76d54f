"""Time on a computer without a battery-backed clock."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

BOOT_ID_FILE = Path("/proc/sys/kernel/random/boot_id")
UPTIME_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


@cache
def _boot_id() -> str:
    return BOOT_ID_FILE.read_text().strip() if BOOT_ID_FILE.exists() else ""


@dataclass(frozen=True)
class Moment:
    """Uptime cannot be set and never jumps. Unix time is for display, and may be wrong by years."""

    boot_id: str
    uptime_s: float
    unix_s: float = 0.0

    @classmethod
    def now(cls) -> "Moment":
        return cls(_boot_id(), time.clock_gettime(UPTIME_CLOCK), time.time())

    def surely_since(self, earlier: "Moment") -> float:
        """Seconds that have passed for certain. After a reboot that is the uptime and no more."""
        if self.boot_id == earlier.boot_id and self.uptime_s >= earlier.uptime_s:
            return self.uptime_s - earlier.uptime_s
        return self.uptime_s
