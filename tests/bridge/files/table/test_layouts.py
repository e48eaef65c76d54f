"""However a table is saved, it gives the same samples."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files.table import clock
from edge_auth_bridge.protocols.lines import LineDecoder


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def continental(text):
    return text.replace(",", ";").replace(".", ",")


SAVED_AS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank rows": lambda text: text.replace("\n", "\n\n \n"),
    "rows of separators": lambda text: text + ",,\n,,\n",
    "title and footer": lambda text: f"Visit 2, 1 May\nExported,2024\n\n{text}End of 1 file\n",
    "code fence": lambda text: f"```csv\n{text}```\n",
    "legacy encoding": lambda text: f"Gerät 1\n{text}".encode("cp1252"),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned with spaces": each_line(lambda line: "".join(cell.rjust(12) for cell in line.split(","))),
    "space after comma": lambda text: text.replace(",", ", "),
    "trailing separator": each_line(lambda line: line + ","),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "decimal commas": continental,
    "decimal commas and spaces": lambda text: continental(text).replace(";", " "),
    "quoted decimal commas": each_line(lambda line: '"' + continental(line).replace(";", '","') + '"'),
    "thousands points": lambda text: re.sub(r"(\d)(\d{3},)", r"\1.\2", continental(text)),
    "thousands spaces": lambda text: re.sub(r"(\d)(\d{3},)", "\\1\u00a0\\2", continental(text)),
    "typographic minus": lambda text: text.replace("-", "\u2212"),
    "columns reversed": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "column of text": each_line(lambda line: f"{line};note".replace(",", ";")),
}


@pytest.mark.parametrize("header", ["", "time_s,ecg\n", "Time,ECG\ns,mV\n"])
@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_timed_table(read, microvolts, header, saved_as):
    text = header + "".join(f"{index / 250:.3f},{value:.3f}\n" for index, value in enumerate(microvolts))
    recording = read(SAVED_AS[saved_as](text))
    assert recording.rate_hz == 250
    assert_array_equal(recording.samples, microvolts)


@pytest.mark.parametrize("header", ["", "ecg\n"])
@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_one_column(read, microvolts, header, saved_as):
    text = header + "".join(f"{value}\n" for value in microvolts)
    assert_array_equal(read(SAVED_AS[saved_as](text), rate_hz=250).samples, microvolts)


@pytest.mark.parametrize("mark", [",", "."])
def test_thousands_marks_in_whole_numbers_are_not_decimals(read, microvolts, mark):
    whole = np.rint(microvolts).astype(int)
    assert_array_equal(read([f"{value:,}".replace(",", mark) for value in whole], rate_hz=250).samples, whole)


def test_decimal_commas_in_a_narrow_range_are_not_two_columns(read, counts):
    volts = np.round(1.2 + counts / 1500, 3)
    assert_array_equal(read([str(value).replace(".", ",") for value in volts], rate_hz=250).samples, volts)


@pytest.mark.parametrize("row", ["{}", "[{}]", "Title\necg,{},\n"])
@pytest.mark.parametrize("separator", [",", ", "])
def test_one_long_row(read, counts, row, separator):
    assert_array_equal(read(row.format(separator.join(map(str, counts))), rate_hz=250).samples, counts)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("'Elapsed time','ECG I'\n'hh:mm:ss.mmm','mV'", "'0:{s:06.3f}',{count}"),
        ("Time,ECG", "Wed May 01 10:00:{s:09.6f} 2024,{count}"),
        ("", "[2024-05-01 10:00:{s:06.3f}] ECG: {count}"),
        ('"time","ecg"', '"{n}",{s:.3f},{count}'),
        ("ecg,sampling_rate", "{count},250"),
        ("fs=250", "b'{count}\\r\\n'"),
    ],
)
def test_what_loggers_write(read, counts, header, row):
    recording = read([header, *(row.format(n=n, s=n / 250, count=count) for n, count in enumerate(counts))])
    assert recording.rate_hz == 250
    assert_array_equal(recording.samples, counts)


@pytest.mark.parametrize("form", ["ecg:{}|,bpm:72|", "ECG = {}| BPM = 72|", '{{"ecg":{}|,"bpm":72|}}'])
def test_a_label_that_only_some_lines_have_costs_no_sample(read, counts, form):
    start, further, end = form.split("|")
    lines = [(start + further * (n % 200 == 0) + end).format(count) for n, count in enumerate(counts)]
    assert_array_equal(read(lines, rate_hz=250).samples, counts)
    heard = LineDecoder().feed("\n".join(["", *lines, ""]).encode()).rows[1:, 0]
    assert_array_equal(heard, counts)


def test_plotter_labels_name_the_channels(read, counts):
    lines = [f"bpm:{60 + index % 7},ecg:{count}" for index, count in enumerate(counts)]
    assert_array_equal(read(["ready", *lines], rate_hz=250).samples, counts)


@pytest.mark.parametrize("cell", ["!", "nan", "inf", "#N/A", "Leads off!", "51\x0023", "512;513"])
def test_an_unreadable_sample_keeps_its_place(read, counts, cell):
    expected = counts.astype(float)
    expected[700] = np.nan
    assert_array_equal(read([*counts[:700], cell, *counts[701:]], rate_hz=250).samples, expected)


def test_a_sketchs_messages_are_not_samples(read, counts):
    assert_array_equal(read([*counts[:700], "BPM: 72", *counts[700:]], rate_hz=250).samples, counts)


def test_a_log_that_is_mostly_lead_off(read, counts):
    samples = read(["!"] * 20_000 + list(counts), rate_hz=250).samples
    assert np.isnan(samples[:20_000]).all()
    assert_array_equal(samples[20_000:], counts)


def test_numbers_in_an_unknown_style_are_refused_by_line(read, microvolts):
    lines = ["ecg", 1, *(f"({-value})" if value < -50 else value for value in microvolts)]
    first = next(number for number, line in enumerate(lines, 1) if str(line).startswith("("))
    with pytest.raises(FileError, match=f"line {first} "):
        read(lines, rate_hz=250)


def test_a_unit_may_follow_each_value_but_must_not_change(read, counts):
    recording = read(["time,ecg", *(f"{4 * index} ms,{count} mV" for index, count in enumerate(counts))])
    assert recording.rate_hz == 250
    assert_array_equal(recording.samples, counts)
    with pytest.raises(FileError, match="not a plain number"):
        read([f"{count / 1000} V" if count > 520 else f"{count} mV" for count in counts], rate_hz=250)


def test_blocks_join_without_loss(read, counts, monkeypatch):
    monkeypatch.setattr(clock, "_PART_ROWS", 700)
    monkeypatch.setattr(clock, "_WAITING_ROWS", 100)
    recording = read(f"{4 * index},{count}" for index, count in enumerate(counts))
    assert_array_equal(recording.samples, counts)


def test_a_note_beyond_the_last_column_shifts_no_later_row(read, counts):
    rows = [f"{index * 4},{count}" for index, count in enumerate(counts)]
    rows[100] += ",sneezed"
    assert_array_equal(read("\n".join(["time_ms,ecg", *rows]).encode()).samples, counts)
