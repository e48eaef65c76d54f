"""Counts of failures in a row, and the blocks that follow from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from shlex import quote
from typing import Literal

from edge_auth.errors import LockedOutError
from edge_auth.store.clock import Moment
from edge_auth.store.database import Database

FIRST_BLOCK_AT = 5
ALARM_AT = 20
FIRST_BLOCK_S = 30.0
LONGEST_BLOCK_S = 900.0


@dataclass(frozen=True)
class Counter:
    kind: Literal["ecg", "pin", "identify"]
    name: str = ""


IDENTIFY = Counter("identify")


def ecg(name: str) -> Counter:
    return Counter("ecg", name)


def pin(name: str) -> Counter:
    return Counter("pin", name)


@dataclass(frozen=True)
class Lockout:
    failures: int = 0
    wait_s: float = 0.0

    @property
    def until_unblocked(self) -> bool:
        return self.failures >= ALARM_AT

    @property
    def blocked(self) -> bool:
        return self.until_unblocked or self.wait_s > 0


def block_s(failures: int) -> float:
    if failures < FIRST_BLOCK_AT:
        return 0.0
    return min(FIRST_BLOCK_S * 2.0 ** (min(failures, ALARM_AT) - FIRST_BLOCK_AT), LONGEST_BLOCK_S)


class Lockouts:
    """Blocks run on uptime alone. A reboot starts the current block again, so it neither ends it nor makes it stick."""

    def __init__(self, database: Database, clock: Callable[[], Moment]) -> None:
        self._database = database
        self._clock = clock

    def status(self, counter: Counter) -> Lockout:
        # total() gives a number whether the row is there, absent or damaged.
        [(failures, boot_id, uptime_s)] = self._database.run(
            "SELECT total(failures), max(boot_id), total(uptime_s) FROM lockouts WHERE kind = ? AND name = ?",
            counter.kind,
            counter.name,
        )
        waited_s = self._clock().surely_since(Moment(boot_id, uptime_s))
        return Lockout(int(failures), max(0.0, block_s(int(failures)) - waited_s))

    def check(self, counter: Counter) -> Lockout:
        lockout = self.status(counter)
        if not lockout.blocked:
            return lockout
        subject = {"ecg": counter.name, "pin": f"The PIN of {counter.name}", "identify": "Identification"}[counter.kind]
        unblock = f"`edge-auth unblock {quote(counter.name) if counter.name else '--identify'}`"
        step = (
            f"Run {unblock}." if lockout.until_unblocked else f"Wait {math.ceil(lockout.wait_s)} s, or run {unblock}."
        )
        raise LockedOutError(f"{subject} is blocked after {lockout.failures} failures in a row. {step}")

    def charge(self, counter: Counter) -> int:
        """Record a failure ahead of the comparison, and return the count.

        Checking and counting are one transaction, so attempts side by side get no more tries than attempts in turn.
        """
        with self._database.transaction():
            failures = self.check(counter).failures + 1
            self._write(counter, failures)
        return failures

    def confirm(self, counter: Counter) -> Lockout:
        """The charged attempt did fail. Its block runs from now, not from when it began."""
        with self._database.transaction():
            if (failures := self.status(counter).failures) >= FIRST_BLOCK_AT:
                self._write(counter, failures)
        return Lockout(failures, block_s(failures))

    def clear(self, *counters: Counter) -> None:
        with self._database.transaction():
            for counter in counters:
                self._database.run("DELETE FROM lockouts WHERE kind = ? AND name = ?", counter.kind, counter.name)

    def _write(self, counter: Counter, failures: int) -> None:
        now = self._clock()
        row = (counter.kind, counter.name, failures, now.boot_id, now.uptime_s)
        self._database.run("REPLACE INTO lockouts VALUES (?, ?, ?, ?, ?)", *row)
