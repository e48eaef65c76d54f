from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edge_auth import EdgeAuth
from edge_auth.audit.entry import Event
from edge_auth.authentication import authenticator
from edge_auth.door import messages as m
from edge_auth.door.audit_writer import FLOOD_LIMIT, FLOOD_WINDOW_S
from edge_auth.door.config.tables import DoorTable
from edge_auth.members import lockout
from edge_auth.store import clock
from edge_auth.store.location import secret_file
from edge_auth_bridge.recording import Recording, join
from tests.edge.authentication.support import COMPARED, NEAR_MISS, StandInAttempt
from tests.edge.door.bench import WITH_KEYPAD, Bench, no_contact
from tests.edge.door.people import BADGE, PIN, alice, store_with_alice, stranger
from tests.edge.door.test_machine import PANEL, TOUCH_ONLY


@pytest.fixture
def folder(tmp_path):
    return store_with_alice(tmp_path / "store")


@pytest.fixture
def bench(folder):
    return Bench(folder)


def failures(bench):
    return {person.name: person.failures for person in bench.auth.people()}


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
    assert bench.noted == ["rejected: alice: ECG"]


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
    assert failures(bench) == {"alice": 0}


def test_a_pin_is_granted_per_person_and_has_a_lockout_of_its_own(bench, folder):
    assert bench.attempt(pin=PIN).startswith("try_again")
    EdgeAuth(folder).access("alice", pin=PIN)
    assert [bench.attempt(pin="000001") for _ in range(5)] == ["rejected: PIN"] * 5
    assert bench.attempt(pin=PIN).startswith("locked_out")
    assert bench.attempt(alice()) == "unlocked: ECG"

    bench.auth.unblock("alice")
    for _ in range(5):
        bench.attempt(stranger())
    assert bench.auth.people()[0].blocked
    assert bench.attempt(pin=PIN) == "unlocked: PIN"


class TestKeypad:
    @pytest.fixture(autouse=True)
    def pin(self, bench):
        bench.auth.access("alice", pin=PIN)

    def test_twenty_entries_by_pin_while_the_ecg_is_being_compared_block_nobody(self, bench, monkeypatch):
        monkeypatch.setattr(authenticator, "Attempt", StandInAttempt)
        for _ in range(21):
            bench.send(m.BadgeShown(BADGE))
            bench.play(COMPARED, chunk_s=COMPARED.seconds)
            assert failures(bench) == {"alice": 1}
            bench.send(m.DigitsTyped(PIN))
            bench.wait(10)
        assert (bench.releases, failures(bench)) == (21, {"alice": 0})

    @pytest.mark.parametrize(("wait_s", "last"), [(14, "unlocked: alice: PIN"), (16, "refused: unknown number typed")])
    def test_the_right_pin_opens_for_15_s_after_a_rejected_ecg(self, bench, wait_s, last):
        assert bench.attempt(stranger()) == "rejected: ECG"
        assert bench.cue is m.Cue.NO
        bench.wait(wait_s)
        bench.send(m.DigitsTyped(PIN))
        assert (bench.noted, bench.releases) == (["rejected: alice: ECG", last], wait_s < 15)

    def test_fingers_that_stay_on_a_touch_only_door_do_not_end_that_time(self, folder):
        bench = Bench(folder, replace(WITH_KEYPAD, door=TOUCH_ONLY.door))
        bench.attempt(stranger())
        assert bench.play(stranger().cut(0, 12)) is None
        bench.send(m.DigitsTyped(PIN))
        assert bench.releases == 1

    def test_a_pin_teaches_at_the_door(self, bench, monkeypatch):
        monkeypatch.setattr(authenticator, "Attempt", StandInAttempt)
        bench.send(m.BadgeShown(BADGE))
        bench.play(NEAR_MISS, chunk_s=NEAR_MISS.seconds)
        bench.send(m.DigitsTyped(PIN))
        assert [note.event for note in bench.notes] == ["rejected", "visit_taught", "unlocked"]

    @pytest.mark.parametrize("number", ["815", "20481632"])
    @pytest.mark.parametrize("alice_has_pin", [True, False])
    def test_the_next_persons_number_is_not_the_pin_of_one_who_walked_off(self, bench, number, alice_has_pin):
        bench.auth.access("alice", pin=PIN if alice_has_pin else None)
        bench.auth.enroll("bob", stranger(), badge=number)
        bench.send(m.BadgeShown(BADGE))
        bench.play(no_contact(5))
        bench.send(m.DigitsTyped(number))
        assert bench.noted == ["try_again: alice: another claim followed"]
        bench.play(stranger())
        assert (bench.noted, failures(bench)) == (["unlocked: bob: ECG"], {"alice": 0, "bob": 0})
        assert bench.auth.log(event="rejected").entries == []

    def test_a_blocked_pin_gives_no_free_tries_at_a_visitors_code(self, folder):
        bench = Bench(folder, replace(WITH_KEYPAD, door=DoorTable(trust_clock=True)))
        code = bench.auth.add_visitor("vera").code
        assert bench.attempt(pin=code) == "try_again: another claim followed"
        assert bench.noted[-1] == "unlocked: vera: code"
        for _ in range(lockout.FIRST_BLOCK_AT):
            bench.attempt(pin="00000001")
        assert all(bench.attempt(pin=digits).startswith("locked_out") for digits in ("00000001", code))
        assert bench.releases == 1

    def test_a_pin_on_the_readers_line_is_kept_nowhere(self, bench):
        bench.send(m.BadgeShown("99"), m.BadgeShown(BADGE), m.BadgeShown(PIN))
        assert bench.noted[-1] == "refused: unknown number"
        assert PIN not in str([tuple(note) for note in bench.notes]) + str(bench.auth.log())
        assert bench.auth.last_unknown_badge() == "99"


def test_a_typed_number_names_a_person_for_the_ecg_only_and_is_never_logged(bench, folder):
    EdgeAuth(folder).access("alice", pin=PIN)
    bench.send(m.DigitsTyped(BADGE), m.DigitsTyped(PIN))
    assert bench.releases == 0
    assert PIN not in str(bench.auth.log())
    bench.send(m.DigitsTyped(BADGE))
    bench.play(alice())
    assert bench.releases == 1


@pytest.mark.parametrize("change", [{"suspended": True}, {"badge": "1"}, {"expires": "2020-01-01"}])
@pytest.mark.parametrize("proof", ["ECG", "PIN"])
def test_a_change_during_an_attempt_applies_to_it(bench, folder, change, proof):
    EdgeAuth(folder).access("alice", pin=PIN)
    bench.send(m.BadgeShown(BADGE))
    EdgeAuth(folder).access("alice", **change)
    bench.play(alice()) if proof == "ECG" else bench.send(m.DigitsTyped(PIN))
    assert (bench.notes[-1].event, bench.releases) == (Event.REFUSED, 0)


def test_a_schedule_is_read_in_the_sites_zone_and_only_on_a_synchronised_clock(folder, monkeypatch):
    here, far_away = ZoneInfo("Asia/Tokyo"), ZoneInfo("America/New_York")
    hour = datetime.now(here).hour
    EdgeAuth(folder).access("alice", schedule=f"{hour}:00-{(hour + 2) % 24}:00")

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
        (stranger(), "rejected: ECG"),
        (alice(), "unlocked: alice: ECG"),
    ):
        bench.play(join([no_contact(6), person]))
        assert bench.noted == [expected]
    EdgeAuth(folder).access("alice", suspended=True)
    bench.play(join([no_contact(6), alice()]))
    assert bench.noted == ["refused: alice: suspended"]


def test_a_badge_that_a_panel_cannot_take_is_refused_at_once(folder):
    EdgeAuth(folder).access("alice", badge="4A11")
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


def test_the_last_unknown_badge_is_the_newcomers_however_many_came_before(bench):
    for number in range(1, FLOOD_LIMIT + 5):
        bench.send(m.BadgeShown(str(number)))
        assert bench.auth.last_unknown_badge() == str(number)
        bench.wait(12)


def test_the_log_says_how_many_entries_it_could_not_take(bench):
    bench.log.path.rename(aside := bench.folder / "aside")
    bench.log.path.mkdir()
    bench.send(m.ExitPressed(), m.ExitPressed())
    bench.log.path.rmdir()
    aside.rename(bench.log.path)
    bench.send(m.ExitPressed(), m.ExitPressed())
    entries = bench.log.read(last=3).entries
    assert [entry.event for entry in entries] == ["left_out", "unlocked", "unlocked"]
    assert entries[0].detail.startswith("2 that only the journal has: Cannot use the log")


def test_a_start_with_the_wrong_device_secret_leaves_the_log_whole(bench, folder):
    before, secret = bench.log.read(), secret_file(folder).read_bytes()
    secret_file(folder).write_bytes(bytes(32))
    assert "not the device secret" in Bench(folder).attempt(alice())
    secret_file(folder).write_bytes(secret)
    assert bench.log.read() == before
