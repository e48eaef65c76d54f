"""The vendors' own Python clients read the simulator."""

import importlib.util
import runpy
import signal
from pathlib import Path

import numpy as np
import pytest

from edge_auth_bridge.recording import Recording
from edge_auth_bridge.simulator.terminal import SimulatedSensor

# Rises steadily, so that a wrong bit or byte order cannot go unnoticed.
RAMP = Recording(np.linspace(-1, 1, 5000), 250)
INSTALL = "pip install --no-deps bitalino chordspy"


def assert_is_ramp(counts, rate_hz):
    assert set(np.diff(counts)) == {0, 1}
    assert counts[-1] - counts[0] == pytest.approx(len(counts) / rate_hz / RAMP.seconds * 0.9 * 1023, abs=2)


@pytest.mark.parametrize("inputs", [[1], [0, 1], [0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4, 5]])
def test_bitalino_client(inputs):
    vendor = pytest.importorskip("bitalino", reason=INSTALL)
    with SimulatedSensor(RAMP, "bitalino") as simulated:
        # The client raises on a wrong CRC.
        device = vendor.BITalino(simulated.port, timeout=10)
        device.start(1000, inputs)
        table = device.read(300)
        device.close()
    assert table[:, 0].tolist() == [n % 16 for n in range(300)]
    assert_is_ramp(table[:, 5 + inputs.index(1)], 1000)


def test_chords_client(monkeypatch):
    package = importlib.util.find_spec("chordspy") or pytest.skip(INSTALL)
    # The package's __init__ imports its whole web application; the serial client stands alone.
    vendor = runpy.run_path(str(Path(package.origin).with_name("chords_serial.py")))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    client = vendor["Chords_USB"]()
    with SimulatedSensor(RAMP, "chords") as simulated:
        assert client.connect_hardware(simulated.port, 230400, timeout=5)
        client.ser.write(b"START\n")
        while not client.data[0, -100]:
            client.read_data()
        client.ser.close()
    assert client.board == "UNO-R3"
    assert_is_ramp(client.data[0, -100:], 250)
