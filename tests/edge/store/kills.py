"""Kill enrol, delete and apply at random moments: python -m tests.edge.store.kills 500

It forks, so it runs as a program of its own and not inside pytest. It prints what became of the kills.
"""

import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from edge_auth.rotation.applying import apply
from edge_auth.rotation.exporting import export
from edge_auth.store.store import Store
from edge_auth_tools.keys.rotation import rotate
from tests.edge.store.support import RECOVERY, dump, enrol, household, sql

PEOPLE = 20


def keys(folder):
    """Each person's key ids, after checking that every row opens and that no row is left over."""
    with Store.open(folder) as store:
        people = [store.person(name) for name in store.names()]
        for person in people:
            assert store.templates(person)
            assert all(store.rows.sealed_sample(person.name, visit) for visit in person.visits)
            assert all(store.rows.model(model) for model in person.models)
    assert sql(folder, "PRAGMA integrity_check") == [("ok",)]
    listed = [(person.name, visit.key_id) for person in people for visit in person.visits]
    assert sorted(listed) == sorted(sql(folder, "SELECT name, key_id FROM visits"))
    return {person.name: person.visits[0].key_id for person in people}


def prepare(kind, folder, number):
    """The change, and the test for its complete result."""
    old = keys(folder)
    if kind == "delete":
        name = min(old)
        return lambda store: store.delete(name), lambda new: new == {other: old[other] for other in old.keys() - {name}}
    if kind == "enrol":
        name = f"newcomer {number}"
        return lambda store: enrol(store, name), lambda new: name in new and new == old | {name: new[name]}
    with Store.open(folder) as store:
        export(store, folder.parent / "export")
    rotate(folder.parent / "export", RECOVERY, folder.parent / "rotation")
    return (
        lambda store: apply(store, folder.parent / "rotation"),
        lambda new: new.keys() == old.keys() and not set(new.values()) & set(old.values()),
    )


def journal_time(folder):
    journal = folder / "store.db-journal"
    return journal.stat().st_mtime_ns if journal.exists() else None


def run_child(folder, change, kill_after_s):
    """Returns whether the kill came before the change had returned."""
    ready, tell = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with Store.open(folder) as store:
                os.write(tell, b".")
                change(store)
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
    window_s = dict.fromkeys(("enrol", "delete", "apply"), 0.01)
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, "store")
        household(folder).close()
        for number in range(sys.maxsize):
            with Store.open(folder) as store, store.transaction():
                for extra in range(PEOPLE - len(store.names())):
                    enrol(store, f"person {number} {extra}")
            kind = list(window_s)[killed % len(window_s)]
            change, is_new = prepare(kind, folder, number)
            before, earlier_journal = dump(folder), journal_time(folder)
            in_time = run_child(folder, change, choose.uniform(0, window_s[kind]))
            window_s[kind] *= 1.05 if in_time else 0.8
            left_journal = journal_time(folder) not in (None, earlier_journal)
            after = keys(folder)
            state = "old" if dump(folder) == before else "new"
            assert is_new(after) if state == "new" else in_time, f"{kind} left neither the old state nor the new"
            if in_time:
                tally.update([kind, state, *["journal"] * left_journal])
                if (killed := killed + 1) == kills:
                    break
    print(json.dumps(tally))


if __name__ == "__main__":
    main(int(sys.argv[1]))
