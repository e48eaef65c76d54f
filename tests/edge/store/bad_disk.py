"""Run by test_durability.py with a small disk of its own on the folder given: full first, then read-only."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from edge_auth import EdgeAuth, StoreError
from edge_auth.members.member_list import MemberList
from edge_auth_bridge.errors import FileError
from edge_auth_tools.keys.rotation import rotate
from tests.edge.store.kills import format_1, keys, whole
from tests.edge.store.support import ALICE, RECOVERY, dump, enrol, household, probe, recording

PAGE = 4096


def main(disk):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
    household(disk / "store").store.close()
    old = EdgeAuth(format_1(disk))
    auth, export, rotation = EdgeAuth(disk / "store"), disk.parent / "export", disk.parent / "rotation"
    auth.export(export)
    rotate(export, RECOVERY, rotation)
    changes = [
        lambda: auth.verify("alice", probe(ALICE)),
        lambda: auth.enroll("carol", recording(ALICE)),
        lambda: auth.apply(rotation),
        lambda: auth.delete("bob"),
    ]

    def check_nothing_changes(message):
        before = dump(auth.folder)
        for change in changes:
            with pytest.raises(StoreError, match=message):
                change()
            assert dump(auth.folder) == before
        assert [person.name for person in auth.people()] == ["alice", "bob"]
        assert auth.export(export).people == 2
        # A store that cannot be migrated is still read.
        assert (len(old.people()), old.export(disk.parent / "old.export").people) == (5, 5)
        assert (len(old.log().entries), old.log().problems) == (17, [])
        with pytest.raises(StoreError, match=message):
            old.begin(badge="27182818").enter_pin("246810")

    subprocess.run(["mount", "-o", "remount,ro,bind", disk], check=True)
    check_nothing_changes("read-only")
    subprocess.run(["mount", "-o", "remount,rw,bind", disk], check=True)

    with (disk / "filler").open("wb", buffering=0) as filler:
        with suppress(OSError):
            while filler.write(bytes(PAGE)):
                pass
        check_nothing_changes("disk is full")
        with pytest.raises(FileError, match="No space"):
            auth.export(disk / "export")
        assert not list(disk.glob("*export*"))
        # With each page freed, the write fails at a later point, until it succeeds.
        before, earlier = dump(auth.folder), keys(auth.folder)
        while keys(auth.folder) == earlier:
            assert dump(auth.folder) == before
            filler.truncate(filler.seek(-PAGE, 1))
            with MemberList.open(auth.folder) as members, suppress(StoreError):
                enrol(members, "carol")
    assert keys(auth.folder).keys() == {"alice", "bob", "carol"}
    (disk / "filler").unlink()
    assert len(whole(old.folder)[0]) == 5


if __name__ == "__main__":
    main(Path(sys.argv[1]))
