"""Is this a human heartbeat at the stated rate? On real people whom the gate was not trained on."""

import numpy as np
import pytest

from edge_auth import EdgeAuth
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.doctor import examine
from edge_auth.errors import UnusableSignalError
from edge_auth.model.bundle import default_bundle
from edge_auth.signal import gate
from edge_auth.signal.analysis import analyse
from edge_auth.signal.quality import Problem
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.recording import Recording
from edge_auth_train.data import public
from edge_auth_train.evaluation.checks import gate_refusals
from edge_auth_train.faults import artefacts, sensors

MACHINES = {
    "spike": artefacts.spike(0.02),
    "square": artefacts.square(),
    "sawtooth": artefacts.sawtooth(),
    "pulse": artefacts.pulse(0.04),
    "tap": artefacts.tap(15, 0.04),
    # No such shape is among those that it was trained on.
    "sinc": lambda t, period_s: np.sinc((t - 0.2) * 40) * (t < 0.4),
    "chirp": lambda t, period_s: np.sin(500 * t * t) * (t < 0.2),
    "lorentzian": lambda t, period_s: 1 / (1 + ((t - 0.2) / 0.01) ** 2),
}


@pytest.fixture(scope="module")
def people(data):
    return [entry.read() for entry in public.heartprint(data, "dev")[::8]]


def problems(recordings):
    return [examine(recording).analysis.problem for recording in recordings]


def test_it_is_small_and_int8():
    from ai_edge_litert.interpreter import Interpreter

    assert gate.SHIPPED.stat().st_size < 120_000
    assert {tensor["dtype"] for tensor in Interpreter(str(gate.SHIPPED)).get_tensor_details()} == {np.int8, np.int32}


def test_real_hearts_pass_and_real_noise_does_not(data):
    refused = {name: 100 * np.mean([no for _, no in cases]) for name, cases in gate_refusals(data)}
    print(refused)
    assert refused["Heartprint, 5 s"] < 1
    assert refused["PTB-XL, lead I, 10 s"] <= 1.3
    assert refused["PTB-XL, atrial fibrillation"] <= 3.8
    assert min(share for name, share in refused.items() if "NSTDB" in name) >= 98


@pytest.mark.parametrize("hz", [1, 1.5, 2])
@pytest.mark.parametrize("name", MACHINES)
def test_a_machine_cannot_enrol(name, hz):
    rng, like = np.random.default_rng(0), Recording(np.zeros(7500), 250)
    signal = Recording(artefacts.train(MACHINES[name], like, hz, rng, 0.02) + rng.normal(0, 0.01, 7500), 250)
    assert not examine(signal).usable
    with pytest.raises(UnusableSignalError):
        beat_set_of(default_bundle(), [signal])


def test_a_spike_over_the_heartbeat_is_named(people):
    rng = np.random.default_rng(0)
    found = problems(artefacts.with_artefact(each, MACHINES["spike"], 1, 3, rng) for each in people)
    assert found.count(Problem.INTERFERENCE) >= 0.95 * len(people)


@pytest.mark.parametrize(("rate_hz", "least"), [(125, 0.95), (180, 0.7), (360, 0.85), (500, 0.9)])
def test_a_wrong_rate_is_refused_with_both_figures(people, rate_hz, least):
    checkups = [examine(Recording(each.samples, rate_hz)) for each in people]
    named = [checkup for checkup in checkups if checkup.analysis.problem is Problem.WRONG_RATE]
    assert len(named) >= least * len(people)
    assert all(f"not {rate_hz}." in checkup.verdict for checkup in named)
    assert np.median([int(checkup.verdict.split("about ")[1].split()[0]) for checkup in named]) == pytest.approx(
        250, 0.08
    )


def test_a_board_that_only_counts_beats_is_named(people):
    assert set(problems(sensors.filtered(each, sensors.AD8232_HANDS) for each in people)) == {Problem.NARROW_BAND}


@pytest.mark.parametrize("stages", [[sensors.Stage(True, 2)], [sensors.Stage(True, 2, 0.707)], sensors.AD8232_MONITOR])
def test_a_high_pass_up_to_two_hertz_is_usable_and_estimated(people, stages):
    filtered = [sensors.filtered(each, stages) for each in people]
    assert problems(filtered).count(None) >= len(people) - 1
    estimate = np.median([analyse(each).opinion.high_pass_hz for each in filtered])
    assert estimate == pytest.approx(sensors.high_pass_hz(stages), abs=0.8)


def test_every_command_agrees_on_a_moving_baseline(shared, tmp_path):
    signal = read_recording(shared / "field/reports/ad8232_moving_baseline.txt", rate_hz=633.4)
    auth = EdgeAuth(tmp_path / "store")
    assert examine(signal).usable
    auth.enroll("alice", signal)
    assert auth.verify("alice", signal)


@pytest.mark.parametrize(("hz", "ratio"), [(1.15, 5), (0.85, 15), (1.6, 10)])
def test_interference_in_the_shape_of_a_heartbeat_is_found_by_the_heart_under_it(people, hz, ratio):
    rng = np.random.default_rng(0)
    covered = [artefacts.with_artefact(each, artefacts.beat_like, hz, ratio, rng) for each in people]
    found = problems(covered)
    assert found.count(Problem.HIDDEN_HEART) > len(found) / 2
    assert found.count(None) <= len(found) / 10
