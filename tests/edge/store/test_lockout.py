from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from edge_auth.errors import LockedOutError
from edge_auth.store import lockout
from edge_auth.store.pins import make_verifier
from edge_auth.store.store import Store

COUNTER = lockout.ecg("alice")


def fail(store, times):
    for _ in range(times):
        store.clock.wait(store.lockouts.status(COUNTER).wait_s)
        store.lockouts.charge(COUNTER)


def test_blocks_double_from_the_fifth_failure_and_last_from_the_twentieth(store):
    waits = []
    for _ in range(19):
        fail(store, 1)
        waits.append(store.lockouts.status(COUNTER).wait_s)
    assert waits == [0, 0, 0, 0, 30, 60, 120, 240, 480] + [900] * 10
    fail(store, 1)
    store.clock.reboot(uptime_s=1e8)
    with pytest.raises(LockedOutError, match=r"20 failures.*edge-auth unblock alice"):
        store.lockouts.charge(COUNTER)
    store.unblock("alice")
    assert store.lockouts.status(COUNTER) == lockout.Lockout()


def test_knocking_during_a_block_does_not_lengthen_it(store):
    fail(store, 5)
    store.clock.wait(20)
    with pytest.raises(LockedOutError, match="Wait 10 s"):
        store.lockouts.charge(COUNTER)
    assert store.lockouts.status(COUNTER) == lockout.Lockout(5, 10)


@pytest.mark.parametrize("unix_s", [0, 4e9])
def test_the_wall_clock_does_not_matter(store, unix_s):
    fail(store, 6)
    store.clock.set_wall(unix_s)
    assert store.lockouts.status(COUNTER).wait_s == 60
    store.clock.wait(60)
    assert not store.lockouts.status(COUNTER).blocked


@pytest.mark.parametrize("uptime_at_failure_s", [0, 1e7])
def test_a_reboot_neither_ends_a_block_nor_makes_it_stick(store, uptime_at_failure_s):
    store.clock.reboot(uptime_at_failure_s)
    fail(store, 6)
    store.clock.reboot(uptime_s=40)
    assert store.lockouts.status(COUNTER) == lockout.Lockout(6, 20)
    store.clock.wait(20)
    assert store.lockouts.status(COUNTER) == lockout.Lockout(6, 0)


def test_attempts_side_by_side_get_five_tries_in_all(store):
    def try_once(_):
        with Store.open(store.folder, clock=store.clock) as own, suppress(LockedOutError):
            return own.lockouts.charge(COUNTER)

    with ThreadPoolExecutor(12) as pool:
        assert sorted(filter(None, pool.map(try_once, range(12)))) == [1, 2, 3, 4, 5]


def test_a_pin_has_a_count_of_its_own(store):
    assert not store.check_pin("alice", "")
    store.change_access("alice", pin_verifier=make_verifier("246810"))
    fail(store, 5)
    assert not store.check_pin("alice", "246811")
    assert store.check_pin("alice", "246810")
    assert store.lockouts.status(COUNTER).blocked
    assert not any(store.check_pin("alice", "000000") for _ in range(5))
    with pytest.raises(LockedOutError, match="PIN of alice"):
        store.check_pin("alice", "246810")
    store.unblock("alice")
    assert store.check_pin("alice", "246810")
