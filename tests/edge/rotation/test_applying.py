import os
import shutil

import pytest

from edge_auth.errors import DamagedMemberError, RotationError, UsageError
from edge_auth.members import changes
from edge_auth.members.listing import list_members
from edge_auth.members.member import VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth.rotation import envelope
from edge_auth.rotation.applying import Notice, apply
from edge_auth.rotation.exporting import export
from edge_auth.store.clock import DAY_S
from edge_auth.store.keypairs import PrivateKey
from edge_auth_tools.keys.rotation import rotate
from tests.edge.rotation.support import make_rotation
from tests.edge.store.support import (
    ALICE,
    BOB,
    PIN,
    RECOVERY,
    Row,
    access,
    api,
    attempt,
    beat_set,
    count,
    dump,
    empty,
    enrol,
    flip_bit,
    folder_bytes,
    household,
    learn,
    names,
    other_model,
    pin_opens,
    probe,
    stored_blobs,
    stranger,
    traces,
)

NEW_KEY = PrivateKey(bytes(range(1, 33)))


def templates(members, name):
    return set(members.templates(members.named(name)))


class TestRotation:
    def test_everyone_gets_new_keys_and_still_gets_in(self, members):
        learn(members, "alice")
        enrol(members, "alice", mode="add")
        before, old = members.named("alice"), templates(members, "alice") | templates(members, "bob")
        applied = apply(members, make_rotation(members))
        assert (applied.rotated, applied.not_rotated, applied.notices) == (("alice", "bob"), (), ())
        assert not old & (templates(members, "alice") | templates(members, "bob"))
        assert [visit.id for visit in members.named("alice").visits] == [visit.id for visit in before.visits]
        assert attempt(members, "alice", ALICE).accepted
        assert not attempt(members, "alice", stranger()).accepted

    def test_only_the_named(self, members):
        bob = members.named("bob")
        applied = apply(members, make_rotation(members, only=["alice"]))
        assert (applied.rotated, applied.not_rotated) == (("alice",), ("bob",))
        assert members.named("bob") == bob

    def test_nothing_old_is_left_in_the_folder(self, members):
        old = stored_blobs(members, "alice") + stored_blobs(members, "bob")
        apply(members, make_rotation(members))
        assert not traces(old, folder_bytes(members.store.folder))

    def test_an_earlier_template_put_back_is_refused(self, members):
        old = Row.of(members, "template", "alice")
        apply(members, make_rotation(members))
        old.put_back()
        with pytest.raises(DamagedMemberError):
            attempt(members, "alice", ALICE)

    def test_a_store_that_is_open_elsewhere_sees_the_result(self, members):
        with MemberList.open(members.store.folder) as service:
            old = templates(service, "alice")
            apply(members, make_rotation(members))
            assert templates(service, "alice") == templates(members, "alice") != old

    def test_to_another_model(self, members):
        apply(members, make_rotation(members, model=other_model()))
        assert {person.models for person in list_members(members)} == {(other_model().id,)}
        assert list(members.store.scan("model")) == [other_model().id]
        assert attempt(members, "alice", ALICE).accepted

    def test_a_visit_under_the_old_model_works_beside_the_new(self, members):
        rotation = make_rotation(members, model=other_model())
        learn(members, "alice")
        apply(members, rotation)
        assert members.named("alice").models == sorted([other_model().id, default_bundle().id])
        assert attempt(members, "alice", ALICE).accepted

    def test_key_age_starts_again(self, members):
        members.clock.set(unix_s=1e9)
        enrol(members, "alice", mode="replace")
        members.clock.wait(40.5 * DAY_S)
        assert list_members(members)[0].key_age_days == 40
        apply(members, make_rotation(members))
        with MemberList.open(members.store.folder) as today:
            assert list_members(today)[0].key_age_days == 0

    def test_a_damaged_template_or_model_is_mended(self, members):
        Row(members, "model", default_bundle().id).flip_bit()
        flip_bit(members, "template", "alice")
        apply(members, make_rotation(members))
        assert members.model_bytes(default_bundle().id)
        assert attempt(members, "alice", ALICE).accepted

    def test_without_a_sealed_sample_the_old_template_stays(self, members):
        flip_bit(members, "beats", "alice")
        applied = apply(members, make_rotation(members))
        assert (applied.not_rotated, applied.notices) == (("alice",), (("alice", Notice.MUST_ENROL),))
        assert attempt(members, "alice", ALICE).accepted

    def test_a_visit_that_cannot_be_rekeyed_is_revoked(self, members):
        flip_bit(members, "beats", "alice")
        second = enrol(members, "alice", mode="add").visits[1]
        apply(members, make_rotation(members))
        assert [visit.id for visit in members.named("alice").visits] == [second.id]


class TestRefusals:
    @staticmethod
    def refused(members, path, message):
        before = folder_bytes(members.store.folder)
        with pytest.raises(RotationError, match=message):
            apply(members, path)
        assert folder_bytes(members.store.folder) == before

    def test_altered_or_cut_short(self, members):
        path = make_rotation(members)
        intact = path.read_bytes()
        for at in [*range(100), *range(100, len(intact), len(intact) // 20), len(intact) - 64, len(intact) - 1]:
            for broken in (intact[:at], intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :]):
                path.write_bytes(broken)
                self.refused(members, path, "altered or cut short|not an update|or damaged")
        path.write_bytes(intact + b"\n")
        self.refused(members, path, "altered")

    def test_signed_by_another_key(self, members, tmp_path):
        with household(tmp_path / "neighbour", NEW_KEY.public) as neighbour:
            self.refused(members, make_rotation(neighbour, members, key=NEW_KEY), "signed by another key")

    def test_meant_for_another_device(self, members, other):
        self.refused(members, make_rotation(members, other), "meant for device")

    def test_not_newer(self, members):
        first = make_rotation(members)
        enrol(members, "carol")
        second, twin = make_rotation(members), make_rotation(members)
        apply(members, second)
        for stale in (first, second, twin):
            self.refused(members, stale, "not newer")
        assert apply(members, make_rotation(members)).rotated

    def test_an_export_in_place_of_an_update(self, members):
        self.refused(members, make_rotation(members).with_name("export"), "It is an export")

    def test_too_large(self, members):
        os.truncate(path := make_rotation(members), envelope.MAX_FILE_BYTES + 1)
        self.refused(members, path, "over the limit")
        path.unlink()

    def test_a_store_without_recovery_keeps_nothing_sealed(self, members, tmp_path):
        with household(tmp_path / "bare", None) as bare:
            assert count(bare.store.folder, "beats") == 0
            with pytest.raises(UsageError, match="no recovery key"):
                export(bare, tmp_path / "export")
            self.refused(bare, make_rotation(members, bare), "trusts no update")


@pytest.fixture(params=["own export", "export of another device"])
def door(request, members, other):
    """A device with Alice and Bob, and an update for it that was made before the test's change."""
    if request.param == "own export":
        return members, make_rotation(members)
    apply(other, make_rotation(members, other))
    access(members, "bob", schedule="mon")
    return other, make_rotation(members, other)


class TestLaterChangesStand:
    def test_deletion(self, door):
        device, rotation = door
        changes.delete(device, "alice")
        assert apply(device, rotation).notices == (("alice", Notice.DELETED),)
        assert names(device) == ["bob"]

    @pytest.mark.parametrize("deleted_first", [False, True])
    def test_new_enrolment(self, members, deleted_first):
        device, rotation = members, make_rotation(members)
        if deleted_first:
            changes.delete(device, "alice")
        later = enrol(device, "alice", BOB, mode="new" if deleted_first else "replace")
        assert apply(device, rotation).notices == (("alice", Notice.OTHER_ENROLMENT),)
        assert device.named("alice") == later

    @pytest.mark.parametrize("add", [learn, lambda device, name: enrol(device, name, mode="add")])
    def test_added_visit(self, members, add):
        device, rotation = members, make_rotation(members)
        add(device, "alice")
        first, second = device.templates(device.named("alice"))[0], device.named("alice").visits[1]
        assert apply(device, rotation).notices == (("alice", Notice.LATER_VISITS),)
        assert device.templates(device.named("alice"))[0] != first
        assert device.named("alice").visits[1] == second

    def test_a_suspension_and_a_withdrawn_badge(self, door):
        device, rotation = door
        access(device, "alice", suspended=True, badge=None)
        assert "alice" in apply(device, rotation).rotated
        assert (device.named("alice").access.suspended, device.by_badge("4711")) == (True, None)

    def test_suspension_badge_pin_and_lockout(self, members):
        device, rotation = members, make_rotation(members)
        access(device, "alice", pin=PIN)
        attempt(device, "alice", stranger())
        settings = access(device, "alice", suspended=True, badge="99").access
        assert "alice" in apply(device, rotation).rotated
        assert device.named("alice").access == settings
        assert device.by_badge("4711") is None
        assert list_members(device)[0].failures == 1

    def test_a_new_name(self, members):
        device, rotation = members, make_rotation(members)
        changes.rename(device, "alice", "alicia")
        assert apply(device, rotation).rotated == ("alicia", "bob")
        assert attempt(device, "alicia", ALICE).accepted

    def test_deletion_under_a_new_name(self, door):
        device, rotation = door
        changes.rename(device, "alice", "alicia")
        changes.delete(device, "alicia")
        apply(device, rotation)
        assert names(device) == ["bob"]

    def test_whatever_a_damaged_record_held(self, door):
        device, rotation = door
        flip_bit(device, "member", "alice")
        assert apply(device, rotation).notices == (("alice", Notice.DAMAGED),)


class TestOtherDevices:
    def test_a_dead_card_is_replaced_from_an_export(self, members, other, tmp_path):
        access(members, "alice", pin=PIN)
        access(members, "carol", new=True, badge="3")
        settings = access(members, "bob", suspended=True).access
        export(members, tmp_path / "backup")
        shutil.rmtree(members.store.folder)
        rotate(tmp_path / "backup", RECOVERY, tmp_path / "rotation", device=other.store.device_key.public)
        assert apply(other, tmp_path / "rotation").added == ("alice", "bob", "carol")
        assert attempt(other, other.by_badge("4711").name, ALICE).accepted
        assert pin_opens(other, "4711", PIN)
        assert other.named("bob").access == settings
        assert apply(other, make_rotation(other)).rotated == ("alice", "bob")

    def test_each_door_has_its_own_keys(self, members, other):
        apply(other, make_rotation(members, other))
        assert not templates(members, "alice") & templates(other, "alice")

    def test_a_copy_follows_its_source(self, members, other):
        apply(other, make_rotation(members, other))
        access(members, "alice", badge=None)
        access(members, "bob", badge="4711", suspended=True)
        enrol(members, "alice", BOB, mode="replace", badge="815")
        assert apply(other, make_rotation(members, other)).notices == ()
        assert (other.by_badge("815").name, other.by_badge("4711").access.suspended) == ("alice", True)
        assert attempt(other, "alice", BOB).accepted

    def test_a_new_enrolment_at_the_source_does_not_undo_a_deletion_here(self, members, other):
        apply(other, make_rotation(members, other))
        enrol(members, "alice", mode="replace")
        changes.delete(other, "alice")
        apply(other, make_rotation(members, other))
        assert names(other) == ["bob"]

    def test_whoever_was_enrolled_only_here_is_suspended_but_keeps_their_ecg(self, members, other):
        enrol(other, "zoe", badge="4711")
        assert apply(other, make_rotation(members, other)).notices == (("zoe", Notice.NOT_AT_SOURCE),)
        zoe = other.named("zoe")
        assert (other.by_badge("4711").name, zoe.access.suspended, len(zoe.visits)) == ("alice", True, 1)

    def test_an_update_for_some_says_nothing_of_the_rest(self, members, other):
        apply(other, make_rotation(members, other))
        access(members, "bob", schedule="mon")
        assert apply(other, make_rotation(members, other, only=["bob"])).notices == ()
        assert attempt(other, "alice", ALICE).accepted

    def test_rules_are_copied_until_the_door_has_its_own_and_nothing_that_opens_is(self, members, other):
        api(members).add_rule(group="paid")
        api(members).add_period("open", "daily")
        apply(other, make_rotation(members, other))
        assert (len(api(other).rules().rules), api(other).rules().periods) == (1, ())
        assert attempt(other, "alice", ALICE).reason_code == "not_this_door"
        api(other).add_rule(door="office", group="inducted")
        api(members).remove_rule(group="paid")
        apply(other, make_rotation(members, other))
        assert attempt(other, "alice", ALICE).reason_code == "not_this_door"


SHUT_OUT = {
    "suspended": lambda source: access(source, "alice", suspended=True),
    "expired": lambda source: access(source, "alice", expires="2020-01-01"),
    "badge withdrawn": lambda source: access(source, "alice", badge=None),
    "badge lost": lambda source: access(source, "alice", lost_badge="4711"),
    "deleted": lambda source: changes.delete(source, "alice"),
}


@pytest.mark.parametrize("shut_out", SHUT_OUT.values(), ids=SHUT_OUT)
class TestWhoeverIsShutOutStaysOut:
    @pytest.fixture(autouse=True)
    def copied(self, members, other):
        apply(other, make_rotation(members, other))
        assert self.gets_in(other)

    @staticmethod
    def gets_in(door):
        with api(door).begin(badge="4711", learn=False) as begun:
            return bool(begun.feed(probe(ALICE)) or begun.finish())

    @pytest.mark.parametrize("mode", ["add", "replace"])
    def test_after_an_enrolment_at_the_second_door(self, members, other, shut_out, mode):
        enrol(other, "alice", mode=mode)
        shut_out(members)
        apply(other, make_rotation(members, other))
        assert not self.gets_in(other)

    def test_after_the_first_door_got_a_new_card(self, members, other, shut_out, tmp_path):
        with empty(tmp_path / "new card") as new_card:
            apply(new_card, make_rotation(members, new_card))
            shut_out(new_card)
            apply(other, make_rotation(new_card, other))
        assert not self.gets_in(other)

    def test_after_a_new_recovery_key(self, members, other, shut_out):
        for door in (members, other):
            changes.reset_recovery_key(door, NEW_KEY.public)
        shut_out(members)
        apply(other, make_rotation(members, other, key=NEW_KEY))
        assert not self.gets_in(other)
        assert attempt(other, "bob", BOB).accepted


@pytest.mark.parametrize("how", ["suspended", "deleted"])
def test_a_new_card_from_an_old_export_lets_nobody_back_in(members, other, tmp_path, how):
    with empty(tmp_path / "new card") as new_card:
        apply(new_card, make_rotation(members, new_card))
        apply(other, make_rotation(members, other))
        SHUT_OUT[how](members)
        apply(other, make_rotation(members, other))
        apply(other, make_rotation(new_card, other))
    assert not TestWhoeverIsShutOutStaysOut.gets_in(other)


class TestIdentity:
    @pytest.fixture(autouse=True)
    def copied(self, members, other):
        apply(other, make_rotation(members, other))

    def test_a_member_has_one_id_at_every_door_and_a_new_name_travels(self, members, other):
        alice = changes.rename(members, "alice", "alicia")
        assert apply(other, make_rotation(members, other)).notices == ()
        assert (names(other), other.named("alicia").id) == (["alicia", "bob"], alice.id)

    def test_a_name_that_the_source_gave_to_a_new_member_is_theirs_here_too(self, members, other):
        changes.delete(members, "alice")
        newcomer = enrol(members, "alice", BOB, badge="4711")
        assert apply(other, make_rotation(members, other)).notices == (("alice", Notice.GONE_AT_SOURCE),)
        assert (other.by_badge("4711").id, count(other.store.folder, "member")) == (newcomer.id, 2)

    def test_a_name_that_looks_like_one_here_takes_its_place(self, members, other):
        access(other, "zoe", new=True)
        access(members, "zo\u200de", new=True)
        assert apply(other, make_rotation(members, other)).notices == (("zoe", Notice.GONE_AT_SOURCE),)
        assert names(other) == ["alice", "bob", "zo\u200de"]


class TestRemovedVisits:
    @pytest.fixture(autouse=True)
    def a_strangers_visit_at_both_doors(self, members, other):
        enrol(members, "alice", stranger(), mode="add")
        apply(other, make_rotation(members, other))
        assert learn(members, "alice", stranger()) and learn(other, "alice", stranger())

    @staticmethod
    def check_only_alice_gets_in(device):
        assert len(device.named("alice").visits) == 1
        assert [attempt(device, "alice", person).accepted for person in (stranger(), ALICE)] == [False, True]

    @pytest.mark.parametrize("at_source", [True, False])
    def test_no_update_brings_one_back(self, members, other, at_source):
        device = members if at_source else other
        update = make_rotation(members, device)
        changes.remove_visit(device, "alice", 2)
        assert "alice" in apply(device, update).rotated
        self.check_only_alice_gets_in(device)

    @pytest.mark.parametrize("changed_there", [False, True])
    def test_a_removal_travels(self, members, other, changed_there):
        if changed_there:
            access(other, "alice", badge="1")
        changes.remove_visit(members, "alice", 2)
        apply(other, make_rotation(members, other))
        self.check_only_alice_gets_in(other)

    def test_a_removal_here_does_not_keep_a_suspension_from_arriving(self, members, other):
        changes.remove_visit(other, "alice", 2)
        access(members, "alice", suspended=True)
        apply(other, make_rotation(members, other))
        assert other.named("alice").access.suspended

    def test_a_taught_visit_is_rotated_where_it_was_taught_and_goes_with_the_sources_pin(self, members, other):
        def taught(device):
            return device.templates(device.named("bob"), device.named("bob").visits_of(VisitKind.TAUGHT))

        access(members, "bob", pin=PIN)
        learn(members, "bob", BOB, VisitKind.TAUGHT)
        before = taught(members)
        apply(members, make_rotation(members))
        apply(other, make_rotation(members, other))
        assert (len(taught(members)), taught(members) != before, taught(other)) == (1, True, [])
        assert learn(other, "bob", BOB, VisitKind.TAUGHT)
        access(members, "bob", pin="135790")
        apply(other, make_rotation(members, other))
        assert taught(other) == []


class TestNewRecoveryKey:
    def test_the_old_key_loses_all_its_power(self, members, tmp_path):
        by_old_key = make_rotation(members)
        rotation = make_rotation(members, new_recovery_key=NEW_KEY.public)
        learn(members, "alice")
        assert apply(members, rotation).recovery_key_replaced
        assert [visit.sealed for visit in members.named("alice").visits] == [True, False]
        assert count(members.store.folder, "beats") == 2
        TestRefusals.refused(members, by_old_key, "signed by another key")
        with pytest.raises(RotationError, match="meant for recovery key"):
            make_rotation(members)
        assert apply(members, make_rotation(members, key=NEW_KEY)).rotated == ("alice", "bob")
        assert attempt(members, "alice", ALICE).accepted

    def test_a_later_enrolment_is_not_stranded(self, members):
        rotation = make_rotation(members, new_recovery_key=NEW_KEY.public)
        enrol(members, "carol")
        TestRefusals.refused(members, rotation, "lacks an enrolment of carol")

    def test_after_a_lost_key_people_still_get_in(self, members):
        changes.reset_recovery_key(members, NEW_KEY.public)
        assert attempt(members, "alice", ALICE, learn=False).accepted
        enrol(members, "bob", BOB, mode="replace")
        applied = apply(members, make_rotation(members, key=NEW_KEY))
        assert (applied.rotated, applied.notices) == (("bob",), (("alice", Notice.MUST_ENROL),))


class TestExport:
    def test_it_only_reads(self, members, tmp_path):
        before = dump(members.store.folder)
        export(members, tmp_path / "export")
        assert dump(members.store.folder) == before

    def test_neither_file_shows_a_name_or_a_signal(self, members):
        rotation = make_rotation(members)
        files = rotation.read_bytes() + rotation.with_name("export").read_bytes()
        assert b"alice" not in files
        assert not traces([beat_set(ALICE).to_bytes()], files)

    def test_damage_is_named_and_costs_nobody_else(self, members, tmp_path):
        enrol(members, "carol")
        flip_bit(members, "member", "alice")
        flip_bit(members, "beats", "bob")
        exported = export(members, tmp_path / "export")
        assert (exported.people, exported.must_enrol, exported.damaged) == (2, ("bob",), ("alice",))
        rotated = rotate(tmp_path / "export", RECOVERY, None)
        assert (rotated.rotated, rotated.must_enrol) == (("carol",), ("alice", "bob"))

    def test_it_replaces_only_an_earlier_export_of_the_same_device(self, members, other, tmp_path):
        export(members, tmp_path / "export")
        export(members, tmp_path / "export")
        for taken in (tmp_path / "export", tmp_path / "home/store.secret", other.store.folder / "store.db", tmp_path):
            with pytest.raises(RotationError, match="exists"):
                export(other, taken)
