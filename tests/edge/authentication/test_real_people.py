"""What only real people show: close calls, and hearts that have changed."""

import numpy as np
import pytest

from edge_auth import EdgeAuth, Recording
from edge_auth_bridge.recording import join
from tests.edge import real_people
from tests.edge.door.people import BADGE, PIN


def test_a_pin_after_a_near_miss_teaches_a_changed_heart(data):
    """Each is tried with another recording of the day that was taught."""
    auth, passed = EdgeAuth(), []
    for person in real_people.everybody(data, "years"):
        if len(person.later) < 4 or not real_people.verdict(person, person.later[0]).near_miss:
            continue
        auth.enroll("alice", person.visit, badge=BADGE)
        auth.access("alice", pin=PIN)
        with auth.begin(badge=BADGE) as attempt:
            attempt.feed(person.later[0])
            attempt.end_of_signal()
            assert attempt.enter_pin(PIN)
        if [visit.kind for visit in auth.visits("alice")] == ["enrolled", "taught"]:
            passed.append(auth.verify("alice", person.later[-1]).accepted)
        auth.delete("alice")
    assert len(passed) >= 3
    assert sum(passed) > len(passed) / 2


@pytest.mark.parametrize("noise", [0, 0.1], ids=["a constant", "noise"])
def test_a_sensor_that_reports_no_lifted_fingers_accepts_nobody_long_after_they_left(data, noise):
    auth, waits_s = EdgeAuth(), []
    for person in real_people.everybody(data)[:12]:
        auth.enroll("alice", person.visit)
        touch = person.later[0].cut(0, 3.2)
        rest = np.random.default_rng(0).normal(np.median(touch.samples), noise * touch.samples.std(), 5000)
        stream = join([touch, Recording(rest, touch.rate_hz)])
        with auth.begin("alice") as attempt:
            at_s = next(at_s for at_s in np.arange(0, 20, 0.2) if attempt.feed(stream.cut(at_s, 0.2)) is not None)
        if attempt.decision.accepted:
            waits_s.append(at_s - touch.seconds)
        auth.delete("alice")
    assert 2 < max(waits_s) < 5
