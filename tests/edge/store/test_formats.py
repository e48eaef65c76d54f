"""What an earlier release stored must open in this one. See make_fixture.py."""

import hmac
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from edge_auth import EdgeAuth, Recording, RolledBackError
from edge_auth.errors import RotationError
from edge_auth.members.member import Member
from edge_auth.members.member_list import MemberList
from edge_auth.rotation import envelope
from edge_auth.rotation.applying import Notice
from edge_auth.store.clock import SiteClock
from edge_auth.store.keypairs import KeyKind, PrivateKey, PublicKey
from edge_auth.store.secret import derive, read_secret
from edge_auth.store.store import FORMAT_VERSION
from edge_auth_tools.keys.rotation import rotate
from tests.edge.store.make_fixture import FIXTURES
from tests.edge.store.support import empty, folder_bytes, pin_opens, sql

CLEAR_IN_FORMAT_1 = [b"alice", b"bobby", b"carol", b"david", b"14142135", b"57721566", b"rejected"]


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def home(request, tmp_path):
    return shutil.copytree(FIXTURES / f"format-{request.param}", tmp_path / "copy")


@pytest.fixture
def used(tmp_path):
    return EdgeAuth(shutil.copytree(FIXTURES / "format-1-used", tmp_path / "copy") / "store")


def probes(home=FIXTURES / "format-1"):
    with np.load(home / "probes.npz") as stored:
        return {name: Recording(stored[name], float(stored["rate_hz"])) for name in stored}


def clear_text(folder):
    data = folder_bytes(folder)
    return [text for text in CLEAR_IN_FORMAT_1 if text in data]


def recovery_key(home):
    return PrivateKey(KeyKind.RECOVERY.read(home / "recovery.txt"))


def check_decisions(auth, home):
    signals = probes(home)
    assert auth.verify("alice", signals["alice"])
    assert auth.verify("bob", signals["bob"])
    assert not auth.verify("alice", signals["stranger"])
    assert auth.identify(signals["bob"]).name == "bob"


def test_the_store_opens_with_all_that_it_held(home):
    auth = EdgeAuth(home / "store")
    alice, bob, carol = auth.people()
    assert (alice.visits, alice.learned_visits, bob.failures) == (1, 1, 1)
    assert (carol.suspended, carol.expires, carol.schedule) == (True, "2030-01-01T00:00:00", "mon-fri 08:00-18:00")
    assert auth.begin(badge="4711").member_id == alice.id
    auth.access("bob", badge="815")
    with MemberList.open(auth.folder) as members:
        assert pin_opens(members, "815", "246810")
        assert members.was_deleted(Member("another id", "dave", ""))
        assert members.store.device_key.public == PublicKey(KeyKind.DEVICE.read(auth.folder / "device.pub"))
    check_decisions(auth, home)


def test_its_export_rotates_it(home):
    rotate(home / "door.export", recovery_key(home), home / "door.rotation")
    auth = EdgeAuth(home / "store")
    assert auth.apply(home / "door.rotation").rotated == ("alice", "bob")
    check_decisions(auth, home)


def test_its_export_sets_up_a_new_device(home):
    key = recovery_key(home)
    with empty(home / "new", key.public) as members:
        rotate(home / "door.export", key, home / "new.rotation", device=members.store.device_key.public)
    auth = EdgeAuth(home / "new")
    assert auth.apply(home / "new.rotation").added == ("alice", "bob", "carol")
    check_decisions(auth, home)


def test_a_renamed_member_can_still_be_rotated_twice_and_their_export_replaced(home):
    auth = EdgeAuth(home / "store")
    auth.rename("alice", "alicia")
    for _ in range(2):
        auth.export(home / "door.export")
        assert rotate(home / "door.export", recovery_key(home), home / "door.rotation").must_enrol == ()
        assert auth.apply(home / "door.rotation").rotated == ("alicia", "bob")
    assert auth.verify("alicia", probes(home)["alice"])
    assert b'"alice"' not in envelope.read(home / "door.rotation").open(MemberList.open(auth.folder).store.device_key)


class TestFormat1InUse:
    def test_members_lockouts_and_log_come_along_whole(self, used):
        old = sql(used.folder, "SELECT number, unix_s, event, name, detail FROM entries", file="audit.db")
        people = {person.name: person for person in used.people()}
        assert list(people) == ["alice", "ali\u200dce", "bobby", "carol", "\u3164"]
        alice, bobby, carol = people["alice"], people["bobby"], people["carol"]
        assert (alice.visits, alice.learned_visits, alice.badge, alice.rotatable) == (2, 1, "31415926", True)
        assert (bobby.failures, bobby.pin, carol.suspended, carol.pin_blocked) == (2, True, True, True)
        entries, problems = used.log()
        assert ([(e.number, e.unix_s, e.event, e.name, e.detail) for e in entries], problems) == (old, [])
        assert {entry.member_id for entry in entries if entry.name == "alice"} == {alice.id}
        assert used.identify(probes()["stranger"]).failures == 2
        assert used.begin(badge=27182818).enter_pin("000002").failures == 2
        for odd in ("ali\u200dce", "\u3164"):
            used.delete(odd)
        assert used.verify("alice", probes()["alice"])

    @pytest.mark.parametrize("first_use", [EdgeAuth.people, EdgeAuth.log])
    def test_the_clear_text_is_wiped_also_from_free_pages_and_damaged_logs(self, used, first_use):
        with closing(sqlite3.connect(used.folder / "audit.db", isolation_level=None)) as log:
            log.execute("PRAGMA secure_delete = OFF")
            log.executescript(f"CREATE TABLE old AS SELECT '{'david ' * 9000}' AS name; DROP TABLE old")
        shutil.copy(used.folder / "audit.db", used.folder / "audit.damaged-1.db")
        assert clear_text(used.folder) == CLEAR_IN_FORMAT_1
        first_use(used)
        assert clear_text(used.folder) == []
        assert "store.audit.damaged-1.db" in used.log().problems[0]

    def test_an_update_of_format_1_applies_once_and_brings_nobody_back(self, used):
        used.rename("bobby", "bob")
        used.remove_visit("alice", 2)
        applied = used.apply(used.folder.parent / "door.rotation")
        assert (applied.rotated, applied.notices) == (("alice", "bob"), (("david", Notice.DELETED),))
        assert len(used.visits("alice")) == 1
        check_decisions(used, FIXTURES / "format-1")
        with pytest.raises(RotationError, match="not newer"):
            used.apply(used.folder.parent / "door.rotation")
        used.export(export := used.folder.parent / "export")
        assert rotate(export, recovery_key(used.folder.parent), export.with_name("next")).must_enrol == ()
        assert used.apply(export.with_name("next")).rotated == ("alice", "bob")

    def test_what_was_damaged_or_forged_stays_so_and_costs_nobody_else(self, used):
        sql(used.folder, "UPDATE people SET record = x'00' WHERE name = 'carol'")
        sql(used.folder, "DELETE FROM visits WHERE name = 'bobby'")
        sql(used.folder, "UPDATE entries SET name = 'mallory' WHERE number = 10", file="audit.db")
        assert [person.name for person in used.people() if person.damaged] == ["bobby", "carol"]
        assert used.verify("alice", probes()["alice"])
        assert used.log().problems[0] == "Entry 10 is missing."
        assert used.log(name="mallory").entries == []

    def test_the_old_files_put_back_are_a_rollback_and_can_be_restored(self, used):
        used.delete("alice")
        shutil.copytree(FIXTURES / "format-1-used/store", used.folder, dirs_exist_ok=True)
        with pytest.raises(RolledBackError):
            used.people()
        assert used.restore()
        assert used.verify("alice", probes()["alice"])
        assert (used.log().problems, clear_text(used.folder)) == ([], [])

    def test_the_released_program_will_know_the_log_for_a_later_one(self, used):
        """It checks the header's last column as the MAC of the others, and would set aside a log that fails."""
        used.people()
        [(*fields, mac)] = sql(used.folder, "SELECT * FROM header", file="audit.db")
        key = derive(read_secret(used.folder), "audit")
        assert (fields[0], mac) == (2, hmac.digest(key, json.dumps(fields).encode(), "sha256"))


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_site_goes_on_with_its_files_and_its_backup(version, tmp_path):
    home = shutil.copytree(FIXTURES / f"format-{version}", tmp_path / "copy")
    office, back = (EdgeAuth(home / f"site/{name}/store", clock=SiteClock(trust=True)) for name in ("office", "back"))
    assert (back.verify("alice", probes(home)["alice"]).accepted, back.verify("bob", probes(home)["bob"]).accepted) == (
        True,
        False,
    )
    back.apply(home / "back.update")
    office.apply(home / "back.report")
    assert back.verify("bob", probes(home)["bob"])
    assert back.begin(badge="4711").decision.reason_code == "badge_lost"
    assert [entry.name for entry in office.log(door="back", event="accepted").entries] == ["alice"]
    with empty(tmp_path / "new") as new:
        rotate(
            home / "office.backup",
            recovery_key(home),
            home / "update",
            device=new.store.device_key.public,
            restore=True,
        )
    heir = EdgeAuth(tmp_path / "new")
    heir.apply(home / "update")
    heir.write_update("back", home / "from the heir")
    assert back.apply(home / "from the heir").without_ecg == 0
