import io
import json

import numpy as np
import pytest
from PIL import Image

from edge_auth.doctor import examine
from edge_auth.doctor.picture import draw, save_picture
from edge_auth.doctor.strip import filtered_strip
from edge_auth.doctor.terminal import Screen, frame, trace
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.simulator.person import simulate

GOOD = simulate(1, 12)
TIMES_S = np.arange(len(GOOD.samples)) / GOOD.rate_hz


def checkup_of(samples):
    return examine(Recording(np.asarray(samples, dtype=float), GOOD.rate_hz))


def terminal(encoding="utf-8"):
    return Screen(io.TextIOWrapper(io.BytesIO(), encoding))


def test_a_good_signal_needs_no_advice():
    checkup = examine(GOOD)
    assert checkup.usable
    assert checkup.advice == []
    assert checkup.to_dict()["heart_rate_bpm"] == pytest.approx(5 * checkup.to_dict()["beats"], abs=7)


@pytest.mark.parametrize(
    ("samples", "advice", "reading", "shown"),
    [
        (GOOD.samples + 2 * GOOD.samples.std() * np.sin(2 * np.pi * 60 * TIMES_S), "hum", "Hum", "60 Hz"),
        (np.minimum(GOOD.samples, np.quantile(GOOD.samples, 0.98)), "cut off", "Clipping", "2.0%"),
        (np.where((TIMES_S >= 4) & (TIMES_S < 5.5), np.nan, GOOD.samples), "Contact", "Contact", "88%"),
        (GOOD.samples[:1500], "too short to enrol", "Clean", "of 6.0 s"),
    ],
)
def test_faults_of_a_usable_signal_are_named(samples, advice, reading, shown):
    checkup = checkup_of(samples)
    assert checkup.usable
    assert [advice in line for line in checkup.advice] == [True]
    assert shown in checkup.readings()[reading]


@pytest.mark.parametrize(
    "samples", [[], [1], [np.nan] * 3000, [512] * 3000, np.random.default_rng(0).normal(size=3000)]
)
def test_an_unusable_signal_is_shown_without_beats(samples):
    checkup = checkup_of(samples)
    assert json.loads(json.dumps(checkup.to_dict(), allow_nan=False))["usable"] is False
    assert checkup.readings()["Heart"] == "not found"
    assert "▼" not in trace(terminal(), checkup)[0].text
    assert draw(checkup).width > 1000


def test_beats_are_marked_over_the_peaks():
    strip = filtered_strip(examine(GOOD), 2, 5, width=200, height=40)
    assert len(strip.beats) >= 4
    assert all(strip.top[max(0, column - 1) : column + 2].min() < 8 for column in strip.beats)


def test_lost_time_is_left_blank():
    strip = filtered_strip(checkup_of(np.where((TIMES_S > 4) & (TIMES_S < 5), np.nan, GOOD.samples)), 0, 10, 100, 40)
    assert (strip.top[41:49] == -1).all()
    assert (strip.top[:39] >= 0).all()


@pytest.mark.parametrize(("width", "height"), [(1, 1), (40, 12), (80, 24), (300, 90)])
def test_the_trace_fits_the_terminal(width, height, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("LINES", str(height))
    lines = [line.text for line in trace(terminal(), examine(GOOD))]
    assert max(map(len, lines)) <= width
    assert len(lines) <= max(3, height - 6)


def test_a_terminal_without_unicode_gets_ascii():
    screen = terminal(encoding="ascii")
    shown = screen.text(frame(screen, examine(GOOD, "[bold]\x1b[2J"), "Listening"))
    assert "**" in shown
    assert "[bold]\\x1b[2J" in shown


@pytest.mark.parametrize(("name", "kind"), [("a.png", "PNG"), ("a.JPG", "JPEG")])
def test_the_picture_is_private(tmp_path, name, kind):
    save_picture(examine(GOOD), tmp_path / name)
    with Image.open(tmp_path / name) as image:
        assert image.format == kind
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
