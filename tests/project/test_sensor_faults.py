"""Sketches with counters, flags and wrong rates, through the commands: real finger ECG at its real pace."""

import json
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from edge_auth_bridge.files import read_recording
from edge_auth_bridge.protocols import firmware
from tests.bridge.channels.columns import column, to_counts
from tests.bridge.port.wire import Wire, side_by_side

RATE_HZ = 250


def sketch(lines, rate_hz=RATE_HZ):
    """A board that prints these lines on a timer, from the moment that it is plugged in."""
    sent = 0

    def board(_, now_s):
        nonlocal sent
        start, sent = sent, int(now_s * rate_hz)
        return b"".join(lines[start:sent])

    return board


def with_counter(form, counts):
    return sketch([form % pair for pair in zip(counts, column("8-bit", len(counts), RATE_HZ), strict=True)])


def greeting_with(stated_hz, counts):
    levels = (counts[:, None] - 512) / 512
    return sketch([firmware.encode(level, index, stated_hz) for index, level in enumerate(levels)])


def run(store, *words):
    command = [sys.executable, "-m", "edge_auth", *words, "--store", store, "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.returncode, json.loads(result.stdout)


def on_port(store, board, *words):
    with Wire(board) as wire:
        return run(store, *words, "--port", wire.port)


@pytest.fixture(scope="module")
def runs(data, shared, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    first, second = sorted((data / "heartprint/Session-1/015").iterdir())
    stranger = min((data / "heartprint/Session-1/017").iterdir())

    def touch(path):
        """The fingers go on late, and the recording is then repeated."""
        return np.r_[np.full(4 * RATE_HZ, 512), np.tile(to_counts(read_recording(path), RATE_HZ), 4)]

    def enrol_late():
        enrolled = on_port(home / "late", with_counter(b"%d,%d\r\n", touch(first)), "enroll", "alice")
        return [enrolled, *(run(home / "late", "verify", "alice", "--file", path) for path in (second, stranger))]

    def verify(board, *words):
        return partial(on_port, home / "known", board, "verify", "alice", *words)

    def in_turn(**jobs):
        """So that few programs start at once."""
        return lambda: {name: job() for name, job in jobs.items()}

    assert run(home / "known", "enroll", "alice", "--file", first)[0] == 0
    owner = touch(second)
    plain = [b"%d\r\n" % count for count in owner[4 * RATE_HZ :]]
    flagged = (shared / "field/reports/port_bioamp_signal_and_beat_flag.txt").read_bytes().splitlines(keepends=True)
    jobs = {
        "late": enrol_late,
        "owner": in_turn(
            labelled=verify(with_counter(b"ecg:%d,seq:%d\r\n", owner)),
            by_label=verify(with_counter(b"left:%d,n:%d\r\n", owner[4 * RATE_HZ :]), "--channel", "left"),
            near_rate=verify(sketch(plain), "--rate", "256"),
        ),
        "stranger": verify(with_counter(b"%d,%d\r\n", touch(stranger))),
        "wrong": in_turn(
            enrol_given=partial(on_port, home / "new", sketch(plain), "enroll", "bob", "--rate", "360"),
            enrol_stated=partial(on_port, home / "new", greeting_with(500, owner), "enroll", "bob"),
            verify_given=verify(sketch(plain), "--rate", "180"),
            verify_stated=verify(greeting_with(125, owner)),
        ),
        "flag": partial(on_port, home / "none", sketch(flagged, 125), "doctor"),
    }
    return side_by_side(jobs, home)


def test_late_fingers_beside_a_counter_enrol_the_heart(runs):
    assert [code for code, _ in runs["late"].result()] == [0, 0, 1]


@pytest.mark.parametrize("case", ["labelled", "by_label", "near_rate"])
def test_the_owner_gets_in(runs, case):
    code, decision = runs["owner"].result()[case]
    assert (code, decision.get("name")) == (0, "alice")


def test_a_stranger_beside_the_same_counter_does_not(runs):
    assert runs["stranger"].result()[0] == 1


@pytest.mark.parametrize(
    ("case", "claim"),
    [
        ("enrol_given", "360 Hz given with --rate"),
        ("enrol_stated", "500 Hz that its greeting states"),
        ("verify_given", "180 Hz given with --rate"),
        ("verify_stated", "125 Hz that its greeting states"),
    ],
)
def test_a_wrong_rate_is_refused_with_both_figures(runs, case, claim):
    code, report = runs["wrong"].result()[case]
    assert code == 2
    assert float(re.search(rf"sends (\d+) readings a second, not the {claim}", report["error"])[1]) == pytest.approx(
        RATE_HZ, rel=0.02
    )


def test_a_public_sketch_with_a_beat_flag_needs_only_its_port(runs):
    code, report = runs["flag"].result()
    assert (code, report["rate_hz"]) == (0, pytest.approx(125, rel=0.01))
    assert report["heart_rate_bpm"] == pytest.approx(73, abs=8)
