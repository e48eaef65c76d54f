"""The service in this process, where its GPIO can be emulated and its workers can be made to hang."""

import logging
import os
import signal
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from edge_auth import EdgeAuth
from edge_auth.access import clock
from edge_auth.audit.log import AuditLog
from edge_auth.door import sharing
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config
from edge_auth.door.hardware.virtual import VirtualPort
from edge_auth.door.machine import DoorMachine
from edge_auth.door.service import DoorService
from edge_auth.door.sharing import borrow_sensor
from edge_auth.store.store import Store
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
        service = DoorService(read_config(Document.read(self.config)), self.store)
        thread = threading.Thread(target=self._serve, args=[service])
        thread.start()
        self.callback(thread.join)
        self.callback(service.stop)
        for part in ("sensor", "reader", *parts):
            self.expect(f"connected: {part}")
        if "lock" in parts:
            assert self.relay.next_order(PATIENCE_S) is False

    def _serve(self, service):
        try:
            service.run()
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


def test_the_exit_button_works_while_store_and_disk_hang_and_the_sensor_is_lent(chip, rig, monkeypatch):
    rig.write_config(BUTTON)
    rig.run("lock", "exit_button")
    hanging, over = set(), threading.Event()
    rig.callback(over.set)

    def hang(*_):
        hanging.add(threading.current_thread().name)
        over.wait()

    monkeypatch.setattr(Store, "by_badge", hang)
    monkeypatch.setattr(AuditLog, "append", hang)
    rig.show_badge()
    with borrow_sensor(rig.store, None) as lent:
        assert lent.port == str(rig.sensor_link)
        until(lambda: hanging == {"judge", "recorder"})
        rig.assert_the_button_works(chip)
        rig.assert_the_button_works(chip)


def test_a_decision_that_a_stalled_disk_held_up_opens_nothing(rig, monkeypatch):
    append = AuditLog.append

    def stall(log, event, *rest):
        if event == "accepted":
            time.sleep(0.2)
        append(log, event, *rest)

    monkeypatch.setattr(AuditLog, "append", stall)
    monkeypatch.setattr("edge_auth.door.service.MAX_GRANT_LAG_S", 0.1)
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


def test_another_user_cannot_borrow_the_sensor(rig, monkeypatch):
    rig.run("lock")
    monkeypatch.setattr(sharing, "peer_uid", lambda _: os.geteuid() + 1)
    with pytest.raises(SensorError, match="sudo"), borrow_sensor(rig.store, None):
        pass
    rig.assert_alice_gets_in()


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


def test_a_forced_door_sounds_the_buzzer_and_is_logged(chip, rig):
    chip.set(22, False)
    rig.write_config("[contact]\nline = 22\n[indicator]\nbuzzer_line = 3")
    rig.run("lock", "contact", "indicator")
    chip.set(22, True)
    rig.expect("forced_open")
    until(lambda: chip.levels[3])
    rig.assert_stayed_locked()


def test_the_door_obeys_the_broker_and_works_the_same_when_it_freezes_or_dies(chip, broker, rig):
    rig.write_config(
        f'{BUTTON}[mqtt]\nhost = "{HOST}"\nport = {broker.port}\nca_file = "{broker.certificate}"\n'
        f'username = "{USERNAME}"\npassword = "{PASSWORD}"\nremote_unlock = true'
    )
    client, heard = broker.client()
    rig.run("lock", "exit_button", "mqtt")
    until(lambda: ("edge-auth/door/availability", "online") in heard)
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
