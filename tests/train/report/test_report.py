import json
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from edge_auth.model.bundle import default_bundle
from edge_auth_bridge.files import write_recording
from edge_auth_bridge.recording import Recording
from edge_auth_train.cli import main
from tests.train.protection.small import shrink, write_people

pytest.importorskip("sklearn")
pytest.importorskip("matplotlib")

from edge_auth_train.report.verdicts import judge

MARKUP = "<img src=x onerror=alert(1)>{{7*7}}"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    shrink(monkeypatch)


def report(protocol, *options):
    out = protocol.parent / "out"
    assert main(["report", str(protocol), "--data", str(protocol.parent), "--out", str(out), *map(str, options)]) == 0
    return json.loads((out / "report.json").read_text()), (out / "report.html").read_text()


def test_the_page_stands_alone_and_users_text_stays_text(tmp_path, capsys):
    protocol = write_people(tmp_path, 4, f"{MARKUP}.csv")
    write_recording(tmp_path / "flat.csv", Recording(np.zeros(5000), 250))
    with protocol.open("a") as file:
        file.write("\nenrol,absent,flat.csv\nprobe,absent,0-1.csv\nprobe,person 1,flat.csv")
    (tmp_path / "own.bundle").write_bytes(replace(default_bundle(), credit="<script>alert(2)</script>").to_bytes())

    figures, page = report(protocol, "--model", tmp_path / "own.bundle", "--json")

    assert json.loads(capsys.readouterr().out) == figures
    assert figures["refused"] == pytest.approx(100 * 2 / 18)
    assert figures["outputs"]["fnmr_at_fmr_1"] >= figures["refused"] - 1e-9
    assert figures["linker_eer"] > 40
    assert 0 < figures["d_sys"] < 0.2
    assert 0 < figures["d_sys_shuffled"] < 0.2
    accepts_nobody = figures | {"revoked": figures["revoked"] | {"control": 0}}
    assert [judge(each)[3].result for each in (figures, accepts_nobody)] == ["met", "inconclusive"]
    parsed = Tags(page)
    assert MARKUP in parsed.text
    assert "<script>alert(2)</script>" in parsed.text
    assert f"{figures['eer']:.1f}%" in parsed.text
    assert not {"script", "link", "a", "iframe"} & {tag for tag, _ in parsed.tags}
    images = [attributes for tag, attributes in parsed.tags if tag == "img"]
    assert len(images) == 10
    assert all(image["src"].startswith("data:image/svg+xml") and image["alt"] for image in images)
    assert not re.search(r"person \d|absent", page)


def test_a_design_whose_key_does_nothing_fails_every_claim_of_protection(tmp_path, monkeypatch):
    monkeypatch.setattr("edge_auth_train.protection.study.KEY_BYTES", 0)
    figures, _ = report(write_people(tmp_path, 8))
    assert [verdict["result"] for verdict in figures["verdicts"][:4]] == ["not met"] * 4


@pytest.mark.parametrize(
    ("people", "out", "message"), [(3, "out", "at least 4 people"), (4, "0-0.csv", "Cannot write")]
)
def test_what_cannot_be_reported_is_refused_in_words(tmp_path, capsys, people, out, message):
    protocol = write_people(tmp_path, people)
    assert main(["report", str(protocol), "--data", str(tmp_path), "--out", str(tmp_path / out)]) == 2
    assert message in capsys.readouterr().err


def test_the_report_needs_no_tensorflow():
    code = "import sys, edge_auth_train.report.page; sys.exit(bool({'tensorflow', 'keras'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
