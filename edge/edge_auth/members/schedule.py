"""Times as an owner types them: dates, and weekly hours such as `mon-fri 08:00-18:00; sat 09:00-13:00`."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from edge_auth.errors import UsageError

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_MINUTES = 24 * 60
HOLIDAY = len(DAYS)  # counted as an eighth day of the week
MAX_SCHEDULE_LENGTH = 500

Holidays = Sequence[tuple[date, date]]  # first and last days

_DAY_NUMBERS = {spelling: number for number, day in enumerate(DAYS) for spelling in (day, day[:3])}
_PERIOD = re.compile(r"(?P<days>[a-z,-]*) ?(?:(?P<start>\d?\d:[0-5]\d)-(?P<end>\d?\d:[0-5]\d))?", re.ASCII)


class Schedule(NamedTuple):
    """Weekly hours on the site's wall clock. `text` is their tidy spelling, which is what the store keeps."""

    text: str
    spans: tuple[tuple[int, int], ...]  # minutes from Monday 00:00 to the start, and of length

    @classmethod
    def parse(cls, text: str) -> "Schedule":
        """Raises UsageError, naming the part that cannot be read."""
        if not isinstance(text, str):
            raise _unreadable(repr(text))
        if len(text) > MAX_SCHEDULE_LENGTH:
            raise UsageError(f"A schedule has at most {MAX_SCHEDULE_LENGTH} characters. Join days, as in mon-fri.")
        return cls(*_read(text))

    def allows(self, wall_time: datetime, holidays: Holidays = ()) -> bool:
        """On a holiday, only the hours given for `holiday` count. A night shift belongs to its first day."""
        for days_ago in (0, 1):
            day = wall_time.date() - timedelta(days_ago)
            number = HOLIDAY if any(first <= day <= last for first, last in holidays) else day.weekday()
            minute = (number + days_ago) * DAY_MINUTES + wall_time.hour * 60 + wall_time.minute
            if any(start // DAY_MINUTES == number and 0 <= minute - start < length for start, length in self.spans):
                return True
        return False


def first_moment(when: date | str) -> datetime:
    """The local time at which a date, or a date and time, begins."""
    return _wall_time(when, time.min)


def last_moment(when: date | str) -> datetime:
    """The local time at which it ends: a date without a time includes that whole day."""
    return _wall_time(when, time.max)


def next_moment(when: datetime | str, now: datetime) -> datetime:
    """A local date and time, or for a time alone such as 18:00, the next time that the clock shows it."""
    if isinstance(when, str) and (found := re.fullmatch(r"([01]?\d|2[0-4]):([0-5]\d)", when.strip())):
        moment = datetime.combine(now, time.min) + timedelta(hours=int(found[1]), minutes=int(found[2]))
        return moment if moment > now else moment + timedelta(days=1)
    return last_moment(when)


def _wall_time(when: date | str, time_if_absent: time) -> datetime:
    # Only the ISO order is taken, since 01/02/2027 has two meanings.
    text = when.isoformat() if isinstance(when, date) else when.strip() if isinstance(when, str) else ""
    try:
        if len(text) <= len("2027-03-31"):
            return datetime.combine(date.fromisoformat(text), time_if_absent)
        moment = datetime.fromisoformat(text)
        if moment.tzinfo is None:
            return moment
    except ValueError:
        pass
    raise UsageError(f'Cannot read the date "{when}". Write 2027-03-31 or "2027-03-31 18:00", in local time.')


@lru_cache(maxsize=256)
def _read(text: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    tidy = re.sub(r" ?([,;-]) ?", r"\1", " ".join(text.lower().replace("\N{EN DASH}", "-").split()))
    periods = tidy.strip(";").split(";")
    return "; ".join(periods), tuple(span for period in periods for span in _spans(period))


def _spans(period: str) -> list[tuple[int, int]]:
    found = _PERIOD.fullmatch(period)
    if not period or not found:
        raise _unreadable(period)
    start, end = _minutes(found["start"] or "00:00"), _minutes(found["end"] or "24:00")
    if start >= DAY_MINUTES or end > DAY_MINUTES or start == end:
        raise _unreadable(period)
    # An end before the start lies on the next day: a night shift.
    length = end - start if end > start else end + DAY_MINUTES - start
    return [(day * DAY_MINUTES + start, length) for day in _days(found["days"])]


def _minutes(clock: str) -> int:
    hours, minutes = clock.split(":")
    return int(hours) * 60 + int(minutes)


def _days(text: str) -> list[int]:
    if text in ("", "daily"):
        return list(range(7))
    days = []
    for part in text.split(","):
        if part in ("holiday", "holidays"):
            days.append(HOLIDAY)
            continue
        ends = part.split("-", 1)
        if not all(end in _DAY_NUMBERS for end in ends):
            raise _unreadable(part)
        first, last = _DAY_NUMBERS[ends[0]], _DAY_NUMBERS[ends[-1]]
        days += [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    return days


def _unreadable(part: str) -> UsageError:
    return UsageError(
        f'Cannot read "{part}" in the schedule. Write it like "mon-fri 08:00-18:00; sat,sun 22:00-06:00".'
    )
