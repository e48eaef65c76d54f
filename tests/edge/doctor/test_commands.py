"""`doctor` and `record` as users run them, on files and on a simulated sensor."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from edge_auth.cli.main import main
from edge_auth.doctor import diagnose, examine, record
from edge_auth.errors import UsageError
from edge_auth.source import Source
from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.files import read_recording, write_recording
from edge_auth_bridge.recording import Recording
from edge_auth_bridge.simulator.person import simulate
from edge_auth_bridge.simulator.terminal import SimulatedSensor

PROGRAM = [sys.executable, "-c", "import sys; from edge_auth.cli.main import main; sys.exit(main())"]
PERSON = simulate(1, 60)


@pytest.fixture
def run(capsys):
    def run(*words):
        return main(list(map(str, words))), capsys.readouterr()

    return run


@pytest.fixture
def sensor():
    with SimulatedSensor(PERSON, speed=5) as sensor:
        yield sensor


@pytest.fixture
def file(tmp_path):
    write_recording(tmp_path / "person.csv", PERSON.cut(0, 15))
    return tmp_path / "person.csv"


def test_doctor_on_a_file(run, file, tmp_path):
    code, printed = run("doctor", "--file", file, "--json", "--plot", tmp_path / "a.png")
    report = json.loads(printed.out)
    assert (code, report["usable"], report["rate_hz"], report["seconds"]) == (0, True, 250, 15)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_slim_install_names_the_extra_that_it_lacks(file, tmp_path):
    slim = "import sys; sys.modules.update(PIL=None, wfdb=None, pymatreader=None); import edge_auth.__main__"
    (header := tmp_path / "r.hea").write_text("r 1 250 2500\n")
    (matlab := tmp_path / "a.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(126) + b"IM")
    for options in ([file, "--plot", tmp_path / "a.png"], [header], [matlab]):
        command = [sys.executable, "-c", slim, "doctor", "--file", *options]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (result.returncode, result.stderr.endswith('pip install ".[files]"\n')) == (2, True)


def test_a_picture_replaces_nothing_unasked(run, file, tmp_path):
    (picture := tmp_path / "a.pdf").write_text("precious")
    assert run("doctor", "--file", file, "--plot", picture)[0] == 2
    assert run("doctor", "--file", file, "--plot", file, "--force")[0] == 2
    assert run("doctor", "--file", tmp_path / "absent", "--plot", picture, "--force")[0] == 2
    assert picture.read_text() == "precious"
    assert run("doctor", "--file", file, "--plot", picture, "--force")[0] == 0
    assert picture.read_bytes().startswith(b"%PDF")


def test_doctor_ends_once_the_signal_is_good_and_is_plain_in_a_pipe(run, sensor):
    code, printed = run("doctor", "--port", sensor.port)
    assert code == 0
    assert "usable ECG" in printed.out
    assert (printed.out + printed.err).isascii()
    assert "\x1b" not in printed.out + printed.err
    assert printed.err.count("\n") == 1


def test_doctor_gives_up_without_contact(run):
    with SimulatedSensor(None, speed=10) as sensor:
        code, printed = run("doctor", "--port", sensor.port, "--json")
    assert (code, json.loads(printed.out)["problem"]) == (3, "no_contact")


def test_doctor_judges_the_signal_as_it_is_now():
    late = Recording(np.concatenate([np.full(2500, np.nan), PERSON.samples]), PERSON.rate_hz)
    verdicts = []
    with SimulatedSensor(late, speed=5) as sensor:
        checkup = diagnose(Source(port=sensor.port), watch=lambda checkup, _: verdicts.append(checkup.usable))
    assert not verdicts[0]
    assert checkup.usable


def on_a_terminal(*words):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PYTHONUTF8": "1"}
    process = subprocess.Popen([*PROGRAM, *words], stdin=terminal, stdout=terminal, stderr=terminal, env=environment)
    os.close(terminal)
    return process, os.fdopen(screen, "rb", buffering=0)


def read_until(screen, text=b"\0"):
    shown = b""
    # Linux reports the other end's closing as an error.
    with suppress(OSError):
        while text not in shown and (more := screen.read(4096)):
            shown += more
    return shown.decode(errors="replace")


def test_the_live_trace_restores_wrapping_and_respects_no_color(sensor):
    process, screen = on_a_terminal("doctor", "--port", sensor.port)
    with screen:
        shown = read_until(screen)
    assert process.wait() == 0
    assert shown.count("Ctrl-C stops") > 1
    assert "▼" in shown
    assert shown.rindex("\x1b[?7h") > shown.rindex("\x1b[?7l")
    assert "32m" not in shown


def test_record_saves_what_the_sensor_sent(run, sensor, tmp_path):
    code, printed = run("record", "--port", sensor.port, "--seconds", 8, "--out", tmp_path / "r.csv", "--json")
    assert (code, json.loads(printed.out)["usable"]) == (0, True)
    assert read_recording(tmp_path / "r.csv").seconds == pytest.approx(8, abs=0.01)
    assert (tmp_path / "r.csv").stat().st_mode & 0o777 == 0o600


def test_record_converts_a_file_and_leaves_its_header_behind(run, tmp_path):
    values = np.round(PERSON.samples[:3000], 3)
    (tmp_path / "in.csv").write_text("Name,Jane Doe\nSample rate,250 Hz\n" + "\n".join(map(str, values)))
    code, printed = run("record", "--file", tmp_path / "in.csv", "--out", tmp_path / "r.csv")
    assert code == 0
    assert "Jane" not in (tmp_path / "r.csv").read_text() + printed.out + printed.err
    assert (read_recording(tmp_path / "r.csv").samples == values).all()


def test_record_refuses_before_it_opens_the_sensor_and_leaves_no_empty_file(run, file, tmp_path):
    before = file.read_bytes()
    assert "exists already" in run("record", "--port", tmp_path / "absent", "--out", file)[1].err
    assert run("record", "--port", tmp_path / "absent", "--out", file, "--force")[0] == 2
    assert run("record", "--port", tmp_path / "absent", "--out", tmp_path / "new.csv")[0] == 2
    assert "at most 3600" in run("record", "--seconds", 1e9, "--out", tmp_path / "new.csv")[1].err
    assert [path.read_bytes() for path in tmp_path.iterdir() if path.is_file()] == [before]


def test_record_keeps_the_signal_after_an_unplug(sensor, tmp_path):
    def unplug(_, heard_s):
        if heard_s > 4:
            sensor.unplug()

    checkup = record(Source(port=sensor.port), tmp_path / "r.csv", seconds=600, watch=unplug)
    assert isinstance(checkup.stopped_by, SensorError)
    assert read_recording(tmp_path / "r.csv").seconds > 4


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_record_keeps_the_signal_after_a_stop(sensor, tmp_path, stop):
    process, screen = on_a_terminal("record", "--port", sensor.port, "--seconds", "600", "--out", tmp_path / "r.csv")
    with screen:
        read_until(screen, b"usable ECG")
        process.send_signal(stop)
        shown = read_until(screen)
    assert process.wait() == 130
    assert "Saved" in shown
    assert read_recording(tmp_path / "r.csv").seconds >= 2


def test_examine_takes_what_verify_takes():
    samples = PERSON.cut(0, 10).samples
    assert all(examine(Recording(each, PERSON.rate_hz)).usable for each in (list(samples), samples[:, None]))
    with pytest.raises(UsageError, match="Give a Recording"):
        examine(samples)
