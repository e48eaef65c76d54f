import json

import numpy as np
import pytest

from edge_auth_train.cli import main
from tests.train.own_recordings import write_people

pytest.importorskip("matplotlib")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = write_people(tmp_path_factory.mktemp("own"), range(4))
    assert (
        main(["score", str(folder / "protocol.csv"), "--data", str(folder), "--out", str(folder / "scores.csv")]) == 0
    )
    return folder


def report(own, tmp_path, *options):
    code = main(["report", str(own / "protocol.csv"), *map(str, options), "--out", str(tmp_path / "out")])
    return json.loads((tmp_path / "out/report.json").read_text()) if code == 0 else None


def test_scores_give_their_known_error_rates(own, tmp_path):
    # Two of twelve owners' probes are refused, and nothing else is wrong.
    rows = [
        f"{probe};p{claimed};{'' if probe in (0, 5) else '0,1' if probe // 3 == claimed else '0,9'}"
        for probe in range(12)
        for claimed in range(4)
    ]
    (scores := tmp_path / "<b>.csv").write_text("\n".join(["probe;claimed;distance", *rows]))
    figures = report(own, tmp_path, "--scores", scores)
    assert figures["fnmr_at_fmr_1"] == figures["refused"] == pytest.approx(100 / 6)
    assert "<b>" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[:-1], "lacks 1 pairs"),
        (lambda lines: [*lines, lines[1]], "has a distance already"),
        (lambda lines: [*lines, "99,p0,1,0"], "from 0 to 11"),
        (lambda lines: [*lines, "1,zed,1,0"], "no subject 'zed'"),
        (lambda lines: [lines[0], "0,p0,near,0"], "'near'"),
    ],
)
def test_faulty_scores_are_refused_with_the_cause(own, tmp_path, capsys, change, message):
    assert report(own, tmp_path, "--scores", own / "scores.csv")
    (scores := tmp_path / "scores.csv").write_text("\n".join(change((own / "scores.csv").read_text().splitlines())))
    assert report(own, tmp_path, "--scores", scores) is None
    assert message in capsys.readouterr().err


def test_embeddings_are_measured_by_cosine_and_through_the_bits(own, tmp_path, capsys):
    rng = np.random.default_rng(0)
    embeddings = rng.normal(size=(4, 32)).repeat(4, axis=0) + rng.normal(0, 0.1, (16, 32))
    embeddings[1] = np.nan
    np.save(path := tmp_path / "mine.npy", embeddings)
    measures = report(own, tmp_path, "--embeddings", path)["measures"]
    assert [each["fnmr_at_fmr_1"] for each in measures.values()] == pytest.approx([100 / 12] * 2)

    np.save(path, embeddings[1:])
    assert report(own, tmp_path, "--embeddings", path) is None
    assert "has 16 rows" in capsys.readouterr().err
    assert report(own, tmp_path, "--embeddings", own / "scores.csv") is None
