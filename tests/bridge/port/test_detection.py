"""Opening with nothing but the port, in real time."""

from functools import partial

import numpy as np
import pytest

from edge_auth_bridge.port import open_sensor
from edge_auth_bridge.protocols import bitalino, chords
from edge_auth_bridge.protocols.table import PROTOCOLS
from edge_auth_bridge.simulator.boards import make_board
from edge_auth_bridge.simulator.person import simulate
from tests.bridge.channels.columns import to_counts
from tests.bridge.port.wire import Wire, likeness, listen, replay, side_by_side
from tests.conftest import SHARED

PERSON = simulate(3, 14, 1000)
# The board, its baud, and how long it sleeps after the port is opened.
BOARDS = {
    "edge-auth": ("edge-auth", 115200, 2),
    "sparkfun": ("sparkfun", 9600, 2),
    "lines": ("lines", 38400, 0),
    "slow to start": ("lines", 115200, 2.6),
    "millis": ("millis", 115200, 0),
    "olimex": ("olimex", 57600, 2),
    "bitalino": ("bitalino", 115200, 0),
    "chords": ("chords", 230400, 1.5),
    "chords clone": ("chords", 115200, 1.5),
    "bmd101": ("bmd101", 57600, 0),
    "max30003": ("max30003", 57600, 0),
    "ads1292r": ("ads1292r", 57600, 0),
}


def board_of(name, first_command=b""):
    board = make_board(PROTOCOLS[name])

    def signal(times_s):
        return 0.6 * np.interp(times_s * PERSON.rate_hz, np.arange(len(PERSON.samples)), PERSON.samples)

    board.run(first_command, signal, 0)
    return lambda received, now_s: board.run(received, signal, now_s)


def hear(board, seconds=4, options=None, **wiring):
    with Wire(board, **wiring) as wire, open_sensor(wire.port, **options or {}) as sensor:
        heard = listen(sensor, seconds)
    return sensor.description, heard, wire.received


def after(seconds, first, then):
    return lambda received, now_s: first(received, now_s) if now_s < seconds else then(received, now_s - seconds)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    jobs = {
        label: partial(hear, board_of(name), baud=baud, boot_s=boot_s) for label, (name, baud, boot_s) in BOARDS.items()
    }
    jobs["bursts"] = partial(hear, board_of("lines"), burst_s=0.5)
    jobs["given"] = partial(hear, board_of("lines"), options={"sensor": "lines", "baud": 19200, "rate_hz": 251})
    jobs["left running"] = partial(hear, board_of("bitalino", b"\x83\x05"))
    jobs["banner"] = partial(hear, after(0.5, replay(b"Starting up ...\r\n" * 50, 2000), board_of("max30003")))
    packets = "".join(f"{','.join(map(str, row))}\n" for row in to_counts(PERSON, 250).reshape(-1, 50))
    jobs["packets"] = partial(hear, replay(packets.encode(), len(packets) / PERSON.seconds))
    capture = SHARED / "field/olimex_nsr.bin"
    if capture.exists():
        jobs["capture"] = partial(hear, replay(capture.read_bytes(), 17 * 125), seconds=5.5, baud=115200)
    jobs["reset"] = partial(hear, after(2.2, replay(b"111\r\n" * 50, 1250), board_of("olimex")))
    return side_by_side(jobs, tmp_path_factory.mktemp("home"))


@pytest.mark.parametrize("label", BOARDS)
def test_protocol_baud_and_rate_are_found_and_the_signal_is_true(runs, label):
    name, baud, _ = BOARDS[label]
    found, heard, _ = runs[label].result()
    assert (found.protocol, found.baud) == ("lines" if PROTOCOLS[name].is_text else name, baud)
    assert found.rate_hz == pytest.approx(PROTOCOLS[name].usual_rate_hz, rel=0.01)
    assert likeness(heard, PERSON) > 0.9


@pytest.mark.parametrize("label", ["lines", "millis", "bmd101", "bursts"])
def test_a_streaming_sensor_is_sent_nothing(runs, label):
    assert runs[label].result()[2] == b""


def test_a_bitalino_hears_only_its_own_commands_and_is_stopped_afterwards(runs):
    assert runs["bitalino"].result()[2] == bytes.fromhex("FF 07 FF C3 3D FF")


def test_a_chords_board_is_stopped_afterwards(runs):
    assert runs["chords"].result()[2].endswith(chords.START + chords.STOP)


def test_a_bitalino_left_running_on_another_input_is_restarted(runs):
    found, heard, _ = runs["left running"].result()
    assert (found.channel, found.rate_hz) == (bitalino.ECG_INPUT, pytest.approx(1000, rel=0.01))
    assert likeness(heard, PERSON) > 0.9


def test_options_are_obeyed_and_the_true_rate_still_shows(runs):
    found, heard, _ = runs["given"].result()
    assert (found.baud, heard.rate_hz, found.timing) == (19200, 251, "given")
    assert found.measured_rate_hz == pytest.approx(250, rel=0.01)


@pytest.mark.parametrize(("label", "name"), [("bursts", "lines"), ("banner", "max30003"), ("reset", "olimex")])
def test_bursts_banners_and_bytes_from_before_a_reset(runs, label, name):
    found, heard, _ = runs[label].result()
    assert found.protocol == name
    assert likeness(heard, PERSON) > 0.9


def test_long_packets_are_not_taken_for_a_banner(runs):
    found, heard, _ = runs["packets"].result()
    assert found.rate_hz == pytest.approx(250, rel=0.05)
    assert heard.samples[-200:].tobytes() in to_counts(PERSON, 250).astype(float).tobytes()


def test_a_real_olimex_capture_replayed_with_its_stale_frames_and_filler(runs, shared):
    found, heard, _ = runs["capture"].result()
    assert (found.protocol, found.channel, found.rate_hz) == ("olimex", 1, pytest.approx(125, rel=0.01))
    assert np.isnan(heard.samples[:300]).all()
    assert np.nanmin(heard.samples) < 300
