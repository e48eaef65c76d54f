import numpy as np
import pytest

from edge_auth_bridge.files.table.sparkfun import paced
from edge_auth_bridge.protocols.lines import LineDecoder

VALUES = [round(400 + 90 * np.sin(n / 5)) for n in range(200)]


def decode(lines, decoder=None):
    return (decoder or LineDecoder()).feed("".join(f"{line}\r\n" for line in ["", *lines]).encode())


def readings(lines):
    samples = decode(lines).rows[:, 0]
    return samples[np.isfinite(samples).argmax() :]


@pytest.mark.parametrize(
    "form",
    [
        "{v}",
        "{v},",
        " {v:6.2f}",
        "ECG:{v}",
        "A0 = {v}",
        "{v:e}",
        "{ms},{v}",
        "{ms}\t{v}",
        "{s:.3f}, {v}",
        "t:{ms} ecg:{v}",
        "ECG Value: {v} mV",
        "ECG {v} BPM 72",
        ">ecg:{v}\r\n>bpm:72",
        ">ecg:{ms}:{v}\u00a7mV|np",
        '{{"ecg": {v}, "state": "lead on", "leads_off": false}}',
        "{ms}\t{v} 7;0",
        "({ms}, {v})",
        "{v}\r\nLeads off: 0",
    ],
)
def test_the_ways_that_sketches_print_a_reading(form):
    lines = [form.format(v=value, ms=4 * n, s=n / 250) for n, value in enumerate(VALUES)]
    np.testing.assert_allclose(readings(["Starting up, version 2", "time,value", *lines]), VALUES, atol=0.01)


@pytest.mark.parametrize("mark", ["!", "Leads off!", "nan"])
def test_lead_off_marks(mark):
    np.testing.assert_array_equal(readings([1, mark, mark, 2]), [1, np.nan, np.nan, 2])


@pytest.mark.parametrize("form", ["ecg:{},LO+:{:d}", ">ecg:{}\r\n>leads_off:{:d}", '{{"ecg":{},"leadOff":{}}}'])
def test_a_lead_off_flag_is_read_by_its_value(form):
    off = np.arange(len(VALUES)) // 20 == 7
    samples = readings(form.format(value, flag) for value, flag in zip(VALUES, off.tolist(), strict=True))
    np.testing.assert_array_equal(samples, np.where(off, np.nan, VALUES))


@pytest.mark.parametrize("form", ['{{"ecg":[{}],"bpm":72}}', "{}"])
def test_several_samples_in_a_line(form):
    values = [round(400 + 90 * np.sin(n / 50)) for n in range(1000)]
    lines = [form.format(",".join(map(str, values[at : at + 10]))) for at in range(0, 1000, 10)]
    np.testing.assert_array_equal(readings(lines), values)


def test_a_message_takes_time_on_the_link_but_is_no_reading():
    block = decode([300, "BPM: 72", 1001, 302])
    assert block.rows[1:, 0].tolist() == [300, 1001, 302]
    assert block.strides[2:].tolist() == [5 + 9, 6]


@pytest.mark.parametrize("damaged", ["3\x0041", "340341", "3440", "340\r341", "3,1", "9" * 500])
def test_a_damaged_reading_becomes_a_gap(damaged):
    np.testing.assert_array_equal(readings([338, 339, damaged, 342]), [338, 339, np.nan, 342])


def test_a_real_change_of_level_costs_one_reading():
    np.testing.assert_array_equal(readings([0, 0, 2000, 2001]), [0, 0, np.nan, 2001])


def test_a_line_that_was_joined_half_way_is_not_believed():
    np.testing.assert_array_equal(LineDecoder().feed(b"12\r\n512\r\n").rows[:, 0], [np.nan, 512])


def test_columns_that_do_not_count_time_are_channels():
    assert decode(f"{value},7" for value in VALUES).rows[-1].tolist() == [VALUES[-1], 7]


def test_uneven_stamps_are_evened_out():
    stamps = np.cumsum(np.resize([3, 5], 200))
    assert np.diff(readings(f"{stamp},{1000 + stamp}" for stamp in stamps)) == pytest.approx(4, abs=0.05)


def test_repeated_stamps_are_dropped_and_the_readings_kept():
    decoder = LineDecoder()
    block = decode((f"{n / 250:.2f},{value}" for n, value in enumerate(VALUES)), decoder)
    assert block.rows[1:, 0].tolist() == VALUES
    assert decoder.stamped_rates_hz == ()


def test_a_reset_of_the_board_leaves_a_gap():
    samples = readings([f"{4 * n},{value}" for n, value in enumerate(VALUES)] * 2)
    assert np.isnan(samples[200])
    np.testing.assert_allclose(samples[-180:], VALUES[-180:])


def test_stamps_that_change_their_step_are_learnt_again():
    decoder = LineDecoder()
    block = decode((f"{stamp},500" for stamp in [*range(0, 200, 2), *range(4000, 400_000, 4000)]), decoder)
    assert decoder.stamped_rates_hz[2] == 250
    assert len(block.rows) < 2500


def test_a_real_millis_log_has_its_true_rate(shared):
    decoder = LineDecoder()
    data = (shared / "field/ad8232_millis_value_hum.csv").read_bytes()[:50_000]
    rows = decoder.feed(data).rows
    last_stamp_s = int(data.splitlines()[-2].split(b",")[0]) / 1000
    assert decoder.stamped_rates_hz[1] == pytest.approx(976.6, rel=0.02)
    assert len(rows) / decoder.stamped_rates_hz[1] == pytest.approx(last_stamp_s, abs=0.005)


def test_in_a_byte_paced_log_short_lines_follow_each_other_sooner():
    lengths = np.repeat([4, 3, 2], 100)
    times_s = np.r_[0, np.cumsum(lengths + 2)[:-1]] / 960
    rows = np.vstack(list(paced(np.array_split(np.column_stack([10.0 ** (lengths - 1), times_s]), 3))))
    np.testing.assert_allclose(rows[:, 1], np.arange(len(rows)) / 192, atol=1e-8)
