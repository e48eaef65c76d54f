import numpy as np
import pytest
from numpy.testing import assert_allclose

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import read_recording, write_recording
from edge_auth_bridge.files.writing import new_private_file
from edge_auth_bridge.recording import Recording

SHORT = Recording(np.array([1.0, 2.0]), 250)


@pytest.mark.parametrize(
    "samples",
    [[np.nan, 512, -1.25e-7, np.nan, 3, np.nan], [np.nan] * 50, [512], [512, 1.234] * 50, range(100), [0] * 7500],
)
def test_what_is_written_is_read_with_no_options(tmp_path, samples):
    write_recording(tmp_path / "r.csv", Recording(np.array(samples, dtype=float), 976.5625))
    recording = read_recording(tmp_path / "r.csv")
    assert recording.rate_hz == 976.5625
    assert_allclose(recording.samples, samples)


def test_version_1_stays_readable_and_a_later_one_is_refused(read):
    text = "# edge-auth recording version 1\n# sample rate (Hz): 250\necg\n512\nnan\n-0.5\n"
    assert_allclose(read(text).samples, [512, np.nan, -0.5])
    with pytest.raises(FileError, match="later release"):
        read(text.replace("version 1", "version 2"))


@pytest.mark.parametrize("overwrite", [False, True])
def test_only_the_owner_can_read_it(tmp_path, overwrite):
    if overwrite:
        (tmp_path / "r.csv").touch(0o644)
    write_recording(tmp_path / "r.csv", SHORT, overwrite=overwrite)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600]


def test_an_existing_file_outlives_a_refusal_and_a_failure(tmp_path):
    (path := tmp_path / "r.csv").write_text("precious")
    with pytest.raises(FileError, match="exists already"):
        write_recording(path, SHORT)
    with pytest.raises(KeyboardInterrupt), new_private_file(path, overwrite=True):
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(("name", "cause"), [("absent/r.csv", "No such file"), (".", "folder")])
def test_a_place_that_cannot_be_written(tmp_path, name, cause):
    with pytest.raises(FileError, match=cause):
        write_recording(tmp_path / name, SHORT, overwrite=True)
