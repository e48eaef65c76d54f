"""Whether a person may come in now, whatever their ECG or PIN says."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from edge_auth.access.schedule import Schedule

if TYPE_CHECKING:
    from edge_auth.store.person import Person


class Refusal(StrEnum):
    SUSPENDED = "suspended"
    EXPIRED = "expired"
    OUTSIDE_SCHEDULE = "outside the schedule"
    CLOCK_UNSYNCHRONISED = "time-limited, and the clock is not synchronised"


def refusal(person: "Person", now: datetime | None) -> Refusal | None:
    """`now` is the site's wall time, or None while it is unknown."""
    access = person.access
    if access.suspended:
        return Refusal.SUSPENDED
    if now is None:
        return Refusal.CLOCK_UNSYNCHRONISED if access.expires or access.schedule else None
    if access.expires and now > datetime.fromisoformat(access.expires):
        return Refusal.EXPIRED
    if access.schedule and not Schedule.parse(access.schedule).allows(now):
        return Refusal.OUTSIDE_SCHEDULE
    return None
