import numpy as np
import pytest
import wfdb

from edge_auth.signal.analysis import analyse
from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.recording import Recording

TOLERANCE_S = 0.15


@pytest.mark.parametrize("polarity", [1, -1])
def test_finds_the_beats_that_cardiologists_marked_in_ludb(data, polarity):
    marked = hits = found = right = 0
    for header in (data / "ludb").glob("*.hea"):
        recording = read_recording(header)
        marks = wfdb.read_annotations(header.with_suffix(".i"))
        times = marks.sample / recording.rate_hz
        truth = times[np.array(marks.symbol) == "N"]
        beats = analyse(Recording(polarity * recording.samples, recording.rate_hz)).beats / RATE_HZ
        near = np.abs(truth[:, None] - beats) <= TOLERANCE_S
        within_marks = (beats >= times[0]) & (beats <= times[-1])
        marked, hits = marked + len(truth), hits + near.any(axis=1).sum()
        found, right = found + within_marks.sum(), right + near.any(axis=0)[within_marks].sum()
    print(f"sensitivity {hits / marked:.2%} of {marked}, precision {right / found:.2%}")
    assert marked > 1800
    assert hits / marked >= 0.99
    assert right / found >= 0.99


def test_the_anchor_moves_smoothly_as_s_outgrows_r():
    seconds = np.arange(2500) / 250 % 1 - 0.5

    def anchor(s_depth):
        samples = np.exp(-((seconds / 0.012) ** 2)) - s_depth * np.exp(-(((seconds - 0.035) / 0.012) ** 2))
        return np.median(analyse(Recording(samples, 250)).beats % RATE_HZ)

    assert np.abs(np.diff([anchor(depth) for depth in np.arange(0.5, 1.6, 0.1)])).max() <= 1
