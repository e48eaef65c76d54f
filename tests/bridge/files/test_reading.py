import contextlib
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits, read_recording
from edge_auth_bridge.recording import Recording
from tests.bridge.files.formats.test_binary_formats import atc_bytes, edf_bytes
from tests.bridge.files.formats.test_text_formats import apple_export, monitor_log, opensignals


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "No such file"), (".", "directory"), (os.devnull, "--port"), ("empty", "is empty")]
)
def test_what_is_no_recording(tmp_path, name, cause):
    (tmp_path / "empty").touch()
    with pytest.raises(FileError, match=cause):
        read_recording(tmp_path / name)


@pytest.mark.parametrize("rate_hz", [0, -250, float("nan"), float("inf")])
def test_an_impossible_rate(read, counts, rate_hz):
    with pytest.raises(FileError, match="positive"):
        read(counts, rate_hz=rate_hz)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(FileError, match="limit of 200 MB"):
        read_recording(tmp_path / "huge")


def test_too_many_samples_are_refused(read):
    with pytest.raises(FileError, match="limit of 10 million samples"):
        read("1\n" * (limits.MAX_SAMPLES + 1), rate_hz=250)


def test_a_monitors_arrow_between_bare_numbers(read, counts):
    assert_array_equal(read(f"{4.0 * index + 0.1} -> {count}" for index, count in enumerate(counts)).samples, counts)


def test_an_hour(read, counts):
    hour = np.tile(counts, 300)
    recording = read(f"{4 * index},{count}" for index, count in enumerate(hour.tolist()))
    assert recording.seconds == 3600
    assert_array_equal(recording.samples, hour)


def test_a_pipe(tmp_path, counts):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["\n".join(map(str, counts))], daemon=True).start()
    assert_array_equal(read_recording(pipe, rate_hz=250).samples, counts)


def test_text_loads_no_heavy_library(tmp_path, counts):
    (path := tmp_path / "plain").write_text("\n".join(map(str, counts)))
    script = "import sys, edge_auth_bridge.files as f; f.read_recording(sys.argv[1], rate_hz=250); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "scipy", "wfdb", "edfio", "serial"} & set(modules.split())


@pytest.fixture(scope="module")
def specimens(counts, microvolts):
    few = counts[:120]
    tables = [
        opensignals(["RAW", "RAW"], [few, few]),
        monitor_log(few, np.arange(len(few)) / 250),
        ["time,ecg", *(f"{index / 250},{count}" for index, count in enumerate(few))],
    ]
    texts = [apple_export("de", microvolts[:120]), *("\n".join(lines) for lines in tables)]
    return [atc_bytes(few), edf_bytes(microvolts[:250]), *(text.encode() for text in texts)]


@pytest.mark.filterwarnings("error")
@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, specimens, data):
    specimen = data.draw(st.sampled_from(specimens))
    start = data.draw(st.integers(0, len(specimen)))
    end = start + data.draw(st.sampled_from([0, 1, 8, 300, len(specimen)]))
    patch = data.draw(st.binary(max_size=8) | st.text('0123456789.,;:-e \t\n"!', max_size=12).map(str.encode))
    with contextlib.suppress(FileError):
        recording = read(specimen[:start] + patch + specimen[end:])
        assert recording.samples.ndim == 1
        assert 0 < recording.rate_hz < np.inf


def test_a_very_long_signal_takes_half_the_memory_and_its_parts_are_double():
    piece = np.arange(2**24 - 500_000, 2**24, dtype=float)
    recording = Recording(limits.collect([piece] * 9), 1000)
    assert recording.samples.nbytes == 4 * 9 * len(piece)
    for part in (recording.cut(0, 500), recording.last(500)):
        assert part.samples.tobytes() == piece.tobytes()
