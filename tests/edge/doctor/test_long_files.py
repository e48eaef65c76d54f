"""Files at the stated limits, in a process of their own."""

import json
import subprocess
import sys

import numpy as np
import pytest

from edge_auth.doctor import examine
from edge_auth.doctor.strip import filtered_strip
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.simulator.person import simulate


def test_an_hour_at_two_kilohertz_takes_under_150_mb(tmp_path):
    counts = np.rint(512 + 200 * simulate(1, 60, 2000).samples).astype(int).tolist()
    with (path := tmp_path / "hour.csv").open("w") as file:
        file.write("time_s,ecg\n")
        for start_s in range(0, 3600, 60):
            file.write("".join(f"{start_s + at / 2000:.4f},{count}\n" for at, count in enumerate(counts)))
    # A child's peak starts from its parent's size, so the child reports its own.
    program = "from edge_auth.cli.main import main; main(); print(open('/proc/self/status').read())"
    command = [sys.executable, "-c", program, "doctor", "--json", "--file", path]
    report, *status = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    path.unlink()
    assert [json.loads(report)[key] for key in ("usable", "rate_hz", "seconds")] == [True, 2000, 3600]
    (peak_kb,) = (int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak_kb * 1024 < 150e6


def test_a_long_recording_is_judged_and_shown_to_its_end():
    samples = simulate(1, 400).samples
    samples[250 * 300 : 250 * 340] = np.nan
    checkup = examine(Recording(samples, 250))
    report = checkup.to_dict()
    assert report["contact_share"] == pytest.approx(0.9, abs=0.01)
    assert report["beats"] == pytest.approx(report["heart_rate_bpm"] * 6, rel=0.05)
    strip = filtered_strip(checkup, 392, 8, 200, 40)
    assert len(strip.beats) == pytest.approx(report["heart_rate_bpm"] * 8 / 60, abs=2)
    assert (strip.top >= 0).all()
