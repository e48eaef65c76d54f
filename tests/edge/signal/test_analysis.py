import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge_auth.errors import UsageError
from edge_auth.signal.analysis import analyse
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.simulator.person import simulate
from edge_auth_train.faults import artefacts

CLEAN = simulate(1, 10, 2000)
SECONDS = np.arange(len(CLEAN.samples)) / CLEAN.rate_hz
HEIGHT = np.ptp(CLEAN.samples)


def likeness(samples, step=1):
    """Of the mean beat with that of the clean recording."""
    analysis = analyse(Recording(samples[::step], CLEAN.rate_hz / step))
    assert analysis.problem is None
    return np.corrcoef(analysis.mean_beat.shape, analyse(CLEAN).mean_beat.shape)[0, 1]


@pytest.mark.parametrize("step", [2, 4, 7, 8, 13, 16, 20])
def test_any_rate_gives_the_same_beat(step):
    assert likeness(CLEAN.samples, step) > 0.995


@pytest.mark.parametrize("step", [1, 8, 16, 19, 20])
@pytest.mark.parametrize("mains_hz", [49.9, 60.1])
def test_hum_is_removed_even_where_it_folds_down(mains_hz, step):
    assert likeness(CLEAN.samples + HEIGHT * np.sin(2 * np.pi * mains_hz * SECONDS + 1), step) > 0.99


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_hum_is_named(mains_hz):
    hummed = Recording(CLEAN.samples + HEIGHT * np.sin(2 * np.pi * mains_hz * SECONDS), CLEAN.rate_hz)
    assert analyse(hummed).hum_hz == mains_hz


def test_wander_is_removed():
    assert likeness(CLEAN.samples + HEIGHT * (2 * np.sin(2 * np.pi * 0.2 * SECONDS) + SECONDS)) > 0.995


@pytest.mark.parametrize(("gain", "offset"), [(-1, 0), (1e-9, 0), (-3000, 2048), (1e20, 0)])
def test_polarity_unit_and_offset_change_nothing(gain, offset):
    assert likeness(gain * CLEAN.samples + offset) > 0.99999


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("step", [1, 8])
def test_clipped_peaks_are_restored_and_reported(polarity, step):
    samples = polarity * np.minimum(CLEAN.samples, CLEAN.samples.max() - 0.25 * HEIGHT)
    assert likeness(samples, step) > 0.997
    assert analyse(Recording(samples, CLEAN.rate_hz)).clipped_share > 0.005


def test_peaks_that_lost_too_much_are_refused():
    samples = np.minimum(CLEAN.samples, CLEAN.samples.max() - 0.55 * HEIGHT)
    assert analyse(Recording(samples, CLEAN.rate_hz)).problem is Problem.CLIPPED


@pytest.mark.parametrize("filler", [np.nan, np.inf, CLEAN.samples.max() + 3 * HEIGHT])
def test_a_gap_or_a_stuck_amplifier_is_left_out(filler):
    samples = np.where((SECONDS > 3) & (SECONDS < 6), filler, CLEAN.samples)
    assert likeness(samples) > 0.995
    assert analyse(Recording(samples, CLEAN.rate_hz)).clean_s <= 7.01


@pytest.mark.parametrize("rate_hz", [54, 0, -250, float("nan"), 1e6])
def test_a_rate_out_of_range_is_refused(rate_hz):
    with pytest.raises(UsageError, match="--rate"):
        analyse(Recording(CLEAN.samples, rate_hz))


def pulse_wave():
    like = Recording(np.zeros(2500), 250)
    return artefacts.train(artefacts.pulse_wave(0.12, 0.4, 0.3), like, 1.25, np.random.default_rng(0), 0.03)


@pytest.mark.parametrize(
    ("samples", "problem"),
    [
        (np.full(2500, 512.0), Problem.FLAT),
        (np.random.default_rng(0).normal(512, 0.7, 2500).round(), Problem.FLAT),
        (np.full(2500, np.nan), Problem.NO_CONTACT),
        (np.random.default_rng(0).normal(size=2500), Problem.MUSCLE),
        (np.random.default_rng(0).normal(size=2500).cumsum(), Problem.NOISE),
        (np.random.default_rng(0).normal(size=2500).clip(-0.5, 0.5), Problem.CLIPPED),
        (np.sin(np.arange(2500) * 2 * np.pi * 50.1 / 250), Problem.HUM),
        (pulse_wave(), Problem.PULSE),
        (CLEAN.samples[:3000:8], Problem.TOO_SHORT),
        (np.empty(0), Problem.TOO_SHORT),
    ],
)
def test_the_gate_says_why(samples, problem):
    assert analyse(Recording(samples, 250)).problem is problem


@pytest.mark.filterwarnings("error")
@given(arrays(float, st.integers(0, 40), elements=st.floats()), st.integers(1, 200), st.floats(100, 2000))
def test_no_signal_raises_or_warns(pattern, repeats, rate_hz):
    analysis = analyse(Recording(np.tile(pattern, repeats), rate_hz))
    assert analysis.problem or np.isfinite(analysis.mean_beat.shape).all()
