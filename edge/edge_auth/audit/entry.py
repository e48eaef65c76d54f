"""What the log can say. No entry has a place for a distance."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from edge_auth.text import csv_text

COLUMNS = ("number", "time", "clock_synchronised", "event", "name", "detail", "actor", "reason_code", "door", "quality")
POOR_QUALITY = 50  # under this, most owners are turned away


class Event(StrEnum):
    """The kinds of entry. docs/door-reference.md says what each means."""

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
    ORDERED = "ordered"
    MODE_CHANGED = "mode_changed"
    # The service
    STARTED = "started"
    STOPPED = "stopped"
    CONNECTED = "connected"
    FAULT = "fault"
    # The store
    STORE_CREATED = "store_created"
    ENROLLED = "enrolled"
    VISIT_ADDED = "visit_added"
    VISIT_TAUGHT = "visit_taught"
    VISIT_REMOVED = "visit_removed"
    RENAMED = "renamed"
    DELETED = "deleted"
    FORGOTTEN = "forgotten"
    DISCLOSED = "disclosed"
    TRIED = "tried"
    UNBLOCKED = "unblocked"
    ACCESS_CHANGED = "access_changed"
    RULES_CHANGED = "rules_changed"
    SITE_CHANGED = "site_changed"
    ACCOUNT_CHANGED = "account_changed"
    SIGNED_IN = "signed_in"
    BACKED_UP = "backed_up"
    EXPORTED = "exported"
    APPLIED = "applied"
    RECOVERY_RESET = "recovery_reset"
    MODEL_CHOSEN = "model_chosen"
    RESTORED = "restored"
    # The log itself
    LOG_STARTED = "log_started"
    LOG_DAMAGED = "log_damaged"
    ANCHOR_STARTED = "anchor_started"
    LEFT_OUT = "left_out"


class Note(NamedTuple):
    """Something that happened, on its way to the log.

    `unknown_badge` may be a PIN that went astray. So it is never displayed or published with the note, and the log
    keeps only the latest.
    """

    event: Event
    name: str | None = None
    detail: str = ""
    reason_code: str = ""
    member_id: str = ""
    unknown_badge: str | None = None
    quality: int | None = None

    def __repr__(self) -> str:
        return f"Note{self[:5]}"


@dataclass(frozen=True)
class Entry:
    """One line of the log. A text that does not apply is empty.

    `name` is the member's name at the time, and `member_id` lasts through a change of name. `actor` is who gave the
    command, or "door". `event` and `reason_code` are plain text, so that a later release's entries still read.
    `door` names the door that sent it to this office, `quality` is the signal's from 0 to 100, and `uid` is the same
    in every log that has the entry.
    """

    number: int
    unix_s: int
    clock_synchronised: bool
    event: str
    name: str = ""
    detail: str = ""
    actor: str = ""
    reason_code: str = ""
    member_id: str = ""
    door: str = ""
    quality: int | None = None
    uid: str = field(default="", compare=False)

    def as_object(self) -> dict[str, object]:
        """Its COLUMNS, for JSON or CSV."""
        time = datetime.fromtimestamp(self.unix_s).astimezone().isoformat()
        texts = (self.event, self.name or None, self.detail, self.actor or None, self.reason_code or None)
        values = (self.number, time, self.clock_synchronised, *texts, self.door or None, self.quality)
        return dict(zip(COLUMNS, values, strict=True))


def as_csv(entries: Iterable[Entry]) -> str:
    """With headings."""
    return csv_text([COLUMNS, *(entry.as_object().values() for entry in entries)])
