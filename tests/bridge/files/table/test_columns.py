import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge_auth_bridge.errors import FileError
from tests.bridge.channels.columns import BOOKKEEPING, column


def table(header, *columns):
    return [header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))]


@pytest.mark.parametrize(
    "line", ["# fs=360", "Sample rate: 360 Hz", "Sampling Frequency (Hz),360.0", "rate_hz;360", "fs 0.36 kHz"]
)
def test_a_rate_in_the_header(read, counts, line):
    assert read([line, *counts]).rate_hz == 360


@pytest.mark.parametrize("header", ["", "sample,ecg", "Heart rate: 72"])
def test_a_row_number_is_no_rate(read, counts, header):
    lines = table(header, range(len(counts)), counts)
    with pytest.raises(FileError, match="--rate"):
        read(lines)
    assert_array_equal(read(lines, rate_hz=250).samples, counts)


def test_a_rate_that_contradicts_the_file_is_refused(read, counts):
    lines = table("millis,value", range(len(counts)), counts)
    assert read(lines).rate_hz == 1000
    with pytest.raises(FileError, match="1000 Hz, not 500 Hz"):
        read(lines, rate_hz=500)


def test_channels_by_name_or_number(read, counts):
    lines = table("t,II,Lead I (mV),V1", 4 * np.arange(len(counts)), counts + 1, counts, counts + 2)
    assert_array_equal(read(lines).samples, counts)
    assert_array_equal(read(lines, channel="ii").samples, counts + 1)
    assert_array_equal(read(lines, channel="3").samples, counts + 2)
    with pytest.raises(FileError, match=r"no channel 4.*1 \(ii\) or 2 \(lead i\) or 3 \(v1\)"):
        read(lines, channel=4)


def test_the_raw_ecg_is_preferred_to_a_filtered_one(read, counts):
    assert_array_equal(read(table("ecg_filtered,ecg_raw", counts + 1, counts), rate_hz=250).samples, counts)


def test_the_only_channel_with_beats_is_chosen(read, counts):
    noise = np.random.default_rng(0).integers(0, 1024, len(counts))
    assert_array_equal(read(table("", noise, noise % 2, counts), rate_hz=250).samples, counts)


def test_two_likely_channels_need_a_choice_and_names_stay_private(read, counts):
    with pytest.raises(FileError, match="--channel") as error:
        read(table("Jane Doe,born in May", counts, counts + 1), rate_hz=250)
    assert "jane" not in str(error.value).lower()
    assert "may" not in str(error.value).lower()


def test_a_flat_line_is_a_signal_and_times_alone_are_not(read):
    assert_array_equal(read(table("", range(0, 4000, 4), [512] * 1000)).samples, [512] * 1000)
    with pytest.raises(FileError, match="no signal"):
        read(table("time", range(0, 4000, 4)), rate_hz=250)


def test_newest_first_is_not_read_backwards(read, counts):
    with pytest.raises(FileError, match="oldest first"):
        read(table("time,ecg", range(4 * len(counts), 0, -4), counts), rate_hz=250)


@pytest.mark.parametrize("name", ["beats", "RR time (ms)"])
def test_figures_of_each_beat_are_no_clock(read, counts, name):
    beats = np.arange(len(counts)) // 200
    lines = table(f"ecg,{name}", counts, beats if name == "beats" else 800 + beats % 3)
    assert_array_equal(read(lines, rate_hz=250).samples, counts)


def test_unix_time_in_milliseconds_is_no_row_number(read, counts):
    assert read(table("", 1_700_000_000_000 + np.arange(len(counts)), counts)).rate_hz == pytest.approx(1000)


def test_polar_sensor_logger_is_timed_by_the_sensor(read, counts):
    lines = ["Phone timestamp;sensor timestamp [ns];timestamp [ms];ecg [uV]"]
    for index, count in enumerate(counts):
        phone = f"2024-05-01T10:00:{index // 73 * 0.57:06.3f}"
        lines.append(f"{phone};{599636646177065964 + index * 7692308};{index * 7.692308:.6f};{count}")
    recording = read(lines)
    assert recording.rate_hz == pytest.approx(130, abs=0.001)
    assert_array_equal(recording.samples, counts)


def test_columns_that_only_some_rows_have(read, counts):
    lines = [f"{17 * 10**17 + i * 7692308},{count}" + ",61,984" * (i % 130 == 0) for i, count in enumerate(counts)]
    assert_array_equal(read(["time,ecg,hr,rr", *lines]).samples, counts)


@pytest.mark.parametrize("name", sorted(set(BOOKKEEPING) - {"16-bit millis", "32-bit micros"}))
def test_a_counter_or_flag_is_passed_over_wherever_it_stands_and_whatever_it_is_called(read, counts, name):
    beside = column(name, len(counts), 250)
    for lines in (table("", counts, beside), table("", beside, counts), table("value,x", beside, counts)):
        assert_array_equal(read(lines, rate_hz=250).samples, counts)


def test_a_flag_after_a_comma_is_no_decimal_and_a_decimal_is_no_flag(read, counts):
    assert_array_equal(read(table("", counts, column("beat flag", len(counts), 250)), rate_hz=250).samples, counts)
    volts = (counts + 400) / 1000
    assert_array_equal(read([f"{value:.3f}".replace(".", ",") for value in volts], rate_hz=250).samples, volts)


@pytest.mark.parametrize("name", BOOKKEEPING)
@pytest.mark.parametrize("header", ["", "ecg"])
def test_a_counter_or_flag_alone_is_no_signal(read, name, header):
    with pytest.raises(FileError, match="no signal"):
        read(table(header, column(name, 3000, 250)), rate_hz=250)


def test_a_counter_is_not_read_for_its_label_or_on_request(read, counts):
    lines = table("ecg,x", column("down", len(counts), 250), counts)
    assert_array_equal(read(lines, rate_hz=250).samples, counts)
    with pytest.raises(FileError, match=r"only a counter.*--channel"):
        read(lines, rate_hz=250, channel="ecg")
