import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files.table.clock import Clock, place

VALUES = np.random.default_rng(0).normal(size=6000)
INDICES = np.arange(len(VALUES))


def place_timed(values, times_s):
    return place([np.column_stack([values, times_s])], Clock())


def place_counted(values, counts):
    return place([np.column_stack([values, counts])], Clock.counting(counts)).samples


def without(lost):
    expected = VALUES.copy()
    expected[lost] = np.nan
    return ~np.isnan(expected), expected


@given(st.floats(100, 2000))
def test_stamps_rounded_to_milliseconds_change_no_sample(rate_hz):
    recording = place_timed(VALUES, np.floor(INDICES / rate_hz * 1000) / 1000)
    assert recording.rate_hz == pytest.approx(rate_hz, rel=1e-3)
    assert_array_equal(recording.samples, VALUES)


@given(st.sampled_from([125, 250, 360, 500]), st.integers(5, 3000), st.integers(1, 2500))
def test_lost_rows_become_nan(rate_hz, start, length):
    kept, expected = without(slice(start, start + length))
    recording = place_timed(VALUES[kept], np.round(INDICES / rate_hz, 6)[kept])
    assert recording.rate_hz == pytest.approx(rate_hz)
    assert_array_equal(recording.samples, expected)


def test_many_small_losses():
    kept, expected = without(np.random.default_rng(1).integers(5, 5990, 300))
    assert_array_equal(place_timed(VALUES[kept], INDICES[kept] / 250).samples, expected)


@pytest.mark.parametrize("burst_s", [0.016, 0.047, 0.56, 1.0])
def test_shared_stamps_give_the_mean_rate_and_still_show_a_gap(burst_s):
    stamps_s = np.ceil((INDICES + 1) / 250 / burst_s) * burst_s
    whole = place_timed(VALUES, stamps_s)
    assert whole.rate_hz == pytest.approx(250, rel=2e-3)
    assert_array_equal(whole.samples, VALUES)

    kept, _ = without(slice(3000, 3750))
    broken = place_timed(VALUES[kept], stamps_s[kept])
    assert broken.rate_hz == pytest.approx(250, rel=5e-3)
    assert_array_equal(broken.samples[~np.isnan(broken.samples)], VALUES[kept])
    assert np.isnan(broken.samples[np.flatnonzero(broken.samples == VALUES[2999]) + 1]).all()
    assert broken.seconds == pytest.approx(24, abs=0.2)


def test_a_hosts_jitter_is_neither_loss_nor_uneven_sampling():
    stamps_s = np.maximum.accumulate(INDICES / 250 + np.random.default_rng(2).exponential(0.002, len(INDICES)))
    assert_array_equal(place_timed(VALUES, stamps_s).samples, VALUES)


def test_uneven_sampling_is_resampled():
    times_s = np.cumsum(np.where(INDICES // 100 % 2, 5, 6) / 960)
    recording = place_timed(np.sin(20 * times_s), times_s)
    grid_s = times_s[0] + np.arange(len(recording.samples)) / recording.rate_hz
    assert recording.samples == pytest.approx(np.sin(20 * grid_s), abs=0.1)


def test_a_restart_is_a_gap_and_midnight_is_not():
    assert np.isnan(place_timed(VALUES, INDICES % 3000 / 250).samples[3000:3200]).all()
    assert_array_equal(place_timed(VALUES, (86_390 + INDICES / 250) % 86_400).samples, VALUES)


@pytest.mark.parametrize("stamp_s", [0.5, 1e9, np.nan])
def test_one_garbled_stamp_costs_a_sample_or_two(stamp_s):
    times_s = INDICES / 250
    times_s[2000] = stamp_s
    samples = place_timed(VALUES, times_s).samples
    assert len(samples) == len(VALUES)
    assert np.isnan(samples).sum() in (1, 2)


def test_wild_stamps_cannot_claim_all_memory():
    times_s = np.arange(200_000) / 2000 + np.arange(200_000) // 1000 * 1e6
    with pytest.raises(FileError, match="limit"):
        place_timed(np.zeros(200_000), times_s)


@pytest.mark.parametrize("modulus", [16, 256, 10**9])
def test_a_counter_shows_losses(modulus):
    kept, expected = without(slice(250, 260))
    assert_array_equal(place_counted(VALUES[kept], (INDICES[kept] % modulus).astype(float)), expected)
