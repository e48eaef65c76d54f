import io
import json
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from edge_auth.cli import door_self_test
from edge_auth.cli.main import main
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config
from edge_auth.door.hardware.virtual import VirtualPort, VirtualRelay
from edge_auth.door.install import setup
from edge_auth.door.messages import Part
from edge_auth.door.self_test import steps
from edge_auth.door.self_test.report import report
from edge_auth.door.self_test.steps import Outcome, Result, SelfTest
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from tests.edge.door.people import alice
from tests.edge.door.waiting import until

PARTS = """
[sensor]
port = "{0}/sensor"
[reader]
kind = "serial"
port = "{0}/reader"
[lock]
kind = "usb-relay"
port = "{0}/relay"
unlock_s = 0.1
"""
MORE_PARTS = """
[keypad]
kind = "serial"
port = "{0}/keypad"
[exit_button]
line = 27
[contact]
line = 22
[indicator]
green_line = 23
buzzer_line = 25
"""


class Owner:
    """For the first of `script`'s words that a prompt holds: an answer, or something to do before saying yes."""

    def __init__(self, script):
        self._script = script

    def ask(self, prompt):
        reaction = next((reaction for words, reaction in self._script.items() if words in prompt), True)
        return reaction() is not False if callable(reaction) else reaction

    tell = saw = ask


@pytest.fixture
def door(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "TIMER_MARGIN_S", 0.1)
    monkeypatch.setattr(steps, "SETTLE_S", 0.1)
    monkeypatch.setattr(setup, "is_running", lambda: False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "door.toml").write_text(PARTS.format(tmp_path))
    with ExitStack() as stack:
        ports = {name: stack.enter_context(VirtualPort(tmp_path / name)) for name in ("reader", "keypad")}
        yield SimpleNamespace(**ports, relay=stack.enter_context(VirtualRelay(tmp_path / "relay")))


@pytest.fixture
def run(door, chip, tmp_path, monkeypatch):
    def run(part, script, instead_of_sleep=None):
        def sleep(seconds):
            """And then for as long as a busy machine keeps an adapter from its work."""
            time.sleep(seconds)
            until(lambda: test._parts.lock._orders.empty() and (part is not Part.CONTACT or test._inbox.qsize()))

        test = SelfTest(config, Owner(script), pytest.fail)
        monkeypatch.setattr(steps, "time", SimpleNamespace(sleep=instead_of_sleep or sleep, monotonic=time.monotonic))
        return test.test(part)

    (tmp_path / "door.toml").write_text((PARTS + MORE_PARTS).format(tmp_path))
    config = read_config(Document.read(tmp_path / "door.toml"))
    return run


def orders(relay):
    return list(iter(lambda: relay.next_order(0.05), None))


@pytest.mark.parametrize(
    ("script", "outcome", "words", "relay"),
    [
        ({}, Outcome.PASSED, "timer ends", [False, True, False, True, False]),
        ({"Go on": False}, Outcome.SKIPPED, "not moved", []),
        ({"Is the lock locked": False}, Outcome.FAILED, "NO and NC", [False]),
        ({"release?": False}, Outcome.FAILED, "did not release", [False, True, False]),
        ({"hardware timer": False}, Outcome.PASSED, "not tested", [False, True, False]),
        ({"by itself": False}, Outcome.FAILED, "No timer", [False, True, False, True, False]),
    ],
)
def test_the_lock_moves_only_as_far_as_the_owner_agrees(run, door, script, outcome, words, relay):
    result = run(Part.LOCK, script)
    assert (result.outcome, words in result.detail, orders(door.relay)) == (outcome, True, relay)


def test_an_interrupted_release_ends_locked(run, door):
    def interrupt(_):
        assert [door.relay.next_order(30) for _ in range(2)] == [False, True]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(Part.LOCK, {}, interrupt)
    assert orders(door.relay) == [False]


def test_parts_that_work_pass_and_none_of_them_moves_the_lock(run, door, chip):
    script = {
        "Press the exit": lambda: chip.press(27),
        "Open the door": lambda: [chip.set(22, level) for level in (True, False)],
        "Show a badge": lambda: door.reader.send(b"4711\n"),
        "On the keypad": lambda: door.keypad.send(b"5*1234567890#"),
    }
    chip.set(22, False)
    parts = (Part.EXIT_BUTTON, Part.CONTACT, Part.INDICATOR, Part.READER, Part.KEYPAD)
    assert {run(part, script).outcome for part in parts} == {Outcome.PASSED}
    assert (orders(door.relay), chip.requests) == ([], {})


def test_each_fault_is_named_without_what_was_sent(run, door, chip, monkeypatch):
    monkeypatch.setattr(steps, "WAIT_S", 3)
    door.relay.unplug()
    script = {
        "buzzer": False,
        "Show a badge": lambda: door.reader.send(b"\x020A0074CBB105\x03"),
        "On the keypad": lambda: door.keypad.send(b"492817#"),
    }
    expected = {
        Part.LOCK: "Plug it in",
        Part.EXIT_BUTTON: "No press",
        Part.CONTACT: "active_low = true",
        Part.INDICATOR: "be: buzzer_line.",
        Part.READER: "wrong checksum",
        Part.KEYPAD: "6 characters",
    }
    for part, words in expected.items():
        result = run(part, script)
        assert result.outcome is Outcome.FAILED
        assert words in result.detail
        assert "74CB" not in result.detail and "492817" not in result.detail


def test_the_command_with_nobody_to_answer_moves_nothing_and_tells_of_nobody(door, tmp_path, monkeypatch, capsys):
    tell = door_self_test.Terminal.tell

    def show_badge(terminal, text):
        tell(terminal, text)
        if "Show a badge" in text:
            threading.Thread(target=door.reader.send, args=[b"7654321\n"]).start()

    monkeypatch.setattr(door_self_test.Terminal, "tell", show_badge)
    monkeypatch.setattr("sys.stdin", io.StringIO("yellow\n"))
    with SimulatedSensor(alice(), speed=10) as sensor:
        (tmp_path / "sensor").symlink_to(sensor.port)
        assert main(["door", "--self-test", "--config", "door.toml", "--json"]) == 0
    printed = capsys.readouterr()
    assert [result["outcome"] for result in json.loads(printed.out)["results"]] == ["skipped", "passed", "passed"]
    assert (orders(door.relay), "7654321" in printed.err) == ([], True)
    text = (tmp_path / "self-test.txt").read_text()
    assert "sensor: passed. A usable ECG came. <sensor.port>: edge-auth" in text
    assert not any(words in text for words in ("7654321", "bpm", "beats", tmp_path.name))


def test_a_service_that_was_stopped_is_started_again_however_the_test_ends(door, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    commands = []
    monkeypatch.setattr(setup, "run", lambda command: commands.append(command.split()[-2]))
    monkeypatch.setattr(setup, "is_running", lambda: not commands)
    monkeypatch.setattr(SelfTest, "test", interrupt)
    for answer, exit_code, expected in (("\n", 2, []), ("y\n", 130, ["stop", "start"])):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert (main(["door", "--self-test", "--config", "door.toml"]), commands) == (exit_code, expected)
    assert "lock: skipped. The test was interrupted" in (tmp_path / "self-test.txt").read_text()


def test_the_report_replaces_no_other_file(door, tmp_path):
    before = (tmp_path / "door.toml").read_text()
    for target in ("door.toml", "absent/report.txt", "."):
        assert main(["door", "--self-test", "--config", "door.toml", "--report", target]) == 2
    assert (tmp_path / "door.toml").read_text() == before


def test_the_report_has_none_of_the_files_texts(tmp_path):
    mqtt = '[door]\ntimezone = "Europe/Berlin"\n[mqtt]\nhost = "maple.lan"\nusername = "maple"\npassword = "maple1"\n'
    (path := tmp_path / "maple.toml").write_text(
        PARTS.format("/home/maple") + mqtt + 'name = "Maple Street"\nport = 88'
    )
    document = Document.read(path)
    results = [Result(Part.MQTT, Outcome.FAILED, "No link to maple.lan:88. Cannot open /home/maple/relay: gone.")]
    text = report(document, read_config(document), [f'{path}: Write port = "/dev/serial/by-id/usb-maple"'], results)
    assert "No link to <mqtt.host>:88. Cannot open <lock.port>: gone." in text
    assert "port = 88" in text
    assert "maple" not in text.lower() and "Berlin" not in text
