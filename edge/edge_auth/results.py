"""Results that several layers share. Under --json, the commands print these same fields."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path


class Reason(StrEnum):
    """Why an authentication ended as it did. The values are stable, for programs; `Decision.reason` is for people."""

    # Accepted
    MATCH = auto()
    RIGHT_PIN = auto()
    RIGHT_CODE = auto()
    BADGE_ONLY = auto()
    # Rejected, and counted as a failure
    NO_MATCH = auto()
    WRONG_PIN = auto()
    WRONG_CODE = auto()
    # Denied by a rule, whatever the ECG or PIN says
    SUSPENDED = auto()
    NOT_STARTED = auto()
    EXPIRED = auto()
    NOT_THIS_DOOR = auto()
    LOCKDOWN = auto()
    NO_NEWS = auto()
    OUTSIDE_SCHEDULE = auto()
    CLOCK_UNSYNCHRONISED = auto()
    UNKNOWN_BADGE = auto()
    BADGE_WITHDRAWN = auto()
    BADGE_LOST = auto()
    BADGE_UNFIT = auto()
    CODE_USED = auto()
    NOT_ENROLLED = auto()
    LOCKED_OUT = auto()
    # Not decided
    FAILURE_TO_ACQUIRE = auto()
    CANCELLED = auto()
    FAULT = auto()


@dataclass(frozen=True)
class Decision:
    """The result of an authentication; true only if accepted. It holds no distance, which would let an attacker climb.

    `name` is None if nobody was named or identified, and `reason` is None for an acceptance. After a rejection,
    `failures` is the count in a row, `blocked_s` the block that follows, and `alarm` whether it lasts until `unblock`.
    `learned` says that a visit was added, and `damaged` names those whom an identification had to leave out.
    """

    accepted: bool
    name: str | None
    reason: str | None = None
    contact_s: float = 0.0
    failures: int = 0
    blocked_s: float = 0.0
    alarm: bool = False
    learned: bool = False
    damaged: tuple[str, ...] = ()
    reason_code: Reason = field(kw_only=True)

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Initialised:
    """A new store or recovery key. `recovery_key` is set if it was made now and written nowhere; it is not kept."""

    store: Path
    secret_file: Path
    device: str
    device_key_file: Path
    recovery_fingerprint: str | None
    recovery_key: str | None = field(repr=False)


@dataclass(frozen=True)
class Taken:
    """A site's file that was applied: at a door the office's list, or at the office a report with new `log_entries`.

    `without_ecg` counts the members whom that door cannot recognise until the keys are rotated.
    """

    door: str
    people: int
    without_ecg: int
    log_entries: int | None = None
