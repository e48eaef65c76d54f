import numpy as np
import pytest

from edge_auth.errors import UsageError
from edge_auth_bridge.files import read_recording
from edge_auth_train.data.manifest import read_manifest
from edge_auth_train.paper.distances import euclidean, normalised
from edge_auth_train.paper.recipe import PaperRecipe
from tests.train.protection.small import write_people

pytest.importorskip("tensorflow")

from edge_auth_train.paper.losses import Distances, batch_loss
from edge_auth_train.paper.network import build_head, build_keyed, build_trunk
from edge_auth_train.paper.triplets import Windows, collect_windows, draw_triplets


def network(keyed=True):
    trunk = build_trunk(0.5)
    head = build_head(trunk.output.shape[1], keyed=keyed)
    return trunk, head, build_keyed(trunk, head)


def signals_and_keys(count):
    rng = np.random.default_rng(0)
    return rng.standard_normal((count, 1000, 1), np.float32), rng.choice(np.float32([-1, 1]), (count, 100))


def test_the_network_is_the_papers_with_a_unit_binary_key_concatenated():
    trunk, head, keyed = network()
    assert keyed.count_params() == 61_336
    signals, keys = signals_and_keys(3)
    weights = {weight.shape: weight for weight in reversed(head.get_weights())}  # the first of each shape
    last, last_bias = head.get_weights()[-2:]
    binary = (keys > 0) / np.sqrt((keys > 0).sum(axis=1, keepdims=True))
    hidden = np.hstack([trunk(signals), binary]) @ np.vstack([weights[320, 100], weights[100, 100]]) + weights[100,]
    expected = (hidden.clip(0) @ last + last_bias).clip(0)
    assert np.asarray(keyed([signals, keys])) == pytest.approx(expected, abs=1e-4)


def test_the_plain_triplet_network_has_no_use_for_the_key():
    *_, plain = network(keyed=False)
    signals, keys = signals_and_keys(2)
    assert np.array_equal(plain([signals, keys]), plain([signals, -keys]))
    assert sum(np.prod(weight.shape) for weight in plain.trainable_weights) == 61_336 - 100 * 100


def test_the_distances():
    a, b = np.array([1.0, -1, 1, -1]), np.array([1.0, 1, -1, -1])
    assert euclidean(a, b) == pytest.approx(8**0.5)
    assert [normalised(a, other) for other in (a, a + 7, b, -a)] == pytest.approx([0, 0, 0.5, 1])


# Mated distances across keys have mean 2 and variance 1; the others have mean 4 and variance 4.
DISTANCES = Distances(*np.float32([[0.5, 2.0], [1.0, 3.0], [1.25, 2.5], [6.0, 2.0]]))
EQ_3 = (0.5 + 1.0) / 2


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("triplet", (0.25 + 0.5) / 2),
        ("secure", EQ_3),
        ("secure-random", (0.5 + 0.5) / 2),
        ("secure-statistics", 0.9 * EQ_3 + 0.1 * (2 + 1)),
        ("secure-kl", 0.9 * EQ_3 + 0.1 * (np.log(2) + (1 + 4) / 8 - 0.5)),
    ],
)
def test_each_loss_on_a_worked_example(loss, expected):
    assert float(batch_loss(loss, DISTANCES, 1.0, np.array([1, 0]))) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("validation", "finished"), [([], False), ([3, 2, 2], False), ([3, 2, 2, 2], True), ([5, 4, 3, 2, 1], True)]
)
def test_training_stops_when_patience_or_epochs_run_out(validation, finished):
    assert PaperRecipe(epochs=5, patience=2).is_finished([(0, loss) for loss in validation]) is finished


def test_anchors_come_from_the_first_thirty_seconds_and_positives_from_the_rest(tmp_path):
    write_people(tmp_path, 2)
    entries = read_manifest(tmp_path / "people.csv")
    windows = collect_windows(entries)
    # Of two recordings of 20 s, windows every 0.5 s: all 31 of the first, 11 more up to 30 s, and 11 after it.
    assert (windows.anchors_per_person.tolist(), windows.others_per_person.tolist()) == ([42, 42], [11, 11])
    raw = read_recording(entries[0].path).cut(0, 5).samples
    assert np.corrcoef(windows.signals[0, ::4, 0], raw[::5])[0, 1] > 0.98
    with pytest.raises(UsageError, match="35 s of clean ECG"):
        collect_windows(entries[::2])


def test_a_triplet_is_an_anchor_a_later_window_of_that_person_and_a_strangers():
    people, is_anchor = np.array([0, 0, 0, 1, 1, 1, 2, 2]), np.array([1, 1, 0, 1, 0, 0, 1, 0], bool)
    windows = Windows(np.empty(8), np.array([2, 1, 1]), np.array([1, 2, 1]))
    triplets = draw_triplets(np.random.default_rng(0), windows, 500)
    anchor, positive, negative = people[triplets.windows.T]
    assert (anchor == positive).all()
    assert (anchor != negative).all()
    assert (is_anchor[triplets.windows] == [True, False, False]).all()
    assert len(np.unique(triplets.windows)) == 8
    assert (triplets.keys[:, 0] != triplets.keys[:, 1]).mean() == pytest.approx(0.5, abs=0.02)
