"""Each gives one clear message, and leaves the members and their counters as they were."""

import os
import pty
import random
import re
import signal
import subprocess
import sys
import threading
import tty
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import serial

from edge_auth import listening
from edge_auth.store.location import secret_file, store_folder
from edge_auth_bridge.files import write_recording
from edge_auth_bridge.recording import Recording, join
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from tests.edge.store.support import ALICE, recording, require, stranger

CAPTURES = [("enroll", "carol"), ("verify", "alice")]
PROGRAM = (sys.executable, "-m", "edge_auth")


@pytest.fixture
def refused(cli, folder):
    def check(arguments, message, code=2):
        before = (folder / "store.db").read_bytes()
        result = cli(*arguments, "--json")
        assert (result.code, result.json["exit_code"]) == (code, code), result
        assert re.search(message, result.json["error"])
        assert result.err.endswith(f"{result.json['error']}\n")
        assert (folder / "store.db").read_bytes() == before

    return check


@contextmanager
def garbage_port():
    sender, receiver = pty.openpty()
    tty.setraw(receiver)
    os.set_blocking(sender, False)
    stop, choose = threading.Event(), random.Random(3)

    def babble():
        while not stop.wait(0.02):
            with suppress(BlockingIOError):
                os.write(sender, choose.randbytes(100))

    thread = threading.Thread(target=babble)
    thread.start()
    try:
        yield os.ttyname(receiver)
    finally:
        stop.set()
        thread.join()
        os.close(sender)
        os.close(receiver)


@pytest.mark.parametrize("command", CAPTURES)
class TestSensor:
    def test_missing_port(self, refused, command, tmp_path):
        refused([*command, "--port", tmp_path / "ttyUSB9"], "ttyUSB9")

    def test_busy_port(self, refused, command):
        with SimulatedSensor(None) as sensor, serial.Serial(sensor.port, exclusive=True):
            refused([*command, "--port", sensor.port], "busy|in use|another program")

    def test_forbidden_port(self, folder, command):
        # Root is forbidden nothing until it gives up its privileges.
        unprivileged = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ("env",)
        require(*unprivileged, "true")
        before = (folder / "store.db").read_bytes()
        with SimulatedSensor(None) as sensor:
            os.chmod(sensor.port, 0)  # noqa: PTH101
            arguments = [*unprivileged, *PROGRAM, *command, "--port", sensor.port]
            result = subprocess.run(arguments, capture_output=True, text=True)
        assert (result.returncode, result.stdout) == (2, "")
        assert re.search("dialout|group", result.stderr)
        assert (folder / "store.db").read_bytes() == before

    def test_unplugged(self, refused, command, monkeypatch):
        with SimulatedSensor(None) as sensor:
            monkeypatch.setattr("edge_auth.cli.output.StatusLine.show", lambda *_, **__: sensor.unplug())
            refused([*command, "--port", sensor.port], "unplugged")

    def test_nobody_touches(self, refused, command):
        with SimulatedSensor(None, speed=25) as sensor:
            refused([*command, "--port", sensor.port], "contact", code=3)

    def test_a_sensor_too_slow_to_ever_finish(self, refused, command, monkeypatch):
        monkeypatch.setattr(listening, "ENROLMENT_LIMIT_S", 0.3)
        monkeypatch.setattr(listening, "ATTEMPT_LIMIT_S", 0.3)
        with SimulatedSensor(None) as sensor:
            refused([*command, "--port", sensor.port], "contact|short", code=3)

    def test_ctrl_c(self, folder, command):
        before = (folder / "store.db").read_bytes()
        with SimulatedSensor(None) as sensor:
            with subprocess.Popen(
                [*PROGRAM, *command, "--port", sensor.port],
                stderr=subprocess.PIPE,
                text=True,
                # A suite that runs in the background hands its children an ignored SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as program:
                assert program.stderr.readline()
                program.send_signal(signal.SIGINT)
                rest = program.stderr.read()
            assert (program.returncode, rest.splitlines()[-1]) == (130, "Interrupted.")
        assert "Traceback" not in rest
        assert (folder / "store.db").read_bytes() == before


def test_garbage_bytes(refused):
    with garbage_port() as port:
        refused(["verify", "alice", "--port", port, "--baud", 115200], "no known ECG stream")


@pytest.mark.parametrize("command", CAPTURES)
class TestFiles:
    def test_missing(self, refused, command, tmp_path):
        refused([*command, "--file", tmp_path / "nothing.csv"], "nothing.csv")

    def test_garbage(self, refused, command, tmp_path):
        (tmp_path / "noise.bin").write_bytes(random.Random(4).randbytes(20000))
        refused([*command, "--file", tmp_path / "noise.bin"], "noise.bin")

    def test_no_ecg(self, refused, command, tmp_path):
        write_recording(tmp_path / "flat.csv", Recording(np.full(9000, 512.0), 250))
        refused([*command, "--file", tmp_path / "flat.csv"], "flat", code=3)


def test_two_people_in_one_enrolment(refused, tmp_path):
    write_recording(tmp_path / "two.csv", join([recording(ALICE).cut(0, 15), recording(stranger()).cut(0, 15)]))
    refused(["enroll", "carol", "--file", tmp_path / "two.csv"], "same person", code=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        # The port does not exist: these are refused before anyone is asked to touch a sensor.
        (["verify", "carol", "--port", "none"], "Nobody named carol"),
        (["enroll", "carol", "--add", "--port", "none"], "Nobody named carol"),
        (["enroll", "alice", "--port", "none"], "already enrolled"),
        (["enroll", "carol", "--badge", "4711", "--port", "none"], "belongs to alice"),
        (["enroll", "carol", "--model", "none.bundle", "--port", "none"], "none.bundle"),
        (["enroll", "", "--port", "none"], "cannot be a name"),
        (["delete", "carol"], "Nobody named carol"),
        (["delete", "\udcff\x1b[2J"], "cannot be a name"),
        (["unblock", "carol"], "Nobody named carol"),
        (["unblock", ""], "cannot be a name"),
        (["apply", "none.rotation"], "Cannot read none.rotation"),
        (["export", "--out", "no/such/folder"], "Cannot write"),
        (["verify", "alice", "--file", "a", "--file", "b"], "one recording"),
        (["verify", "alice", "--file", "a", "--port", "b"], "not allowed with"),
        (["verify", "alice", "--rate", "nan"], "--rate"),
        (["list", "--store", ""], "empty"),
        (["unblock"], "required"),
        (["frobnicate"], "invalid choice"),
        ([], "a command is needed"),
    ],
)
def test_wrong_usage(refused, arguments, message):
    refused(arguments, message)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:9000], lambda data: data[::-1]])
def test_damaged_store(refused, folder, files, damage):
    (folder / "store.db").write_bytes(damage((folder / "store.db").read_bytes()))
    for command in CAPTURES:
        refused([*command, "--file", files["alice"]], "is damaged")
    refused(["list"], "is damaged")


def test_a_missing_secret_is_not_made_anew(refused, folder, files):
    secret_file(folder).unlink()
    refused(["enroll", "carol", "--file", files["alice"]], "device secret")
    assert not secret_file(folder).exists()


def test_a_failed_first_enrolment_makes_no_store(cli, tmp_path):
    assert cli("enroll", "--port", tmp_path / "ttyUSB9").code == 2
    assert "no store" in cli("verify", "--port", tmp_path / "ttyUSB9").err
    assert not store_folder().exists()


def test_a_file_in_place_of_the_store(cli, files):
    result = cli("enroll", "--store", files["alice"], "--port", "none")
    assert (result.code, "Not a directory" in result.err) == (2, True)
