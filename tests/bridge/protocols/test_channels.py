import numpy as np

from edge_auth_bridge.protocols.channels import ChannelFollower, best_channel
from edge_auth_bridge.simulator.person import simulate

ECG = 200 * simulate(1, 12).samples
TIME_S = np.arange(len(ECG)) / 250
NOISE = np.random.default_rng(0).normal(0, 60, len(ECG))


def follow(*columns):
    follower = ChannelFollower(0)
    chunks = np.array_split(np.column_stack(columns), 120)
    return np.concatenate([follower.pick(chunk, 250) for chunk in chunks]), follower.column


def test_beats_win_over_larger_hum_noise_and_drift():
    hum = [400 * np.sin(2 * np.pi * mains_hz * TIME_S) for mains_hz in (50, 60)]
    assert best_channel(np.column_stack([*hum, NOISE, 80 * TIME_S, 0.7 * ECG, ECG]), 250) == 5


def test_without_beats_the_usual_channel_stays():
    assert best_channel(np.column_stack([NOISE, 0 * NOISE]), 250, usual=1) == 1


def test_a_channel_is_found_when_fingers_arrive_later_and_the_change_is_a_gap():
    samples, column = follow(NOISE, np.where(TIME_S > 4, ECG, 0))
    assert column == 1
    assert np.isnan(samples).any()
    np.testing.assert_array_equal(samples[-1000:], ECG[-1000:])


def test_knocks_on_an_open_input_do_not_displace_a_beating_channel():
    knocks = np.where((TIME_S > 4) & (TIME_S % 0.7 < 0.05), 900, 0)
    np.testing.assert_array_equal(follow(ECG, knocks)[0], ECG)
