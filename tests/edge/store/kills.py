"""Kill enrol, delete, apply and the migration at random moments: python -m tests.edge.store.kills 500

It forks, so it runs as a program of its own and not inside pytest. It prints what became of the kills.
"""

import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from edge_auth import EdgeAuth
from edge_auth.members.member_list import MemberList
from edge_auth.rotation.exporting import export
from edge_auth_tools.keys.rotation import rotate
from tests.edge.store.make_fixture import FIXTURES
from tests.edge.store.support import RECOVERY, count, dump, enrol, folder_bytes, household, sql

PEOPLE = 20
KINDS = ("enrol", "delete", "apply", "migrate")


def keys(folder):
    """Each member's templates, after checking that every record opens, none is left over, and the log is whole."""
    with MemberList.open(folder) as members, members.transaction(write=False):
        everyone, damaged = members.everyone()
        for member in everyone:
            assert all(members.sealed_beats(member, visit) for visit in member.visits)
            assert all(members.model_bytes(model) for model in member.models)
        templates = {member.name: tuple(members.templates(member)) for member in everyone}
    assert (damaged, sql(folder, "PRAGMA integrity_check")) == ({}, [("ok",)])
    assert count(folder, "template") == count(folder, "beats") == sum(map(len, templates.values()))
    assert not (folder / "audit.db").exists() or EdgeAuth(folder).log().problems == []
    return templates


def prepare(kind, folder, number):
    """The change, and the test for its complete result."""
    old, auth = keys(folder), EdgeAuth(folder)
    if kind == "delete":
        name = min(old)
        return lambda: auth.delete(name), lambda new: new == {other: old[other] for other in old.keys() - {name}}
    if kind == "enrol":
        name = f"newcomer {number}"

        def change():
            with MemberList.open(folder) as members:
                enrol(members, name)

        return change, lambda new: name in new and new == old | {name: new[name]}
    with MemberList.open(folder) as members:
        export(members, folder.parent / "export")
    rotate(folder.parent / "export", RECOVERY, folder.parent / "rotation")
    return (
        lambda: auth.apply(folder.parent / "rotation"),
        lambda new: new.keys() == old.keys() and not set(new.values()) & set(old.values()),
    )


def format_1(home):
    shutil.rmtree(home / "old", ignore_errors=True)
    return shutil.copytree(FIXTURES / "format-1-used", home / "old") / "store"


def whole(folder):
    """All that a migrated store holds."""
    auth = EdgeAuth(folder)
    held = auth.people(), keys(folder), [entry for entry in auth.log().entries if entry.event != "anchor_started"]
    assert b"alice" not in folder_bytes(folder)
    return held


def journal_time(folder):
    journal = folder / "store.db-journal"
    return journal.stat().st_mtime_ns if journal.exists() else None


def run_child(change, kill_after_s):
    """Returns whether the kill came before the change had returned."""
    ready, tell = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(tell, b".")
            change()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    os.close(tell)
    os.read(ready, 1)
    os.close(ready)
    time.sleep(kill_after_s)
    os.kill(child, signal.SIGKILL)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert exit_code in (0, -signal.SIGKILL)
    return exit_code != 0


def main(kills):
    choose, tally, killed = random.Random(6), Counter(), 0
    # Each window follows the length of its change, so that kills land all over it on any disk.
    window_s = dict.fromkeys(KINDS, 0.02)
    with tempfile.TemporaryDirectory() as home:
        migrated, current = whole(format_1(Path(home))), Path(home, "store")
        with household(current):
            EdgeAuth(current).unblock(None)
        for number in range(sys.maxsize):
            with MemberList.open(current) as members, members.transaction():
                for extra in range(PEOPLE - len(members.everyone().members)):
                    enrol(members, f"person {number} {extra}")
            if (kind := KINDS[killed % len(KINDS)]) == "migrate":
                folder = format_1(Path(home))
                change, is_new = EdgeAuth(folder).people, None
            else:
                folder = current
                change, is_new = prepare(kind, folder, number)
            before, earlier_journal = dump(folder), journal_time(folder)
            in_time = run_child(change, choose.uniform(0, window_s[kind]))
            window_s[kind] *= 1.05 if in_time else 0.8
            left_journal = journal_time(folder) not in (None, earlier_journal)
            state = "old" if dump(folder) == before else "new"
            if is_new:
                after = keys(folder)
                assert is_new(after) if state == "new" else in_time, f"{kind} left neither the old state nor the new"
            else:
                assert state == "old" or sorted(dump(folder)) == ["device", "ledger", "records"]
                assert whole(folder) == migrated
            if in_time:
                tally.update([kind, state, *["journal"] * left_journal])
                if (killed := killed + 1) == kills:
                    break
    print(json.dumps(tally))


if __name__ == "__main__":
    main(int(sys.argv[1]))
