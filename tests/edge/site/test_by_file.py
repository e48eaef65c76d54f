import json
from datetime import timedelta

import pytest

from edge_auth.errors import NotTheOfficeError, RotationError, SiteError, UsageError
from edge_auth.matching.template import Template
from edge_auth.members.member import VisitKind
from edge_auth.members.shared_list import RECENT_STAMPS
from edge_auth.rotation.applying import apply
from edge_auth.site import messages
from edge_auth.store.keypairs import PrivateKey
from edge_auth_tools.keys.rotation import rotate
from tests.edge.rotation.support import make_rotation
from tests.edge.site.support import claim, copy_card, decisions, device, put_back_card
from tests.edge.store.support import ALICE, BOB, PIN, RECOVERY, Clock, flip_bit, household, learn, recording, stranger


def template(auth, name="alice"):
    with auth._device.members() as members:
        return members.templates(members.named(name))[0]


def codes(auth):
    return {(finding.code, finding.door) for finding in auth.status().findings}


class TestTheList:
    def test_one_enrolment_serves_every_door_under_a_key_of_its_own(self, site):
        assert (claim(site.back), claim(site.back, person=stranger()), claim(site.office)) == (
            "match",
            "no_match",
            "match",
        )
        here, there = (Template.from_bytes(template(each)) for each in (site.office, site.back))
        assert here.key != there.key
        assert 0.4 < (here.bits ^ there.bits).count() / len(here.bits) < 0.6

    @pytest.mark.parametrize(
        ("settings", "reason"),
        [
            ({"suspended": True}, "suspended"),
            ({"expires": "2020-01-01"}, "expired"),
            ({"starts": "2099-01-01"}, "not_started"),
            ({"badge": None}, "unknown_badge"),
            ({"lost_badge": "4711"}, "badge_lost"),
            ({"doors": ["office"]}, "not_this_door"),
        ],
    )
    def test_every_refusal_arrives(self, site, settings, reason):
        site.office.access("alice", **settings)
        assert ("door_lags", "back") in codes(site.office)
        site.carry()
        assert (claim(site.back), claim(site.back, "815", BOB)) == (reason, "match")
        assert ("door_lags", "back") not in codes(site.office)

    def test_two_members_swap_names_and_badges(self, site):
        for old, new in (("alice", "x"), ("bob", "alice"), ("x", "bob")):
            site.office.rename(old, new)
        sheet = b"name,badge\nalice,4711\nbob,815\n"
        assert site.office.import_members(sheet, dry_run=True).changes == site.office.import_members(sheet).changes
        site.carry()
        assert [(each.name, each.badge) for each in site.back.people()] == [("alice", "4711"), ("bob", "815")]
        assert claim(site.back, "815", ALICE) == "match"

    def test_a_door_grants_nothing_by_itself(self, site):
        for change in (
            lambda: site.back.enroll("mallory", recording(3)),
            lambda: site.back.enroll("alice", recording(ALICE), mode="add"),
            lambda: site.back.access("mallory", new=True),
            lambda: site.back.access("alice", pin=PIN),
            lambda: site.back.add_visitor("mallory"),
            lambda: site.back.import_members(b"name\nmallory\n"),
            lambda: site.back.add_period("open", "daily", door="back"),
            lambda: site.back.hold_open(timedelta(hours=1), "back"),
            lambda: site.back.unlock("office"),
            lambda: site.back.end_lockdown(),
        ):
            with pytest.raises(NotTheOfficeError):
                change()

    def test_a_refusal_at_either_end_wins(self, site):
        site.back.access("alice", suspended=True)
        for suspended in (True, False):
            site.office.access_many(["alice", "bob"], suspended=suspended)
            site.carry()
            if suspended:
                with pytest.raises(NotTheOfficeError, match="resume them there"):
                    site.back.access("bob", suspended=False)
        assert (claim(site.back), claim(site.back, "815", BOB)) == ("suspended", "match")
        site.back.access("alice", suspended=False)
        site.back.lockdown()
        site.office.end_lockdown()
        site.carry()
        assert (claim(site.back), claim(site.office)) == ("lockdown", "match")
        assert ("lockdown", "back") in codes(site.office)

    def test_the_office_sees_a_suspension_at_a_door_until_either_end_settles_it(self, site):
        def named():
            site.carry()
            return [
                (each.door, each.name) for each in site.office.status().findings if each.code == "suspended_at_door"
            ]

        site.back.access_many(["alice", "bob"], suspended=True)
        assert sorted(named()) == [("back", "alice"), ("back", "bob")]
        site.office.access("alice", suspended=True)
        site.back.access("bob", suspended=False)
        assert named() == []
        site.office.access("alice", suspended=False)
        assert named() == [("back", "alice")]

    def test_a_lockdown_at_a_door_ends_a_hold_and_only_that_door_ends_it(self, site):
        site.office.hold_open(timedelta(hours=1), "back")
        site.back.lockdown()
        site.carry()
        assert (site.office.end_lockdown("office"), site.office.end_lockdown()) == ([], ["back"])
        assert (site.back.end_lockdown(), site.back.door_rules().regime.mode) == ([], "normal")
        site.office.hold_open(timedelta(hours=1), "back")
        site.carry()
        assert site.back.door_rules().regime.mode == "open"

    def test_lock_says_when_another_door_cannot_time_it(self, site):
        site.office.add_period("open", "daily", door="back")
        site.office.clock.trust = False
        with pytest.raises(UsageError, match="may go on at back"):
            site.office.lock()

    def test_a_used_code_does_not_move_to_another_door(self, site):
        code = site.office.add_visitor("plumber", expires="2099-01-01", one_use=True, doors=["office"]).code
        assert site.office.begin(code=code).decision.accepted
        site.office.access("plumber", doors=["back"])
        site.carry()
        assert not site.back.begin(code=code).decision.accepted

    def test_the_exported_list_reads_back_after_a_door_is_removed(self, site):
        site.office.access("alice", doors=["back"])
        site.office.remove_door("back")
        assert site.office.import_members(site.office.members_csv().encode()).changes == ()

    def test_a_door_keeps_what_it_learned_and_its_counters_until_the_office_says_otherwise(self, site):
        with site.back._device.members() as members:
            assert learn(members, "alice")
        claim(site.back, person=stranger())
        site.office.access("alice", add_group="inducted")
        site.carry()
        assert (site.back.access("alice").learned_visits, site.back.access("alice").failures) == (1, 1)
        site.office.unblock("alice")
        site.office.enroll("alice", recording(ALICE), mode="add")
        site.office.remove_visit("alice", 1)
        site.carry()
        assert [visit.kind for visit in site.back.visits("alice")] == [VisitKind.ENROLLED]
        assert site.back.access("alice").failures == 0

    def test_an_old_or_altered_or_foreign_file_is_refused(self, site, tmp_path):
        site.office.write_update("back", old := tmp_path / "old")
        site.office.access("alice", suspended=True)
        site.carry()
        with pytest.raises(SiteError, match="lack a revocation"):
            site.back.apply(old)
        with pytest.raises(SiteError, match="lack a revocation"):
            site.back.join(tmp_path / "back.invitation")
        neighbour = device(tmp_path / "neighbour")
        neighbour.add_door("back", site.back.folder / "device.pub", foreign := tmp_path / "foreign")
        with pytest.raises(SiteError, match="not from this door's office"):
            site.back.apply(foreign)
        with pytest.raises(SiteError, match="another office"):
            site.back.join(foreign)
        old.write_bytes(old.read_bytes()[:-1])
        with pytest.raises(RotationError, match="altered"):
            site.back.apply(old)
        assert claim(site.back) == "suspended"

    def test_a_door_that_missed_more_changes_than_are_remembered(self, site):
        with site.office._device.members() as members:
            members.shared.version = members.shared.version.joined(
                *range(stamp := members.shared.version.stamp + 1, stamp + 2 * RECENT_STAMPS)
            )
        site.office.delete("alice")
        site.carry()
        assert claim(site.back) == "unknown_badge"

    def test_a_door_refuses_after_too_long_without_news(self, site):
        site.office.limit_silence("back", 24)
        site.office.add_period("open", "daily", door="back")
        site.carry()
        clock = Clock()
        clock.set(uptime_s=1e7, unix_s=site.office.clock.now().unix_s)
        site.back._device._own_clock = clock
        assert (claim(site.back), site.back.door_rules().regime.mode) == ("match", "open")
        clock.wait(25 * 3600)
        assert (claim(site.back), site.back.door_rules().regime.mode) == ("no_news", "normal")

    def test_a_hold_is_timed_by_the_doors_own_clock(self, site):
        end_s, clock = site.office.hold_open(timedelta(hours=1), "back"), Clock()
        site.carry()
        site.back._device._own_clock, seen = clock, []
        for unix_s, trusted in ((end_s - 3605, True), (end_s - 1, True), (end_s - 1, False), (end_s + 1, True)):
            clock.set(uptime_s=1e7, unix_s=unix_s, trusted=trusted)
            seen.append(site.back.door_rules().regime.mode)
        assert seen == ["open", "open", "normal", "normal"]

    def test_a_damaged_template_is_mended(self, site):
        with site.back._device.members() as members:
            flip_bit(members, "template", "alice")
        site.carry()
        assert claim(site.back) == "match"


class TestJoining:
    def test_a_late_door_gets_templates_from_a_rotation(self, site):
        late, old = site.add_door("late"), template(site.back)
        assert (claim(late), site.carry("late").without_ecg) == ("not_enrolled", 2)
        assert ("no_templates", "late") in codes(site.office)
        site.rotate()
        assert [site.carry(name).without_ecg for name in site.doors] == [0, 0]
        assert (claim(late), claim(site.back)) == ("match", "match")
        assert old != template(site.back) != template(late)

    def test_or_from_an_update_for_itself_which_changes_no_access(self, site):
        late = site.add_door("late")
        with site.office._device.members() as office, late._device.members() as door:
            update = make_rotation(office, door)
        site.office.access("bob", suspended=True)
        site.carry("late")
        late.apply(update)
        site.carry("late")
        assert (claim(late), claim(late, "815", BOB)) == ("match", "suspended")

    def test_a_door_that_had_copies_keeps_their_templates(self, tmp_path):
        office, back = device(tmp_path / "office"), device(tmp_path / "back")
        office.enroll("alice", recording(ALICE), badge="4711")
        with office._device.members() as source, back._device.members() as copy:
            apply(copy, make_rotation(source, copy))
        office.add_door("back", back.folder / "device.pub", tmp_path / "invitation")
        assert back.join(tmp_path / "invitation").without_ecg == 0
        office.access("alice", add_group="inducted")
        office.write_update("back", tmp_path / "update")
        back.apply(tmp_path / "update")
        assert claim(back) == "match"

    def test_it_erases_no_member_unasked(self, site, tmp_path):
        household(tmp_path / "own/store").store.close()
        own = type(site.office)(tmp_path / "own/store")
        site.office.add_door("own", own.folder / "device.pub", tmp_path / "invitation")
        with pytest.raises(SiteError, match="would erase them"):
            own.join(tmp_path / "invitation")
        assert claim(own) == "match"
        own.join(tmp_path / "invitation", replace=True)
        assert [each.id for each in own.people()] == [each.id for each in site.office.people()]

    def test_a_new_card_for_a_door_gets_its_rules(self, site):
        site.office.add_rule(door="back", group="inducted")
        site.office.remove_door("back")
        assert claim(site.add_door("back", card="second card")) == "not_this_door"

    @pytest.mark.parametrize("name", ["back", "BACK", "office", "a,b", "", "\u200d"])
    def test_names_that_will_not_do(self, site, name):
        with pytest.raises(UsageError):
            site.add_door(name, card="another")


class TestTheLog:
    def test_each_entry_arrives_once_with_its_door(self, site):
        claim(site.back)
        assert site.carry().log_entries
        claim(site.back, "815", stranger())
        site.carry()
        assert decisions(site.office, "back") == decisions(site.back)
        assert (len(decisions(site.office)), site.office.log().problems) == (2, [])
        assert [(day.door, day.accepted, day.rejected) for day in site.office.history()] == [("back", 1, 1)]

    def test_forget_reaches_every_door_and_entries_that_were_on_their_way(self, site, tmp_path):
        site.office.rename("alice", "Alicia Ng")
        site.carry()
        claim(site.back)
        site.back.write_report(tmp_path / "late report")
        site.office.forget("Alicia Ng")
        site.office.apply(tmp_path / "late report")
        site.carry()
        for auth in (site.office, site.back):
            entries, problems = auth.log()
            assert ("lic" in json.dumps([vars(entry) for entry in entries]), problems) == (False, [])
            assert [each[:2] for each in decisions(auth)] == [("accepted", "(forgotten)")]
        assert claim(site.back) == "unknown_badge"

    def test_a_code_for_one_use_is_withdrawn_once_the_office_hears_of_it(self, site):
        with pytest.raises(UsageError, match="for one door"):
            site.office.add_visitor("plumber", one_use=True)
        code = site.office.add_visitor("plumber", one_use=True, doors=["back"]).code
        site.carry()
        uses = [auth.begin(code=code).decision.reason_code for auth in (site.office, site.back, site.back)]
        assert uses == ["not_this_door", "right_code", "code_used"]
        site.carry()
        assert (site.office.access("plumber").code, site.office.visitors()) == ("used", [])


class TestAStolenDoor:
    def test_it_holds_no_other_doors_template_and_no_beats(self, site):
        with site.back._device.members() as members:
            assert (members.store.scan("handouts"), members.store.scan("beats")) == ({}, {})

    def test_it_cannot_pose_as_the_office_or_feed_it_a_list(self, site, tmp_path):
        side = site.add_door("side")
        with site.back._device.members() as stolen, side._device.members() as victim:
            thief, target = stolen.store.device_key, victim.store.device_key
        site.office.write_update("side", tmp_path / "genuine")
        head = messages.read(tmp_path / "genuine", target)
        messages.Peer(thief, target.public).write(tmp_path / "forged", "head", head.fields, head.parts)
        with pytest.raises(SiteError, match="not from this door's office"):
            side.apply(tmp_path / "forged")

        with site.back._device.members() as stolen:
            seal = stolen.store.setting("seal")
            stolen.shared.put("f" * 24, stolen.shared.get(stolen.named("alice").id)._replace(stamp=2**60))
            seal[2].append(2**60)
            stolen.store.put_setting("seal", seal)
        site.back.write_report(tmp_path / "report")
        site.office.apply(tmp_path / "report")
        with site.office._device.members() as office:
            assert (len(office.shared.records()), office.shared.version.includes(2**60)) == (3, False)

    def test_once_removed_it_is_not_heard(self, site, tmp_path):
        site.back.write_report(tmp_path / "report")
        site.office.remove_door("back")
        with pytest.raises(SiteError, match="not from a door"):
            site.office.apply(tmp_path / "report")


class TestAnOfficeThatWentBackInTime:
    @pytest.fixture(params=["appointed anew", "card put back"])
    def revive(self, request, site, tmp_path):
        """Take the backup or the image now; calling this loses all that the office has done since."""
        claim(site.back)
        site.carry()
        if request.param == "appointed anew":
            backup = site.office.backup(tmp_path / "stick").file
            return lambda: site.appoint(backup)
        image = copy_card(site.office, tmp_path / "image")
        return lambda: put_back_card(site.office, image)

    @staticmethod
    def catch_up(site, name="back"):
        with pytest.raises(SiteError, match="site report"):
            site.carry(name)
        site.doors[name].write_report(report := site._file("report"))
        site.office.apply(report)
        site.carry(name)

    def test_with_nothing_since_it_simply_goes_on(self, site, revive):
        revive()
        site.office.access("bob", suspended=True)
        site.carry()
        assert (claim(site.office), claim(site.back), claim(site.back, "815", BOB)) == ("match", "match", "suspended")

    def test_nobody_gains_access_and_no_entry_is_lost_or_doubled(self, site, revive):
        site.office.access("alice", lost_badge="4711", add_badge="1")
        site.office.delete("bob")
        site.office.access("carol", new=True, badge="3")
        site.office.add_rule(door="back", schedule="daily")
        claim(site.back)
        site.carry()
        revive()
        for number in range(6):  # so that it has counted further than the door
            site.office.access(f"newcomer {number}", new=True)
        self.catch_up(site)
        assert decisions(site.office, "back") == decisions(site.back)
        for auth in (site.office, site.back):
            assert [claim(auth), claim(auth, "1"), claim(auth, "815", BOB)] == ["badge_lost", "match", "unknown_badge"]
            assert (len(auth.people()), len(auth.rules().rules)) == (8, 1)

    def test_what_both_have_changed_is_shut(self, site, revive):
        site.office.access("alice", expires="2020-01-01")
        site.office.access("carol", new=True, badge="3")
        site.office.add_rule(group="paid")
        site.carry()
        revive()
        site.office.access("alice", add_group="inducted")
        site.office.access("carol", new=True, badge="3")
        site.office.add_holiday("2030-01-01")
        self.catch_up(site)
        assert claim(site.back) == "lockdown"
        assert sorted(each.suspended for each in site.back.people() if each.name.startswith("carol")) == [False, True]
        site.office.end_lockdown()
        assert claim(site.office) == "suspended"

    def test_a_member_whose_record_is_damaged_too_is_suspended_and_can_enrol_again(self, site, revive):
        site.office.access("alice", add_group="inducted")
        site.carry()
        revive()
        with site.office._device.members() as members:
            flip_bit(members, "member", "alice")
        self.catch_up(site)
        assert [claim(site.office), claim(site.back)] == ["suspended", "suspended"]
        site.office.enroll("alice", recording(ALICE))
        site.office.access("alice", suspended=False)
        site.carry()
        assert [claim(site.office), claim(site.back)] == ["match", "match"]

    def test_a_second_door_with_a_still_later_list_is_no_dispute(self, site, tmp_path):
        side = site.add_door("side")
        backup = site.office.backup(tmp_path / "stick").file
        for name, badge in (("back", "1"), ("side", "2")):
            site.office.access("alice", badge=badge)
            site.carry(name)
        site.appoint(backup)
        self.catch_up(site, "back")
        self.catch_up(site, "side")
        assert [claim(side, badge) for badge in "12"] == ["unknown_badge", "match"]

    def test_however_long_a_new_office_has_worked_alone(self, site, tmp_path):
        backup = site.office.backup(tmp_path / "stick").file
        site.office.access("alice", suspended=True)
        site.carry()
        site.appoint(backup)
        with site.office._device.members() as members:
            stamp = members.shared.version.stamp
            members.shared.version = members.shared.version.joined(*range(stamp, stamp + 2 * RECENT_STAMPS))
        self.catch_up(site)
        assert (claim(site.office), claim(site.back)) == ("suspended", "suspended")

    def test_the_old_office_has_lost_its_say(self, site, tmp_path):
        old = site.office
        site.appoint(site.office.backup(tmp_path / "stick").file)
        site.carry()
        old.access("mallory", new=True)
        old.write_update("back", tmp_path / "from the old office")
        with pytest.raises(SiteError, match="not from this door's office"):
            site.back.apply(tmp_path / "from the old office")

    def test_only_the_current_recovery_key_appoints(self, site, tmp_path):
        backup, next_key = site.office.backup(tmp_path / "stick").file, PrivateKey.generate()
        site.rotate(new_recovery_key=next_key.public)
        site.carry()
        site.appoint(backup)
        with pytest.raises(SiteError, match="not from this door's office"):
            site.carry()

    def test_a_plain_copy_of_a_backup_is_no_office(self, site, tmp_path):
        copy = device(tmp_path / "copy")
        with copy._device.members() as members:
            key = members.store.device_key.public
        rotate(site.office.backup(tmp_path / "stick").file, RECOVERY, tmp_path / "update", device=key)
        copy.apply(tmp_path / "update")
        assert ([door.name for door in copy.doors()], decisions(copy)) == (["office"], [])
