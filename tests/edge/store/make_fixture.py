"""Make the store that every later release must open: python -m tests.edge.store.make_fixture

Run it once for each new format version. Never remake the fixture of a released version: its point is that it is old.
Its people are simulated and its secrets are public. `format-1-used` is a second store of that release, with a log,
lockouts, odd names and an update that was made before David was deleted.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from edge_auth.rotation.exporting import export
from edge_auth.store.keypairs import KeyKind
from edge_auth.store.store import FORMAT_VERSION
from tests.edge.site.support import Site, claim
from tests.edge.store.support import ALICE, BOB, RECOVERY, access, api, attempt, empty, enrol, learn, probe, stranger

FIXTURES = Path(__file__).parent / "fixtures"


def make(home):
    KeyKind.RECOVERY.write(home / "recovery.txt", RECOVERY.seed)
    with empty(home / "store") as members:
        enrol(members, "alice", ALICE, badge="4711")
        learn(members, "alice")
        enrol(members, "bob", BOB)
        access(members, "bob", pin="246810")
        access(members, "carol", new=True, suspended=True, expires="2030-01-01 00:00", schedule="mon-fri 08:00-18:00")
        access(members, "dave", new=True)
        api(members).delete("dave")
        attempt(members, "bob", stranger())
        export(members, home / "door.export")
    probes = {"alice": probe(ALICE), "bob": probe(BOB), "stranger": probe(stranger())}
    samples = {name: recording.samples.astype(np.float32) for name, recording in probes.items()}
    np.savez_compressed(home / "probes.npz", rate_hz=probes["alice"].rate_hz, **samples)


def make_site(home):
    """An office with a backup, a door that has joined it, and one file for each that is not yet applied."""
    site = Site(home / "site")
    site.office.add_rule(door="back", group="inducted", schedule="daily")
    site.office.add_holiday("2000-01-01")
    site.office.access("alice", add_group="inducted", add_badge="1", lost_badge="4711")
    site.carry()
    claim(site.back, "1")
    site.back.write_report(home / "back.report")
    site.office.access("bob", add_group="inducted")
    site.office.write_update("back", home / "back.update")
    site.office.backup(home).file.rename(home / "office.backup")
    for spent in [path for path in site.folder.iterdir() if path.is_file()]:
        spent.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as draft:
        make(Path(draft))
        make_site(Path(draft))
        shutil.rmtree(target := FIXTURES / f"format-{FORMAT_VERSION}", ignore_errors=True)
        shutil.copytree(draft, target)
