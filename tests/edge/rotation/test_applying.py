import os
import shutil

import pytest

from edge_auth.errors import UsageError
from edge_auth.model.bundle import default_bundle
from edge_auth.rotation import envelope
from edge_auth.rotation.applying import apply
from edge_auth.rotation.errors import RotationError
from edge_auth.rotation.exporting import export
from edge_auth.rotation.merging import Notice
from edge_auth.store import lockout
from edge_auth.store.errors import DamagedPersonError
from edge_auth.store.keypairs import PrivateKey
from edge_auth.store.listing import list_people
from edge_auth.store.pins import make_verifier
from edge_auth.store.store import Store
from edge_auth_tools.keys.rotation import rotate
from tests.edge.rotation.support import make_rotation
from tests.edge.store.support import (
    ALICE,
    BOB,
    DAY_S,
    RECOVERY,
    attempt,
    dump,
    enrol,
    flip_bit,
    folder_bytes,
    household,
    learn,
    other_model,
    sample,
    sql,
    stored_blobs,
    stranger,
    traces,
)

NEW_KEY = PrivateKey(bytes(range(1, 33)))


def templates(store, name):
    return set(store.templates(store.person(name)))


class TestRotation:
    def test_everyone_gets_new_keys_and_still_gets_in(self, store):
        learn(store, "alice")
        enrol(store, "alice", mode="add")
        before, old = store.person("alice"), templates(store, "alice") | templates(store, "bob")
        applied = apply(store, make_rotation(store))
        assert (applied.rotated, applied.not_rotated, applied.notices) == (("alice", "bob"), (), ())
        assert not old & (templates(store, "alice") | templates(store, "bob"))
        assert [visit.id for visit in store.person("alice").visits] == [visit.id for visit in before.visits]
        assert attempt(store, "alice", ALICE).accepted
        assert not attempt(store, "alice", stranger()).accepted

    def test_only_the_named(self, store):
        bob = store.person("bob")
        applied = apply(store, make_rotation(store, only=["alice"]))
        assert (applied.rotated, applied.not_rotated) == (("alice",), ("bob",))
        assert store.person("bob") == bob

    def test_nothing_old_is_left_in_the_folder(self, store):
        old = stored_blobs(store.folder, "alice") + stored_blobs(store.folder, "bob")
        apply(store, make_rotation(store))
        assert not traces(old, folder_bytes(store.folder))

    def test_an_earlier_template_put_back_is_refused(self, store):
        [(old,)] = sql(store.folder, "SELECT template FROM visits WHERE name = 'alice'")
        apply(store, make_rotation(store))
        sql(store.folder, "UPDATE visits SET template = ? WHERE name = 'alice'", old)
        with pytest.raises(DamagedPersonError):
            attempt(store, "alice", ALICE)

    def test_a_store_that_is_open_elsewhere_sees_the_result(self, store):
        with Store.open(store.folder) as service:
            old = templates(service, "alice")
            apply(store, make_rotation(store))
            assert templates(service, "alice") == templates(store, "alice") != old

    def test_to_another_model(self, store):
        apply(store, make_rotation(store, model=other_model()))
        assert {person.models for person in list_people(store)} == {(other_model().id,)}
        assert sql(store.folder, "SELECT id FROM models") == [(other_model().id,)]
        assert attempt(store, "alice", ALICE).accepted

    def test_a_visit_under_the_old_model_works_beside_the_new(self, store):
        rotation = make_rotation(store, model=other_model())
        learn(store, "alice")
        apply(store, rotation)
        assert store.person("alice").models == sorted([other_model().id, default_bundle().id])
        assert attempt(store, "alice", ALICE).accepted

    def test_key_age_starts_again(self, store):
        store.clock.set_wall(1e9)
        enrol(store, "alice", mode="replace")
        store.clock.wait(40.5 * DAY_S)
        assert list_people(store)[0].key_age_days == 40
        apply(store, make_rotation(store))
        with Store.open(store.folder) as today:
            assert list_people(today)[0].key_age_days == 0

    def test_a_damaged_template_or_model_is_mended(self, store):
        sql(store.folder, "UPDATE models SET bundle = x'00'")
        flip_bit(store.folder, "visits", "template", "alice")
        apply(store, make_rotation(store))
        assert store.rows.model(default_bundle().id)
        assert attempt(store, "alice", ALICE).accepted

    def test_without_a_sealed_sample_the_old_template_stays(self, store):
        flip_bit(store.folder, "visits", "sample", "alice")
        applied = apply(store, make_rotation(store))
        assert (applied.not_rotated, applied.notices) == (("alice",), (("alice", Notice.MUST_ENROL),))
        assert attempt(store, "alice", ALICE).accepted

    def test_a_visit_that_cannot_be_rekeyed_is_revoked(self, store):
        flip_bit(store.folder, "visits", "sample", "alice")
        second = enrol(store, "alice", mode="add").visits[1]
        apply(store, make_rotation(store))
        assert [visit.id for visit in store.person("alice").visits] == [second.id]


class TestRefusals:
    @staticmethod
    def refused(store, path, message):
        before = folder_bytes(store.folder)
        with pytest.raises(RotationError, match=message):
            apply(store, path)
        assert folder_bytes(store.folder) == before

    def test_altered_or_cut_short(self, store):
        path = make_rotation(store)
        intact = path.read_bytes()
        for at in [*range(100), *range(100, len(intact), len(intact) // 20), len(intact) - 64, len(intact) - 1]:
            for broken in (intact[:at], intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :]):
                path.write_bytes(broken)
                self.refused(store, path, "altered or cut short|not a rotation bundle|or damaged")
        path.write_bytes(intact + b"\n")
        self.refused(store, path, "altered")

    def test_signed_by_another_key(self, store, tmp_path):
        with household(tmp_path / "neighbour", NEW_KEY.public) as neighbour:
            self.refused(store, make_rotation(neighbour, store, key=NEW_KEY), "signed by another key")

    def test_meant_for_another_device(self, store, other):
        self.refused(store, make_rotation(store, other), "meant for device")

    def test_not_newer(self, store):
        first = make_rotation(store)
        enrol(store, "carol")
        second, twin = make_rotation(store), make_rotation(store)
        apply(store, second)
        for stale in (first, second, twin):
            self.refused(store, stale, "not newer")
        assert apply(store, make_rotation(store)).rotated

    def test_an_export_in_place_of_a_bundle(self, store):
        self.refused(store, make_rotation(store).with_name("export"), "It is an export")

    def test_too_large(self, store):
        os.truncate(path := make_rotation(store), envelope.MAX_FILE_BYTES + 1)
        self.refused(store, path, "over the limit")
        path.unlink()

    def test_a_store_without_recovery_keeps_nothing_sealed(self, store, tmp_path):
        with household(tmp_path / "bare", None) as bare:
            assert sql(bare.folder, "SELECT DISTINCT sample FROM visits") == [(None,)]
            with pytest.raises(UsageError, match="no recovery key"):
                export(bare, tmp_path / "export")
            self.refused(bare, make_rotation(store, bare), "trusts no bundle")


@pytest.fixture(params=["own export", "export of another device"])
def door(request, store, other):
    """A device with Alice and Bob, and a bundle for it that was made before the test's change."""
    if request.param == "own export":
        return store, make_rotation(store)
    apply(other, make_rotation(store, other))
    store.change_access("bob", schedule="mon")
    return other, make_rotation(store, other)


class TestLaterChangesStand:
    def test_deletion(self, door):
        device, rotation = door
        device.delete("alice")
        assert apply(device, rotation).notices == (("alice", Notice.DELETED),)
        assert device.names() == ["bob"]

    @pytest.mark.parametrize("deleted_first", [False, True])
    def test_new_enrolment(self, door, deleted_first):
        device, rotation = door
        if deleted_first:
            device.delete("alice")
        later = enrol(device, "alice", BOB, mode="new" if deleted_first else "replace")
        assert apply(device, rotation).notices == (("alice", Notice.OTHER_ENROLMENT),)
        assert device.person("alice") == later

    @pytest.mark.parametrize("add", [learn, lambda device, name: enrol(device, name, mode="add")])
    def test_added_visit(self, door, add):
        device, rotation = door
        add(device, "alice")
        first, second = device.person("alice").visits
        assert apply(device, rotation).notices == (("alice", Notice.LATER_VISITS),)
        assert device.person("alice").visits[0].key_id != first.key_id
        assert device.person("alice").visits[1] == second

    def test_suspension_badge_pin_and_lockout(self, door):
        device, rotation = door
        device.change_access("alice", pin_verifier=make_verifier("135790"))
        access = device.change_access("alice", suspended=True, badge="99").access
        device.lockouts.charge(lockout.ecg("alice"))
        assert "alice" in apply(device, rotation).rotated
        assert device.person("alice").access == access
        assert device.by_badge("4711") is None
        assert device.lockouts.status(lockout.ecg("alice")).failures == 1

    def test_whatever_a_damaged_record_held(self, door):
        device, rotation = door
        flip_bit(device.folder, "people", "record", "alice")
        assert apply(device, rotation).notices == (("alice", Notice.DAMAGED),)


class TestOtherDevices:
    def test_a_dead_card_is_replaced_from_an_export(self, store, other, tmp_path):
        store.change_access("alice", pin_verifier=make_verifier("135790"))
        store.add_person("carol", badge="3")
        access = store.change_access("bob", suspended=True).access
        export(store, tmp_path / "backup")
        shutil.rmtree(store.folder)
        rotate(tmp_path / "backup", RECOVERY, tmp_path / "rotation", device=other.device_key.public)
        assert apply(other, tmp_path / "rotation").added == ("alice", "bob", "carol")
        assert attempt(other, other.by_badge("4711").name, ALICE).accepted
        assert other.check_pin("alice", "135790")
        assert other.person("bob").access == access
        assert apply(other, make_rotation(other)).rotated == ("alice", "bob")

    def test_each_door_has_its_own_keys(self, store, other):
        apply(other, make_rotation(store, other))
        assert not templates(store, "alice") & templates(other, "alice")

    def test_a_copy_follows_its_source(self, store, other):
        apply(other, make_rotation(store, other))
        store.change_access("alice", badge=None)
        store.change_access("bob", badge="4711", suspended=True)
        enrol(store, "alice", BOB, mode="replace", badge="815")
        assert apply(other, make_rotation(store, other)).notices == ()
        assert (other.by_badge("815").name, other.by_badge("4711").access.suspended) == ("alice", True)
        assert attempt(other, "alice", BOB).accepted

    def test_a_new_enrolment_at_the_source_does_not_undo_a_deletion_here(self, store, other):
        apply(other, make_rotation(store, other))
        enrol(store, "alice", mode="replace")
        other.delete("alice")
        apply(other, make_rotation(store, other))
        assert other.names() == ["bob"]

    def test_a_deletion_at_the_source_is_pointed_out(self, store, other):
        apply(other, make_rotation(store, other))
        store.delete("alice")
        assert apply(other, make_rotation(store, other)).notices == (("alice", Notice.GONE_AT_SOURCE),)

    def test_a_badge_is_not_taken_from_its_holder(self, store, other):
        enrol(other, "zoe", badge="4711")
        assert apply(other, make_rotation(store, other)).notices == (("alice", Notice.BADGE_TAKEN),)
        assert (other.by_badge("4711").name, other.person("alice").access.badge) == ("zoe", None)


class TestNewRecoveryKey:
    def test_the_old_key_loses_all_its_power(self, store, tmp_path):
        by_old_key = make_rotation(store)
        rotation = make_rotation(store, new_recovery_key=NEW_KEY.public)
        learn(store, "alice")
        assert apply(store, rotation).recovery_key_replaced
        assert [visit.sealed for visit in store.person("alice").visits] == [True, False]
        assert sql(store.folder, "SELECT count(sample) FROM visits") == [(2,)]
        TestRefusals.refused(store, by_old_key, "signed by another key")
        with pytest.raises(RotationError, match="meant for recovery key"):
            make_rotation(store)
        assert apply(store, make_rotation(store, key=NEW_KEY)).rotated == ("alice", "bob")
        assert attempt(store, "alice", ALICE).accepted

    def test_a_later_enrolment_is_not_stranded(self, store):
        rotation = make_rotation(store, new_recovery_key=NEW_KEY.public)
        enrol(store, "carol")
        TestRefusals.refused(store, rotation, "lacks an enrolment of carol")

    def test_after_a_lost_key_people_still_get_in(self, store):
        store.reset_recovery_key(NEW_KEY.public)
        assert attempt(store, "alice", ALICE, learn=False).accepted
        enrol(store, "bob", BOB, mode="replace")
        applied = apply(store, make_rotation(store, key=NEW_KEY))
        assert (applied.rotated, applied.notices) == (("bob",), (("alice", Notice.MUST_ENROL),))


class TestExport:
    def test_it_only_reads(self, store, tmp_path):
        before = dump(store.folder)
        export(store, tmp_path / "export")
        assert dump(store.folder) == before

    def test_neither_file_shows_a_name_or_a_signal(self, store):
        rotation = make_rotation(store)
        files = rotation.read_bytes() + rotation.with_name("export").read_bytes()
        assert b"alice" not in files
        assert not traces([sample(ALICE).to_bytes()], files)

    def test_damage_is_named_and_costs_nobody_else(self, store, tmp_path):
        enrol(store, "carol")
        flip_bit(store.folder, "people", "record", "alice")
        flip_bit(store.folder, "visits", "sample", "bob")
        exported = export(store, tmp_path / "export")
        assert (exported.people, exported.must_enrol, exported.damaged) == (2, ("bob",), ("alice",))
        rotated = rotate(tmp_path / "export", RECOVERY, None)
        assert (rotated.rotated, rotated.must_enrol) == (("carol",), ("alice", "bob"))

    def test_it_replaces_only_an_earlier_export_of_the_same_device(self, store, other, tmp_path):
        export(store, tmp_path / "export")
        export(store, tmp_path / "export")
        for taken in (tmp_path / "export", tmp_path / "store.secret", other.folder / "store.db", tmp_path):
            with pytest.raises(RotationError, match="exists"):
                export(other, taken)
