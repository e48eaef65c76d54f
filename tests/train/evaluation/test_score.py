import csv
import subprocess
import sys

import numpy as np
import pytest
from bitarray import bitarray

from edge_auth.matching.template import Template
from edge_auth.model.bundle import default_bundle
from edge_auth_train.cli import main
from edge_auth_train.evaluation import metrics
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.evaluation.robustness import faults
from edge_auth_train.evaluation.scoring import Replay, score
from tests.edge.capture.test_attempt import noise
from tests.train.own_recordings import write_people


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("own"), (1, 2))


def scored(own, tmp_path, text):
    (protocol := tmp_path / "protocol.csv").write_bytes(text.encode())
    code = main(["score", str(protocol), "--data", str(own), "--out", str(tmp_path / "scores.csv")])
    return code, (tmp_path / "scores.csv").read_text() if code == 0 else None


def test_error_rates_of_known_distances():
    genuine, impostor = np.array([1, 2, 3, 6.0]), np.array([4, 7, 8, 9.0])
    assert metrics.eer(genuine, impostor) == 0.25
    assert metrics.fnmr_at(genuine, impostor, 0) == 0.25
    assert metrics.eer(np.array([1, np.inf]), impostor) == 0.5


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: (
            "Our door\n\n" + text.replace("role", " Role ").replace("start_s", "Start (s)").replace("\n", "\n,,\n")
        ),
    ],
)
def test_a_protocol_as_people_save_it_scores_the_same(own, tmp_path, save):
    clean = (own / "protocol.csv").read_text()
    assert scored(own, tmp_path, save(clean)) == scored(own, tmp_path, clean) != (2, None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("enrol,p1", "test,p1", "line 2: the role"),
        (",10,5", ",ten,5", "line 5: start_s"),
        ("enrol,p2", "enrol,p3", "no enrol row"),
        ("2-1.csv", "lost.csv", "lost.csv"),
        ("subject", "who", "header"),
    ],
)
def test_a_bad_protocol_names_the_cause_and_writes_nothing(own, tmp_path, capsys, old, new, message):
    assert scored(own, tmp_path, (own / "protocol.csv").read_text().replace(old, new))[0] == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("scores*"))


def test_refused_probes_and_failed_enrolments_stay_in_as_rejections(own, tmp_path):
    text = (own / "protocol.csv").read_text().replace("2-0.csv,,,", "2-0.csv,,0,4").replace(",10,5", ",10,1")
    rows = list(csv.DictReader(scored(own, tmp_path, text)[1].splitlines()))
    empty = [row for row in rows if not row["distance"]]
    assert (len(rows), len(empty)) == (12, 8)
    assert {row["accepted"] for row in empty} == {"0"}


def test_a_name_cannot_become_a_formula(own, tmp_path):
    assert ",'=1+1," in scored(own, tmp_path, (own / "protocol.csv").read_text().replace("p1", "=1+1"))[1]


def test_scoring_needs_no_tensorflow(own, tmp_path):
    code = "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None; from edge_auth_train.cli import main; "
    arguments = ["score", own / "protocol.csv", "--data", own, "--out", tmp_path / "scores.csv"]
    assert subprocess.run([sys.executable, "-c", code + "sys.exit(main())", *arguments]).returncode == 0


def test_each_fault_changes_the_signal(own):
    protocol = read_protocol(own / "protocol.csv", own)
    clean, sensors = protocol.probes[0].read(), {name: fault.sensor for name, fault in faults(noise(60)).items()}
    for name, sensor in sensors.items():
        poor = protocol.through(sensor).probes[0].read()
        assert (np.array_equal(poor.samples, clean.samples) and poor.rate_hz == clean.rate_hz) == (
            name == "as recorded"
        )
    swapped = protocol.through(sensors["electrodes swapped"])
    np.testing.assert_array_equal(score(default_bundle(), swapped).distance, score(default_bundle(), protocol).distance)


def test_an_impostor_is_no_member_of_the_site_that_decides_their_claims():
    """Subjects 0, 5 and 10 are as alike as twins. Only a site that enrolled all three can know."""
    thresholds, mated = default_bundle().thresholds, np.eye(20, dtype=bool)
    between = np.full((20, 20), thresholds.at(0.4))
    between[np.ix_([0, 5, 10], [0, 5, 10])] = 0.1
    template = Template("", b"", np.empty(0), bitarray())
    margins = Replay(mated, [[template]] * 20, [], between).margins(thresholds, 0.01)
    assert margins[5, 0] <= 0 < margins[1, 0]
