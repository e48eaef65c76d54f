import subprocess

import pytest

from edge_auth_bridge.files import read_recording
from edge_auth_bridge.recording import join


@pytest.fixture(scope="session")
def ecg(shared, tmp_path_factory):
    """Two of Heartprint's people who were not trained on: one's first visit, and a later one of each."""
    folder = tmp_path_factory.mktemp("recordings")
    visits = {"enrolment": "Session-1/015", "owner": "Session-2/015", "stranger": "Session-2/017"}
    members = [f"heartprint/{visit}" for visit in visits.values()]
    subprocess.run(["tar", "xf", shared / "data/heartprint.tar.xz", "-C", folder, *members], check=True)
    return {
        name: join([read_recording(file, rate_hz=250) for file in sorted((folder / member).iterdir())])
        for name, member in zip(visits, members, strict=True)
    }
