"""The access decision on a real store and log, through the API."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edge_auth import AuditError, LockedOutError, Reason, Recording, StoreError, UnusableSignalError, UsageError
from edge_auth.authentication import authenticator
from edge_auth.authentication.machine import CLAIM_S, PIN_AFTER_ECG_S
from edge_auth.members import changes, lockout
from edge_auth.members.member_list import MemberList
from edge_auth.store.clock import DAY_S
from tests.edge.authentication.support import COMPARED, MATCH, MISS, NEAR_MISS, NOISE, StandInAttempt
from tests.edge.store.support import ALICE, BOB, PIN, access, api, attempt, dump, enrol, probe, stranger


@pytest.fixture
def auth(members):
    access(members, "alice", pin=PIN)
    return api(members)


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(authenticator, "Attempt", StandInAttempt)


def failures(members, key=lockout.ecg):
    return members.counter(key if isinstance(key, str) else key(members.id_of("alice"))).failures


def logged(auth):
    return [f"{entry.event}: {entry.reason_code}".strip(": ") for entry in auth.log().entries[1:]]


def play(auth, *steps, **claim):
    """Chunks, PINs, and functions to call. Returns the final decision."""
    with auth.begin(**claim or {"badge": 4711}) as begun:
        for step in steps:
            begun.feed(step) if isinstance(step, Recording) else step() if callable(step) else begun.enter_pin(step)
    return begun.decision


class TestRealSignal:
    def test_a_success_resets_the_count(self, members):
        assert [attempt(members, "alice", stranger()).failures for _ in range(4)] == [1, 2, 3, 4]
        assert attempt(members, "alice", ALICE).name == "alice"
        assert failures(members) == 0

    def test_a_blocked_name_keeps_even_its_owner_out_and_nobody_else(self, members):
        for _ in range(5):
            decision = attempt(members, "alice", stranger())
        assert (decision.reason_code, decision.blocked_s) == (Reason.NO_MATCH, 30)
        members.clock.wait(20)
        with pytest.raises(LockedOutError, match="Wait 10 s"):
            attempt(members, "alice", ALICE)
        assert not attempt(members, None, ALICE)
        assert attempt(members, "bob", BOB)
        members.clock.wait(10)
        assert attempt(members, "alice", ALICE)

    def test_identify_has_one_count_for_the_door(self, members):
        assert not any(attempt(members, None, stranger()) for _ in range(5))
        with pytest.raises(LockedOutError, match="unblock --identify"):
            attempt(members, None, BOB)
        assert attempt(members, "bob", BOB)
        api(members).unblock(None)
        assert attempt(members, None, BOB).name == "bob"

    def test_a_suspended_members_match_does_not_clear_the_lockout_of_identify(self, members):
        access(members, "bob", suspended=True)
        for _ in range(4):
            attempt(members, None, stranger())
        denied = attempt(members, None, BOB)
        assert (denied.name, denied.reason_code, failures(members, lockout.IDENTIFY)) == ("bob", Reason.SUSPENDED, 4)
        assert attempt(members, None, stranger()).blocked_s == 30

    def test_no_usable_ecg_is_no_failure(self, auth, folder):
        before = dump(folder)
        with pytest.raises(UnusableSignalError):
            auth.verify("alice", Recording(np.zeros(2500), 250))
        assert (dump(folder), logged(auth)) == (before, ["try_again: failure_to_acquire"])

    @pytest.mark.parametrize(
        "decide",
        [
            lambda auth: auth.verify("alice", probe(ALICE)),
            lambda auth: auth.identify(probe(ALICE)),
            lambda auth: play(auth, PIN),
        ],
    )
    def test_nobody_is_accepted_if_the_log_cannot_be_written(self, auth, members, folder, decide):
        (folder / "audit.db").mkdir()
        with pytest.raises(AuditError, match="Cannot use the log"):
            decide(auth)
        assert len(members.named("alice").visits) == 1

    def test_a_strong_match_adds_a_visit_once_a_day_and_nothing_else_does(self, members):
        attempt(members, "alice", ALICE, learn=False)
        attempt(members, None, ALICE)
        attempt(members, "alice", stranger())
        assert [attempt(members, "alice", ALICE).learned for _ in range(2)] == [True, False]
        assert [visit.kind for visit in members.named("alice").visits] == ["enrolled", "learned"]

    def test_a_visit_that_does_not_fit_on_the_disk_keeps_nobody_out(self, members, monkeypatch):
        def disk_full(*_):
            raise StoreError

        monkeypatch.setattr(changes, "learn", disk_full)
        decision = attempt(members, "alice", ALICE)
        assert (decision.accepted, decision.learned) == (True, False)


@pytest.mark.usefixtures("stand_in")
class TestCounting:
    def test_the_failure_is_on_the_disk_from_the_first_comparison(self, auth, members):
        begun = auth.begin("alice")
        assert (begun.feed(COMPARED), failures(members)) == (None, 1)
        assert (begun.cancel().failures, logged(auth)) == (1, ["rejected: no_match"])

    def test_an_exception_in_the_callers_code_settles_and_logs(self, auth):
        with pytest.raises(ZeroDivisionError):
            play(auth, COMPARED, lambda: 1 / 0)
        assert auth.log(last=1).entries[0].detail == "ECG; interrupted"

    def test_only_the_twentieth_failure_raises_the_alarm(self, auth, members):
        alarms = [
            play(auth, lambda: None, MISS, lambda: members.clock.wait(900), name="alice").alarm for _ in range(20)
        ]
        assert alarms == [False] * 19 + [True]
        assert play(auth, name="alice").reason_code is Reason.LOCKED_OUT
        assert logged(auth)[-3:] == ["rejected: no_match", "alarm: locked_out", "locked_out: locked_out"]

    def test_failures_whose_process_died_bring_the_alarm_at_the_next_claim(self, auth, members):
        for _ in range(20):
            auth.begin("alice").feed(COMPARED)
            members.clock.wait(900)
        assert [play(auth, name="alice").alarm for _ in range(2)] == [True, True]
        assert logged(auth).count("alarm: locked_out") == 1

    @pytest.mark.parametrize("later", [{"uptime_s": 1001 + CLAIM_S}, {"boot_id": "next", "uptime_s": 9.0}])
    def test_a_failure_whose_process_died_is_logged_once_by_anybodys_later_claim(self, auth, members, later):
        auth.begin("alice").feed(COMPARED)
        auth.begin(identify=True).feed(COMPARED)
        assert play(auth, COMPARED, MATCH, name="bob")
        assert logged(auth) == ["accepted: match"]
        members.clock.moment = members.clock.moment._replace(**later)
        for _ in range(2):
            play(auth, name="bob")
        rejections = auth.log(event="rejected").entries
        assert [(entry.name, "cut short" in entry.detail) for entry in rejections] == [("alice", True), ("", True)]
        assert failures(members) == 1

    def test_a_failure_that_is_logged_late_names_nobody_who_was_forgotten(self, auth, members):
        play(auth, name="bob")
        auth.begin("alice").feed(COMPARED)
        auth.forget("alice")
        members.clock.wait(CLAIM_S + 1)
        play(auth, name="bob")
        assert [(entry.name, entry.member_id) for entry in auth.log(event="rejected").entries] == [("", "")]

    def test_attempts_side_by_side_get_five_tries_in_all(self, auth):
        begun = [auth.begin("alice") for _ in range(12)]
        with ThreadPoolExecutor(12) as pool:
            reasons = [decision.reason_code for decision in pool.map(lambda each: each.feed(MISS), begun)]
        assert (reasons.count(Reason.NO_MATCH), reasons.count(Reason.LOCKED_OUT)) == (5, 7)

    def test_a_store_that_cannot_count_shows_no_result(self, auth, monkeypatch):
        def disk_full(*_):
            raise StoreError("full")

        monkeypatch.setattr(MemberList, "put_counter", disk_full)
        for step in (MATCH, MISS, PIN, "000001"):
            with pytest.raises(StoreError):
                play(auth, step)
        assert logged(auth) == ["fault: fault"] * 4

    def test_a_claim_that_is_left_open_does_not_last(self, auth, members):
        assert play(auth, lambda: members.clock.wait(CLAIM_S + 1), MATCH).reason_code is Reason.CANCELLED

    @pytest.mark.parametrize(
        ("change", "reason"),
        [
            (lambda members: changes.delete(members, "alice"), Reason.NO_MATCH),
            (lambda members: enrol(members, "alice", BOB, mode="replace"), Reason.NO_MATCH),
            (lambda members: changes.remove_visit(members, "alice", 2), Reason.NO_MATCH),
            (lambda members: access(members, "alice", suspended=True), Reason.SUSPENDED),
            (lambda members: access(members, "alice", badge=None), Reason.BADGE_WITHDRAWN),
            (lambda members: changes.rename(members, "alice", "alicia"), Reason.MATCH),
        ],
    )
    def test_a_change_during_an_attempt_applies_to_it(self, auth, members, change, reason):
        enrol(members, "alice", mode="add")
        assert play(auth, COMPARED, lambda: change(members), MATCH).reason_code is reason


@pytest.mark.usefixtures("stand_in")
class TestPin:
    @pytest.mark.parametrize(("chunk", "first"), [(COMPARED, []), (MISS, ["rejected: no_match"]), (NOISE, [])])
    def test_the_right_pin_takes_back_this_claims_ecg_failure_and_no_other(self, auth, members, chunk, first):
        play(auth, MISS)
        assert all(play(auth, chunk, PIN).reason_code is Reason.RIGHT_PIN for _ in range(21))
        assert failures(members) == 1
        assert logged(auth)[1:] == [*first, "accepted: right_pin"] * 21
        assert ("ECG compared" in auth.log(last=1).entries[0].detail) == (chunk is COMPARED)

    @pytest.mark.parametrize(("wait_s", "reason"), [(PIN_AFTER_ECG_S, Reason.RIGHT_PIN), (15.1, Reason.NO_MATCH)])
    def test_it_follows_a_rejected_ecg_for_15_s(self, auth, members, wait_s, reason):
        assert play(auth, MISS, lambda: members.clock.wait(wait_s), PIN).reason_code is reason

    def test_a_wrong_one_ends_the_claim_and_both_failures_count(self, auth, members):
        assert play(auth, COMPARED, "000001", PIN, MATCH).reason_code is Reason.WRONG_PIN
        assert (failures(members), failures(members, lockout.pin)) == (1, 1)
        assert logged(auth) == ["rejected: no_match", "rejected: wrong_pin"]

    def test_it_has_a_count_of_its_own(self, auth):
        for _ in range(5):
            play(auth, MISS)
        assert play(auth, MATCH, PIN).reason_code is Reason.RIGHT_PIN
        assert not any(play(auth, "000001") for _ in range(5))
        assert play(auth, PIN).reason_code is Reason.LOCKED_OUT
        auth.unblock("alice")
        assert play(auth, PIN)

    @pytest.mark.parametrize("claim", [{"name": "alice"}, {"badge": 815}, {"identify": True}])
    def test_it_follows_only_the_badge_of_a_member_who_has_one(self, auth, claim):
        with pytest.raises(UsageError, match="follows only the badge"):
            play(auth, PIN, **claim)


@pytest.mark.usefixtures("stand_in")
class TestTeaching:
    def test_the_right_pin_after_a_near_miss_teaches_once_a_day(self, auth, members):
        assert [play(auth, NEAR_MISS, PIN).learned for _ in range(2)] == [True, False]
        members.clock.wait(DAY_S)
        assert play(auth, NEAR_MISS, PIN).learned
        assert [visit.kind for visit in auth.visits("alice")] == ["enrolled", "taught", "taught"]
        assert logged(auth)[:3] == ["rejected: no_match", "accepted: right_pin", "visit_taught"]
        assert auth.people()[0].taught_visits == 2

    @pytest.mark.parametrize("case", ["far off", "wrong PIN", "earlier wrong PIN", "late", "next claim", "not wanted"])
    def test_nothing_else_does(self, auth, members, case):
        claims = {
            "far off": [(MISS, PIN)],
            "wrong PIN": [(NEAR_MISS, "000001", PIN)],
            "earlier wrong PIN": [("000001",), (NEAR_MISS, PIN)],
            "late": [(NEAR_MISS, lambda: members.clock.wait(16), PIN)],
            "next claim": [(NEAR_MISS,), (PIN,)],
            "not wanted": [(NEAR_MISS, PIN)],
        }
        for steps in claims[case]:
            play(auth, *steps, badge=4711, learn=case != "not wanted")
        assert len(auth.visits("alice")) == 1
