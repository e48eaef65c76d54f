"""Whether a store made on one system gives the same decisions on another. `.ci/installs` runs this on each.

python same_decisions.py make FOLDER PROTOCOL.csv DATA    enrol real people, and note this system's answers
python same_decisions.py check FOLDER SHARE               answer from that store; exit 1 if over SHARE differ
"""

import platform
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge_auth import EdgeAuth, UnusableSignalError
from edge_auth_bridge.recording import Recording
from edge_auth_train.evaluation.protocol import read_protocol


def make(folder, protocol_file, data):
    protocol = read_protocol(protocol_file, data)
    auth = EdgeAuth(folder / "store")
    for subject, (visit,) in protocol.visits.items():
        with suppress(UnusableSignalError):
            auth.enroll(subject, [cut.read() for cut in visit])
    names = [person.name for person in auth.people()]
    probes = [cut for cut in protocol.probes if cut.subject in names]
    # Each probe claims its owner's name, and one other.
    claims = [(cut.subject, names[names.index(cut.subject) - 1]) for cut in probes]
    signals = [cut.read() for cut in probes]
    np.savez(
        folder / "attempts.npz",
        samples=[signal.samples for signal in signals],
        rates_hz=[signal.rate_hz for signal in signals],
        claims=claims,
        answers=answers(folder, signals, claims),
    )


def check(folder, allowed_share):
    saved = np.load(folder / "attempts.npz")
    signals = list(map(Recording, saved["samples"], saved["rates_hz"].tolist()))
    here, there = answers(folder, signals, saved["claims"].tolist()), saved["answers"]
    print(f"{platform.machine()}, NumPy {np.__version__}: {np.sum(here != there)} of {here.size} decisions differ")
    for where, table in (("there", there), ("here", here)):
        owners, impostors = np.sum(table == "True", axis=0)
        print(f"  accepted {where}: {owners} owners and {impostors} impostors, of {len(table)} each")
    return int(np.mean(here != there) > allowed_share)


def answers(folder, signals, claims):
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        auth = EdgeAuth(Path(copy, "store"))
        return np.array([[answer(auth, name, s) for name in names] for s, names in zip(signals, claims, strict=True)])


def answer(auth, name, signal):
    auth.unblock(name)
    try:
        return str(auth.verify(name, signal, learn=False).accepted)
    except UnusableSignalError:
        return "unusable"


if __name__ == "__main__":
    job, folder, *rest = sys.argv[1:]
    sys.exit(make(Path(folder), *map(Path, rest)) if job == "make" else check(Path(folder), float(*rest)))
