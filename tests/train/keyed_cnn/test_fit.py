import csv
import json
import re

import numpy as np
import pytest

from edge_auth.errors import BundleError
from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth_train.cli import main
from edge_auth_train.data.public import heartprint
from edge_auth_train.run import Trained
from tests.train.own_recordings import write_people

pytest.importorskip("tensorflow", reason="training needs the train extra")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("own"), range(8))


def fit(own, out, *options):
    return main(["fit", "--manifest", str(own / "manifest.csv"), "--out", str(out), "--steps", "12", *options])


@pytest.fixture(scope="module")
def run(own):
    assert fit(own, own / "run") == 0
    return own / "run"


def test_an_interrupted_run_resumes_to_the_same_weights(own, run, tmp_path, monkeypatch):
    from edge_auth_train.keyed_cnn import fit as loop

    draw, drawn = loop.Batches.draw, []

    def interrupted(self, rng, pairs):
        drawn.append(pairs)
        if len(drawn) == 8:
            raise KeyboardInterrupt
        return draw(self, rng, pairs)

    monkeypatch.setattr(loop, "_SAVE_EVERY", 5)
    monkeypatch.setattr(loop.Batches, "draw", interrupted)
    assert fit(own, tmp_path) == 130
    assert fit(own, tmp_path) == 0
    assert drawn.count(loop.Recipe.pairs_per_batch) == 8 + 12 - 5
    for whole, resumed in zip(*(Trained.load(f).network.get_weights() for f in (run, tmp_path)), strict=True):
        np.testing.assert_array_equal(whole, resumed)


def test_other_settings_do_not_overwrite_a_run(own, run, capsys):
    assert fit(own, run, "--seed", "1") == 2
    assert "other settings" in capsys.readouterr().err


@pytest.mark.parametrize("prefix", ["p", "someone-"])
def test_export_refuses_a_protocol_of_training_people_under_any_name(own, run, tmp_path, capsys, prefix):
    (protocol := tmp_path / "seen.csv").write_text(
        re.sub(r",p(?=\d)", f",{prefix}", (own / "protocol.csv").read_text())
    )
    out = tmp_path / "own.bundle"
    assert main(["export", str(run), "--protocol", str(protocol), "--data", str(own), "--out", str(out)]) == 2
    assert "8 of the people in seen were trained on" in capsys.readouterr().err
    assert not out.exists()


def test_fine_tuning_starts_from_the_shipped_network(own, tmp_path):
    assert fit(own, tmp_path, "--fine-tune") == 0
    trained, shipped = Trained.load(tmp_path), default_bundle().network
    key = np.ones((1, shipped.key_length), np.float32)
    for signal in trained.inputs[:20]:
        tuned, rounded = trained.features(signal[None], key), shipped.features(signal, shipped.quantise_keys(key > 0))
        assert np.corrcoef(tuned, rounded)[0, 1] > 0.9
    assert "PTB-XL" in trained.credit


def test_export_gives_a_calibrated_bundle_that_scores(run, tmp_path, capsys):
    own = write_people(tmp_path, range(10, 18))
    protocol, model = str(own / "protocol.csv"), str(tmp_path / "own.bundle")
    assert main(["export", str(run), "--protocol", protocol, "--data", str(own), "--out", model, "--json"]) == 0
    exported = json.loads(capsys.readouterr().out)
    assert exported["model"] == Bundle.load(model).id
    assert main(["score", protocol, "--data", str(own), "--model", model, "--out", f"{model}.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["fmr"] <= 1


def test_a_network_that_rounding_damages_is_refused(run):
    from edge_auth_train.export.int8 import convert

    trained = Trained.load(run)
    first, second = [layer for layer in trained.network.layers if "conv" in layer.name][:2]
    # One filter a thousand times too large leaves the float output as it was, and the others no int8 steps.
    (kernel, bias), (following, following_bias) = first.get_weights(), second.get_weights()
    kernel[..., 0] *= 1000
    bias[0] *= 1000
    following[:, 0] /= 1000
    first.set_weights([kernel, bias])
    second.set_weights([following, following_bias])
    with pytest.raises(BundleError, match="cosine"):
        convert(trained)


def test_one_key_keeps_distances_and_two_keys_destroy_them():
    from edge_auth_train.keyed_cnn.network import EMBEDDING, ROUNDS, TILES, bind

    rng = np.random.default_rng(0)
    embeddings = rng.normal(1, 1, (20, EMBEDDING)).astype("float32")
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    keys = rng.choice([-1.0, 1.0], (2, 1, ROUNDS * TILES * EMBEDDING)).astype("float32")
    first, second = (np.asarray(bind(embeddings, key)) for key in keys)
    np.testing.assert_allclose(first @ first.T / TILES, embeddings @ embeddings.T, atol=1e-5)
    assert np.abs(first @ second.T / TILES).max() < 0.15


def test_the_loss_punishes_a_network_that_ignores_its_key():
    from edge_auth_train.keyed_cnn.loss import secure_triplet_loss

    features, people = np.tile(np.eye(8, dtype="float32")[:4], (2, 1)), np.tile(np.arange(4), 2)
    keyed = secure_triplet_loss(features, np.roll(features, 4, axis=1), people, 0.0, 0.05)
    assert keyed < 0.01 < 0.5 < secure_triplet_loss(features, features, people, 0.0, 0.05)


def test_only_the_training_people_of_heartprint_are_read(shared, data):
    with (shared / "data" / "heartprint-split.csv").open() as file:
        training = {row["subject"] for row in csv.DictReader(file) if row["part"] == "train"}
    assert {entry.path.parent.name for entry in heartprint(data)} == training
