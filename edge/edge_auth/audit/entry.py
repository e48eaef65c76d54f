"""What the log can say. No entry has a place for a distance."""

from dataclasses import dataclass
from enum import StrEnum


class Event(StrEnum):
    # Decisions
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    REFUSED = "refused"
    TRY_AGAIN = "try_again"
    LOCKED_OUT = "locked_out"
    ALARM = "alarm"
    # The door
    UNLOCKED = "unlocked"
    BADGE_PASSED = "badge_passed"
    HELD_OPEN = "held_open"
    FORCED_OPEN = "forced_open"
    ALARM_CLEARED = "alarm_cleared"
    # The service
    STARTED = "started"
    STOPPED = "stopped"
    CONNECTED = "connected"
    FAULT = "fault"
    # The store
    STORE_CREATED = "store_created"
    ENROLLED = "enrolled"
    VISIT_ADDED = "visit_added"
    DELETED = "deleted"
    UNBLOCKED = "unblocked"
    ACCESS_CHANGED = "access_changed"
    EXPORTED = "exported"
    APPLIED = "applied"
    RECOVERY_RESET = "recovery_reset"
    # The log itself
    LOG_STARTED = "log_started"
    LOG_DAMAGED = "log_damaged"
    LEFT_OUT = "left_out"


@dataclass(frozen=True)
class Entry:
    number: int
    unix_s: int
    clock_synchronised: bool
    event: str  # text, so that a log with a later release's events still reads
    name: str
    detail: str
