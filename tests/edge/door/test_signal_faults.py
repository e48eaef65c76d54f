"""Real people and faulty signals, through the running service to the relay."""

import time
from functools import partial

import numpy as np
import pytest

from edge_auth import EdgeAuth, Source, UnusableSignalError
from edge_auth_bridge.recording import Recording, join
from edge_auth_train.faults import artefacts, sensors
from tests.edge.door.people import BADGE
from tests.edge.door.rig import ENDINGS, Rig
from tests.edge.door.waiting import PATIENCE_S
from tests.edge.real_people import owner as owner
from tests.edge.real_people import stranger as stranger

SPEED = 15


def over_it(shape, hz, ratio):
    return partial(artefacts.with_artefact, shape=shape, hz=hz, ratio=ratio, rng=np.random.default_rng(0))


FAULTS = {
    "a spike over the heartbeat": (over_it(artefacts.spike(0.02), 1, 3), "not a heartbeat"),
    "a spike with nobody": (over_it(artefacts.spike(0.02), 1, 1000), "not a heartbeat"),
    "a square wave": (over_it(artefacts.square(), 1.3, 1000), "not a heartbeat"),
    "a counter": (over_it(artefacts.sawtooth(), 0.977, 1000), "not a heartbeat"),
    "tapping": (over_it(artefacts.tap(15, 0.04), 1.6, 1000), "not a heartbeat"),
    "half the rate": (partial(sensors.mislabelled, factor=0.5), "rate"),
    "twice the rate": (partial(sensors.mislabelled, factor=2), "rate"),
    "the AD8232 circuit for the hands": (partial(sensors.filtered, stages=sensors.AD8232_HANDS), "filter"),
}


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, tmp_path / "store", speed=SPEED) as rig:
        yield rig


def assert_opens(rig, recording):
    assert rig.attempt(recording) == "unlocked: alice: ECG"
    assert [rig.relay.next_order(PATIENCE_S) for _ in range(2)] == [True, False]


def test_no_fault_enrols_or_opens(rig, owner, stranger):
    auth = EdgeAuth(rig.store)
    auth.enroll("alice", owner.visit, badge=BADGE)
    rig.start()
    for name, (fault, cause) in FAULTS.items():
        with pytest.raises(UnusableSignalError, match=cause):
            auth.enroll("bob", list(map(fault, stranger.visit)))
        assert rig.attempt(fault(stranger.later[0])).startswith("try_again: alice"), name
    rig.sensor.play(FAULTS["a spike over the heartbeat"][0](stranger.visit[0]))
    with pytest.raises(UnusableSignalError, match="not a heartbeat"):
        auth.enroll("bob", Source(port=str(rig.sensor_link)))
    rig.sensor.play(None)
    rig.expect("fault: sensor: leased")
    rig.expect("connected: sensor")
    rig.assert_stayed_locked()
    assert_opens(rig, owner.later[0])


@pytest.mark.parametrize("stage", [sensors.Stage(True, 2), sensors.Stage(True, 2, sensors.BUTTERWORTH_Q)])
def test_a_board_with_a_high_pass_opens_for_its_first_member_alone(rig, owner, stranger, stage):
    board = partial(sensors.filtered, stages=[stage])
    EdgeAuth(rig.store).enroll("alice", list(map(board, owner.visit)), badge=BADGE)
    rig.start()
    assert rig.attempt(board(stranger.later[0])) == "rejected: alice: ECG"
    rig.assert_stayed_locked()
    assert_opens(rig, board(owner.later[0]))


def test_the_owners_fingers_before_the_badge_do_not_carry_a_stranger(tmp_path, owner, stranger):
    EdgeAuth(tmp_path / "store").enroll("alice", owner.visit, badge=BADGE)
    before, after = owner.later[0].cut(0, 5), stranger.later[0]
    gap = Recording(np.full(75, np.median(before.samples)), before.rate_hz)
    with Rig(tmp_path, tmp_path / "store", speed=3, loop=False) as rig:
        rig.start()
        rig.sensor.play(join([before, gap, after]))
        time.sleep(5.3 / 3)
        rig.show_badge()
        assert rig.expect(*ENDINGS) == "rejected: alice: ECG"
        rig.assert_stayed_locked()
