"""What an earlier release stored must open in this one. See make_fixture.py."""

import shutil

import numpy as np
import pytest

from edge_auth import EdgeAuth, Recording
from edge_auth.store.database import FORMAT_VERSION
from edge_auth.store.keypairs import KeyKind, PrivateKey
from edge_auth.store.store import Store
from edge_auth_tools.keys.rotation import rotate
from tests.edge.store.make_fixture import FIXTURES


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def home(request, tmp_path):
    return shutil.copytree(FIXTURES / f"format-{request.param}", tmp_path / "copy")


def recovery_key(home):
    return PrivateKey(KeyKind.RECOVERY.read(home / "recovery.txt"))


def check_decisions(auth, home):
    with np.load(home / "probes.npz") as stored:
        probes = {name: Recording(stored[name].astype(float), float(stored["rate_hz"])) for name in stored}
    assert auth.verify("alice", probes["alice"])
    assert auth.verify("bob", probes["bob"])
    assert not auth.verify("alice", probes["stranger"])
    assert auth.identify(probes["bob"]).name == "bob"


def test_the_store_opens_with_all_that_it_held(home):
    auth = EdgeAuth(home / "store")
    alice, bob, carol = auth.people()
    assert (alice.visits, alice.learned_visits, bob.failures) == (1, 1, 1)
    assert (carol.suspended, carol.expires, carol.schedule) == (True, "2030-01-01T00:00:00", "mon-fri 08:00-18:00")
    with Store.open(auth.folder) as store:
        assert store.by_badge("4711").name == "alice"
        assert store.check_pin("bob", "246810")
        assert store.rows.was_deleted("dave")
    check_decisions(auth, home)


def test_its_export_rotates_it(home):
    rotate(home / "door.export", recovery_key(home), home / "door.rotation")
    auth = EdgeAuth(home / "store")
    assert auth.apply(home / "door.rotation").rotated == ("alice", "bob")
    check_decisions(auth, home)


def test_its_export_sets_up_a_new_device(home):
    key = recovery_key(home)
    with Store.create(home / "new", key.public) as store:
        rotate(home / "door.export", key, home / "new.rotation", device=store.device_key.public)
    auth = EdgeAuth(home / "new")
    assert auth.apply(home / "new.rotation").added == ("alice", "bob", "carol")
    check_decisions(auth, home)
