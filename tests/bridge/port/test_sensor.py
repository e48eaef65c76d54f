"""An open sensor, and each way in which a port can fail."""

import errno
import os
import threading
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.port import memory, open_sensor
from edge_auth_bridge.port.memory import Remembered, recall, remember
from edge_auth_bridge.simulator.person import simulate
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from tests.bridge.channels.columns import to_counts
from tests.bridge.port.wire import Wire, listen, replay, side_by_side

PERSON = simulate(1, 20)
GARBAGE = np.random.default_rng(0).bytes(40_000)


def read_for_ever(board, **options):
    with Wire(board) as wire, open_sensor(wire.port, **options) as sensor:
        listen(sensor, np.inf)


def stop_once_open(then):
    is_open, readings = threading.Event(), replay(b"500\r\n" * 15_000, 1250)
    with Wire(lambda *now: then if is_open.is_set() else readings(*now)) as wire, open_sensor(wire.port) as sensor:
        is_open.set()
        listen(sensor, np.inf)


def lift_after_more_signal(simulated):
    """Returns once the port holds unread signal, and then unread lead-off."""

    def await_bursts(count):
        for _ in range(count):
            last_s = simulated._now_s
            while simulated._now_s == last_s:
                time.sleep(0.005)

    await_bursts(10)
    simulated.play(None)
    await_bursts(3)


def after_being_away(seconds):
    with SimulatedSensor(PERSON) as simulated, open_sensor(simulated.port) as sensor:
        lift_after_more_signal(simulated)
        time.sleep(seconds)
        return listen(sensor, 0.5)


FAILURES = {
    "is silent": partial(read_for_ever, replay(b"", 1)),
    "no known ECG stream at any usual baud": partial(read_for_ever, replay(GARBAGE, 3000)),
    "no olimex readings": partial(read_for_ever, replay(b"500\r\n" * 5000, 1250), sensor="olimex"),
    "sends text such as '.GPGGA": partial(read_for_ever, replay(b"$GPGGA,123519,4807.038,N\x1b\r\n" * 500, 900)),
    "one number a line, with println": partial(read_for_ever, replay(b"500," * 9000, 1000)),
    "stopped sending": partial(stop_once_open, b""),
    "stopped sending readings": partial(stop_once_open, GARBAGE[:25]),
    "stop and start": partial(read_for_ever, replay(b"500\r\n" * 100, 1250)),
    "no channel 2": partial(read_for_ever, replay(b"500\r\n" * 5000, 1250), channel=2),
    "the limit is 20000": partial(read_for_ever, replay(b"5\n" * 250_000, 50_000)),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return side_by_side(FAILURES | {"away": partial(after_being_away, 3)}, tmp_path_factory.mktemp("home"))


@pytest.mark.parametrize("message", FAILURES)
def test_a_port_without_a_usable_stream_says_why(runs, message):
    with pytest.raises(SensorError, match=message) as caught:
        runs[message].result()
    assert str(caught.value).isprintable()


def test_signal_that_nobody_read_is_not_handed_out_later(runs):
    assert np.isnan(runs["away"].result().samples).all()


def test_discard_drops_the_person_who_was_there_before():
    with SimulatedSensor(PERSON) as simulated, open_sensor(simulated.port) as sensor:
        lift_after_more_signal(simulated)
        sensor.discard()
        assert np.isnan(listen(sensor, 0.3).samples).all()


def test_what_was_heard_while_opening_is_handed_out():
    with SimulatedSensor(PERSON, "lines") as simulated, open_sensor(simulated.port) as sensor:
        assert sensor.read(0).seconds > 1


def test_unplugging_is_noticed_and_closing_still_works():
    with SimulatedSensor(PERSON) as simulated, open_sensor(simulated.port) as sensor:
        simulated.unplug()
        with pytest.raises(SensorError, match="unplugged"):
            listen(sensor, np.inf)
        with pytest.raises(SensorError, match="unplugged"):
            sensor.discard()


def test_a_port_is_busy_until_its_reader_closes_it():
    with SimulatedSensor(PERSON) as simulated:
        with open_sensor(simulated.port), pytest.raises(SensorError, match="in use by another program"):
            open_sensor(simulated.port)
        with open_sensor(simulated.port) as sensor:
            assert sensor.description.protocol == "edge-auth"


@pytest.mark.parametrize(
    ("name", "message"), [("missing", "There is no port"), ("file", "use --file"), (".", "not a serial port")]
)
def test_a_path_that_is_no_port(tmp_path, name, message):
    (tmp_path / "file").write_text("500\n")
    with pytest.raises(SensorError, match=message):
        open_sensor(str(tmp_path / name))
    assert (tmp_path / "file").read_text() == "500\n"


def test_a_forbidden_port_names_the_group(monkeypatch):
    # Root may open anything, so the refusal is put where pyserial meets it.
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial.serialposix, "os", SimpleNamespace(**vars(os) | {"open": refuse}))
    with pytest.raises(SensorError, match="dialout"):
        open_sensor("forbidden")


@pytest.mark.parametrize(
    "options", [{"rate_hz": 0}, {"rate_hz": np.nan}, {"baud": -1}, {"baud": 10**12}, {"sensor": "x"}]
)
def test_impossible_options_are_refused(options):
    with SimulatedSensor(None) as simulated, pytest.raises(SensorError, match=r"--rate|--baud|give one of"):
        open_sensor(simulated.port, **options)


def plug_in(monkeypatch, *devices):
    ports = [ListPortInfo(device, skip_link_detection=True) for device in ("/built-in/ttyS0", *devices)]
    for port in ports[1:]:
        port.vid, port.product = 0x2341, "Arduino Uno"
    monkeypatch.setattr(list_ports, "comports", lambda: ports)


def test_without_a_port_the_only_one_is_used(monkeypatch):
    with SimulatedSensor(PERSON) as simulated:
        plug_in(monkeypatch, simulated.port)
        with open_sensor(None) as sensor:
            assert sensor.description.port == simulated.port


@pytest.mark.parametrize(("devices", "message"), [((), "No sensor"), (("a", "b"), r"--port a .*\n.*--port b")])
def test_without_a_port_none_or_several_are_reported(monkeypatch, devices, message):
    plug_in(monkeypatch, *devices)
    with pytest.raises(SensorError, match=message):
        open_sensor(None)


def test_a_doors_relay_is_never_taken_for_the_sensor(monkeypatch, tmp_path):
    monkeypatch.setattr("edge_auth_bridge.relay.RELAY_LINK", link := tmp_path / "link")
    link.symlink_to(relay := str(tmp_path / "ttyUSB0"))
    plug_in(monkeypatch, relay)
    for port, message in ((None, "No sensor"), (relay, "door's relay")):
        with pytest.raises(SensorError, match=message):
            open_sensor(port)


def test_a_changed_sensor_is_read_correctly_and_remembered():
    with Wire(replay(b"500\r\n" * 5000, 2500), baud=115200) as wire:
        remember(wire.port, Remembered("olimex", 57600, 4))
        with open_sensor(wire.port) as sensor:
            assert np.nanmean(sensor.read(0).samples) == 500
        assert recall(wire.port) == Remembered("lines", 115200, 1)


def test_a_channel_is_remembered_only_once_it_has_shown_a_heartbeat():
    untouched, touched = (
        replay("".join(f"{-n % 256:03},{count}\n" for n, count in enumerate(counts)).encode(), 2000)
        for counts in (to_counts(PERSON, 250, untouched_s=19), to_counts(PERSON, 250))
    )
    is_touched = threading.Event()
    with Wire(lambda *now: [untouched(*now), touched(*now)][is_touched.is_set()]) as wire:
        with open_sensor(wire.port) as sensor:
            assert (sensor.description.channel, recall(wire.port).channel) == (2, 1)
            is_touched.set()
            while recall(wire.port).channel == 1:
                sensor.read(0.2)
                sensor.remember()
        assert recall(wire.port).channel == 2


def test_the_remembered_baud_is_tried_first_and_not_written_again():
    with SimulatedSensor(PERSON) as simulated:
        remember(simulated.port, Remembered("edge-auth", 38400, 1))
        os.utime(memory._path(), (0, 0))
        with open_sensor(simulated.port) as sensor:
            assert sensor.description.baud == 38400
    assert memory._path().stat().st_mtime == 0


def test_a_home_that_cannot_be_written_does_no_harm(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    remember("port", Remembered("lines", 9600, 1))
    assert recall("port") is None


@pytest.mark.parametrize("text", ['{"port": {"pro', "[]", '{"port": {"protocol": "lines", "baud": 0, "channel": 1}}'])
def test_a_damaged_memory_is_ignored(text):
    remember("port", Remembered("lines", 9600, 1))
    memory._path().write_text(text)
    assert recall("port") is None
