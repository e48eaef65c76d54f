"""What holds for a whole site and not for one member: its doors, who may use which and when, and standing orders.

Each door reads the same Rules, with its own id and its own clock. A single door is a site of one.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from edge_auth.errors import StoreError, UsageError
from edge_auth.members.member import Access
from edge_auth.members.schedule import Holidays, Schedule
from edge_auth.results import Reason
from edge_auth.store.clock import Moment

OFFICE = "office"  # the id of the office's own door, whichever computer that is


class Mode(StrEnum):
    """What a door asks of those who want in. Where several apply, the later one here wins."""

    NORMAL = "normal"
    BADGE_ONLY = "badge_only"
    OPEN = "open"
    LOCKDOWN = "lockdown"


class Door(NamedTuple):
    """`key` is the device's public key in hex, and empty for the office. A removed door keeps its name and its rules,
    so that a new card for it is no more open than the old one. After `news_limit_s` without news, it refuses."""

    id: str
    name: str
    key: str = ""
    removed: bool = False
    news_limit_s: float | None = None


class Rule(NamedTuple):
    """Lets a group through a door in these hours. None is every door, everybody, or always."""

    door: str | None
    group: str | None
    schedule: str | None


class Period(NamedTuple):
    """Weekly hours in which a door is open, or takes a badge alone."""

    door: str
    mode: str
    schedule: str


class Holiday(NamedTuple):
    """Days in ISO form, both included, on which only the `holiday` hours of a schedule apply."""

    first: str
    last: str
    name: str = ""


class Order(NamedTuple):
    """A mode that somebody ordered, for a door or with None for all. Only a lockdown has no end."""

    door: str | None
    mode: str
    by: str
    since: Moment
    seconds: float | None = None

    @property
    def is_hold(self) -> bool:
        return self.mode in (Mode.OPEN, Mode.BADGE_ONLY)

    def holds(self, now: Moment) -> bool:
        """After a restart or at another door, an opening holds only if both clocks can be believed."""
        return self.seconds is None or now.since_elsewhere(self.since) < self.seconds


class Regime(NamedTuple):
    """A door's mode at some moment. `by` is whoever ordered it, or "schedule"."""

    mode: Mode = Mode.NORMAL
    by: str = ""
    until_unix_s: float | None = None


@dataclass(frozen=True)
class Rules:
    """`unblocked` rises when the door-wide lockouts are to be cleared, and `log_days` is the log's retention period."""

    doors: tuple[Door, ...] = (Door(OFFICE, OFFICE),)
    rules: tuple[Rule, ...] = ()
    periods: tuple[Period, ...] = ()
    holidays: tuple[Holiday, ...] = ()
    orders: tuple[Order, ...] = ()
    code_salt: str = ""
    unblocked: int = 0
    log_days: int | None = None

    @property
    def active_doors(self) -> tuple[Door, ...]:
        """The office's own comes first."""
        return tuple(door for door in self.doors if not door.removed)

    @property
    def remote_doors(self) -> tuple[Door, ...]:
        return self.active_doors[1:]

    def door(self, door_id: str) -> Door | None:
        return next((door for door in self.doors if door.id == door_id), None)

    def door_named(self, name: str) -> Door:
        """Whatever its case. Raises UsageError."""
        for door in self.active_doors:
            if isinstance(name, str) and door.name.casefold() == name.strip().casefold():
                return door
        raise UsageError(f"There is no door {name!r}. Use one of: {', '.join(d.name for d in self.active_doors)}.")

    def door_name(self, door_id: str) -> str:
        return door.name if (door := self.door(door_id)) else "(unknown)"

    @cached_property
    def holiday_dates(self) -> Holidays:
        return [(date.fromisoformat(holiday.first), date.fromisoformat(holiday.last)) for holiday in self.holidays]

    def rules_for(self, door_id: str) -> list[Rule]:
        """A door's own rules take the place of those for every door, so that a general one never opens it."""
        return [rule for rule in self.rules if rule.door == door_id] or [rule for rule in self.rules if not rule.door]

    def schedules_for(self, access: Access, door_id: str) -> Collection[str | None]:
        """The hours in which the rules let a member through a door. None is always, and none at all is never."""
        if access.doors and door_id not in access.doors:
            return []
        if not (rules := self.rules_for(door_id)):
            return [None]
        return [rule.schedule for rule in rules if rule.group is None or rule.group in access.groups]

    def denial(self, access: Access, door_id: str, wall_time: datetime | None) -> Reason | None:
        """What keeps a member out of a door now: their own settings, or the rules."""
        if own := access.denial(wall_time, self.holiday_dates):
            return own
        if not (schedules := self.schedules_for(access, door_id)):
            return Reason.NOT_THIS_DOOR
        if None in schedules:
            return None
        if wall_time is None:
            return Reason.CLOCK_UNSYNCHRONISED
        return None if any(self._allows(hours, wall_time) for hours in schedules if hours) else Reason.OUTSIDE_SCHEDULE

    def regime(self, door_id: str, now: Moment, wall_time: datetime | None) -> Regime:
        """The mode that a door is in."""
        found = [
            Regime(Mode(order.mode), order.by, order.seconds and order.since.unix_s + order.seconds)
            for order in self.orders
            if order.door in (None, door_id) and order.holds(now)
        ] or [Regime(Mode(period.mode), "schedule") for period in self.periods_at(door_id, wall_time)]
        return max(found, key=lambda regime: list(Mode).index(regime.mode), default=Regime())

    def periods_at(self, door_id: str, wall_time: datetime | None) -> list[Period]:
        """Those under way. An order takes their place."""
        own = (period for period in self.periods if period.door == door_id)
        return [period for period in own if wall_time and self._allows(period.schedule, wall_time)]

    def locked_down(self, door_id: str | None, by: str, now: Moment) -> "Rules":
        """What was held open does not open again when the lockdown ends, nor does a period that `lock` has ended."""
        kept = [
            order
            for order in self.orders
            if order.mode == Mode.NORMAL or (order.door != door_id and (door_id or order.mode == Mode.LOCKDOWN))
        ]
        return replace(self, orders=(*kept, Order(door_id, Mode.LOCKDOWN, by, now)))

    def to_bytes(self) -> bytes:
        return json.dumps({name: getattr(self, name) for name in self.__annotations__}, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Rules":
        """As with a member, what this release does not know may be a rule, so it raises StoreError."""
        fields = json.loads(data)
        try:
            for name, kind in (("doors", Door), ("rules", Rule), ("periods", Period), ("holidays", Holiday)):
                fields[name] = tuple(kind(*each) for each in fields[name])
            orders = (Order(*each) for each in fields["orders"])
            fields["orders"] = tuple(order._replace(since=Moment(*order.since)) for order in orders)
            return cls(**fields)
        except TypeError as error:
            raise StoreError("The site's rules were written by a later release. Upgrade edge-auth.") from error

    def _allows(self, schedule: str, wall_time: datetime) -> bool:
        return Schedule.parse(schedule).allows(wall_time, self.holiday_dates)


class DoorRules(NamedTuple):
    """The Rules as one door finds them at one moment. `is_stale` says that it has been too long without news."""

    rules: Rules = Rules()
    door_id: str = OFFICE
    regime: Regime = Regime()
    is_stale: bool = False

    def denial(self, access: Access, wall_time: datetime | None) -> Reason | None:
        if self.regime.mode is Mode.LOCKDOWN:
            return Reason.LOCKDOWN
        return Reason.NO_NEWS if self.is_stale else self.rules.denial(access, self.door_id, wall_time)
