"""Teaching by PIN, on people who came back after years."""

from edge_auth import EdgeAuth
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
