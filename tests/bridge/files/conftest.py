import numpy as np
import pytest

from edge_auth_bridge.files import read_recording
from edge_auth_bridge.simulator.person import simulate


@pytest.fixture(scope="session")
def microvolts():
    """Twelve seconds at 250 Hz with three decimals, of either sign, with peaks above 1000."""
    samples = simulate(1, 12).samples
    centred = samples - np.median(samples)
    return np.round(centred / np.abs(centred).max() * 1800, 3)


@pytest.fixture(scope="session")
def counts(microvolts):
    return np.rint(512 + microvolts / 6).astype(int)


@pytest.fixture
def read(tmp_path):
    """Read text, lines or bytes from a file whose name gives nothing away."""

    def read(content, **options):
        if not isinstance(content, (str, bytes)):
            content = "".join(f"{line}\n" for line in content)
        path = tmp_path / "recording"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_recording(path, **options)

    return read
