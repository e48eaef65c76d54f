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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as draft:
        make(Path(draft))
        shutil.rmtree(target := FIXTURES / f"format-{FORMAT_VERSION}", ignore_errors=True)
        shutil.copytree(draft, target)
