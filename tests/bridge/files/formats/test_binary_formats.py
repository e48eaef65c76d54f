import gzip
import io
import struct

import edfio
import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.files.formats import edf


@pytest.fixture
def record(tmp_path, counts):
    """A two-lead WFDB record in which one sample is missing."""
    frames = np.column_stack([counts + 100, counts]).astype("<i2")
    frames[5, 1] = -32768
    (tmp_path / "r.dat").write_bytes(frames.tobytes())
    signals = "".join(f"r.dat 16 200(12)/mV 16 0 0 0 0 {name}\n" for name in ("II", "I"))
    (tmp_path / "r.hea").write_text(f"r 2 360 {len(counts)}\n{signals}# Jane Doe\n")
    return tmp_path / "r"


@pytest.mark.parametrize("suffix", ["", ".hea", ".dat"])
def test_wfdb_reads_lead_i_by_any_of_the_records_names(record, counts, suffix):
    recording = read_recording(record.with_suffix(suffix))
    assert recording.rate_hz == 360
    assert_allclose(recording.samples, np.where(np.arange(len(counts)) == 5, np.nan, (counts - 12) / 200))


@pytest.mark.parametrize("channel", [0, "0", "ii"])
def test_wfdb_counts_channels_from_zero(record, counts, channel):
    assert_allclose(read_recording(record, channel=channel).samples, (counts + 88) / 200)


def test_wfdb_in_segments(record, counts):
    record.with_name("m.hea").write_text(f"m/2 2 360 {2 * len(counts)}\nr {len(counts)}\nr {len(counts)}\n")
    assert_allclose(read_recording(record.with_name("m.hea"), channel="II").samples, np.tile((counts + 88) / 200, 2))


def test_wfdb_damage(record):
    record.with_suffix(".dat").write_bytes(b"\1" * 100)
    with pytest.raises(FileError, match="cut short"):
        read_recording(record)
    record.with_suffix(".dat").unlink()
    with pytest.raises(FileError, match="missing"):
        read_recording(record)
    record.with_suffix(".hea").write_text("Jane Doe, 1961\n")
    with pytest.raises(FileError, match="damaged") as error:
        read_recording(record)
    assert "Jane" not in str(error.value)


@pytest.mark.parametrize(
    ("line", "changed"),
    [
        ("r 2 360 3000", "r.mat 2 360 3000 05-May-2020 09:49:17"),
        ("r 2 360 3000", "\ufeff# Jos\u00e9\r\n\r\nMy-record(1)\t2\t360/1 0 25:61 2006\r"),
        ("r 2 360 3000", "r 2 360"),
        ("r.dat", "C:\\data\\R.DAT"),
        ("r.dat", "renamed.dat"),
        ("/mV", "/\u00b5V"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_wfdb_headers_as_data_sets_have_them(record, line, changed):
    expected, header = read_recording(record), record.with_suffix(".hea")
    header.write_text(header.read_text().replace(line, changed))
    assert read_recording(record).rate_hz == 360
    assert_allclose(read_recording(record).samples, expected.samples)


@pytest.mark.parametrize(
    "variables",
    [
        lambda ecg: {"ecg": ecg, "other": ecg[::-1], "Fs": 250},
        lambda ecg: {"data": np.column_stack([np.arange(len(ecg)) / 250, 0 * ecg, ecg])},
        lambda ecg: {"record": {"val": ecg.astype("i2")[None], "samplingRate": 250.0, "name": "Jane"}},
    ],
)
def test_matlab(tmp_path, counts, variables):
    pytest.importorskip("pymatreader")
    savemat(path := tmp_path / "a.mat", variables(counts), do_compression=True)
    assert read_recording(path).rate_hz == 250
    assert_array_equal(read_recording(path).samples, counts)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(FileError, match="damaged"):
        read_recording(path)


def test_matlab_7_3(tmp_path, counts):
    pytest.importorskip("pymatreader")
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, value in {"ecg": [counts], "fs": [[250]]}.items():
            file.create_dataset(name, data=np.array(value, float)).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert read_recording(path).rate_hz == 250
    assert_array_equal(read_recording(path).samples, counts)


def test_ecg_id_gives_the_raw_channel(data):
    raw = np.fromfile(data / "ecg-id/Person_01/rec_1.dat", "<i2")[::2] / 200
    assert_allclose(read_recording(data / "ecg-id/Person_01/rec_1.hea").samples, raw)


def edf_bytes(microvolts):
    signals = [edfio.EdfSignal(microvolts[::10], 25, label="Resp"), edfio.EdfSignal(microvolts, 250, label="ECG")]
    file = io.BytesIO()
    edfio.Edf(signals, patient=edfio.Patient(name="Jane_Doe"), annotations=[]).write(file)
    return file.getvalue()


def test_edf_gives_the_ecg_at_its_own_rate(read, microvolts):
    recording = read(edf_bytes(microvolts))
    assert recording.rate_hz == 250
    assert_allclose(recording.samples, microvolts, atol=0.05)
    assert read(edf_bytes(microvolts), channel=1).rate_hz == 25


def test_edf_in_pieces_loses_no_sample_and_hides_no_pause(read, microvolts, monkeypatch):
    monkeypatch.setattr(edf, "_PIECE_BYTES", 1)
    assert_allclose(read(edf_bytes(microvolts)).samples, microvolts, atol=0.05)
    test_edf_with_pauses_is_not_spliced(read, microvolts)


def test_edf_cut_short_gives_its_whole_records(read, microvolts):
    assert read(edf_bytes(microvolts)[:-100]).seconds == 11


def test_edf_with_pauses_is_not_spliced(read, microvolts):
    with pytest.raises(FileError, match="pauses"):
        read(edf_bytes(microvolts).replace(b"EDF+C", b"EDF+D").replace(b"+11\x14\x14", b"+19\x14\x14"))


def atc_bytes(counts):
    blocks = {
        b"fmt ": struct.pack("<BHHBH", 1, 300, 500, 0, 0),
        b"new!": b"unknown",
        b"ecg ": counts.astype("<i2").tobytes(),
        b"ecg2": (-counts).astype("<i2").tobytes(),
    }
    framed = [name + struct.pack("<I", len(body)) + body for name, body in blocks.items()]
    return b"ALIVE\0\0\0\4\0\0\0" + b"".join(block + struct.pack("<I", sum(block)) for block in framed)


def test_kardia(read, counts):
    assert read(atc_bytes(counts)).rate_hz == 300
    assert_allclose(read(atc_bytes(counts)).samples, counts / 2000)
    assert_allclose(read(atc_bytes(counts), channel="II").samples, -counts / 2000)


def test_kardia_damage(read, counts):
    data = atc_bytes(counts)
    for damaged in (data[:500], data[:500] + b"\x7f\x7f" + data[502:]):
        with pytest.raises(FileError, match="damaged"):
            read(damaged)


def test_a_raw_capture(read, counts):
    frames = b"".join(struct.pack(">4B6HB", 0xA5, 0x5A, 2, i % 256, c, *[512] * 5, 1) for i, c in enumerate(counts))
    # The decoder spends the first frame on finding the rhythm of the stream.
    assert_array_equal(read(frames, rate_hz=250).samples[:2990], counts[1:2991])


def test_other_kinds_of_file_are_named(read, counts):
    text = "\n".join(map(str, counts))
    with pytest.raises(FileError, match="UTF-8"):
        read(text.encode("utf-16"))
    with pytest.raises(FileError, match="Unpack"):
        read(gzip.compress(text.encode()))
