import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from edge_auth import EdgeAuth
from edge_auth.store import database
from edge_auth.store.errors import StoreError
from edge_auth.store.store import Store
from tests.edge.store import kills
from tests.edge.store.support import ALICE, dump, enrol, recording, require

ROOT = Path(__file__).parents[3]


def run(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_kills_leave_the_old_state_or_the_new():
    tally = json.loads(run(sys.executable, "-m", "tests.edge.store.kills", "30"))
    assert [tally[kind] for kind in ("enrol", "delete", "apply")] == [10, 10, 10]


@pytest.mark.parametrize("kind", ["enrol", "delete", "apply"])
def test_ctrl_c_before_any_statement_leaves_the_old_state(store, monkeypatch, kind):
    change, is_new = kills.prepare(kind, store.folder, 0)
    before, real_run = dump(store.folder), store._database.run
    for interrupt_at in itertools.count():
        statements = itertools.count()

        def run_or_interrupt(*arguments, statements=statements, interrupt_at=interrupt_at):
            if next(statements) == interrupt_at:
                raise KeyboardInterrupt
            return real_run(*arguments)

        monkeypatch.setattr(store._database, "run", run_or_interrupt)
        try:
            change(store)
            break
        except KeyboardInterrupt:
            assert dump(store.folder) == before
    assert interrupt_at > 5
    assert is_new(kills.keys(store.folder))


def test_a_full_or_read_only_disk_changes_nothing_and_accepts_nobody(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    private_mounts = ("unshare", "--map-root-user", "--mount")
    require(*private_mounts, "mount", "-t", "tmpfs", "tmpfs", str(disk))
    run(*private_mounts, sys.executable, "-m", "tests.edge.store.bad_disk", disk)


def test_two_writers_lose_nothing(store):
    def write(writer):
        with Store.open(store.folder) as own:
            for number in range(10):
                enrol(own, f"{writer} {number}")
                own.change_access("alice", **{writer: str(number)})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, ["schedule", "expires"]))
    assert len(kills.keys(store.folder)) == 22
    assert (store.person("alice").access.schedule, store.person("alice").access.expires) == ("9", "9")


def test_first_enrolments_at_once_make_one_store_and_one_recovery_key(tmp_path):
    auth, signal = EdgeAuth(tmp_path / "new"), recording(ALICE)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda name: auth.enroll(name, signal), "abc"))
    assert [person.name for person in auth.people()] == ["a", "b", "c"]
    assert sum(result.recovery_key is not None for result in results) == 1


def test_a_writer_that_hangs_makes_others_give_up_with_a_message(store, monkeypatch):
    monkeypatch.setattr(database, "BUSY_WAIT_S", 0.05)
    with store.transaction(), Store.open(store.folder) as other, pytest.raises(StoreError, match="busy"):
        other.delete("bob")
