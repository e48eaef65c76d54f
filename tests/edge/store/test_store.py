import os
import random
import shutil
import stat

import pytest

from edge_auth import EdgeAuth
from edge_auth.errors import (
    DamagedMemberError,
    DamagedRecordError,
    LockedOutError,
    NoStoreError,
    StoreError,
    StoreExistsError,
    UnknownNameError,
)
from edge_auth.members import changes, lockout
from edge_auth.members.member_list import MemberList
from edge_auth.store import location
from edge_auth.store.database import PAGE_BYTES
from edge_auth.store.store import FORMAT_VERSION
from tests.edge.store.support import (
    ALICE,
    BOB,
    PIN,
    Row,
    access,
    api,
    attempt,
    beat_set,
    dump,
    empty,
    enrol,
    folder_bytes,
    household,
    names,
    pin_opens,
    probe,
    sql,
    stored_blobs,
    stranger,
    traces,
)


class TestRecords:
    def test_any_kind_and_any_setting_can_be_kept(self, members):
        store = members.store
        store.put("group", "workshop", b"a\0b")
        store.put_setting("calibration/model", {"shift": 0.5})
        assert (store.scan("group"), store.get("group", "office")) == ({"workshop": b"a\0b"}, None)
        assert (store.setting("calibration/model"), store.setting("other", 3)) == ({"shift": 0.5}, 3)
        store.erase("group", "workshop")
        assert store.scan("group") == {}

    def test_a_failed_transaction_leaves_nothing_in_the_file_or_in_memory(self, members, folder):
        before = dump(folder)
        with pytest.raises(ZeroDivisionError), members.transaction():
            members.store.put("group", "workshop", b"")
            changes.delete(members, "alice")
            raise ZeroDivisionError
        assert (members.store.get("group", "workshop"), members.named("alice").name) == (None, "alice")
        assert dump(folder) == before

    def test_a_later_format_is_refused(self, folder):
        sql(folder, f"PRAGMA user_version = {FORMAT_VERSION + 1}")
        with pytest.raises(StoreError, match="later release"):
            MemberList.open(folder)

    def test_an_attempt_reads_as_many_rows_in_a_large_store(self, members, monkeypatch):
        def rows_read():
            rows, run = [], type(members.store.database).run
            with monkeypatch.context() as patch:
                patch.setattr(type(members.store.database), "run", lambda *call: rows.append(run(*call)) or rows[-1])
                with api(members).begin(badge="4711", learn=False) as begun:
                    assert begun.feed(probe(ALICE)) or begun.finish()
            return sum(map(len, rows))

        rows_read()
        few = rows_read()
        with members.transaction():
            for number in range(300):
                enrol(members, f"person {number}", badge=f"9{number}")
        # A look-up of something absent reads a ledger page only once that page exists.
        assert rows_read() <= few + 15


class TestTheft:
    def test_the_folder_alone_shows_no_name_id_badge_pin_template_or_movement(self, members, folder):
        auth = api(members)
        auth.access("alice", badge="31415926535", schedule="daily 00:00-24:00", pin=PIN)
        auth.rename("bob", "robert")
        assert attempt(members, "alice", ALICE) and not attempt(members, "robert", stranger())
        auth.begin(badge="27182818")
        alice, stolen = members.named("alice"), folder_bytes(folder)
        clear = [*members.templates(alice), beat_set(ALICE).to_bytes(), members.sealed_beats(alice, alice.visits[0])]
        assert not [piece for piece in traces(clear, stolen) if len(set(piece)) > 4]
        texts = ["alice", "robert", alice.id, "31415926535", "27182818", PIN, "daily", "accepted", "rejected"]
        assert [text for text in (*texts, alice.access.pin_verifier[-32:]) if text.encode() in stolen] == []
        assert location.secret_file(folder).read_bytes() not in stolen
        assert len(sql(folder, "SELECT DISTINCT length(value) FROM entries", file="audit.db")) == 1
        assert len(sql(folder, "SELECT DISTINCT length(value) FROM records WHERE kind = 'counter'")) == 1

    def test_a_copy_opens_only_with_its_own_secret(self, folder, tmp_path, monkeypatch):
        copy = shutil.copytree(folder, tmp_path / "copy")
        with pytest.raises(StoreError, match="Cannot read the device secret"):
            MemberList.open(copy)
        location.secret_file(copy).write_bytes(bytes(32))
        with pytest.raises(StoreError, match="not the device secret"):
            MemberList.open(copy)
        monkeypatch.setenv("EDGE_AUTH_SECRET", str(location.secret_file(folder)))
        assert EdgeAuth(copy).verify("alice", probe(ALICE))

    def test_files_are_private(self, folder):
        files = [*folder.iterdir(), location.secret_file(folder), *location.anchor_files(folder)]
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    def test_deleting_and_replacing_leave_no_trace(self, members, folder):
        choose, erased = random.Random(1), []
        with members.transaction():
            for number in range(30):
                enrol(members, f"person {number}")
        for number in choose.sample(range(30), 20):
            name = f"person {number}"
            blobs = stored_blobs(members, name)
            assert traces(blobs, folder_bytes(folder))
            erased += blobs
            changes.delete(members, name) if number % 2 else enrol(members, name, mode="replace")
        assert not traces(erased, folder_bytes(folder))

    def test_no_secret_lies_in_a_page_whose_rows_get_moved(self, members, folder):
        data, tag = (folder / "store.db").read_bytes(), members.store._tag("member", members.named("alice").id)
        pages = [data[start : start + PAGE_BYTES] for start in range(0, len(data), PAGE_BYTES)]
        movable = b"".join(page for page in pages if page[0] == 0x0D)  # the leaves of tables
        assert tag in movable
        assert not traces(stored_blobs(members, "alice"), movable)


class TestEditing:
    """What someone can do who writes to the file without the secret."""

    @pytest.mark.parametrize("kind", ["member", "template"])
    def test_a_row_moved_to_another_member_is_refused(self, members, kind):
        Row.of(members, kind, "alice").write(Row.of(members, kind, "bob").saved)
        with pytest.raises(DamagedMemberError, match="alice"):
            attempt(members, "alice", BOB)

    def test_a_record_from_before_a_suspension_is_refused(self, members):
        row = Row.of(members, "member", "alice")
        access(members, "alice", suspended=True)
        row.put_back()
        with pytest.raises(DamagedMemberError):
            attempt(members, "alice", ALICE)

    def test_the_rows_of_a_deleted_member_put_back_are_ignored_even_by_restore(self, members, folder):
        before = dump(folder)
        changes.delete(members, "alice")
        for row in before["records"]:
            sql(folder, "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)", *row)
        api(members).restore()
        assert (names(members), members.by_badge("4711")) == (["bob"], None)
        with pytest.raises(UnknownNameError):
            attempt(members, "alice", ALICE)

    def test_nor_do_they_count_with_their_ledger_pages(self, members, folder):
        before = dump(folder)
        changes.delete(members, "alice")
        for table in ("records", "ledger"):
            for row in before[table]:
                sql(folder, f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
        with pytest.raises((DamagedRecordError, UnknownNameError)):
            attempt(members, "alice", ALICE)

    @pytest.mark.parametrize("edit", [Row.delete, Row.put_back, Row.flip_bit])
    @pytest.mark.parametrize("key", [lockout.ecg, lockout.pin])
    def test_a_counter_that_was_removed_or_turned_back_blocks_and_raises_the_alarm(self, members, edit, key):
        def fail():
            assert not (attempt(members, "alice", stranger()) if key is lockout.ecg else pin_opens(members, 4711, "1"))

        alice = access(members, "alice", pin=PIN)
        fail()
        row = Row(members, "counter", key(alice.id))
        fail()
        edit(row)
        if key is lockout.ecg:
            with pytest.raises(LockedOutError):
                attempt(members, "alice", ALICE)
        else:
            assert not pin_opens(members, 4711, PIN)
        assert len(api(members).log(event="alarm").entries) == 1
        api(members).unblock("alice")
        assert attempt(members, "alice", ALICE) and pin_opens(members, 4711, PIN)

    @pytest.mark.parametrize("damage", ["DELETE FROM ledger", "UPDATE device SET root = x'00'"])
    def test_a_damaged_ledger_lets_nobody_in_until_it_is_restored(self, members, folder, damage):
        sql(folder, damage)
        with pytest.raises((StoreError, UnknownNameError)):
            attempt(members, "alice", ALICE)
        assert "ledger" in api(members).restore()[0]
        assert attempt(members, "alice", ALICE)


class TestPlace:
    def test_opening_makes_nothing(self, tmp_path):
        with pytest.raises(NoStoreError):
            MemberList.open(tmp_path / "store")
        assert not list(tmp_path.iterdir())

    def test_a_store_is_never_made_over_another(self, members, folder):
        with pytest.raises(StoreExistsError):
            empty(folder)

    def test_a_new_store_keeps_the_secret_that_backups_need_but_is_another_device(self, members, folder, tmp_path):
        secret, device = location.secret_file(folder).read_bytes(), members.store.device_key.public
        folder.rename(tmp_path / "backup")
        with empty(folder) as fresh:
            assert fresh.store.device_key.public != device
        assert location.secret_file(folder).read_bytes() == secret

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

    def test_the_secret_can_be_a_systemd_credential(self, members, folder, tmp_path, monkeypatch):
        location.secret_file(folder).rename(tmp_path / location.CREDENTIAL)
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
        with MemberList.open(folder) as opened:
            assert opened.named("alice").access.badge == "4711"

    @pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
    def test_root_leaves_everything_to_the_doors_user(self, tmp_path):
        home = tmp_path / "system"
        home.mkdir()
        os.chown(home, 4321, 4322)
        with household(home / "store") as members, members.transaction():
            changes.delete(members, "bob")
            owners = {path.name: (path.stat().st_uid, path.stat().st_gid) for path in home.rglob("*")}
        assert {"store", "store.db", "store.db-journal", "store.secret", "store.anchor"} <= owners.keys()
        assert set(owners.values()) == {(4321, 4322)}
