from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_auth.errors import UsageError
from edge_auth.members.schedule import DAYS, Schedule

MONDAY = datetime(2027, 1, 4)


def at(day, clock):
    hours, minutes = map(int, clock.split(":"))
    return MONDAY + timedelta(days=[name[:3] for name in DAYS].index(day), hours=hours, minutes=minutes)


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        ("mon-fri 08:00-18:00", ["mon 08:00", "fri 17:59"], ["mon 07:59", "fri 18:00", "sat 12:00"]),
        ("sun 22:00-06:00", ["sun 22:00", "mon 05:59"], ["sun 05:00", "mon 06:00", "mon 23:00"]),
        ("fri-mon", ["fri 00:00", "sun 12:00", "mon 23:59"], ["tue 00:00", "thu 23:59"]),
        ("9:00-24:00", ["wed 09:00", "sun 23:59"], ["mon 00:00"]),
        (" Mon , Wednesday  8:00 \N{EN DASH} 9:00 ; daily 12:00-13:00; ", ["wed 08:30", "sat 12:00"], ["tue 08:30"]),
    ],
)
def test_hours(text, allowed, refused):
    schedule = Schedule.parse(text)
    assert all(schedule.allows(at(*moment.split())) for moment in allowed)
    assert not any(schedule.allows(at(*moment.split())) for moment in refused)
    assert Schedule.parse(schedule.text) == schedule


@pytest.mark.parametrize(
    "text",
    ["", ";", "mon;;tue", "mon 8-18", "mon 08:00-08:00", "mon 08:00-25:00", "mo", "mon-", "mon tue", "mon," * 200],
)
def test_what_is_unclear_is_refused(text):
    with pytest.raises(UsageError, match="mon-fri"):
        Schedule.parse(text)


@given(st.text("montuedaily0123456789:-,; ", max_size=30))
def test_any_text_is_a_schedule_with_some_hours_or_a_clear_error(text):
    try:
        spans = Schedule.parse(text).spans
    except UsageError:
        return
    assert spans
    assert all(0 < length <= 24 * 60 for _, length in spans)
