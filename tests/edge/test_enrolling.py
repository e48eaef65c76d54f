"""What an enrolment is checked against: the member's own visits, and everybody else's. On real people."""

import pytest

from edge_auth import EdgeAuth, Recording, UnusableSignalError
from edge_auth.members.member_list import MemberList
from edge_auth_bridge.files import write_recording
from tests.edge import real_people
from tests.edge.cli.conftest import cli as cli
from tests.edge.real_people import owner as owner
from tests.edge.real_people import stranger as stranger


@pytest.fixture
def auth(owner):
    auth = EdgeAuth()
    auth.enroll("alice", owner.visit)
    return auth


def site(auth):
    """How many pairs it has compared, and whether heights count."""
    with MemberList.open(auth.folder) as members:
        return sum(compared for compared, _ in members.site().pairs.values()), bool(members.site().heights_differ)


def test_the_owner_can_add_a_visit(auth, owner):
    assert auth.enroll("alice", owner.later, mode="add").visits == 2


def test_a_strangers_visit_takes_force_and_can_be_removed(auth, stranger, cli, tmp_path):
    write_recording(file := tmp_path / "visit.csv", stranger.later[0])
    refused = cli("enroll", "alice", "--add", "--file", file)
    assert refused.code == 3
    assert "does not look like alice's" in refused.err
    assert "--add --force" in refused.err
    assert not auth.verify("alice", stranger.later[0])

    assert cli("enroll", "alice", "--add", "--force", "--file", file).code == 0
    assert [entry.detail for entry in auth.log(event="visit_added").entries] == ["forced"]
    assert auth.verify("alice", stranger.later[0])
    auth.remove_visit("alice", 2)
    assert not auth.verify("alice", stranger.later[0])


def test_a_sensor_that_shows_one_heart_for_everybody_shuts_the_door(auth, owner, stranger):
    """No gate can see this fault, as the signal is a real heartbeat: a board left in its demonstration mode."""

    def through_the_fault(own):
        return [
            Recording(demo.samples + 0.02 * demo.samples.std() / real.samples.std() * real.samples, demo.rate_hz)
            for demo, real in zip(owner.visit, own, strict=False)
        ]

    intruder = through_the_fault(stranger.later)[0]
    assert auth.verify("alice", intruder, learn=False)
    auth.enroll("bob", through_the_fault(stranger.visit))
    with pytest.raises(UnusableSignalError, match=r"passes for 2 of the 2 other members .*alice.*edge-auth doctor"):
        auth.enroll("carol", through_the_fault(stranger.visit[::-1]))
    assert [(person.name, person.tightened) for person in auth.people()] == [("alice", True), ("bob", True)]
    assert not auth.verify("alice", intruder)
    assert not auth.verify("bob", intruder)
    assert "carol was not enrolled" in auth.log(event="fault").entries[-1].detail

    auth.enroll("alice", owner.visit, mode="replace", force=True)
    auth.delete("bob")
    auth.enroll("alice", owner.visit, mode="replace")
    assert auth.verify("alice", owner.later[0])


def test_a_sound_site_is_left_alone_and_forgets_those_who_leave(data):
    auth, people = EdgeAuth(), real_people.everybody(data)[:20]
    assert [warning for each in people for warning in auth.enroll(each.name, each.visit).warnings] == []
    assert site(auth) == (20 * 19 // 2, True)
    auth.delete(people[-1].name)
    assert site(auth)[0] == 19 * 18 // 2
