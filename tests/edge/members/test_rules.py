from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_auth.errors import UsageError
from edge_auth.members.credentials import new_pin_verifier, normalise_badge
from edge_auth.members.member import Access
from edge_auth.results import Reason

MONDAY_NOON = datetime(2027, 1, 4, 12)


@pytest.mark.parametrize(
    ("access", "now", "expected"),
    [
        (Access(), MONDAY_NOON, None),
        (Access(), None, None),
        (Access(suspended=True), None, Reason.SUSPENDED),
        (Access(expires="2027-01-04T12:00:00"), MONDAY_NOON, None),
        (Access(expires="2027-01-04T11:59:59"), MONDAY_NOON, Reason.EXPIRED),
        (Access(expires="2099-01-01T00:00:00"), None, Reason.CLOCK_UNSYNCHRONISED),
        (Access(schedule="mon"), MONDAY_NOON, None),
        (Access(schedule="tue"), MONDAY_NOON, Reason.OUTSIDE_SCHEDULE),
        (Access(schedule="daily"), None, Reason.CLOCK_UNSYNCHRONISED),
    ],
)
def test_denial(access, now, expected):
    assert access.denial(now) is expected


def test_one_spelling_for_a_badge():
    assert {normalise_badge(text) for text in ("4a11", " 00004A11\r")} == {"4A11"}
    assert normalise_badge("000") == "0"


@given(st.text("01a ,", min_size=1, max_size=8).filter(str.strip))
def test_a_badge_keeps_its_spelling_however_often_it_is_tidied(text):
    assert normalise_badge(normalise_badge(text)) == normalise_badge(text)


@pytest.mark.parametrize("text", ["", " ", "1" * 65, "47\x1b11", "４７"])  # noqa: RUF001
def test_what_no_reader_sends_is_no_badge(text):
    with pytest.raises(UsageError):
        normalise_badge(text)


@pytest.mark.parametrize("pin", ["", "4921", "49210a", "4" * 6, "123456", "654321", "567890", "4921" * 4])
def test_poor_pins_are_refused(pin):
    with pytest.raises(UsageError):
        new_pin_verifier(pin)
