import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from edge_auth import EdgeAuth, StoreError
from edge_auth.store import database
from tests.edge.store import kills
from tests.edge.store.support import ALICE, BOB, dump, recording, require, stranger

ROOT = Path(__file__).parents[3]


def run(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def interruptions(change, monkeypatch):
    """Run the change with Ctrl-C before its first statement, its second and so on, and yield after each."""
    real_run = database.Database.run
    for interrupt_at in itertools.count():
        statements = itertools.count()

        def run_or_interrupt(*arguments, statements=statements, interrupt_at=interrupt_at):
            if next(statements) == interrupt_at:
                raise KeyboardInterrupt
            return real_run(*arguments)

        try:
            with monkeypatch.context() as patch:
                patch.setattr(database.Database, "run", run_or_interrupt)
                change()
            return
        except KeyboardInterrupt:
            yield


def test_kills_leave_the_old_state_or_the_new_and_never_look_like_a_rollback():
    tally = json.loads(run(sys.executable, "-m", "tests.edge.store.kills", "40"))
    assert [tally[kind] for kind in kills.KINDS] == [10] * 4


@pytest.mark.parametrize("kind", ["enrol", "delete", "apply"])
def test_ctrl_c_before_any_statement_leaves_the_old_state_until_the_commit(folder, monkeypatch, kind):
    change, is_new = kills.prepare(kind, folder, 0)
    before = dump(folder)
    unchanged = itertools.takewhile(lambda _: dump(folder) == before, interruptions(change, monkeypatch))
    assert len(list(unchanged)) > 15
    assert is_new(kills.keys(folder))


def test_ctrl_c_before_any_statement_of_a_migration_loses_nothing(tmp_path, monkeypatch):
    migrated, folder = kills.whole(kills.format_1(tmp_path)), kills.format_1(tmp_path)
    before = dump(folder)
    steps = interruptions(EdgeAuth(folder).people, monkeypatch)
    assert len(list(itertools.takewhile(lambda _: dump(folder) == before, steps))) > 50
    assert kills.whole(folder) == migrated


def test_a_full_or_read_only_disk_changes_nothing_and_accepts_nobody(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    private_mounts = ("unshare", "--map-root-user", "--mount")
    require(*private_mounts, "mount", "-t", "tmpfs", "tmpfs", str(disk))
    run(*private_mounts, sys.executable, "-m", "tests.edge.store.bad_disk", disk)


def test_two_writers_lose_nothing(folder):
    auth = EdgeAuth(folder)

    def write(setting, values):
        for number, value in enumerate(values):
            auth.access(f"{setting} {number}", new=True)
            auth.access("alice", **{setting: value})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, ["badge", "expires"], [range(10), [f"203{year}-01-01" for year in range(10)]]))
    assert len(kills.keys(folder)) == 22
    assert (auth.access("alice").badge, auth.access("alice").expires[:4]) == ("9", "2039")


def test_first_enrolments_at_once_make_one_store_and_one_recovery_key(tmp_path):
    auth, signals = EdgeAuth(tmp_path / "new"), [recording(person) for person in (ALICE, BOB, stranger())]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(auth.enroll, "abc", signals))
    assert [person.name for person in auth.people()] == ["a", "b", "c"]
    assert sum(result.recovery_key is not None for result in results) == 1


def test_a_writer_that_hangs_makes_others_give_up_with_a_message(members, monkeypatch):
    monkeypatch.setattr(database, "BUSY_WAIT_S", 0.05)
    with members.transaction(), pytest.raises(StoreError, match="busy"):
        EdgeAuth().delete("bob")
