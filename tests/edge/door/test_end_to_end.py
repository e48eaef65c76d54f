"""The service as an owner runs it, judged by the bytes that reach the relay."""

import json
import os
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from edge_auth import EdgeAuth, Source
from edge_auth.cli.main import main
from edge_auth.door.hardware.virtual import VirtualPort
from edge_auth.door.messages import MAX_INPUT_AGE_S
from edge_auth.lease import lease_sensor
from edge_auth.store.anchor import Anchor, Slot
from edge_auth.store.location import DATABASE_FILE
from edge_auth.store.secret import read_secret
from edge_auth_bridge.errors import SensorError
from tests.edge.door.people import PIN, alice, store_with_alice, stranger
from tests.edge.door.rig import Rig
from tests.edge.door.waiting import PATIENCE_S, until


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, store_with_alice(tmp_path / "store")) as rig:
        yield rig


def test_the_example_file_is_a_complete_door(tmp_path):
    with Rig(tmp_path, store_with_alice(tmp_path / "store"), protocol="lines", rate_hz=250) as rig:
        rig.config.write_text(rig.example)
        rig.start()
        assert rig.attempt(alice()) == "unlocked: alice: ECG"
        assert rig.relay.receive(4, PATIENCE_S) == bytes.fromhex("A0 01 01 A2")
        assert rig.relay.receive(4, PATIENCE_S) == bytes.fromhex("A0 01 00 A1")


def test_only_the_right_person_with_the_right_badge_gets_in_and_changes_apply_at_once(rig):
    rig.start()
    assert rig.attempt(stranger()) == "rejected: alice: ECG"
    assert rig.attempt(alice(), badge="99") == "refused: unknown badge"
    assert rig.attempt(None).startswith("try_again: alice: There is no contact")
    EdgeAuth(rig.store).access("alice", suspended=True)
    assert rig.attempt(alice()) == "refused: alice: suspended"
    rig.assert_stayed_locked()
    EdgeAuth(rig.store).access("alice", suspended=False)
    rig.assert_alice_gets_in()

    rig.service.terminate()
    assert rig.service.wait(PATIENCE_S) == 0
    log = EdgeAuth(rig.store).log()
    assert log.problems == []
    decisions = [entry.event for entry in log.entries if entry.name and entry.event != "access_changed"]
    assert decisions == ["rejected", "try_again", "refused", "accepted", "unlocked"]
    assert {entry.actor for entry in log.entries if entry.event != "access_changed"} == {"door"}
    assert "unknown badge 99" in [entry.detail for entry in log.entries]


def test_a_claim_that_is_open_when_the_service_stops_is_logged(tmp_path):
    def one_claim_has_followed_another():
        rig.show_badge()
        time.sleep(0.2)
        return any("another claim followed" in line for line in rig.lines)

    with Rig(tmp_path, store_with_alice(tmp_path / "store"), speed=1) as rig:
        rig.start()
        until(one_claim_has_followed_another)
        rig.service.terminate()
        rig.service.wait(PATIENCE_S)
    entries = EdgeAuth(rig.store).log(last=2).entries
    assert [(entry.event, entry.detail) for entry in entries] == [("try_again", "the service stopped"), ("stopped", "")]


def test_a_badge_and_pin_from_while_the_service_was_frozen_open_nothing(rig, tmp_path):
    def badge_and_pin():
        rig.show_badge()
        time.sleep(1)
        keypad.send(f"{PIN}#".encode())

    EdgeAuth(rig.store).access("alice", pin=PIN)
    keypad = rig.enter_context(VirtualPort(tmp_path / "keypad"))
    rig.write_config(f'[keypad]\nkind = "serial"\nport = "{keypad.link}"')
    rig.start().expect("connected: keypad")
    rig.service.send_signal(signal.SIGSTOP)
    time.sleep(0.2)
    badge_and_pin()
    time.sleep(MAX_INPUT_AGE_S)
    rig.service.send_signal(signal.SIGCONT)
    for part in ("reader", "keypad", "sensor"):
        rig.expect(f"fault: {part}: not read for")
        rig.expect(f"connected: {part}")
    rig.assert_stayed_locked()
    # On a busy machine the PIN can overtake the badge, and is then an unknown number.
    until(lambda: badge_and_pin() or rig.expect("unlocked", "refused") == "unlocked: alice: PIN")
    assert len(EdgeAuth(rig.store).log(event="accepted").entries) == 1


def test_an_older_store_or_a_removed_log_is_noticed_while_the_door_runs(rig):
    auth, older = EdgeAuth(rig.store), (rig.store / DATABASE_FILE).read_bytes()
    rig.start()
    auth.delete("alice")
    (rig.store / DATABASE_FILE).write_bytes(older)
    assert "is older than" in rig.attempt(alice())
    rig.assert_stayed_locked()
    until(lambda: any("is older than" in entry.detail for entry in auth.log().entries))
    auth.restore()
    assert main(["log", "--store", str(rig.store)]) == 0
    (rig.store / "audit.db").unlink()
    rig.assert_alice_gets_in()
    assert main(["log", "--store", str(rig.store)]) == 2


@pytest.mark.parametrize("ending", ["stop", "kill and restart", "kill and relock"])
def test_a_release_is_ended_however_the_service_ends(rig, ending):
    rig.write_config(unlock_s=120)
    rig.start().attempt(alice())
    assert rig.relay.next_order(PATIENCE_S) is True
    rig.service.send_signal(signal.SIGTERM if ending == "stop" else signal.SIGKILL)
    rig.service.wait(PATIENCE_S)
    if ending == "kill and restart":
        # A badge and a finger from while the service was down must not count either.
        rig.show_badge()
        rig.sensor.play(alice())
        rig.start()
        assert rig.relay.next_order(1.5) is None
        return
    if ending == "kill and relock":
        rig.write_config("[typo]")
        assert main(["door", "--relock", "--config", str(rig.config)]) == 0
    assert rig.relay.next_order(PATIENCE_S) is False


def test_each_device_comes_back_after_a_replug_and_no_descriptor_is_lost(rig):
    descriptors = Path(f"/proc/{rig.start().service.pid}/fd")
    rig.assert_alice_gets_in()
    before = len(list(descriptors.iterdir()))
    rig.show_badge()
    time.sleep(0.2)
    rig.unplug_sensor()
    rig.expect("try_again: alice")
    rig.reader.unplug()
    rig.relay.unplug()
    for part in ("sensor", "reader", "lock"):
        rig.expect(f"fault: {part}")
    rig.plug_sensor()
    rig.reader.plug()
    rig.relay.plug()
    for part in ("sensor", "reader", "lock"):
        rig.expect(f"connected: {part}")
    assert rig.relay.next_order(PATIENCE_S) is False
    rig.assert_alice_gets_in()
    until(lambda: len(list(descriptors.iterdir())) <= before)  # the log or the store may be open just now


def test_a_damaged_store_or_a_full_disk_keeps_the_door_locked_until_it_is_put_right(rig):
    database = rig.store / DATABASE_FILE
    intact = database.read_bytes()
    database.write_bytes(os.urandom(len(intact)))
    assert rig.start().attempt(alice()).startswith("fault")
    database.write_bytes(intact)

    limits = resource.prlimit(rig.service.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(rig.service.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    assert rig.attempt(alice()).startswith("fault")
    rig.assert_stayed_locked()
    resource.prlimit(rig.service.pid, resource.RLIMIT_FSIZE, limits)
    rig.assert_alice_gets_in()


def test_a_door_without_a_store_runs_and_enroll_leases_its_sensor(tmp_path):
    with Rig(tmp_path, tmp_path / "store", speed=15) as rig:
        assert "edge-auth enroll" in rig.start().attempt(None)
        assert not rig.store.exists()
        rig.sensor.play(alice())
        assert main(["enroll", "alice", "--badge", "4711", "--store", str(rig.store)]) == 0
        rig.sensor.play(None)
        rig.expect("fault: sensor: leased")
        rig.expect("connected: sensor")
        rig.assert_alice_gets_in()


def test_the_sensor_is_leased_once_at_a_time_and_comes_back_if_the_command_dies(rig, tmp_path):
    rig.start()
    with lease_sensor(rig.store, str(tmp_path / "another sensor"), {}) as leased:
        assert leased is None
    command = rig.launch("record", "--seconds", "3000", "--out", tmp_path / "out.csv", stderr=subprocess.DEVNULL)
    rig.expect("fault: sensor: leased")
    with pytest.raises(SensorError, match="Another"), Source(str(rig.sensor_link)).open(tmp_path / "other store"):
        pass
    command.kill()
    rig.expect("connected: sensor")
    rig.assert_alice_gets_in()


def test_a_second_service_leaves_the_first_alone(rig):
    assert rig.start().launch("door", "--config", rig.config).wait(PATIENCE_S) == 2
    rig.assert_alice_gets_in()


def test_systemd_hears_from_an_idle_door_that_writes_nothing(rig, tmp_path, monkeypatch):
    def files():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()}

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(PATIENCE_S)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{systemd.getsockname()[1:].decode()}")
        rig.start().sensor.play(alice())
        [*_, last] = until(lambda: len(found := EdgeAuth(rig.store).log(event="connected").entries) == 3 and found)
        until(lambda: Anchor(rig.store, read_secret(rig.store), Slot.LOG).read().reached == last.number)
        before = files()
        assert [systemd.recv(100) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    assert files() == before
    rig.assert_stayed_locked()


def test_the_demo(capsys):
    assert main(["demo", "--door", "--json"]) == 0
    assert {scene["opened"] for scene in json.loads(capsys.readouterr().out)["scenes"]} == {True, False}
