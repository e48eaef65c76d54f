"""Access to the public recordings, which are not part of the repository."""

import fcntl
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Thread pools spin while they wait. Beside other workers, that makes a test of seconds take minutes.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public recordings are not in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def data(shared, tmp_path_factory, worker_id):
    """The folder that the protocols' paths are relative to. The large training-only set is left out."""
    own = tmp_path_factory.getbasetemp()
    # Parallel workers share one copy, which the first of them unpacks.
    folder = (own if worker_id == "master" else own.parent) / "recordings"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            unpacking = tmp_path_factory.mktemp("unpacking")
            for name in ("heartprint", "ecg-id", "ludb", "nstdb", "ptb-xl"):
                subprocess.run(["tar", "xf", shared / "data" / f"{name}.tar.xz", "-C", unpacking], check=True)
            unpacking.rename(folder)
    return folder


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test may touch the stores or remembered sensors of whoever runs it."""
    for variable in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home" / variable.lower()))
    monkeypatch.setenv("EDGE_AUTH_STORE", str(tmp_path / "home" / "store"))
    for variable in ("EDGE_AUTH_SECRET", "CREDENTIALS_DIRECTORY"):
        monkeypatch.delenv(variable, raising=False)
