"""People who were enrolled with the first release's model, and a store's own choice of model."""

import shutil
from dataclasses import replace
from math import nan

import numpy as np
import pytest

from edge_auth import EdgeAuth, Recording, UnusableSignalError
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.peers import UNKNOWN_SENSOR
from edge_auth.members import changes
from edge_auth.members.member import EARLIER_SHIPPED_MODELS
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.rotation.applying import apply
from edge_auth.signal.analysis import analyse
from edge_auth.signal.gate import Kind, Opinion
from edge_auth.store.clock import DAY_S
from edge_auth_tools.keys.cli import main as keys
from edge_auth_train.faults import artefacts
from tests.edge import real_people
from tests.edge.cli.conftest import cli as cli
from tests.edge.rotation.support import make_rotation
from tests.edge.store import support
from tests.edge.store.conftest import members as members
from tests.edge.store.make_fixture import FIXTURES

RELEASED = EARLIER_SHIPPED_MODELS[0]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    home = shutil.copytree(FIXTURES / "format-1", tmp_path_factory.mktemp("released") / "copy")
    with MemberList.open(home / "store") as members:
        return members.model(RELEASED)


def models(auth, name):
    return [(visit.kind, visit.model) for visit in auth.visits(name)]


def test_the_released_model_keeps_its_id_and_bytes(released):
    assert Bundle.from_bytes(released.to_bytes()).id == RELEASED != default_bundle().id


def test_strong_matches_move_a_member_to_the_shipped_model(members, released, data):
    owner, auth = next(real_people.steady(data, released)), support.api(members)
    stranger = next(real_people.unlike(data, owner))
    changes.enrol(members, "dora", released, beat_set_of(released, owner.visit))
    assert not auth.verify("dora", stranger.later[0])
    assert models(auth, "dora") == [("enrolled", RELEASED)]

    for day in range(6):
        members.clock.wait(DAY_S)
        assert auth.verify("dora", owner.later[day % 2])
    member = members.named("dora")
    assert ("moved", default_bundle().id) in models(auth, "dora")
    assert {visit.model for visit in member.compared_visits(members.clock.now())} == {default_bundle().id}
    assert auth.verify("dora", owner.visit[0])
    assert not auth.verify("dora", stranger.later[1])


@pytest.mark.parametrize("shape", [artefacts.spike(0.02), artefacts.sawtooth(), artefacts.tap(15, 0.04)])
def test_junk_that_an_earlier_release_enrolled_opens_no_more(members, released, shape):
    rng, like = np.random.default_rng(0), Recording(np.zeros(5000), 250)
    junk = Recording(artefacts.train(shape, like, 1, rng) + rng.normal(0, 0.01, 5000), 250)
    unjudged = analyse(junk, lambda _: Opinion(np.inf, Kind.NOISE, 1, 0, 0))
    row = FRONT_ENDS[released.front_end].row(junk, unjudged)
    changes.enrol(members, "junk", released, BeatSet(released.front_end, row[None]))
    with pytest.raises(UnusableSignalError):
        support.api(members).verify("junk", junk)


def test_rotate_and_apply_say_when_the_model_changes(cli, tmp_path):
    home = shutil.copytree(FIXTURES / "format-1", tmp_path / "copy")
    rotate = ("rotate", home / "door.export", "--recovery-key", home / "recovery.txt")
    assert "An earlier release's model stays for 2 people" in cli(*rotate, "--dry-run", program=keys).out
    rotated = cli(*rotate, "--latest-model", "--out", home / "update", program=keys)
    assert f"The model changes to {default_bundle().id} for 2 people" in rotated.out
    applied = cli("apply", home / "update", "--store", home / "store")
    assert f"Moved to model {default_bundle().id}: alice, bob" in applied.out
    assert {model for _, model in models(EdgeAuth(home / "store"), "alice")} == {default_bundle().id}


def test_a_store_has_a_default_model(members, cli, tmp_path):
    auth, own, store = support.api(members), replace(default_bundle(), credit="own"), ("--store", members.store.folder)
    (file := tmp_path / "own.bundle").write_bytes(own.to_bytes())
    assert cli("model", "--json", *store).json == {"model": default_bundle().id}
    assert cli("model", file, "--json", *store).json == {"model": own.id}
    file.write_text("no bundle")
    assert cli("model", file, *store).code == 2

    assert auth.enroll("carol", support.recording(support.stranger())).model == own.id
    assert auth.verify("alice", support.probe(support.ALICE)).learned
    assert models(auth, "alice") == [("enrolled", default_bundle().id), ("moved", own.id)]
    assert cli("model", "--shipped", "--json", *store).json == {"model": default_bundle().id}
    assert len(auth.log(event="model_chosen").entries) == 2


def test_a_rotation_to_the_shipped_model_calibrates_the_site(released, data, tmp_path):
    with support.empty(tmp_path / "store") as members:
        for person in real_people.everybody(data)[:12]:
            visit = replace(beat_set_of(released, person.visit), height=nan, rate_hz=nan)  # as the release kept it
            changes.enrol(members, person.name, released, visit)
        assert members.site().pairs == {}
        apply(members, make_rotation(members, model=default_bundle()))
        assert members.site().pairs[UNKNOWN_SENSOR][0] == 12 * 11 // 2
        assert not members.site().is_crowded(default_bundle().thresholds, UNKNOWN_SENSOR)
