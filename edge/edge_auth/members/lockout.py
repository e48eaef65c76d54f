"""Counts of failures in a row, and the blocks that follow from them.

Blocks run on uptime alone. A reboot starts the current block again, so it neither ends it nor makes it stick.
"""

from typing import NamedTuple

from edge_auth.store.clock import Moment

FIRST_BLOCK_AT = 5
ALARM_AT = 20
FIRST_BLOCK_S = 30.0
LONGEST_BLOCK_S = 900.0

# The key of the one count that identification has for the whole door.
IDENTIFY = "identify"
# Likewise for visitors' codes, since a wrong one names nobody.
CODES = "codes"


def ecg(member_id: str) -> str:
    """The key of a member's count of ECG failures."""
    return f"ecg/{member_id}"


def pin(member_id: str) -> str:
    """The key of a member's count of wrong PINs."""
    return f"pin/{member_id}"


def uses(member_id: str) -> str:
    """The key of the count of times that a visitor's one-use code has opened this door."""
    return f"uses/{member_id}"


class Counter(NamedTuple):
    """`since` is when the current block began, and `alarmed` whether the last failure's alarm has been logged."""

    failures: int = 0
    since: Moment = Moment("", 0.0)
    alarmed: bool = False

    @property
    def until_unblocked(self) -> bool:
        return self.failures >= ALARM_AT

    def wait_s(self, now: Moment) -> float:
        """What is left of the timed block."""
        if self.failures < FIRST_BLOCK_AT:
            return 0.0
        block_s = min(FIRST_BLOCK_S * 2.0 ** (min(self.failures, ALARM_AT) - FIRST_BLOCK_AT), LONGEST_BLOCK_S)
        return max(0.0, block_s - now.surely_since(self.since))

    def is_blocked(self, now: Moment) -> bool:
        return self.until_unblocked or self.wait_s(now) > 0
