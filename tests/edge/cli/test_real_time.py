"""The main job as a user does it: real finger ECG, at its real pace, from SparkFun's sketch, nothing declared."""

import json
import subprocess
import sys

from edge_auth_bridge.files import read_recording
from edge_auth_bridge.simulator.terminal import SimulatedSensor


def run(recording, *arguments):
    with SimulatedSensor(recording, "sparkfun") as sensor:
        command = [sys.executable, "-m", "edge_auth", *arguments, "--port", sensor.port, "--json"]
        result = subprocess.run(command, capture_output=True, text=True)
    return result.returncode, json.loads(result.stdout), result.stderr


def test_enroll_then_verify(data):
    first, second = map(read_recording, sorted((data / "heartprint/Session-1/015").iterdir()))
    stranger = read_recording(min((data / "heartprint/Session-1/017").iterdir()))

    code, enrolled, progress = run(first, "enroll")  # the sensor repeats its 15 s
    assert (code, enrolled.get("visits")) == (0, 1), progress
    assert "20 of 30 s" in progress
    code, decision, _ = run(second, "verify")
    assert (code, decision.get("name")) == (0, enrolled["name"])
    code, decision, _ = run(stranger, "verify")
    assert (code, decision.get("failures")) == (1, 1)
