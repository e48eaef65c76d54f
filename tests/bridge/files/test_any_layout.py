"""One known recording, written in random layouts, comes back with the same samples and rate, or is refused."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.protocols.lines import LineDecoder
from edge_auth_bridge.simulator.person import simulate

QUICK = settings(suppress_health_check=list(HealthCheck))

STAMPS = {
    "time_s": lambda n, hz: np.round(n / hz, 6),
    "millis": lambda n, hz: 5000 + n * 1000 // hz,
    "timestamp": lambda n, hz: 1_700_000_000_000 + n * 1000 // hz,
    "time_us": lambda n, hz: n * 1_000_000 // hz,
}
BESIDE = {
    "sample": lambda n: 2 * n,
    "seq": lambda n: n % 10,
    "index": lambda n: n + 1,
    "ecg_status": lambda n: n // 700 % 3,
    "ecg_gain": lambda n: 0 * n + 6,
    "bpm": lambda n: 70 + n // 300 % 4,
    "leads_off": lambda n: 0 * n,
}


@dataclass
class Known:
    """Columns by name, with the ECG among them."""

    rate_hz: int
    columns: dict
    name: str

    @property
    def samples(self):
        return self.columns[self.name]

    @property
    def is_timed(self):
        return bool(STAMPS.keys() & self.columns.keys())

    def rows(self):
        return zip(*(column.tolist() for column in self.columns.values()), strict=True)

    def check(self, recording):
        assert recording.rate_hz == pytest.approx(self.rate_hz, rel=2e-3)
        assert_allclose(recording.samples, self.samples, rtol=1e-9)


@st.composite
def recordings(draw, most_beside=2, stamps=tuple(STAMPS)):
    rate_hz = draw(st.sampled_from([130, 250, 360, 500]))
    wave = simulate(draw(st.integers(1, 3)), 8, rate_hz).samples[: 8 * rate_hz // 40 * 40]
    wave = (wave - np.median(wave)) / np.ptp(wave)
    scales = [np.rint(512 + 400 * wave).astype(int), np.round(1500 * wave, 1), np.round(1.5 * wave, 3) + 0.0]
    n, name = np.arange(len(wave)), draw(st.sampled_from(["ecg", "ECG", "ecg_uV", "value"]))
    columns = {name: draw(st.sampled_from(scales))}
    columns |= {key: STAMPS[key](n, rate_hz) for key in draw(st.lists(st.sampled_from(stamps), max_size=1))}
    columns |= {key: BESIDE[key](n) for key in draw(st.lists(st.sampled_from(sorted(BESIDE)), max_size=most_beside))}
    if name == "value":
        columns = {key: column for key, column in columns.items() if "ecg" not in key}
    return Known(rate_hz, {key: columns[key] for key in draw(st.permutations(list(columns)))}, name)


def spelled(value):
    return np.format_float_positional(value, trim="0") if isinstance(value, float) else str(value)


def labelled(form, gap):
    return lambda row: gap.join(form.format(name, spelled(value)) for name, value in row.items())


SKETCHES = [
    json.dumps,
    lambda row: json.dumps({"device": "a 1", "data": row}, separators=(",", ":")),
    labelled("{}:{}", ","),
    labelled("{}: {}", "\t"),
    labelled("{} = {}", " | "),
    labelled("{}={}", " "),
    labelled(">{}:{}", "\n"),
    labelled("{}: {}", "\n"),
    lambda row: ">" + labelled("{}:{}", ",")(row),
]


def saved(draw, lines, known):
    above = draw(st.sampled_from([[], ["Session of 1 May 2024"], ["# Board v2.1", "Heart rate: 104 bpm"]]))
    rate = draw(st.sampled_from(["# Sample rate: {} Hz", "fs={}", "Sampling frequency (Hz);{}.0"]))
    stated = [rate.format(known.rate_hz)] * (not known.is_timed or draw(st.booleans()))
    text = "\n".join([*above, *stated, *lines]) + draw(st.sampled_from(["", "\n", "\n\nDone\n"]))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\n\n"])))


@QUICK
@given(recordings(), st.data())
def test_a_table_with_any_separators(read, known, data):
    width = len(known.columns)
    gaps = data.draw(st.lists(st.sampled_from([",", ", ", ";", "\t", " ", " | "]), min_size=1, max_size=2))
    gaps = [gaps[at % len(gaps)] for at in range(width - 1)] + [""]
    mark = data.draw(st.sampled_from("..,"))

    def line(cells):
        return "".join(cell + gap for cell, gap in zip(cells, gaps, strict=True))

    header = [line(known.columns)] * data.draw(st.booleans())
    lines = [*header, *(line(spelled(value).replace(".", mark) for value in row) for row in known.rows())]
    try:
        known.check(read(saved(data.draw, lines, known)))
    except FileError:
        # Only these can be read in two ways.
        assert not header or (mark == "," and any("," in gap for gap in gaps))


@QUICK
@given(recordings(), st.sampled_from(SKETCHES), st.data())
def test_labelled_lines_in_a_file(read, known, sketch, data):
    lines = [sketch(dict(zip(known.columns, row, strict=True))) for row in known.rows()]
    known.check(read(saved(data.draw, lines, known)))


@settings(QUICK, max_examples=25)
@given(recordings(stamps=("time_s",)), st.sampled_from(SKETCHES), st.integers(50, 5000))
def test_the_same_lines_on_a_port(known, sketch, piece_bytes):
    data = "".join(f"{sketch(dict(zip(known.columns, row, strict=True)))}\r\n" for row in known.rows()).encode()
    decoder = LineDecoder()
    blocks = [decoder.feed(data[at : at + piece_bytes]).rows for at in range(0, len(data), piece_bytes)]
    heard = np.concatenate([rows[:, decoder.names.index(known.name)] for rows in blocks if np.isfinite(rows).any()])
    # A peak that leaps up from the baseline may be taken for a damaged line.
    assert np.isfinite(heard[-900:]).mean() > 0.99
    errors = [np.nanmax(np.abs(heard[-900:] - known.samples[-900 - lag :][:900])) for lag in (0, 1)]
    assert min(errors) < 0.01 * np.ptp(known.samples)


PACKETS = [
    ("time_ms,ecg", lambda stamp, cells: f"{stamp},{','.join(cells)}"),
    ("time_ms,ecg,battery", lambda stamp, cells: f'{stamp},"{",".join(cells)}",87'),
    ("time_ms,ecg", lambda stamp, cells: f'{stamp},"[{", ".join(cells)}]"'),
    ("time_ms;ecg", lambda stamp, cells: f"{stamp};{' '.join(cells)}"),
    ("", lambda stamp, cells: f'{{"t":{stamp},"ecg":[{",".join(cells)}],"hr":70}}'),
    ("time_ms,ecg", lambda stamp, cells: "\n".join(f"{stamp},{cell}" for cell in cells)),
]


@QUICK
@given(recordings(0), st.sampled_from(PACKETS), st.sampled_from([4, 5, 8, 20, 40]), st.data())
def test_packets_of_samples_with_a_swapped_pair(read, known, packets, size, data):
    header, packet = packets
    cells = np.array([spelled(value) for value in known.samples.tolist()]).reshape(-1, size)
    lines = [packet(1000 + at * size * 1000 // known.rate_hz, row) for at, row in enumerate(cells.tolist())]
    at = data.draw(st.integers(2, len(lines) - 4))
    lines[at : at + 2] = lines[at : at + 2][:: data.draw(st.sampled_from([1, -1]))]
    known.check(read([header, *lines]))


@QUICK
@given(recordings(0), st.sampled_from([1, 5, 20, 73]), st.sampled_from([0.002, 0.01, 0.04]), st.data())
def test_a_hosts_stamps_make_no_gaps_and_yield_to_the_devices(read, known, size, delay_s, data):
    sent_s = (np.arange(len(known.samples)) // size + 1) * size / known.rate_hz
    delays_s = np.random.default_rng(data.draw(st.integers(0, 99))).exponential(delay_s, len(sent_s))
    host_s = np.maximum.accumulate(sent_s + np.repeat(delays_s, size)[: len(sent_s)]) + 1e-5 * np.arange(len(sent_s))
    columns = {data.draw(st.sampled_from(["host_time", "time"])): 1.7e9 + host_s - 1e-5 * np.arange(len(sent_s)) * 0.9}
    if has_device_clock := data.draw(st.booleans()):
        columns["t"] = 1000 * sent_s
    rows = zip(*(np.round(column, 6).tolist() for column in columns.values()), known.samples.tolist(), strict=True)
    recording = read([",".join([*columns, "ecg"]), *(",".join(map(spelled, row)) for row in rows)])
    assert recording.rate_hz == pytest.approx(known.rate_hz, rel=1e-3 if has_device_clock else 0.02)
    assert_allclose(recording.samples, known.samples)
