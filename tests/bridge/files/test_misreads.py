"""Files that could pass for something else. Each is read rightly, or refused with its cause."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import read_recording
from tests.bridge.files.formats.test_text_formats import apple_export
from tests.bridge.files.table.test_columns import table


@pytest.mark.parametrize("language", ["en", "de", "ru", "ja"])
@pytest.mark.parametrize("row", ["Height,180", "Average heart rate,104 bpm", "Weight,510 lb"])
def test_other_figures_in_an_apple_header_are_no_rate(read, microvolts, language, row):
    recording = read(f"{row}\n{apple_export(language, microvolts)}")
    assert recording.rate_hz == 511.422
    assert_array_equal(recording.samples, microvolts)


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("margin", [",", ",,", ";", "\t"])
def test_empty_columns_before_an_apple_export(read, microvolts, language, margin):
    recording = read(margin + line for line in apple_export(language, microvolts).split("\n"))
    assert recording.rate_hz == 511.422
    assert_array_equal(recording.samples, microvolts)


@pytest.mark.parametrize("name", ["ecg_status", "ecg_gain", "ECG valid", "ecg_mode"])
@pytest.mark.parametrize("period", [400, 10_000])
def test_a_column_about_the_ecg_is_not_the_ecg(read, counts, name, period):
    n = np.arange(len(counts))
    assert_array_equal(read(table(f"time,{name},ecg_uV", n / 250, n // period % 3, counts)).samples, counts)


@pytest.mark.parametrize("header", ["sample,ecg", "Index,ECG", "x,ecg", ""])
@pytest.mark.parametrize("step", [2, 10])
def test_a_counter_with_a_longer_step_is_no_clock(read, counts, header, step):
    kept = np.arange(len(counts)) // 10 != 70
    lines = table(header, step * np.flatnonzero(kept), counts[kept])
    with pytest.raises(FileError, match="--rate"):
        read(lines)
    assert_array_equal(read(lines, rate_hz=250).samples, np.where(kept, counts, np.nan))
    assert read(["# fs=250", *lines]).rate_hz == 250


@pytest.mark.parametrize("header", ["time,ecg", "time,ecg,note", ""])
@pytest.mark.parametrize("stamp", [lambda n: n / 250, lambda n: 4 * n], ids=["s", "ms"])
@pytest.mark.parametrize("form", ["{:.3f}", "{:.1f}", "{:g}"])
@pytest.mark.parametrize("scale", [1, 0.001])
def test_commas_as_both_decimal_marks_and_separators(read, microvolts, header, stamp, form, scale):
    rows = [f"{stamp(n):g},{form.format(scale * value)}".replace(".", ",") for n, value in enumerate(microvolts)]
    with pytest.raises(FileError, match="decimal"):
        read([header, *rows], rate_hz=250)


@pytest.mark.parametrize(
    ("figure", "rate_hz"),
    [
        *((f"1{mark}000 Hz", 1000) for mark in (",", ".", " ", "'", "\u202f", "")),
        ("1,024.5 Hz", 1024.5),
        ("511,422 Hz", 511.422),
        ("97,6", 97.6),
        ("1,000 kHz", 1000),
        ("1.00E+03", 1000),
        ("25 Hz (breath)\n# ECG sample rate: 250 Hz", 250),
    ],
)
def test_a_rate_as_people_write_it(read, counts, figure, rate_hz):
    assert read([f"# Sample rate: {figure}", *counts]).rate_hz == rate_hz


@pytest.mark.parametrize("figure", ["4 ms", "250 Hz\n# fs=500"])
def test_a_doubtful_rate_is_asked_for(read, counts, figure):
    with pytest.raises(FileError, match="--rate"):
        read([f"# Sample rate: {figure}", *counts])


@pytest.mark.parametrize("flag", ["lo_plus", "LO-", "leadsOff", "contact"])
def test_a_lead_off_flag_is_read_by_its_value(read, counts, flag):
    off = np.arange(len(counts)) // 300 == 4
    flags = off != (flag == "contact")
    objects = [json.dumps({"ecg": count, flag: on}) for count, on in zip(counts.tolist(), flags.tolist(), strict=True)]
    for lines in (objects, table(f"ecg,{flag}", counts, 1 * flags)):
        assert_array_equal(read(lines, rate_hz=250).samples, np.where(off, np.nan, counts))


SEVERAL = {
    "cells": lambda each: ["date;frequency;signal", *(f'1 May;250;"{",".join(map(str, own))}"' for own in each)],
    "rows": lambda each: ["fs=250", *(" ".join(map(str, own)) for own in each)],
    "JSON": lambda each: [json.dumps([{"sample_rate": 250, "samples": own.tolist()} for own in each])],
    "headers": lambda each: [line for own in each for line in table("time,ecg", np.arange(len(own)) / 250, own)],
    "names": lambda each: ["fs=250", "subject,ecg", *(f"S{at},{n}" for at, own in enumerate(each) for n in own)],
}


@pytest.mark.parametrize("layout", SEVERAL)
def test_several_recordings_are_neither_joined_nor_guessed(read, counts, layout):
    each = [counts, counts[::-1], counts + 50]
    lines = SEVERAL[layout](each)
    for choice in (None, 4):
        with pytest.raises(FileError, match=r"3 recordings.*--recording"):
            read(lines, recording=choice)
    for number, own in enumerate(each, 1):
        recording = read(lines, recording=number)
        assert recording.rate_hz == 250
        assert_array_equal(recording.samples, own)
    assert_array_equal(read(SEVERAL[layout]([counts])).samples, counts)


def test_a_header_on_each_page_is_one_recording(read, counts):
    header, *rows = table("time,ecg", np.arange(len(counts)) / 250, counts)
    assert_array_equal(read([header, *rows[:1500], header, *rows[1500:]]).samples, counts)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_list_of_objects(read, counts, indent):
    objects = [{"time": at / 250, "ecg": count} for at, count in enumerate(counts.tolist())]
    recording = read(json.dumps({"name": "a", "data": objects}, indent=indent))
    assert recording.rate_hz == 250
    assert_array_equal(recording.samples, counts)


@pytest.mark.parametrize("row", ['250,30,"{}",x', "250;30;{};x", "250\t30\t[{}]\tx"])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_long_cell_takes_the_rate_from_its_row(read, counts, row, is_reversed):
    separator, long = row[3], np.tile(counts, 20)
    lines = [["frequency", "duration", "signal", "note"], row.split(separator)]
    text = "\n".join(separator.join(cells[:: -1 if is_reversed else 1]) for cells in lines)
    recording = read(text.format(",".join(map(str, long))))
    assert recording.rate_hz == 250
    assert_array_equal(recording.samples, long)


@pytest.mark.parametrize("indent", [None, 2])
def test_named_lists_are_channels(read, counts, indent):
    text = json.dumps({"ppg": (counts + 9).tolist(), "ecg": counts.tolist(), "fs": 250}, indent=indent)
    assert_array_equal(read(text).samples, counts)
    assert_array_equal(read(text, channel="ppg").samples, counts + 9)


def test_packets_of_uneven_size(read, counts):
    ends = np.cumsum(np.random.default_rng(0).integers(12, 30, 120))
    packets = np.split(counts, ends)[:-1]
    recording = read(f"{4 * end};{','.join(map(str, packet))}" for end, packet in zip(ends, packets, strict=True))
    assert recording.rate_hz == pytest.approx(250)
    assert_array_equal(recording.samples, counts[: ends[-1]])


def test_rows_of_different_people_are_no_packets(read, data):
    people = sorted(data.glob("heartprint/Session-1/*"))[:60]
    rows = [read_recording(min(person.iterdir())).samples[1000:2000] for person in people]
    for first in range(0, 60, 10):
        with pytest.raises(FileError, match="one recording"):
            read((",".join(map(str, row.tolist())) for row in rows[first : first + 10]), rate_hz=250)


def test_alike_leads_are_no_packet(read, counts):
    leads = [counts + np.random.default_rng(lead).integers(0, 3, len(counts)) for lead in range(12)]
    assert_array_equal(read(table("", *leads), rate_hz=250, channel=5).samples, leads[4])


@pytest.mark.parametrize("header", ["seq,ecg", "time_ms,ecg"])
def test_rows_that_came_late_or_twice(read, counts, header):
    order = np.r_[0:500, 520:560, 500:520, 560:1000, 980 : len(counts)]
    assert_array_equal(read(table(header, 4 * order, counts[order]), rate_hz=250).samples, counts)


def test_a_counter_places_the_rows_where_only_a_host_has_timed_them(read, counts):
    kept = np.arange(len(counts)) // 5 != 200
    times_s = np.maximum.accumulate(
        np.arange(len(counts)) / 250 + np.random.default_rng(0).exponential(0.01, len(kept))
    )
    recording = read(table("time,seq,ecg", times_s[kept].round(4), np.flatnonzero(kept) % 256, counts[kept]))
    assert recording.rate_hz == pytest.approx(250, rel=2e-3)
    assert_array_equal(recording.samples, np.where(kept, counts, np.nan))


@pytest.mark.parametrize(
    "header", ["Rate: 104", "Frequency: 150 Hz low pass", "PPG sample rate: 100 Hz", "ADC FS = 1023", "FS=2048 mV"]
)
def test_another_figure_in_the_header_is_not_the_sample_rate(read, counts, header):
    with pytest.raises(FileError, match="does not say its sample rate"):
        read([header, *counts])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("rate: 250", "{v}"),
        ("Sample Rate (samples/s): 250", "{v}"),
        ("Abtastrate: 250 Hz", "{v}"),
        ("'sample interval','ECG'\n'0.004 sec','mV'", "{n},{v}"),
        ("min,ECG", "{minutes:.8f},{v}"),
        ("fs=250\nticks,ecg", "{n}0000,{v}"),
        ("fs=250\necg,t", "{v},{interval}"),
        ("fs=250\necg,lead_off_threshold", "{v},700"),
        ("fs=250", "{bpm},850,{v}"),
        ("fs=250\nStart time: 10:00", "{v}"),
        ("fs=250\nLeads off!", "{v}"),
        ("time,ECG_II_mV,ECG_I_mV", "{ms},{v}0,{v}"),
        ("time,ecg_smooth,ecg_adc", "{ms},{v}0,{v}"),
        ("time,realtime_ecg", "{ms},{v}"),
        ("time,type,value", "{ms},ppg,900\n{ms},ecg,{v}"),
        ("Time,S_ECG_LL-RA_CAL,S_ECG_LA-RA_CAL", "{ms},{v}0,{v}"),
    ],
)
def test_columns_and_rates_that_are_easily_mistaken(read, counts, header, row):
    figures = [
        {"n": n, "ms": 4 * n, "minutes": n / 15_000, "interval": 4 + (n % 50 == 0), "bpm": 70 + n // 400, "v": count}
        for n, count in enumerate(counts)
    ]
    recording = read([header, *map(row.format_map, figures)])
    assert recording.rate_hz == pytest.approx(250, rel=1e-4)
    np.testing.assert_array_equal(recording.samples, counts)


def test_a_repeated_message_in_any_language_is_a_gap(read, counts):
    samples = read([*counts[:700], *["Bitte Finger auflegen"] * 50, *counts[750:]], rate_hz=250).samples
    np.testing.assert_array_equal(samples, np.where(np.arange(len(counts)) // 50 == 14, np.nan, counts))


@pytest.mark.parametrize(("whole", "item"), [("[{}]", "[{ms}, {v}]"), ('{{"ecg":{{{}}}}}', '"{n}":{v}')])
def test_json_of_pairs_or_of_numbered_values(read, counts, whole, item):
    text = whole.format(",".join(item.format(n=n, ms=4 * n, v=count) for n, count in enumerate(counts)))
    np.testing.assert_array_equal(read(text, rate_hz=250).samples, counts)


@pytest.mark.parametrize("header", ["", "id,ecg"])
def test_rows_with_the_newest_first_are_not_read_backwards(read, counts, header):
    with pytest.raises(FileError, match="oldest first"):
        read([header, *[f"{n},{count}" for n, count in enumerate(counts)][::-1]], rate_hz=250)


def test_short_recordings_under_two_names_are_not_taken_for_two_sensors(read, counts):
    rows = [f"{name},{4 * n},{count}" for name in ("ann", "bob") for n, count in enumerate(counts[:1500])]
    with pytest.raises(FileError, match="2 recordings"):
        read(["name,time,ecg", *rows])


def test_a_later_recording_is_not_read_at_the_rate_of_the_first(read, counts):
    with pytest.raises(FileError, match="different sample rates"):
        read(["fs=500", "ecg", *counts, "fs=250", "ecg", *counts], recording=2)


@pytest.mark.parametrize("in_structs", [False, True])
def test_the_longer_signal_of_another_sensor_in_a_matlab_file(tmp_path, counts, in_structs):
    pytest.importorskip("pymatreader")
    other = np.tile(counts, 2)
    structs = {"ecg": {"signal": counts, "fs": 250}, "ppg": {"signal": other, "fs": 500}}
    variables = structs if in_structs else {"ecg": counts, "ppg": other, "fs": 250}
    pytest.importorskip("scipy.io").savemat(tmp_path / "two.mat", variables)
    recording = read_recording(tmp_path / "two.mat")
    assert recording.rate_hz == 250
    np.testing.assert_array_equal(recording.samples, counts)


def test_a_smoothed_copy_beside_the_signal_is_no_earlier_sample(read):
    raw = np.rint(512 + 200 * np.sin(np.arange(3000) / 9))
    lagging = np.rint(512 + 200 * np.sin((np.arange(3000) - 0.5) / 9))
    rows = [f"{one:g},{other:g}" for one, other in zip(lagging, raw, strict=True)]
    np.testing.assert_array_equal(read(["filtered,ecg", *rows], rate_hz=250).samples, raw)
