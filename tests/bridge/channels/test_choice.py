import numpy as np
import pytest

from edge_auth_bridge.channels.choice import Survey
from edge_auth_bridge.channels.waveform import Kind, beat_strength, kind_of
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.simulator.person import simulate
from tests.bridge.channels.columns import COUNTERS, FLAGS, column

ECG = 200 * simulate(1, 12).samples
OTHER = 600 * simulate(2, 12).samples
TIME_S = np.arange(len(ECG)) / 250
NOISE = np.random.default_rng(0).normal(0, 60, len(ECG))
COUNTER = column("8-bit", len(ECG), 250)


def best(*columns, names=None, usual=0):
    return Survey(columns, names or [""] * len(columns), 250).best(usual)


@pytest.mark.parametrize("rate_hz", [100, 250, 360, 1000])
def test_counters_clocks_and_flags_are_no_waves(rate_hz):
    kinds = {name: kind_of(column(name, 8 * rate_hz, rate_hz), rate_hz) for name in COUNTERS | FLAGS}
    assert kinds == dict.fromkeys(COUNTERS, Kind.COUNTER) | dict.fromkeys(FLAGS, Kind.STEPS)


def test_real_hearts_show_beats_within_four_seconds_even_from_a_coarse_converter(data):
    windows = [read_recording(path).cut(2, 4).samples for path in sorted(data.glob("heartprint/Session-1/*/*"))[:150]]
    coarse = [np.rint(40 * window / np.ptp(window)) for window in windows]
    assert {kind_of(window, 250) for window in windows + coarse} == {Kind.WAVE}
    assert np.mean([beat_strength(window, 250) > 0 for window in windows + coarse]) > 0.98


def test_one_knock_and_a_recovering_amplifier_are_neither_a_heart_nor_a_counter():
    assert beat_strength(NOISE + 5000 * (np.abs(TIME_S - 3) < 0.02), 250) == 0
    assert kind_of(np.rint(500 * np.exp(-TIME_S / 3)), 250) is not Kind.COUNTER


def test_beats_win_over_larger_hum_noise_drift_and_their_own_echo():
    hum = [400 * np.sin(2 * np.pi * mains_hz * TIME_S) for mains_hz in (50, 60)]
    assert best(*hum, NOISE, 80 * TIME_S, 0.7 * ECG + hum[0], ECG) == 5


def test_without_beats_the_usual_wave_stands_in_and_a_counter_never_does():
    assert best(NOISE, -NOISE, usual=1) == 1
    assert best(0 * NOISE, COUNTER, usual=1) == 0
    assert best(COUNTER, COUNTER % 2) is None


@pytest.mark.parametrize("name", ["ecg", "ECG", "EKG_raw", "ecg_mV", "Lead I"])
def test_a_label_wins_over_stronger_beats_even_before_it_has_any(name):
    assert best(OTHER, ECG, names=["a0", name]) == 1
    assert best(OTHER, 0 * ECG, names=["a0", name]) == 1


@pytest.mark.parametrize("name", ["ecg_beat", "ecg status", "ecgSeq", "value", "v1", "i"])
def test_a_name_does_not_make_an_ecg_of_a_flag_or_a_counter(name):
    assert best(column("tall beat flag", len(ECG), 250), ECG, names=[name, "x"]) == 1
    assert best(COUNTER, ECG, names=[name, "x"]) == 1
