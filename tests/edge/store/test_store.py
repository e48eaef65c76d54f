import os
import random
import shutil
import stat

import pytest

from edge_auth.errors import UsageError
from edge_auth.model.bundle import default_bundle
from edge_auth.store import location
from edge_auth.store.database import PAGE_BYTES
from edge_auth.store.errors import DamagedPersonError, NoStoreError, StoreError, StoreExistsError, UnknownNameError
from edge_auth.store.listing import list_people
from edge_auth.store.person import MAX_LEARNED_VISITS, MAX_SUPERVISED_VISITS
from edge_auth.store.pins import make_verifier
from edge_auth.store.store import Store
from tests.edge.store.support import (
    ALICE,
    BOB,
    DAY_S,
    attempt,
    dump,
    enrol,
    flip_bit,
    folder_bytes,
    household,
    learn,
    sample,
    sql,
    stored_blobs,
    traces,
)


class TestPeople:
    def test_a_repeated_name_is_refused(self, store):
        before = dump(store.folder)
        with pytest.raises(UsageError, match=r"already enrolled.*--add.*--replace"):
            enrol(store, "alice", BOB)
        assert dump(store.folder) == before

    @pytest.mark.parametrize("mode", ["add", "replace"])
    def test_a_mistyped_name_makes_no_new_person(self, store, mode):
        with pytest.raises(UnknownNameError):
            enrol(store, "alcie", mode=mode)

    def test_replacing_keeps_access_and_nothing_else(self, store):
        before = store.change_access("alice", suspended=True)
        after = enrol(store, "alice", BOB, mode="replace")
        assert after.access == before.access
        assert len(after.visits) == 1
        assert after.enrolment_id != before.enrolment_id
        assert attempt(store, "alice", BOB).accepted

    def test_supervised_visits_are_bounded(self, store):
        for _ in range(MAX_SUPERVISED_VISITS - 1):
            enrol(store, "alice", mode="add")
        with pytest.raises(UsageError, match="limit"):
            enrol(store, "alice", mode="add")

    def test_each_template_has_its_own_key(self, store):
        first, second = store.templates(enrol(store, "alice", mode="add"))
        assert first != second

    @pytest.mark.parametrize("name", ["", "  ", "a" * 65, "eve\x1b[2J", "eve\u202e", "eve\udc80", "a\0b"])
    def test_unusable_names(self, store, name):
        with pytest.raises(UsageError, match="cannot be a name"):
            enrol(store, name)

    @pytest.mark.parametrize("name", ["Robert'); DROP TABLE people;--", "007", "../x", "李 小龙"])
    def test_names_are_only_text(self, store, name):
        enrol(store, name)
        assert store.person(name).name == name
        assert len(store.names()) == 3

    def test_accents_match_however_they_were_typed(self, store):
        enrol(store, "Zoe\u0308")
        assert store.person(" Zo\u00eb").name == "Zo\u00eb"

    def test_someone_without_an_ecg_can_enrol_later(self, store):
        store.add_person("carol", badge="7")
        with pytest.raises(UsageError, match="no ECG"):
            attempt(store, "carol", ALICE)
        assert attempt(store, None, BOB).person.name == "bob"
        assert enrol(store, "carol").access.badge == "7"


class TestBadges:
    def test_lookup_ignores_a_readers_padding(self, store):
        assert store.by_badge("0004711\r").name == "alice"
        assert store.by_badge("4712") is None
        assert store.by_badge("\0\xff") is None

    def test_one_badge_has_one_holder(self, store):
        with pytest.raises(UsageError, match="belongs to alice"):
            store.change_access("bob", badge="04711")
        store.change_access("alice", badge=None)
        store.change_access("bob", badge="04711")
        assert store.by_badge("4711").name == "bob"
        assert store.by_badge("815") is None

    def test_a_moved_index_entry_is_refused(self, store):
        [(tag,)] = sql(store.folder, "SELECT badge_tag FROM people WHERE name = 'alice'")
        sql(store.folder, "UPDATE people SET badge_tag = NULL")
        sql(store.folder, "UPDATE people SET badge_tag = ? WHERE name = 'bob'", tag)
        with pytest.raises(DamagedPersonError):
            store.by_badge("4711")


class TestLearning:
    def test_once_a_day_whatever_the_wall_clock_says(self, store):
        assert learn(store, "alice")
        before = dump(store.folder)
        store.clock.wait(DAY_S - 1)
        store.clock.set_wall(3e9)
        assert not learn(store, "alice")
        assert dump(store.folder) == before
        store.clock.wait(1)
        assert learn(store, "alice")

    def test_a_computer_that_is_off_at_night_still_learns(self, store):
        learn(store, "alice")
        store.clock.reboot()
        assert not learn(store, "alice")
        store.clock.wait(DAY_S)
        store.clock.reboot()
        assert learn(store, "alice")

    def test_the_oldest_learned_visit_goes_and_the_enrolment_stays(self, store):
        supervised, learned = store.person("alice").visits, []
        for _ in range(MAX_LEARNED_VISITS + 2):
            store.clock.wait(DAY_S)
            learn(store, "alice")
            learned.append(store.person("alice").visits[-1])
        assert store.person("alice").visits == (*supervised, *learned[-MAX_LEARNED_VISITS:])
        assert all(visit.learned and visit.sealed for visit in learned)
        assert sql(store.folder, "SELECT count(*) FROM visits WHERE name = 'alice'") == [(1 + MAX_LEARNED_VISITS,)]

    def test_nothing_is_learned_into_a_later_enrolment(self, store):
        earlier = store.person("alice")
        enrol(store, "alice", BOB, mode="replace")
        assert not store.learn(earlier, default_bundle(), sample(ALICE))


class TestTheft:
    def test_the_folder_alone_shows_no_template_signal_badge_or_pin(self, store):
        store.change_access("alice", badge="31415926535", schedule="mon-fri 08:00-18:00")
        store.change_access("alice", pin_verifier=make_verifier("27182818"))
        alice, stolen = store.person("alice"), folder_bytes(store.folder)
        sealed = store.rows.sealed_sample("alice", alice.visits[0])
        clear = [*store.templates(alice), sample(ALICE).to_bytes(), sealed]
        assert not [piece for piece in traces(clear, stolen) if len(set(piece)) > 4]
        for secret in ("31415926535", "27182818", "mon-fri", alice.access.pin_verifier[-32:]):
            assert secret.encode() not in stolen
        assert location.secret_file(store.folder).read_bytes() not in stolen

    def test_a_copy_opens_only_with_its_own_secret(self, store, tmp_path, monkeypatch):
        copy = shutil.copytree(store.folder, tmp_path / "copy")
        with pytest.raises(StoreError, match="Cannot read the device secret"):
            Store.open(copy)
        location.secret_file(copy).write_bytes(bytes(32))
        with pytest.raises(StoreError, match="not the device secret"):
            Store.open(copy)
        monkeypatch.setenv("EDGE_AUTH_SECRET", str(location.secret_file(store.folder)))
        with Store.open(copy) as opened:
            assert attempt(opened, "alice", ALICE).accepted

    def test_a_template_moved_to_another_name_is_refused(self, store):
        moved = "UPDATE visits SET template = (SELECT template FROM visits WHERE name = 'bob') WHERE name = 'alice'"
        sql(store.folder, moved)
        with pytest.raises(DamagedPersonError, match="alice"):
            attempt(store, "alice", BOB)

    def test_a_whole_person_moved_to_another_name_is_refused(self, store):
        for table in ("people", "visits"):
            sql(store.folder, f"UPDATE {table} SET name = 'root' WHERE name = 'bob'")
        with pytest.raises(DamagedPersonError, match="root"):
            attempt(store, "root", BOB)

    def test_files_are_private(self, store):
        files = [*store.folder.iterdir(), location.secret_file(store.folder)]
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
        assert stat.S_IMODE(store.folder.stat().st_mode) == 0o700

    def test_deleting_and_replacing_leave_no_trace(self, store):
        choose, erased = random.Random(1), []
        with store.transaction():
            for number in range(30):
                enrol(store, f"person {number}")
        for number in choose.sample(range(30), 20):
            name = f"person {number}"
            blobs = stored_blobs(store.folder, name)
            assert traces(blobs, folder_bytes(store.folder))
            erased += blobs
            store.delete(name) if number % 2 else enrol(store, name, mode="replace")
        assert not traces(erased, folder_bytes(store.folder))

    def test_no_secret_lies_in_a_page_whose_rows_get_moved(self, store):
        pages = store._database.run("SELECT rootpage FROM sqlite_master WHERE name IN ('people', 'visits')")
        store.delete("bob")  # so that each table fits in its root page
        data = (store.folder / "store.db").read_bytes()
        movable = b"".join(data[(page - 1) * PAGE_BYTES : page * PAGE_BYTES] for (page,) in pages)
        assert movable.count(b"alice") >= 2
        assert not traces(stored_blobs(store.folder, "alice"), movable)

    def test_the_last_user_of_a_model_takes_it_along(self, store):
        store.delete("alice")
        assert len(dump(store.folder)["models"]) == 1
        store.delete("bob")
        assert dump(store.folder)["models"] == []


class TestDamage:
    @pytest.mark.parametrize(
        "damage",
        [
            lambda folder: flip_bit(folder, "people", "record", "alice"),
            lambda folder: flip_bit(folder, "visits", "template", "alice"),
            lambda folder: sql(folder, "UPDATE people SET record = 7 WHERE name = 'alice'"),
            lambda folder: sql(folder, "UPDATE visits SET template = x'00' WHERE name = 'alice'"),
            lambda folder: sql(folder, "DELETE FROM visits WHERE name = 'alice'"),
        ],
    )
    def test_a_damaged_row_affects_that_person_only(self, store, damage):
        damage(store.folder)
        with pytest.raises(DamagedPersonError, match=r"alice.*nobody else.*--replace"):
            attempt(store, "alice", ALICE)
        assert attempt(store, "bob", BOB).accepted
        assert attempt(store, None, BOB).accepted
        assert [(person.name, person.damaged) for person in list_people(store)] == [("alice", True), ("bob", False)]
        enrol(store, "alice", mode="replace")
        assert attempt(store, "alice", ALICE).accepted

    def test_a_damaged_person_can_be_deleted(self, store):
        flip_bit(store.folder, "people", "record", "alice")
        store.delete("alice")
        assert store.names() == ["bob"]

    def test_a_damaged_copy_of_the_shipped_model_locks_nobody_out(self, store):
        sql(store.folder, "UPDATE models SET bundle = x'00'")
        assert attempt(store, "alice", ALICE).accepted

    def test_damage_anywhere_gives_a_message_and_no_wrong_person(self, store):
        path, choose, refusals = store.folder / "store.db", random.Random(2), 0
        intact = path.read_bytes()
        for _ in range(150):
            # The first pages hold the schema, the indexes and the start of every row.
            at = choose.randrange(14) * PAGE_BYTES + choose.choice(
                [choose.randrange(24), -choose.randrange(200) % PAGE_BYTES]
            )
            path.write_bytes(intact[:at] + choose.randbytes(4) + intact[at + 4 :])
            try:
                with Store.open(store.folder) as damaged:
                    list_people(damaged)
                    assert damaged.by_badge("815") in (None, damaged.person("bob"))
                    damaged.delete("alice")
            except (StoreError, UnknownNameError):
                refusals += 1
        assert refusals

    def test_a_later_format_is_refused(self, store):
        sql(store.folder, "PRAGMA user_version = 2")
        with pytest.raises(StoreError, match="later release"):
            Store.open(store.folder)


class TestPlace:
    def test_opening_makes_nothing(self, tmp_path):
        with pytest.raises(NoStoreError):
            Store.open(tmp_path / "store")
        assert not list(tmp_path.iterdir())

    def test_a_store_is_never_made_over_another(self, store):
        with pytest.raises(StoreExistsError):
            Store.create(store.folder, None)

    def test_a_new_store_keeps_the_secret_that_backups_need_but_is_another_device(self, store, tmp_path):
        secret, device = location.secret_file(store.folder).read_bytes(), store.device_key.public
        store.folder.rename(tmp_path / "backup")
        with Store.create(store.folder, None) as fresh:
            assert fresh.device_key.public != device
        assert location.secret_file(store.folder).read_bytes() == secret

    def test_order_of_places(self, tmp_path, monkeypatch):
        monkeypatch.setattr(location, "SYSTEM_HOME", tmp_path / "system")
        assert location.store_folder(tmp_path / "given") == tmp_path / "given"
        assert location.store_folder() == tmp_path / "home" / "store"
        monkeypatch.delenv("EDGE_AUTH_STORE")
        assert location.store_folder() == location.user_store()
        location.SYSTEM_HOME.mkdir()
        assert location.store_folder() == location.SYSTEM_STORE

    def test_the_secret_of_the_current_folder_is_outside_it(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        assert location.secret_file(location.store_folder(".")).parent == tmp_path.parent

    def test_the_secret_can_be_a_systemd_credential(self, store, tmp_path, monkeypatch):
        location.secret_file(store.folder).rename(tmp_path / location.CREDENTIAL)
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
        with Store.open(store.folder) as opened:
            assert opened.person("alice").access.badge == "4711"

    @pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
    def test_root_leaves_everything_to_the_doors_user(self, tmp_path):
        home = tmp_path / "system"
        home.mkdir()
        os.chown(home, 4321, 4322)
        with household(home / "store") as store, store.transaction():
            store.delete("bob")
            owners = {path.name: (path.stat().st_uid, path.stat().st_gid) for path in home.rglob("*")}
        assert {"store", "store.db", "store.db-journal", "store.secret"} <= owners.keys()
        assert set(owners.values()) == {(4321, 4322)}


def test_an_attempt_and_a_badge_lookup_take_the_same_steps_in_a_large_store(store):
    def database_steps():
        steps = []
        store._database._connection.set_progress_handler(lambda: steps.append(1), 1)
        store.clock.wait(DAY_S)
        assert attempt(store, store.by_badge("4711").name, ALICE, learn=False).accepted
        assert learn(store, "alice")
        return len(steps)

    for _ in range(MAX_LEARNED_VISITS + 1):
        few = database_steps()
    with store.transaction():
        for number in range(300):
            enrol(store, f"person {number}", badge=f"9{number}")
    assert database_steps() <= few + 20
