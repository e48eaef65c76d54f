"""Files and serial streams from public projects, which were once refused or misread."""

import csv
import json
from itertools import accumulate

import numpy as np
import pytest

from edge_auth.cli.main import main
from edge_auth.doctor import diagnose, examine
from edge_auth.source import Source
from edge_auth_bridge.files import read_recording
from tests.bridge.port.test_follower import hear
from tests.bridge.port.wire import Wire, side_by_side
from tests.conftest import SHARED

FOLDER = SHARED / "field" / "reports"
LISTING = FOLDER / "SOURCES.tsv"
REPORTS = list(csv.DictReader(LISTING.read_text().splitlines(), delimiter="\t")) if LISTING.exists() else []
STREAMS = [report for report in REPORTS if report["file"].startswith("port_")]
FILES = [report for report in REPORTS if report not in STREAMS]

pytestmark = pytest.mark.skipif(not REPORTS, reason="the field reports are not in ../shared")


def each(reports):
    return pytest.mark.parametrize("report", reports, ids=[report["file"] for report in reports])


def assert_is_as_listed(found, report, rate_tolerance):
    assert found["usable"], found["verdict"]
    assert found["rate_hz"] == pytest.approx(float(report["rate_hz"]), rel=rate_tolerance)
    assert found["heart_rate_bpm"] == pytest.approx(float(report["heart_rate_bpm"]), rel=0.1)


@each(FILES)
def test_a_file_is_usable(report, capsys):
    if report["file"].endswith(".mat"):
        pytest.importorskip("pymatreader")
    options = ["--file", str(FOLDER / report["file"])]
    if "asks which recording" in report["expected"]:
        assert main(["doctor", *options]) == 2
        assert "3 recordings. With --recording" in capsys.readouterr().err
        options += ["--recording", "1"]
    assert main(["doctor", "--json", *options]) == 0
    printed = capsys.readouterr()
    assert printed.err == ""
    assert_is_as_listed(json.loads(printed.out), report, 2e-4)
    assert main(["enroll", "ann", *options]) == 0
    if "agree" in report["expected"]:
        assert main(["verify", "ann", *options]) == 0


@pytest.mark.parametrize("name", ["packets_out_of_order.txt", "polar_packets_two_clocks.csv"])
def test_packets_leave_no_gaps(name):
    rows = sum(line[0].isdigit() for line in (FOLDER / name).read_text().splitlines())
    samples = read_recording(FOLDER / name).samples
    assert (len(samples), np.isfinite(samples).sum()) == (rows, rows)


def lines_of(report):
    return (FOLDER / report["file"]).read_bytes().splitlines(keepends=True)


@each(STREAMS)
def test_a_stream_gives_the_same_on_a_port_as_in_a_file(report):
    rate_hz = float(report["rate_hz"])
    heard = hear([(at / rate_hz, line.decode()) for at, line in enumerate(lines_of(report))])
    assert_is_as_listed(examine(heard).to_dict(), report, 2e-3)
    saved = read_recording(FOLDER / report["file"], rate_hz=rate_hz).samples
    assert heard.samples[-2000:].tobytes() in saved.tobytes()


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    def diagnosed(report):
        data, ends, sent = b"".join(lines_of(report)), [0, *accumulate(map(len, lines_of(report)))], 0

        def board(_, now_s):
            nonlocal sent
            start, sent = sent, ends[min(int(now_s * float(report["rate_hz"])), len(ends) - 1)]
            return data[start:sent]

        with Wire(board, baud=9600 if "9600" in report["file"] else 115200) as wire:
            return diagnose(Source(port=wire.port), seconds=9, store=home).to_dict()

    home = tmp_path_factory.mktemp("home")
    return side_by_side({report["file"]: lambda report=report: diagnosed(report) for report in STREAMS}, home)


@each(STREAMS)
def test_a_stream_is_usable_with_the_port_alone(live, report):
    assert_is_as_listed(live[report["file"]].result(), report, 0.01)
