"""`status`, backups, the log's retention, and what is held on a person."""

import json
import time

import numpy as np
import pytest

from edge_auth import Recording, UnknownNameError, UsageError
from edge_auth.audit.entry import Event, Note
from edge_auth.door.messages import Status
from edge_auth.door.remote import home_assistant
from edge_auth.members import lockout
from edge_auth.store.clock import DAY_S
from edge_auth_tools.keys.rotation import rotate
from tests.edge.real_people import owner as owner
from tests.edge.site.support import claim, decisions, device
from tests.edge.store.conftest import members as members
from tests.edge.store.support import ALICE, BOB, PIN, RECOVERY, api, enrol, folder_bytes, recording, sql, stranger


@pytest.fixture
def auth(members, tmp_path):
    """With nothing that needs attention."""
    members.clock.set(unix_s=time.time())
    for name, person in (("alice", ALICE), ("bob", BOB)):
        enrol(members, name, person, mode="replace")
    api(members).backup(tmp_path / "stick")
    api(members).stop_backups()
    return api(members)


def found(auth):
    return {(finding.code, finding.name) for finding in auth.status().findings}


def at(monkeypatch, days_ago):
    monkeypatch.setattr("edge_auth.audit.log.time", type("time", (), {"time": lambda: time.time() - days_ago * DAY_S}))


class TestStatus:
    def test_exit_codes(self, auth):
        codes = [auth.status().exit_code]
        auth.clock.set(trusted=False)
        codes.append(auth.status().exit_code)
        auth.lockdown()
        assert [*codes, auth.status().exit_code] == [0, 1, 2]
        assert [finding.code for finding in auth.status().findings] == ["lockdown", "clock"]

    def test_old_keys_and_an_old_backup(self, auth):
        auth.clock.wait(400.5 * DAY_S)
        assert (found(auth), auth.status().key_age_days) == ({("key_age", None), ("backup", None)}, 400)

    def test_somebody_who_is_often_turned_away_until_they_add_a_visit(self, auth):
        for person in (stranger(), ALICE) * 3:
            claim(auth, person=person)
        assert found(auth) == {("turned_away", "alice")}
        auth.enroll("alice", recording(ALICE), mode="add")
        assert found(auth) == set()

    def test_a_block_and_a_lost_badge(self, auth, members):
        members.put_counter(lockout.pin(members.id_of("bob")), lockout.Counter(lockout.ALARM_AT))
        auth.access("alice", lost_badge="4711")
        claim(auth)
        assert found(auth) == {("blocked", "bob"), ("alarm", "alice")}

    @pytest.mark.parametrize("noise", [0.25, 3])
    def test_a_noisy_sensor_is_named_as_such_and_not_taken_for_impostors(self, auth, owner, noise):
        auth.enroll("carol", owner.visit, badge="3")
        clean, random = owner.later[0], np.random.default_rng(0)
        for _ in range(3):
            added = random.normal(0, noise * np.ptp(clean.cut(5, 2).samples), len(clean.samples))
            with auth.begin(badge="3") as begun:
                assert not (begun.feed(Recording(clean.samples + added, clean.rate_hz)) or begun.finish())
        assert all("poor signal" in entry.detail for entry in auth.log(event="rejected").entries)
        assert found(auth) == {("signal_poor", None)}
        states = home_assistant.states(Status(False, False, False, True), auth.status())
        assert (states["sensor"], states["attention"]) == ("FAULT", "ON")
        assert json.loads(states["status"])["findings"][0]["code"] == "signal_poor"
        assert auth.verify("carol", clean)
        assert found(auth) == set()

    def test_quality_that_falls_over_days(self, auth, monkeypatch):
        for days_ago, quality in zip(range(6, 0, -1), (92, 90, 94, 75, 70, 65), strict=True):
            assert found(auth) == set()
            at(monkeypatch, days_ago)
            auth.append_to_log(Note(Event.ACCEPTED, quality=quality))
        assert found(auth) == {("signal_falling", None)}


class TestBackups:
    def test_a_restore_brings_back_members_rules_and_the_log(self, auth, tmp_path):
        auth.access("alice", pin=PIN, add_group="paid")
        auth.access("bob", suspended=True)
        auth.add_rule(group="paid")
        auth.add_period("open", "sun 03:00-03:01")
        claim(auth)
        auth.add_rule(group="visitors")
        used, unused = (auth.add_visitor(name, one_use=True).code for name in ("plumber", "roofer"))
        assert auth.begin(code=used).decision
        backup, new = auth.backup(tmp_path / "stick").file, device(tmp_path / "new card")
        assert b"alice" not in backup.read_bytes()
        with new._device.members() as members:
            rotate(backup, RECOVERY, tmp_path / "update", device=members.store.device_key.public, restore=True)
        new.apply(tmp_path / "update")
        assert (decisions(new), new.rules(), new.log().problems) == (decisions(auth), auth.rules(), [])
        assert [new.begin(code=code).decision.accepted for code in (used, unused)] == [False, True]
        assert (claim(new), claim(new, "815", BOB), new.begin(badge="4711").enter_pin(PIN).accepted) == (
            "match",
            "suspended",
            True,
        )

    def test_they_come_when_due_and_only_the_newest_stay(self, auth, tmp_path):
        (stranger_file := tmp_path / "stick/notes.txt").touch()
        auth.backup(tmp_path / "stick", keep=2)
        for hours in (1, 24, 1, 24):
            auth.clock.wait(hours * 3600)
            auth.upkeep().do_chores()
        assert sorted(path.name.split("-")[3] for path in tmp_path.glob("stick/*.backup")) == ["0003", "0004"]
        assert stranger_file.exists()

    def test_a_stick_that_is_gone_is_logged_and_not_made_up_for(self, auth, tmp_path):
        auth.backup(tmp_path / "stick")
        (tmp_path / "stick").rename(tmp_path / "in a pocket")
        auth.clock.wait(3 * DAY_S)
        auth.upkeep().do_chores()
        assert "stick" in auth.log(event="fault").entries[0].detail
        assert (("backup", None) in found(auth), (tmp_path / "stick").exists()) == (True, False)


class TestPrivacy:
    def test_old_entries_go_but_not_by_an_unsure_clock(self, tmp_path, monkeypatch):
        auth = device(tmp_path / "card")
        for days_ago in (100, 40, 10):
            at(monkeypatch, days_ago)
            auth.append_to_log(Note(Event.ACCEPTED, str(days_ago)))
        monkeypatch.undo()
        auth.clock.trust = False
        auth.keep_log(30)
        assert len(decisions(auth)) == 3
        auth.clock.trust = True
        auth.upkeep().do_chores()
        assert ([name for _, name, _ in decisions(auth)], auth.log().problems) == (["10"], [])

    @pytest.mark.parametrize("deleted_first", [False, True])
    def test_forget_leaves_no_name_and_no_old_entry_in_the_file(self, auth, deleted_first):
        auth.rename("alice", "Ann")
        auth.rename("bob", "Ann Lee")
        claim(auth)
        auth.append_to_log(Note(Event.FAULT, "Ann Lee", "Ann Lee passes for Ann, alice and Anne", member_id="b"))
        old = [value for (value,) in sql(auth.folder, "SELECT value FROM entries", file="audit.db")]
        own = [value for value, entry in zip(old, auth.log().entries, strict=True) if entry.name == "Ann"]
        if deleted_first:
            auth.delete("Ann")
        auth.forget("Ann")
        entries, problems = auth.log()
        assert (problems, {entry.name for entry in entries}) == ([], {"", "Ann Lee", "(forgotten)"})
        assert auth.log(event="fault").entries[0].detail == "Ann Lee passes for (forgotten), (forgotten) and Anne"
        assert own and not any(value[:32] in folder_bytes(auth.folder) for value in own)
        with pytest.raises(UnknownNameError):
            auth.forget("Ann")

    def test_forget_works_where_the_log_was_removed(self, auth):
        (auth.folder / "audit.db").unlink()
        auth.forget("alice")
        assert "alice" not in [person.name for person in auth.people()]
        assert auth.log().problems

    def test_forget_of_an_earlier_name_does_not_erase_the_member(self, auth):
        claim(auth)
        auth.rename("alice", "Ann")
        with pytest.raises(UsageError, match="is now Ann"):
            auth.forget("alice")

    def test_disclose_has_all_that_is_theirs_and_nothing_that_opens_or_is_anothers(self, auth):
        auth.enroll("alice", recording(ALICE), mode="add", consent=True)
        auth.access("alice", pin=PIN)
        claim(auth)
        claim(auth, "815", BOB)
        auth.rename("alice", "Ann")
        held = auth.disclose("Ann")
        assert [entry["event"] for entry in held["log"]] == ["visit_added", "access_changed", "accepted", "renamed"]
        assert (len(held["visits"]), auth.actor in held["member"]["consent"]) == (2, True)
        assert not any(secret in json.dumps(held) for secret in ("bob", "scrypt", PIN))
