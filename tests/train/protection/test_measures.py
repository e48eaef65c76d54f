from dataclasses import replace

import numpy as np
import pytest

from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import embed, expand_keys, make_template
from edge_auth.model.bundle import default_bundle
from edge_auth.model.polar import CODES, Quantiser
from edge_auth_bridge.simulator.person import simulate
from edge_auth_train.evaluation.scoring import last_beat_set

pytest.importorskip("scipy")

from edge_auth_train.protection import information, linkability
from edge_auth_train.protection.intruders import repeated_tries
from edge_auth_train.protection.linkability import Linkability
from edge_auth_train.protection.rates import Comparisons, eer_interval, mean_interval
from edge_auth_train.protection.stored import hamming, read_back, store, unit


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("dimensions", "deviation"), [(1, 1), (2, 5), (3, 0.1)])
def test_entropy_of_a_gaussian(rng, dimensions, deviation):
    expected = dimensions / 2 * np.log2(2 * np.pi * np.e * deviation**2)
    assert information.entropy(deviation * rng.standard_normal((2000, dimensions))) == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("correlation", [0, 0.6, 0.9])
def test_mutual_information_and_privacy_rate_of_correlated_gaussians(rng, correlation):
    x, y = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 2000).T[..., None]
    shared, whole = -0.5 * np.log2(1 - correlation**2), 0.5 * np.log2(2 * np.pi * np.e)
    assert information.mutual_information(x, y) == pytest.approx(shared, abs=0.06)
    assert information.privacy_leakage_rate(x, y) == pytest.approx(1 - shared / whole, abs=0.04)


def test_in_many_dimensions_even_a_copy_looks_private(rng):
    x = rng.standard_normal((300, 1000))
    assert information.privacy_leakage_rate(x, x) > 0.99


def test_both_forms_of_linkability_follow_their_equations():
    found = Linkability(np.arange(4.0), mated=np.array([0.2, 0.6, 0.2]), non_mated=np.array([0, 0.2, 0.8]))
    eq_6 = 2 * (1 / (1 + np.exp(-(3 - 1))) - 0.5)
    assert found.local == pytest.approx([1, 2 * 3 / (1 + 3) - 1, 0])
    assert found.local_2016 == pytest.approx([1, eq_6, 0])
    assert (found.d_sys, found.d_sys_2016) == pytest.approx((0.2 + 0.6 * 0.5, 0.2 + 0.6 * eq_6))


@pytest.mark.parametrize(("mated", "bins"), [(5, 1), (300, 30), (5000, 100)])
def test_there_is_a_bin_for_every_ten_mated_scores_up_to_a_hundred(rng, mated, bins):
    assert len(Linkability.of(rng.random(mated), rng.random(100)).mated) == bins


@pytest.mark.parametrize(("shift", "low", "high"), [(0, -0.02, 0.02), (1, 0.2, 0.35), (12, 0.9, 1)])
def test_d_sys_rises_over_its_floor_as_mated_distances_move_away(rng, shift, low, high):
    owners = np.arange(200) % 40
    distances = rng.standard_normal((25, 200, 40)) - shift * (owners[:, None] == np.arange(40))
    figures = linkability.figures(distances, owners, rng)
    assert 0 < figures["d_sys_shuffled"] < 0.06
    assert low <= figures["d_sys"] - figures["d_sys_shuffled"] <= high


def test_the_interval_holds_the_eer_and_narrows_with_more_people(rng):
    widths = []
    for people in (20, 200):
        owners = np.arange(5 * people) % people
        distances = rng.standard_normal((len(owners), people)) - 2 * (owners[:, None] == np.arange(people))
        distances[::50] = np.inf
        comparisons = Comparisons.of_matrix(distances, owners)
        low, high = eer_interval(comparisons)
        assert low < comparisons.eer < high
        widths.append(high - low)
    assert widths[1] < widths[0] / 2


def test_the_interval_of_a_mean_is_that_of_the_normal_approximation(rng):
    values = rng.standard_normal(400)
    assert mean_interval(values) == pytest.approx(values.mean() + np.array([-1.645, 1.645]) / 20, abs=0.025)


def test_repeated_tries_count_each_impostor_once_and_stop_at_the_lockout():
    owners = np.array([0] * 6 + [1] * 2)
    accepted = np.zeros((8, 2), bool)
    accepted[[1, 2], 1] = accepted[5, 0] = accepted[6, 1] = True
    tries = repeated_tries(accepted, owners)
    assert tries["one_impostor"] == [0, 50, 50, 50, 50]
    assert tries["owner"] == [50] * 5
    assert tries["a_new_impostor_each_time"][:2] == pytest.approx([100 / 6, 50 * (1 - 4 / 9)])


@pytest.mark.parametrize(("code", "bits", "cosine"), [("phase", 1, 0.93), ("fixed", 1, 0.98), ("combined", 2, 0.95)])
def test_bits_and_pairing_give_the_features_away(rng, code, bits, cosine):
    quantiser, features = Quantiser(code, bits), rng.standard_normal(256)
    values, sizes = read_back(quantiser, store(quantiser, features), 256)
    assert unit(values) @ unit(features) > cosine
    assert np.corrcoef(sizes, np.abs(features))[0, 1] > 0.97


@pytest.mark.parametrize("code", CODES)
def test_the_attacks_measure_the_distance_that_the_device_does(code):
    bundle, key = (
        replace(default_bundle(), quantiser=Quantiser(code, 2, spread=0.1), normalisation=None),
        bytes(range(32)),
    )
    samples = [last_beat_set(bundle, simulate(person, 5)) for person in range(3)]
    features = np.vstack([embed(bundle, sample, expand_keys(bundle, [key]))[0] for sample in samples])
    matcher = Matcher(bundle, [[make_template(bundle, samples[0], key)]])
    expected = [matcher.template_distances(sample)[0] for sample in samples]
    assert hamming(bundle.quantiser, store(bundle.quantiser, features[0]), features).tolist() == expected
    assert expected[0] == 0 < min(expected[1:])
