"""`fit --recipe paper` and `export` on simulated people, who prove the plumbing only."""

import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from edge_auth.cli.main import main as device
from edge_auth.model.bundle import Bundle
from edge_auth.model.polar import Quantiser
from edge_auth_train.cli import main
from edge_auth_train.run import Trained
from tests.train.protection.small import write_people

pytestmark = pytest.mark.skipif(not find_spec("tensorflow"), reason="TensorFlow is not installed")


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("people"), 7).parent


def fit(people, folder, *options):
    arguments = ["--manifest", people / "people.csv", "--out", folder, "--recipe", "paper", "--triplets", 320]
    return ["fit", *map(str, [*arguments, *options])]


def export(people, run, out, *options):
    arguments = [run, "--protocol", people / "protocol.csv", "--data", people, "--out", out]
    return ["export", *map(str, [*arguments, *options])]


@pytest.fixture(scope="module")
def run(people):
    assert main(fit(people, people / "run", "--epochs", 2)) == 0
    return people / "run"


def test_a_resumed_run_ends_where_a_whole_one_does_and_has_learned(people, run, tmp_path):
    for epochs in (1, 2):
        assert main(fit(people, tmp_path, "--epochs", epochs)) == 0
    whole, resumed = Trained.load(run), Trained.load(tmp_path)
    assert resumed.losses == whole.losses
    assert all(map(np.array_equal, resumed.network.get_weights(), whole.network.get_weights()))
    assert whole.losses[1][1] < whole.losses[0][1]


def test_export_is_quiet_and_the_device_runs_its_bundle(people, run, tmp_path):
    arguments = export(people, run, model := tmp_path / "paper.bundle", "--json")
    code = "import sys; from edge_auth_train.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    assert json.loads(done.stdout)["int8_cosine"] > 0.99
    assert Bundle.load(model).quantiser == Quantiser("phase", 3, "long-short")
    assert device(["enroll", "ann", "--file", str(people / "0-0.csv"), "--model", str(model)]) == 0
    assert device(["verify", "ann", "--file", str(people / "3-1.csv")]) == 1


def test_quantiser_and_projection_can_be_chosen(people, run, tmp_path):
    options = ["--quantiser", "magnitude", "--bits", 2, "--projection", "lda", "--features", 4]
    assert main(export(people, run, tmp_path / "model", *options)) == 0
    bundle = Bundle.load(tmp_path / "model")
    assert bundle.quantiser == Quantiser("magnitude", 2, "long-long")
    assert np.shape(bundle.projection.matrix) == (100, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", 5], "--steps is not a setting of the paper recipe"),
        (["--epochs", 0], "whole number from 1 up"),
        (["--loss", "triplet"], "holds a run with other settings"),
    ],
)
def test_fit_refuses_wrong_settings(people, run, capsys, options, message):
    assert main(fit(people, run, *options)) == 2
    assert message in capsys.readouterr().err


def test_fit_names_a_folder_that_it_cannot_write(people, capsys):
    assert main(fit(people, people / "people.csv" / "run")) == 2
    assert "Cannot write in" in capsys.readouterr().err


def test_fit_leaves_a_users_own_manifest_alone(people, tmp_path, capsys):
    (tmp_path / "manifest.csv").write_text("mine")
    assert main(fit(people, tmp_path)) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert (tmp_path / "manifest.csv").read_text() == "mine"


def test_export_names_a_folder_without_a_training(people, tmp_path, capsys):
    assert main(export(people, tmp_path, tmp_path / "model")) == 2
    assert "no finished training" in capsys.readouterr().err


def test_the_report_refuses_the_run_of_another_model(people, run, tmp_path, capsys):
    arguments = [people / "protocol.csv", "--data", people, "--run", run, "--out", tmp_path]
    assert main(["report", *map(str, arguments)]) == 2
    assert "was not exported from that run" in capsys.readouterr().err
