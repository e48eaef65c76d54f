import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import read_recording

APPLE_HEADERS = {
    "en": ("Name", "Date of Birth", "Device", "Sample Rate,511.422 hertz", "Unit,µV", ".", "-"),
    "de": ("Name", "Geburtstag", "Gerät", "Messrate,511,422\u00a0Hertz", "Einheit,µV", ",", "-"),
    "sv": ("Namn", "Födelsedatum", "Enhet", 'Samplingsfrekvens,"511,422 hertz"', "Enhet,µV", ",", "\u2212"),
    "ru": ("Имя", "Дата рождения", "Устройство", "Частота замеров,511,422 герца", "Единица,мкВ", ",", "-"),
    "ja": ("名前", "生年月日", "デバイス", "サンプルレート,511.422ヘルツ", "単位,µV", ".", "-"),
}


def apple_export(language, values):
    name, born, device, rate, unit, mark, minus = APPLE_HEADERS[language]
    header = [f"{name},Jane Doe", f"{born},17.03.1961", "Version,1.51", f'{device},"Watch5,1"', rate, "", unit, ""]
    return "\n".join([*header, *(str(value).replace(".", mark).replace("-", minus) for value in values)])


@pytest.mark.parametrize("language", APPLE_HEADERS)
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_apple_watch(read, microvolts, language, separator):
    recording = read(apple_export(language, microvolts).replace(",", separator))
    assert recording.rate_hz == 511.422
    assert_array_equal(recording.samples, microvolts)


@pytest.mark.parametrize("kept_chars", [60, 125, None])
@pytest.mark.parametrize("options", [{"channel": 7}, {"rate_hz": 100}])
def test_no_message_holds_the_name_or_birth_date(read, microvolts, kept_chars, options):
    with pytest.raises(FileError) as error:
        read(apple_export("de", microvolts)[:kept_chars], **options)
    assert not any(private in str(error.value).lower() for private in ("jane", "doe", "17.03"))


def opensignals(sensors, columns, kept=slice(None)):
    inputs = [f"A{2 * number}" for number in range(1, len(sensors) + 1)]
    device = {"sensor": sensors, "column": ["nSeq", "I1", *inputs], "sampling rate": 1000}
    rows = np.column_stack([np.arange(len(columns[0])) % 16, np.ones_like(columns[0]), *columns])[kept]
    header = ["# OpenSignals Text File Format", f"# {json.dumps({'20:16': device})}", "# EndOfHeader"]
    return [*header, *("".join(f"{cell}\t" for cell in row) for row in rows)]


def test_opensignals_channels(read, counts):
    lines = opensignals(["EMG", "ECG"], [counts + 1, counts])
    assert read(lines).rate_hz == 1000
    assert_array_equal(read(lines).samples, counts)
    for channel in ("a2", 2):
        assert_array_equal(read(lines, channel=channel).samples, counts + 1)


def test_opensignals_raw_channels_are_judged_by_their_waveform(read, counts):
    ecg = np.repeat(counts, 4)
    noise = np.random.default_rng(0).integers(0, 1024, len(ecg))
    assert_array_equal(read(opensignals(["RAW", "RAW"], [noise, ecg])).samples, ecg)


def test_opensignals_lost_frames(read, counts):
    kept = np.ones(len(counts), dtype=bool)
    kept[100:105] = False
    assert_array_equal(read(opensignals(["RAW"], [counts], kept)).samples, np.where(kept, counts, np.nan))


def test_opensignals_with_a_damaged_header(read, counts):
    lines = opensignals(["RAW"], [counts])
    with pytest.raises(FileError, match="header is damaged"):
        read([lines[0], lines[1][:-9], *lines[2:]])


def test_biosppy_with_two_signals(read, counts):
    header = ["# Simple Text Format", "# Sampling Rate (Hz):= 250.00", "# Labels:= EDA\tECG"]
    recording = read([*header, *(f"{count + 1}.0\t{count}.0" for count in counts)])
    assert recording.rate_hz == 250
    assert_array_equal(recording.samples, counts)


def test_heartprint_leaves_out_beat_positions_and_padding(data):
    paths = sorted(data.glob("heartprint/*/*/*.txt"))[::25]
    assert len(paths) > 40
    for path in paths:
        recording = read_recording(path)
        assert recording.rate_hz == 250
        assert_array_equal(recording.samples, np.loadtxt(path)[:3747])


def test_another_file_of_7500_lines_is_not_heartprint(read, microvolts):
    with pytest.raises(FileError, match="--rate"):
        read([*microvolts, *microvolts[:1500], *[0] * 3000])


def monitor_log(texts, times_s, stamp="23:59:{:02d}.{:03d} -> "):
    arrivals_ms = (np.ceil(np.asarray(times_s) / 0.033) * 33).astype(int)
    return [stamp.format(*divmod(ms, 1000)) + str(text) for ms, text in zip(arrivals_ms, texts, strict=True)]


@pytest.mark.parametrize("stamp", ["23:59:{:02d}.{:03d} -> ", "9:5:{}.{} -> ", "10:00:{:02d}.{:03d} > "])
def test_a_monitor_log_gives_the_mean_rate(read, counts, stamp):
    recording = read(monitor_log(["Ready", *counts], np.arange(len(counts) + 1) / 250, stamp))
    assert recording.rate_hz == pytest.approx(250, rel=2e-3)
    assert_array_equal(recording.samples, counts)


def test_a_monitor_log_prefers_the_sketchs_own_clock(read, counts):
    recording = read(monitor_log([f"{4 * i},{count}" for i, count in enumerate(counts)], np.arange(len(counts)) / 240))
    assert recording.rate_hz == 250


@pytest.mark.parametrize("stamped", [False, True])
def test_sparkfun_lines_are_timed_by_their_length(read, stamped):
    def wave(time_s):
        return 300 + 280 * np.sin(2 * np.pi * time_s)

    texts, times_s = [], [0.0]
    while times_s[-1] < 20:
        texts.append("!" if 8 < times_s[-1] < 10 else f"{wave(times_s[-1]):.0f}")
        times_s.append(times_s[-1] + (len(texts[-1]) + 2) / 960)
    recording = read(monitor_log(texts, times_s[1:])) if stamped else read(texts, sensor="sparkfun")

    assert recording.rate_hz == pytest.approx(192, rel=2e-3)
    assert np.isnan(recording.samples).sum() == pytest.approx(2 * 192, abs=4)
    assert np.nanmax(np.abs(recording.samples - wave(np.arange(len(recording.samples)) / 192))) < 1
