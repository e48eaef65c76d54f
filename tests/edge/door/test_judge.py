from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edge_auth.access import clock
from edge_auth.access.changes import change_access
from edge_auth.audit.entry import Event
from edge_auth.door import messages as m
from edge_auth.door.config.tables import DoorTable
from edge_auth.door.recorder import FLOOD_LIMIT, FLOOD_WINDOW_S
from edge_auth.store import lockout
from edge_auth_bridge.recording import Recording, join
from tests.edge.door.bench import WITH_KEYPAD, Bench, no_contact
from tests.edge.door.people import BADGE, PIN, alice, store_with_alice, stranger
from tests.edge.door.test_machine import PANEL, TOUCH_ONLY


@pytest.fixture
def folder(tmp_path):
    return store_with_alice(tmp_path / "store")


@pytest.fixture
def bench(folder):
    return Bench(folder)


def failures(bench, counter):
    with bench.open_store() as store:
        return store.lockouts.status(counter).failures


def test_signal_from_just_before_the_badge_counts(bench):
    bench.send(m.BadgeShown(BADGE))
    from_cold_s = bench.play(alice())
    bench.play(join([no_contact(1), alice().cut(0, 5)]))
    bench.send(m.BadgeShown(BADGE))
    assert bench.play(alice().cut(5, 20)) < from_cold_s
    assert bench.releases == 2


@pytest.mark.parametrize(
    "between",
    [
        no_contact(0.2),
        Recording(np.zeros(200), 250),
        Recording(np.random.default_rng(0).normal(0, 1, 200), 250),
        no_contact(0),
    ],
    ids=["lead-off", "flat", "noise", "nothing"],
)
@pytest.mark.parametrize("badge_at_s", [8.0, 9.0])
def test_signal_from_an_earlier_person_never_counts(bench, between, badge_at_s):
    stream = join([alice().cut(0, 8), between, stranger()])
    bench.play(stream.cut(0, badge_at_s))
    bench.send(m.BadgeShown(BADGE))
    bench.play(stream.cut(badge_at_s, 25))
    assert list(bench.notes) == [m.Note(Event.REJECTED, "alice", "ECG")]


def test_a_badge_shown_as_its_owner_walks_off_opens_nothing(bench):
    bench.play(alice().cut(0, 10))
    bench.send(m.BadgeShown(BADGE))
    bench.play(join([alice().cut(10, 1), no_contact(40)]))
    assert bench.notes[0].event is Event.TRY_AGAIN


def test_failures_block_a_name_and_in_the_end_raise_the_alarm(bench):
    assert [bench.attempt(stranger()) for _ in range(5)] == ["rejected: ECG"] * 5
    assert bench.attempt(alice()).startswith("locked_out")
    for _ in range(15):
        bench.wait(lockout.LONGEST_BLOCK_S)
        bench.attempt(stranger())
    assert [note.event for note in bench.notes] == [Event.REJECTED, Event.ALARM]
    assert bench.releases == 0


def test_no_contact_is_no_failure(bench):
    assert bench.attempt(no_contact(40)).startswith("try_again")
    assert failures(bench, lockout.ecg("alice")) == 0


def test_a_pin_is_granted_per_person_and_has_a_lockout_of_its_own(bench, folder):
    assert bench.attempt(pin=PIN).startswith("try_again")
    change_access(folder, "alice", pin=PIN)
    assert [bench.attempt(pin="000001") for _ in range(5)] == ["rejected: PIN"] * 5
    assert bench.attempt(pin=PIN).startswith("locked_out")
    assert bench.attempt(alice()) == "unlocked: ECG"

    for _ in range(5):
        bench.attempt(stranger())
    with bench.open_store() as store:
        store.lockouts.clear(lockout.pin("alice"))
        assert store.lockouts.status(lockout.ecg("alice")).blocked
    assert bench.attempt(pin=PIN) == "unlocked: PIN"


def test_a_typed_number_names_a_person_for_the_ecg_only_and_is_never_logged(bench, folder):
    change_access(folder, "alice", pin=PIN)
    bench.send(m.DigitsTyped(BADGE), m.DigitsTyped(PIN))
    assert bench.releases == 0
    assert PIN.encode() not in bench.log.path.read_bytes()
    bench.send(m.DigitsTyped(BADGE))
    bench.play(alice())
    assert bench.releases == 1


@pytest.mark.parametrize("change", [{"suspended": True}, {"badge": "1"}, {"expires": "2020-01-01"}])
@pytest.mark.parametrize("proof", ["ECG", "PIN"])
def test_a_change_during_an_attempt_applies_to_it(bench, folder, change, proof):
    change_access(folder, "alice", pin=PIN)
    bench.send(m.BadgeShown(BADGE))
    change_access(folder, "alice", **change)
    bench.play(alice()) if proof == "ECG" else bench.send(m.DigitsTyped(PIN))
    assert (bench.notes[-1].event, bench.releases) == (Event.REFUSED, 0)


def test_a_schedule_is_read_in_the_sites_zone_and_only_on_a_synchronised_clock(folder, monkeypatch):
    here, far_away = ZoneInfo("Asia/Tokyo"), ZoneInfo("America/New_York")
    hour = datetime.now(here).hour
    change_access(folder, "alice", schedule=f"{hour}:00-{(hour + 2) % 24}:00")

    def attempt(**door):
        return Bench(folder, replace(WITH_KEYPAD, door=DoorTable(**door))).attempt(alice())

    monkeypatch.setattr(clock, "is_synchronised", lambda: False)
    assert "not synchronised" in attempt(timezone=here)
    assert attempt(timezone=here, trust_clock=True) == "unlocked: ECG"
    monkeypatch.setattr(clock, "is_synchronised", lambda: True)
    assert attempt(timezone=here) == "unlocked: ECG"
    assert attempt(timezone=far_away) == "refused: outside the schedule"


def test_nobody_comes_in_unrecorded(bench):
    bench.log.path.unlink()
    bench.log.path.mkdir()
    assert bench.attempt(alice()).startswith("fault: Cannot use the log")


def test_touch_alone_opens_only_where_it_is_switched_on(folder):
    assert Bench(folder).play(alice()) is None
    bench = Bench(folder, TOUCH_ONLY)
    assert bench.play(Recording(np.random.default_rng(0).normal(size=2500), 250)) is None
    for person, expected in (
        (stranger(), m.Note(Event.REJECTED, None, "ECG")),
        (alice(), m.Note(Event.UNLOCKED, "alice", "ECG")),
    ):
        bench.play(join([no_contact(6), person]))
        assert list(bench.notes) == [expected]
    change_access(folder, "alice", suspended=True)
    bench.play(join([no_contact(6), alice()]))
    assert list(bench.notes) == [m.Note(Event.REFUSED, "alice", "suspended")]


def test_a_badge_that_a_panel_cannot_take_is_refused_at_once(folder):
    change_access(folder, "alice", badge="4A11")
    assert "26 bits" in Bench(folder, PANEL).attempt(badge="4A11")


def test_a_flood_of_unknown_badges_cannot_push_out_the_log(bench):
    for number in range(100):
        bench.send(m.BadgeShown(str(number)))
    assert bench.attempt(alice()) == "unlocked: ECG"
    bench.wait(FLOOD_WINDOW_S)
    bench.send(m.ExitPressed())
    entries = bench.log.read().entries
    assert [entry.event for entry in entries].count("refused") == FLOOD_LIMIT
    assert entries[-2].detail.startswith(f"{100 - FLOOD_LIMIT} more of refused")


def test_rattling_a_forced_door_cannot_push_out_the_log(bench):
    bench.send(*[m.DoorMoved(False), m.DoorMoved(True)] * 100)
    events = [entry.event for entry in bench.log.read().entries]
    assert (events.count("forced_open"), events.count("alarm_cleared")) == (FLOOD_LIMIT, FLOOD_LIMIT)
