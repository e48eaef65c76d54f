"""Each day's counts of decisions, kept beside the entries so that a plot of three months need not read them all."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from edge_auth.audit.entry import Entry, Event

KEPT_DAYS = 90

# By door: the counts of _COUNTED, then the number and the sum of the signal qualities.
Tally = dict[str, list[int]]

_COUNTED = (Event.ACCEPTED, Event.REJECTED, Event.TRY_AGAIN, Event.REFUSED)


@dataclass(frozen=True)
class Day:
    """One door's decisions on one local day. `quality` is the mean of those that had a signal, from 0 to 100."""

    date: date
    door: str
    accepted: int
    rejected: int
    try_again: int
    refused: int
    quality: int | None


def by_day(entries: Iterable[Entry]) -> dict[date, list[Entry]]:
    """Those that are counted."""
    days: dict[date, list[Entry]] = {}
    for entry in entries:
        if entry.event in _COUNTED:
            days.setdefault(date.fromtimestamp(entry.unix_s), []).append(entry)
    return days


def count(tally: Tally, entries: Iterable[Entry]) -> Tally:
    for entry in entries:
        counts = tally.setdefault(entry.door, [0] * (len(_COUNTED) + 2))
        counts[_COUNTED.index(Event(entry.event))] += 1
        if entry.quality is not None:
            counts[-2] += 1
            counts[-1] += entry.quality
    return tally


def as_days(day: date, tally: Tally) -> list[Day]:
    return [
        Day(day, door, accepted, rejected, try_again, refused, round(total / measured) if measured else None)
        for door, (accepted, rejected, try_again, refused, measured, total) in tally.items()
    ]
