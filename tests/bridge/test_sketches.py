"""What public sketches print gives the same samples in a file and on a port."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge_auth_bridge.files import read_recording
from edge_auth_bridge.protocols.lines import LINES, LineDecoder
from edge_auth_bridge.protocols.table import recognise
from edge_auth_bridge.simulator.person import simulate
from tests.bridge.channels.columns import to_counts

COUNTS = to_counts(simulate(1, 6), 250)


def printed(form, counts=COUNTS, start=0):
    rows = enumerate(counts, start)
    return "".join(form.format(n=n, ms=4 * n, v=count, other=900 + n // 9 % 5) + "\n" for n, count in rows)


@pytest.fixture
def both(tmp_path):
    """The samples in a file, and the first column on a port."""

    def read(text):
        data = text.replace("\n", "\r\n").encode()
        (tmp_path / "log").write_bytes(data)
        assert recognise(data[:2048], [LINES])
        heard = LineDecoder().feed(b"\n" + data).rows[:, 0]
        return read_recording(tmp_path / "log", rate_hz=250).samples, heard[np.isfinite(heard).argmax() :]

    return read


@pytest.mark.parametrize(
    "form",
    [
        "{ms}:{v}",
        "{n}:{v}",
        "{ms}: {v}",
        "{ms}:{v}:7",
        "S{v}",
        "T{ms}E{v}",
        "#{v}",
        "<{ms},{v}>",
        "${v} {other};",
        "{v}#72#0",
        "{ms}_{v}",
        "{v} counts",
        "{ms} {v} normal",
        "Sample {n}: {v}",
        "ecg[{n}] = {v}",
        "EKG:{v},t:4",
        "DATA,TIME,{ms},{v}",
        "ECG:\n{v}",
        "ECG: {v}\n-----------",
        "Leads connected\n{v}",
        "Lead 1: {v}\nLead 2: {other}",
        "ECG,{v}\nPPG,{other}",
        "\x1b[0;32mecg: {v}\x1b[0m",
    ],
)
def test_a_form_of_line(both, form):
    for samples in both(printed(form)):
        assert_array_equal(samples[-1400:], COUNTS[-1400:])
        assert len(samples) <= len(COUNTS)


@pytest.mark.parametrize(
    ("form", "other", "every"),
    [
        ("S{v}", "B72\nQ833", 200),
        ("{v}", "72 BPM", 200),
        ("ECG,{v}", "HR,72", 200),
        (">ecg:{v}", ">ppg:900", 2),
        (">ecg:{v}", ">ppg:900\n>ppg:901\n>ppg:902", 1),
    ],
)
def test_other_figures_between_the_readings_are_no_samples(both, form, other, every):
    text = "".join(f"{printed(form, COUNTS[at : at + every])}{other}\n" for at in range(0, len(COUNTS), every))
    for samples in both(text):
        assert_array_equal(samples, COUNTS)


@pytest.mark.parametrize(
    ("on", "off"),
    [
        ("ECG={v} elec=OK", "ECG={v} elec=OFF"),
        ('{{"ecg":{v},"status":"ok"}}', '{{"ecg":{v},"status":"leads_off"}}'),
        ("ecg:{v},lead_plus:0", "ecg:{v},lead_plus:1"),
        ("{v}", "Electrodos desconectados"),
        ("S{v}", "!"),
    ],
)
def test_a_report_of_lead_off(both, on, off):
    text = printed(on, COUNTS[:700]) + printed(off, COUNTS[700:800]) + printed(on, COUNTS[800:])
    for samples in both(text):
        assert_array_equal(samples, np.where(np.arange(len(COUNTS)) // 100 == 7, np.nan, COUNTS))


@pytest.mark.parametrize("size", [4, 5, 10, 50])
def test_packets_under_mains_hum(both, size):
    counts = COUNTS + np.rint(60 * np.sin(2 * np.pi * np.arange(len(COUNTS)) / 5 + 1)).astype(int)
    for samples in both("".join(f"{','.join(map(str, row))}\n" for row in counts.reshape(-1, size))):
        assert_array_equal(samples, counts)


@pytest.mark.parametrize("flags", ["", "|np"])
def test_teleplot_may_put_several_points_in_a_line(tmp_path, flags):
    points = printed("{ms}:{v}", start=1000).split()
    data = "".join(f">ecg:{';'.join(points[at : at + 5])}{flags}\r\n" for at in range(0, len(points), 5)).encode()
    (tmp_path / "log").write_bytes(data)
    assert_array_equal(read_recording(tmp_path / "log").samples, COUNTS)
    assert recognise(data[:2048], [LINES])
    assert_array_equal(LineDecoder().feed(b"\n" + data).rows[1:, 0], COUNTS)
