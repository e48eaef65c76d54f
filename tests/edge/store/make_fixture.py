"""Make the store that every later release must open: python -m tests.edge.store.make_fixture

Run it once for each new format version. Never remake the fixture of a released version: its point is that it is old.
Its people are simulated and its secrets are public.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from edge_auth.rotation.exporting import export
from edge_auth.store import lockout
from edge_auth.store.database import FORMAT_VERSION
from edge_auth.store.keypairs import KeyKind
from edge_auth.store.pins import make_verifier
from edge_auth.store.store import Store
from tests.edge.store.support import ALICE, BOB, RECOVERY, enrol, learn, probe, stranger

FIXTURES = Path(__file__).parent / "fixtures"


def make(home):
    KeyKind.RECOVERY.write(home / "recovery.txt", RECOVERY.seed)
    with Store.create(home / "store", RECOVERY.public) as store:
        enrol(store, "alice", ALICE, badge="4711")
        learn(store, "alice")
        enrol(store, "bob", BOB)
        store.change_access("bob", pin_verifier=make_verifier("246810"))
        store.add_person("carol", suspended=True, expires="2030-01-01T00:00:00", schedule="mon-fri 08:00-18:00")
        store.add_person("dave")
        store.delete("dave")
        store.lockouts.charge(lockout.ecg("bob"))
        export(store, home / "door.export")
    probes = {"alice": probe(ALICE), "bob": probe(BOB), "stranger": probe(stranger())}
    samples = {name: recording.samples.astype(np.float32) for name, recording in probes.items()}
    np.savez_compressed(home / "probes.npz", rate_hz=probes["alice"].rate_hz, **samples)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as draft:
        make(Path(draft))
        shutil.rmtree(target := FIXTURES / f"format-{FORMAT_VERSION}", ignore_errors=True)
        shutil.copytree(draft, target)
