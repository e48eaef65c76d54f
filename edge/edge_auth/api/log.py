"""The log."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date, datetime
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from edge_auth.api.base import Base, whole
from edge_auth.audit.entry import Entry, Event, Note
from edge_auth.audit.log import Contents
from edge_auth.errors import (
    RolledBackError,
    StoreError,
    UsageError,
)
from edge_auth.members.credentials import clean_name
from edge_auth.members.schedule import first_moment, last_moment

if TYPE_CHECKING:
    from edge_auth.audit.tallies import Day


class Log(Base):
    def log(
        self,
        *,
        name: str | None = None,
        event: str | Iterable[str] | None = None,
        actor: str | None = None,
        door: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        last: int | None = None,
        before: int | None = None,
        after: int | None = None,
        check: bool = True,
    ) -> Contents:
        """The entries that meet every condition, oldest first, and the `problems` of a log or store that was changed.

        `name` ignores case, and covers a member's earlier names. `event` is one event or several. `since` and `until`
        are local dates or times, both included. `last` takes only the newest so many, and `before` only those with a
        lower number, `after` with a higher. With `check=False`, no more is read than that takes, and no problem is
        looked for.
        """
        for key, number, lowest in (("last", last, 1), ("before", before, 1), ("after", after, 0)):
            if number is not None:
                whole(number, key, lowest, 2**62)
        name, actor = (None if text is None else clean_name(text) for text in (name, actor))
        log, member_id, problems, own_door = self._device.log(), None, [], None
        try:
            with self._device.members() as members, members.transaction(write=False):
                member_id = members.lookalikes(name).get(name) if name else None
                own_door = members.rules.door_name(members.door_id) if door else None
        except RolledBackError as error:
            problems.append(str(error))
        except StoreError:
            pass  # the log is needed most when the store is damaged
        matches, folded = _log_filter(name, member_id, event, actor, since, until), door and clean_name(door).casefold()

        def wanted(entry: Entry) -> bool:
            is_at_door = not folded or (entry.door or own_door or "").casefold() == folded
            return (after or 0) < entry.number < (before or math.inf) and is_at_door and matches(entry)

        if not check:
            newest = takewhile(lambda entry: entry.number > (after or 0), log.newest_first(before))
            return Contents(list(islice(filter(wanted, newest), last))[::-1], [])
        entries, own_problems = log.read(wanted, last)
        return Contents(entries, problems + own_problems)

    def history(self, days: int = 30) -> "list[Day]":
        """Each door's counts of decisions and mean signal quality, by day, for up to 90 days. Oldest first."""
        with self._device.members() as members:
            own_door = members.rules.door_name(members.door_id)
        return [replace(day, door=day.door or own_door) for day in self._device.log().days(whole(days, "days"))]

    def keep_log(self, days: int | None) -> None:
        """Set the retention period of the log at every door, and drop what is older. None keeps all that fits."""
        from edge_auth.upkeep import tidy_log

        with self._device.members() as members, members.transaction():
            members.require_office()
            members.rules = replace(members.rules, log_days=None if days is None else whole(days, "days", 1, 36_500))
        self._device.note(
            Note(Event.RULES_CHANGED, detail=f"the log keeps {f'{days} days' if days else 'all that fits'}")
        )
        tidy_log(self._device)

    def last_unknown_badge(self, door: str | None = None) -> str | None:
        """The number of the latest badge that was shown and belonged to nobody, to give it to a member.

        Another `door` is asked for it through the broker.
        """
        if door is not None:
            with self._device.members() as members:
                if (found := members.rules.door_named(door)).id != members.door_id:
                    from edge_auth.site.calls import unknown_badge_at

                    return unknown_badge_at(members, found)
        return self._device.log().last_unknown_badge()

    def append_to_log(self, *notes: Note) -> None:
        """Log what a service has seen or done. Returns once it is on the disk, or raises an EdgeAuthError."""
        self._device.log().append(*notes)


def _log_filter(
    name: str | None,
    member_id: str | None,
    event: str | Iterable[str] | None,
    actor: str | None,
    since: date | str | None,
    until: date | str | None,
) -> Callable[[Entry], bool]:
    events = [] if event is None else [event] if isinstance(event, str) or not isinstance(event, Iterable) else [*event]
    if unknown := [each for each in events if not isinstance(each, str) or each not in list(Event)]:
        raise UsageError(f"There is no event {unknown[0]!r}. Use one of: {', '.join(Event)}.")
    folded = name and name.casefold()
    start, end = None if since is None else first_moment(since), None if until is None else last_moment(until)

    def wanted(entry: Entry) -> bool:
        return (
            (not events or entry.event in events)
            and (not folded or entry.name.casefold() == folded or entry.member_id == member_id)
            and (not actor or entry.actor == actor)
            and (not start or datetime.fromtimestamp(entry.unix_s) >= start)
            and (not end or datetime.fromtimestamp(entry.unix_s) <= end)
        )

    return wanted
