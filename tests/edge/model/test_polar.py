import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge_auth.model import polar
from edge_auth.model.polar import CODES, PAIRINGS, Projection, Quantiser

MEAN = np.array([0.5, -3.0, 0.1, 2.0, -1.0, -0.2])
FEATURES = arrays(float, st.integers(2, 41), elements=st.floats(0.01, 5) | st.floats(-5, -0.01))


def background(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def encode_rows(quantiser, rows, pairs):
    return np.array([quantiser.encode(row, pairs) for row in rows])


def test_long_short_pairs_the_shortest_as_v1_with_the_longest_as_v2():
    assert polar.pair(MEAN, "long-short").T.tolist() == [[2, 1], [5, 3], [0, 4]]


def test_long_long_pairs_neighbours_in_size():
    assert polar.pair(MEAN, "long-long").T.tolist() == [[2, 5], [0, 4], [3, 1]]


def test_of_an_odd_number_the_shortest_feature_is_left_out():
    assert 2 not in polar.pair(MEAN[:5], "long-short")


@given(FEATURES, st.sampled_from(PAIRINGS))
def test_a_pairing_uses_no_feature_twice_and_repeats(mean, pairing):
    pairs = polar.pair(mean, pairing)
    assert pairs.shape == (2, len(mean) // 2)
    assert len(np.unique(pairs)) == pairs.size
    assert np.array_equal(pairs, polar.pair(mean.copy(), pairing))


def test_random_pairing_ignores_size():
    mean = background(2000)
    v1, v2 = np.abs(mean[polar.pair(mean, "random")])
    assert abs(np.corrcoef(v1, v2)[0, 1]) < 0.1
    assert v1.mean() == pytest.approx(v2.mean(), abs=0.1)


def test_the_pairing_does_not_show_how_many_features_tie():
    short = polar.pair(np.round(background(2000)), "long-short")[0].astype(int)
    assert (np.diff(short) > 0).mean() == pytest.approx(0.5, abs=0.05)


def test_one_phase_bit_is_the_sign_of_the_long_feature():
    assert Quantiser().encode(MEAN, polar.pair(MEAN, "long-short")).tolist() == [True, False, True]


def test_the_shortcut_for_one_phase_bit_is_the_general_code():
    features = background(200)
    pairs = polar.pair(features, "random")
    assert np.array_equal(Quantiser().encode(features, pairs), polar.phase_code(*features[pairs], 1))


def test_phase_intervals_run_counterclockwise_from_the_v1_axis():
    angles = (np.arange(8) + 0.5) * np.pi / 4
    codes = polar.phase_code(np.cos(angles), np.sin(angles), 3).reshape(8, 3) @ [4, 2, 1]
    assert codes.tolist() == [0b000, 0b001, 0b011, 0b010, 0b110, 0b111, 0b101, 0b100]


@pytest.mark.parametrize("bits", range(1, 9))
def test_neighbouring_gray_codes_differ_in_one_bit_all_round_the_circle(bits):
    codes = polar.gray_code(np.arange(2**bits), bits).reshape(-1, bits)
    assert ((codes != np.roll(codes, 1, axis=0)).sum(axis=1) == 1).all()
    assert len(np.unique(codes, axis=0)) == 2**bits


def test_magnitude_boundaries_are_the_quantiles_of_the_rayleigh_distribution():
    assert polar.magnitude_boundaries(2) == pytest.approx([0.7585, 1.1774, 1.6651], abs=1e-4)


@pytest.mark.parametrize("bits", [1, 2, 3])
def test_every_interval_is_equally_likely(bits):
    v1, v2 = background(2, 40_000)
    for code in (polar.phase_code(v1, v2, bits), polar.magnitude_code(v1, v2, bits), polar.fixed_code(v1, bits)):
        counts = np.unique(code.reshape(-1, bits), axis=0, return_counts=True)[1]
        assert counts / len(v1) == pytest.approx([2.0**-bits] * 2**bits, abs=0.01)


@given(FEATURES)
def test_two_phase_bits_are_the_one_bit_fixed_code_in_another_order(features):
    pairs = polar.pair(features, "long-short")
    phase = Quantiser("phase", 2).encode(features, pairs).reshape(-1, 2)
    fixed = Quantiser("fixed", 1).encode(features, pairs).reshape(2, -1)
    assert np.array_equal(phase.T[::-1], fixed)


def test_the_combined_code_is_phase_long_short_then_magnitude_long_long():
    features, parts = background(50), (Quantiser("phase", 2), Quantiser("magnitude", 2, "long-long"))
    combined = Quantiser("combined", 2)
    expected = np.concatenate([part.encode(features, part.pair(features)) for part in parts])
    assert np.array_equal(combined.encode(features, combined.pair(features)), expected)


@pytest.mark.parametrize("pairing", PAIRINGS)
@pytest.mark.parametrize("code", CODES)
def test_impostors_differ_in_half_their_bits(code, pairing):
    quantiser = Quantiser(code, 2, pairing, spread=3.0)
    enrolled, *impostors = 3 * background(301, 100)
    pairs = quantiser.pair(enrolled)
    differing = encode_rows(quantiser, impostors, pairs) != quantiser.encode(enrolled, pairs)
    assert differing.mean() == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("code", CODES)
def test_rows_with_their_own_pairings_encode_as_they_would_alone(code):
    quantiser, rows = Quantiser(code, 2), background(3, 20)
    pairs = [quantiser.pair(row) for row in rows]
    together = quantiser.encode(rows, np.stack(pairs, axis=1) + 20 * np.arange(3)[:, None])
    assert np.array_equal(together, [quantiser.encode(row, own) for row, own in zip(rows, pairs, strict=True)])


def test_a_projection_centres_and_maps():
    assert Projection([1, 2], [[1, 0, 1], [0, 2, 1]])(np.array([[2.0, 5.0]])).tolist() == [[1, 6, 4]]


@pytest.mark.parametrize("settings", [{"code": "polar"}, {"pairing": "short"}, {"bits": 0}, {"bits": 9}])
def test_an_unknown_quantiser_is_refused(settings):
    with pytest.raises(ValueError, match="unknown quantiser"):
        Quantiser(**settings)
