"""Dates as an owner types them. Only the ISO order is taken, since 01/02/2027 has two meanings."""

from datetime import date, datetime, time

from edge_auth.errors import UsageError


def first_moment(text: str) -> datetime:
    return _wall_time(text, time.min)


def last_moment(text: str) -> datetime:
    """A date without a time includes that whole day."""
    return _wall_time(text, time.max)


def _wall_time(text: str, time_if_absent: time) -> datetime:
    text = text.strip()
    try:
        if len(text) <= len("2027-03-31"):
            return datetime.combine(date.fromisoformat(text), time_if_absent)
        moment = datetime.fromisoformat(text)
        if moment.tzinfo is None:
            return moment
    except ValueError:
        pass
    raise UsageError(f'Cannot read the date "{text}". Write 2027-03-31 or "2027-03-31 18:00", in local time.')
