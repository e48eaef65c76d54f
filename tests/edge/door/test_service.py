"""The service in this process, where its GPIO can be emulated and its workers can be made to hang."""

import logging
import os
import signal
import subprocess
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edge_auth import EdgeAuth, Source, lease
from edge_auth.audit.log import AuditLog
from edge_auth.door import listener, loop, sensor, service
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config
from edge_auth.door.hardware.lock import Lock, UsbRelay
from edge_auth.door.hardware.virtual import VirtualPort
from edge_auth.door.machine import DoorMachine
from edge_auth.door.messages import MAX_INPUT_AGE_S
from edge_auth.door.service import DoorService
from edge_auth.members.member_list import MemberList
from edge_auth.store import clock
from edge_auth_bridge.errors import SensorError
from tests.edge.door.people import BADGE, alice, store_with_alice, stranger
from tests.edge.door.remote.broker import HOST, PASSWORD, USERNAME
from tests.edge.door.rig import Rig
from tests.edge.door.waiting import PATIENCE_S, until

BUTTON = "[exit_button]\nline = 4\n"


class ThreadRig(Rig):
    def run(self, *parts):
        self.lines, self.crashes = [], []
        handler = logging.Handler()
        handler.emit = lambda record: self.lines.append(record.getMessage())
        logging.getLogger("edge_auth").addHandler(handler)
        self.callback(logging.getLogger("edge_auth").removeHandler, handler)
        door = DoorService(read_config(Document.read(self.config)), self.store)
        thread = threading.Thread(target=self._serve, args=[door])
        thread.start()
        self.callback(thread.join)
        self.callback(door.stop)
        for part in ("sensor", "reader", *parts):
            self.expect(f"connected: {part}")
        if "lock" in parts:
            assert self.relay.next_order(PATIENCE_S) is False

    def _serve(self, door):
        try:
            door.run()
        except RuntimeError as crash:
            self.crashes.append(crash)

    def assert_the_button_works(self, chip):
        chip.press(4)
        assert [self.relay.next_order(PATIENCE_S) for _ in range(2)] == [True, False]


@pytest.fixture
def rig(tmp_path, caplog):
    caplog.set_level(logging.INFO, "edge_auth")
    with ThreadRig(tmp_path, store_with_alice(tmp_path / "store")) as rig:
        yield rig


def test_the_exit_button_works_while_store_and_disk_hang_and_the_sensor_is_leased(chip, rig, monkeypatch):
    rig.write_config(BUTTON)
    rig.run("lock", "exit_button")
    hanging, over = set(), threading.Event()
    rig.callback(over.set)

    def hang(*_):
        hanging.add(threading.current_thread().name)
        over.wait()

    monkeypatch.setattr(MemberList, "by_badge", hang)
    monkeypatch.setattr(AuditLog, "append", hang)
    rig.show_badge()
    with Source().open(rig.store) as leased:
        assert leased.description.port == str(rig.sensor_link)
        until(lambda: hanging == {"claims", "audit writer"})
        rig.assert_the_button_works(chip)
        rig.assert_the_button_works(chip)


def test_a_decision_that_a_stalled_disk_held_up_opens_nothing(rig, monkeypatch):
    append = AuditLog.append

    def stall(log, note):
        if note.event == "accepted":
            time.sleep(MAX_INPUT_AGE_S)
        append(log, note)

    monkeypatch.setattr(AuditLog, "append", stall)
    rig.run("lock")
    assert rig.attempt(alice()) == "try_again: alice: the decision came too late"
    rig.assert_stayed_locked()


def test_verify_reads_a_schedule_as_the_door_does(rig, monkeypatch):
    monkeypatch.setattr(clock, "is_synchronised", lambda: False)
    # Half a day apart, so this computer's own zone cannot satisfy both.
    hour = datetime.now(ZoneInfo("Etc/GMT-6")).hour
    auth = EdgeAuth(rig.store)
    auth.access("alice", schedule=f"{hour}:00-{(hour + 2) % 24}:00")
    reasons = []
    for zone in ("Etc/GMT-6", "Etc/GMT+6"):
        with ThreadRig(Path(tempfile.mkdtemp(dir=rig.store.parent)), rig.store) as door:
            door.write_config(f'[door]\ntimezone = "{zone}"\ntrust_clock = true')
            door.run("lock")
        reasons.append(auth.verify("alice", alice()).reason)
    assert reasons == [None, "outside the schedule"]


def test_another_user_cannot_lease_the_sensor(rig, monkeypatch):
    rig.run("lock")
    monkeypatch.setattr(listener, "_is_trusted", lambda _: False)
    with pytest.raises(SensorError, match="sudo"), Source().open(rig.store):
        pass
    rig.assert_alice_gets_in()


def test_no_signal_is_taken_from_another_users_program(rig, monkeypatch):
    rig.run("lock")
    monkeypatch.setattr(lease, "peer_uid", lambda _: os.geteuid() + 4321)
    for port, message in ((None, "poses as"), (str(rig.sensor_link), "busy|in use|another program")):
        with pytest.raises(SensorError, match=message), Source(port).open(rig.store):
            pass


def test_a_stopped_command_loses_the_lease_and_is_told_when_it_goes_on(rig, monkeypatch, tmp_path):
    monkeypatch.setattr(sensor, "LEASE_S", 3.0)
    rig.run("lock")
    command = rig.launch("record", "--seconds", "3000", "--out", tmp_path / "out", stderr=subprocess.PIPE, text=True)
    rig.expect("fault: sensor: leased")
    command.send_signal(signal.SIGSTOP)
    rig.expect("connected: sensor")
    rig.assert_alice_gets_in()
    command.send_signal(signal.SIGCONT)
    assert "hung up after a pause" in command.stderr.read()
    assert command.wait(PATIENCE_S) == 2


def test_a_lease_takes_the_commands_settings_and_passes_on_the_sensors_errors(rig):
    rig.run("lock")
    rig.sensor.play(alice())
    with Source(baud=57_600).open(rig.store) as leased:
        assert leased.description.baud == 57_600
        assert until(lambda: np.isfinite(leased.read(0.1).samples).any())
    with pytest.raises(SensorError, match="not possible"), Source(baud=-1).open(rig.store):
        pass


@pytest.mark.parametrize(("owner", "method"), [(MemberList, "by_badge"), (UsbRelay, "check")], ids=["decision", "lock"])
def test_the_watchdog_is_not_fed_while_a_thread_hangs(rig, monkeypatch, owner, method):
    told, over = [], threading.Event()
    monkeypatch.setattr(loop, "tell_systemd", lambda _: told.append(time.monotonic()))
    monkeypatch.setattr(loop, "WATCHDOG_INTERVAL_S", 0.05)
    monkeypatch.setattr(service, "DECISION_PATIENCE_S", 1.0)
    monkeypatch.setattr(Lock, "patience_s", 1.0)
    rig.run("lock")
    rig.callback(over.set)
    until(lambda: len(told) > 3)
    monkeypatch.setattr(owner, method, lambda *_: over.wait() and None)
    rig.show_badge()
    until(lambda: time.monotonic() - told[-1] > 2)
    silent_since_s = told[-1]
    over.set()
    until(lambda: told[-1] > silent_since_s)


def test_a_crash_of_the_main_loop_locks_the_door(chip, rig, monkeypatch):
    def crash(*_):
        raise RuntimeError("a bug")

    rig.write_config(BUTTON, unlock_s=120)
    rig.run("lock", "exit_button")
    chip.press(4)
    assert rig.relay.next_order(PATIENCE_S) is True
    monkeypatch.setattr(DoorMachine, "handle", crash)
    chip.press(4)
    assert rig.relay.next_order(PATIENCE_S) is False
    until(lambda: rig.crashes)


@pytest.mark.parametrize("stored", ["0007654321", "0A0074CBB104"], ids=["as printed", "as release 0.1.0 read it"])
def test_an_rdm6300_card_opens_and_a_broken_frame_is_logged_and_replaces_no_claim(rig, stored):
    EdgeAuth(rig.store).access("alice", badge=stored)
    rig.run("lock")
    rig.reader.send(b"\x020A0074CBB104\x03")
    until(lambda: rig.reader.send(b"\x020A0084CBB104\x03") or any("checksum" in line for line in rig.lines))
    rig.sensor.play(alice())
    assert rig.expect("unlocked", "refused", "try_again") == "unlocked: alice: ECG"
    [fault] = [line for line in rig.lines if line.startswith("fault")]
    assert "CBB" not in fault


def test_the_sensors_link_on_the_relay_stops_nothing_and_the_relay_is_not_probed(chip, rig):
    rig.write_config(BUTTON)
    rig.run("lock", "exit_button")
    rig.unplug_sensor()
    rig.sensor_link.symlink_to(rig.relay.link)
    assert read_config(Document.read(rig.config)).lock
    until(lambda: any("same device" in fault for fault in rig.faults()))
    with pytest.raises(SensorError, match="same device"), Source().open(rig.store):
        pass
    rig.assert_the_button_works(chip)
    rig.assert_stayed_locked()


def test_a_forced_door_sounds_the_buzzer_and_is_logged(chip, rig):
    chip.set(22, False)
    rig.write_config("[contact]\nline = 22\n[indicator]\nbuzzer_line = 3")
    rig.run("lock", "contact", "indicator")
    chip.set(22, True)
    rig.expect("forced_open")
    until(lambda: chip.levels[3])
    rig.assert_stayed_locked()


@pytest.fixture
def with_broker(chip, broker, rig):
    """A running door that takes commands; a client of its broker, and what that has heard."""
    rig.write_config(
        f'{BUTTON}[mqtt]\nhost = "{HOST}"\nport = {broker.port}\nca_file = "{broker.certificate}"\n'
        f'username = "{USERNAME}"\npassword = "{PASSWORD}"\nremote_unlock = true'
    )
    client, heard = broker.client()
    rig.run("lock", "exit_button", "mqtt")
    until(lambda: ("edge-auth/door/availability", "online") in heard)
    return client, heard


def test_an_unlock_that_a_frozen_broker_held_opens_nothing(broker, rig, with_broker, monkeypatch):
    monkeypatch.setattr("edge_auth.door.remote.mqtt.SETTLING_S", 5.0)
    client, _ = with_broker
    broker.process.send_signal(signal.SIGSTOP)
    client.publish("edge-auth/door/command", "UNLOCK")
    rig.expect("fault: mqtt")
    time.sleep(MAX_INPUT_AGE_S)
    broker.process.send_signal(signal.SIGCONT)
    rig.expect("connected: mqtt")
    # As from a sender that had been waiting to connect.
    client.publish("edge-auth/door/command", "UNLOCK")
    assert rig.relay.next_order(6) is None
    client.publish("edge-auth/door/command", "UNLOCK")
    assert rig.relay.next_order(PATIENCE_S) is True


def test_no_unknown_number_reaches_the_journal_or_the_broker(rig, with_broker):
    _, heard = with_broker
    rig.show_badge("27182818")
    until(lambda: "unknown_badge" in str(heard) and EdgeAuth(rig.store).last_unknown_badge() == "27182818")
    assert "27182818" not in str([heard, rig.lines])


def test_the_door_obeys_the_broker_and_works_the_same_when_it_freezes_or_dies(chip, broker, rig, with_broker):
    client, heard = with_broker
    client.publish("edge-auth/door/command", "UNLOCK")
    assert rig.expect("unlocked") == "unlocked: remote command"
    assert [rig.relay.next_order(PATIENCE_S) for _ in range(2)] == [True, False]
    until(lambda: ("edge-auth/door/lock", "UNLOCKED") in heard)

    broker.process.send_signal(signal.SIGSTOP)
    rig.assert_alice_gets_in()
    broker.stop()
    rig.expect("fault: mqtt")
    rig.assert_alice_gets_in()
    rig.assert_the_button_works(chip)


def test_a_panel_gets_the_badge_only_once_the_ecg_agrees(rig, tmp_path):
    pytest.importorskip("osdp", reason="the [door] extra is not installed")
    from tests.edge.door.remote.panel import ADDRESS, KEY, Bus, running_panel

    port = rig.enter_context(VirtualPort(tmp_path / "bus"))
    osdp_table = f'[osdp]\nport = "{port.link}"\naddress = {ADDRESS}\nkey = "{KEY.hex()}"\ncard_bits = 34'
    rig.config.write_text(rig.config.read_text().split("[lock]")[0] + osdp_table)
    with running_panel(Bus(port)) as panel:
        rig.run("osdp")
        assert rig.attempt(stranger()) == "rejected: alice: ECG"
        assert panel.get_event(ADDRESS, 0.3) is None
        assert rig.attempt(alice()) == "badge_passed: alice: ECG"
        card = panel.get_event(ADDRESS, PATIENCE_S)
    assert (card.bits, int.from_bytes(card.data) >> 7 & 0xFFFFFFFF) == (34, int(BADGE))
