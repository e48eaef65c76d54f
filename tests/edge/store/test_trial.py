import numpy as np
import pytest

from edge_auth.errors import LockedOutError, UnusableSignalError
from edge_auth.store import lockout
from edge_auth.store.errors import StoreError
from edge_auth.store.trial import Trial
from edge_auth_bridge.recording import Recording
from tests.edge.store.support import ALICE, BOB, attempt, dump, enrol, probe, stranger


def failures(store, counter=lockout.ecg("alice")):  # noqa: B008
    return store.lockouts.status(counter).failures


def test_a_success_resets_the_count(store):
    assert [attempt(store, "alice", stranger()).lockout.failures for _ in range(4)] == [1, 2, 3, 4]
    assert attempt(store, "alice", ALICE).person.name == "alice"
    assert failures(store) == 0


def test_a_blocked_name_keeps_even_its_owner_out_and_nobody_else(store):
    for _ in range(5):
        outcome = attempt(store, "alice", stranger())
    assert (outcome.accepted, outcome.person, outcome.lockout.wait_s) == (False, None, 30)
    with pytest.raises(LockedOutError):
        attempt(store, "alice", ALICE)
    assert not attempt(store, None, ALICE).accepted
    assert attempt(store, "bob", BOB).accepted
    store.clock.wait(30)
    assert attempt(store, "alice", ALICE).accepted


def test_only_the_twentieth_failure_raises_the_alarm(store):
    alarms = []
    for _ in range(20):
        store.clock.wait(900)
        alarms.append(attempt(store, "alice", stranger()).alarm)
    assert alarms == [False] * 19 + [True]


def test_identify_has_one_count_for_the_door(store):
    for _ in range(5):
        assert not attempt(store, None, stranger()).accepted
    with pytest.raises(LockedOutError, match="unblock --identify"):
        attempt(store, None, BOB)
    assert attempt(store, "bob", BOB).accepted
    store.unblock(None)
    assert attempt(store, None, BOB).person.name == "bob"


def test_no_usable_ecg_is_no_failure(store):
    before, trial = dump(store.folder), Trial.verify(store, "alice")
    with pytest.raises(UnusableSignalError):
        trial.feed(Recording(np.zeros(2500), 250)) or trial.finish()
    assert dump(store.folder) == before


def test_the_failure_is_stored_before_the_decision(store, monkeypatch):
    def power_cut(*_):
        raise SystemExit

    monkeypatch.setattr(Trial, "_settle", power_cut)
    with pytest.raises(SystemExit):
        attempt(store, "alice", ALICE)
    assert failures(store) == 1


def test_attempts_begun_before_a_block_do_not_get_around_it(store):
    trials = [Trial.verify(store, "alice") for _ in range(6)]
    for trial in trials[:5]:
        trial.feed(probe(stranger())) or trial.finish()
    with pytest.raises(LockedOutError):
        trials[5].feed(probe(ALICE))
    with pytest.raises((LockedOutError, UnusableSignalError)):
        trials[5].finish()


@pytest.mark.parametrize(
    "change", [lambda store: store.delete("alice"), lambda store: enrol(store, "alice", BOB, mode="replace")]
)
def test_someone_removed_during_their_attempt_is_not_accepted(store, change):
    trial = Trial.verify(store, "alice")
    change(store)
    assert not (trial.feed(probe(ALICE)) or trial.finish()).accepted


def test_the_outcome_has_the_latest_access(store):
    trial = Trial.verify(store, "alice")
    store.change_access("alice", suspended=True)
    assert (trial.feed(probe(ALICE)) or trial.finish()).person.access.suspended


class TestLearning:
    def test_a_strong_match_adds_a_visit_once_a_day(self, store):
        assert [attempt(store, "alice", ALICE).learned for _ in range(2)] == [True, False]
        assert [visit.learned for visit in store.person("alice").visits] == [False, True]

    def test_nothing_else_does(self, store):
        attempt(store, "alice", ALICE, learn=False)
        attempt(store, None, ALICE)
        attempt(store, "alice", stranger())
        assert len(store.person("alice").visits) == 1

    def test_a_visit_that_does_not_fit_on_the_disk_keeps_nobody_out(self, store, monkeypatch):
        def disk_full(*_):
            raise StoreError

        monkeypatch.setattr(store, "learn", disk_full)
        outcome = attempt(store, "alice", ALICE)
        assert (outcome.accepted, outcome.learned) == (True, False)
