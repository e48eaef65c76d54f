import numpy as np
import pytest

from edge_auth.signal.analysis import analyse
from edge_auth.signal.gate import Gate, Kind
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.simulator.person import simulate
from edge_auth_train.cli import main
from edge_auth_train.faults import sensors
from edge_auth_train.gate.examples import Sources

scipy_signal = pytest.importorskip("scipy.signal", reason="training needs the train extra")


def test_the_command_learns_a_gate_that_the_device_can_run(tmp_path, monkeypatch):
    """Of simulated people, so it proves the plumbing only."""
    noise = Recording(np.random.default_rng(0).normal(size=30_000).cumsum(), 250)
    sources = Sources([[simulate(person, 10) for person in range(20)]], [1.0], [noise])
    monkeypatch.setattr(Sources, "read", lambda data: sources)
    assert main(["gate", "--data", "unused", "--out", str(tmp_path), "--examples", "1500", "--epochs", "40"]) == 0

    gate = Gate((tmp_path / "gate.tflite").read_bytes())
    heart = simulate(30, 10)
    assert analyse(heart, gate.judge).problem is None
    opinion = analyse(sensors.filtered(heart, sensors.AD8232_HANDS), gate.judge).opinion
    assert (opinion.heart < 0, opinion.fault) == (True, Kind.NARROW_BAND)


@pytest.mark.parametrize(("kind", "corner_hz", "poles"), [("high", 2, 1), ("high", 2, 2), ("low", 24, 2)])
def test_an_analogue_filter_does_what_a_causal_one_does(kind, corner_hz, poles):
    heart = simulate(1, 10, rate_hz=4000)
    causal = scipy_signal.lfilter(*scipy_signal.butter(poles, corner_hz, kind, fs=4000), heart.samples)
    stage = sensors.Stage(kind == "high", corner_hz, sensors.BUTTERWORTH_Q if poles == 2 else None)
    np.testing.assert_allclose(sensors.filtered(heart, [stage]).samples[8000:], causal[8000:], atol=0.005)
