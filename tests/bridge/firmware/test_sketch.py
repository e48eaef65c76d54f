"""The compiled sketch on a simulated ATmega328P, with real recordings on its converter."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from edge_auth import EdgeAuth
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.protocols import decode_capture
from edge_auth_bridge.protocols.firmware import FIRMWARE, VERSION, FirmwareDecoder

SKETCH = Path(__file__).parents[3] / "firmware_bridge/ecg_sensor"
INPUT_RATE_HZ = 2000
RESTING_MV = 1650


@pytest.fixture(scope="module")
def run_sketch(tmp_path_factory):
    tools = all(map(shutil.which, ("make", "cc", "avr-g++")))
    if not (tools and Path("/usr/include/simavr").is_dir() and Path("/usr/share/arduino/hardware").is_dir()):
        pytest.skip("apt install make gcc gcc-avr avr-libc arduino-core-avr libsimavr-dev libelf-dev")
    build = tmp_path_factory.mktemp("sketch")
    subprocess.run(["make", "-s", "-C", SKETCH, f"BUILD={build}"], check=True)
    subprocess.run(["cc", "-O2", Path(__file__).with_name("bench.c"), "-lsimavr", "-o", build / "bench"], check=True)

    def run(millivolts, lead_off_plus=0, lead_off_minus=0):
        inputs = np.column_stack(np.broadcast_arrays(np.rint(millivolts), lead_off_plus, lead_off_minus))
        command = [build / "bench", build / "ecg_sensor.elf", str(INPUT_RATE_HZ)]
        return subprocess.run(command, input=inputs.astype("=u2").tobytes(), capture_output=True, check=True).stdout

    return run


def amplified(recording):
    """As an AD8232 puts it out: about a volt of R wave on half of its 3.3 V supply."""
    samples = recording.samples - np.median(recording.samples)
    positions = np.arange(0, len(samples) - 1, recording.rate_hz / INPUT_RATE_HZ)
    return RESTING_MV + 1000 * np.interp(positions, np.arange(len(samples)), samples / np.abs(samples).max())


def test_it_greets_and_samples_at_exactly_the_rate_that_it_states(run_sketch):
    millivolts = RESTING_MV + 1000 * np.sin(2 * np.pi * 7 * np.arange(4 * INPUT_RATE_HZ) / INPUT_RATE_HZ)
    data, decoder = run_sketch(millivolts), FirmwareDecoder()
    decoder.feed(data[:7])
    assert (decoder.version, decoder.stated_rate_hz) == (VERSION, 500)

    heard_mv = decode_capture(data).samples * 5000 / 4092
    assert len(heard_mv) == pytest.approx(2000, abs=2)
    # A rate that was 0.05% off would leave more than this between the two waves.
    phase = 2 * np.pi * 7 * np.arange(len(heard_mv)) / 500
    basis = np.column_stack([np.sin(phase), np.cos(phase), np.ones_like(phase)])
    weights = np.linalg.lstsq(basis, heard_mv, rcond=None)[0]
    assert np.abs(basis @ weights - heard_mv).max() < 15
    assert (np.hypot(*weights[:2]), weights[2]) == pytest.approx((1000, RESTING_MV), rel=0.01)


def test_the_simulator_sends_the_same_bytes_as_the_sketch(run_sketch):
    data = run_sketch(np.full(INPUT_RATE_HZ, 5000))
    assert data[:2000] == FIRMWARE.encode(np.ones(500), 0, 500)[:2000]


@pytest.mark.parametrize("pin", ["lead_off_plus", "lead_off_minus"])
def test_either_lead_off_pin_marks_the_samples(run_sketch, pin):
    lifted = np.arange(INPUT_RATE_HZ) // 400 == 2
    samples = decode_capture(run_sketch(RESTING_MV, **{pin: lifted})).samples
    marked = np.flatnonzero(np.isnan(samples))
    assert (marked[0], marked[-1], len(marked)) == pytest.approx((200, 299, 100), abs=1)


def test_a_real_person_is_verified_from_its_bytes_and_another_is_not(run_sketch, data, tmp_path):
    def capture(person, take, seconds):
        source = sorted((data / "heartprint/Session-1" / person).iterdir())[take]
        path = tmp_path / f"{person}-{take}.bin"
        path.write_bytes(run_sketch(amplified(read_recording(source).cut(0, seconds))))
        return read_recording(path)

    # The first two people of the same-day protocol; neither was seen in training.
    device = EdgeAuth(tmp_path / "store")
    device.enroll("owner", capture("015", 0, 15))
    assert device.verify("owner", capture("015", 1, 8)).accepted
    assert not device.verify("owner", capture("017", 1, 8)).accepted
