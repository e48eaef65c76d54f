"""The door under systemd, when it cannot start in full."""

import os
import socket
import subprocess
import sys
import threading

import pytest

from edge_auth import EdgeAuth
from edge_auth.cli.door import _service
from edge_auth.cli.main import main
from edge_auth_bridge.errors import EdgeAuthError
from tests.edge.door.people import store_with_alice
from tests.edge.door.test_service import BUTTON, ThreadRig
from tests.edge.door.waiting import PATIENCE_S, until


@pytest.fixture
def rig(tmp_path):
    with ThreadRig(tmp_path, store_with_alice(tmp_path / "store")) as rig:
        yield rig


@pytest.fixture
def start_under_systemd(rig, tmp_path, monkeypatch):
    def start():
        """Returns the status that systemd is given."""
        systemd = rig.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE_S)
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        door = _service(rig.config, rig.store)
        (thread := threading.Thread(target=door.run)).start()
        rig.callback(thread.join)
        rig.callback(door.stop)
        status, *rest = (systemd.recv(4096).decode() for _ in range(3))
        assert rest == ["READY=1", "WATCHDOG=1"]
        return status

    return start


@pytest.mark.parametrize("cause", ["line 14", "paho", "numpy"])
def test_the_exit_button_works_and_nothing_else_opens(chip, rig, start_under_systemd, monkeypatch, cause):
    rig.write_config(f"{BUTTON}[mqtt]\nhost = {'broker' if cause == 'line 14' else repr('localhost')}")
    if cause != "line 14":
        user = {"paho": "remote.mqtt", "numpy": "service"}[cause]
        for name in (user, "sensor"):
            monkeypatch.delitem(sys.modules, f"edge_auth.door.{name}", raising=False)
        monkeypatch.setitem(sys.modules, {"paho": "paho.mqtt.client"}.get(cause, cause), None)
    status = start_under_systemd()
    assert status.startswith("STATUS=Only the exit button works")
    assert cause in status
    auth = EdgeAuth(rig.store)
    until((rig.store / "audit.db").exists)  # the door's writer makes it, in a thread of its own
    until(lambda: sum(entry.event == "connected" for entry in auth.log().entries) == 2)
    assert rig.relay.next_order(PATIENCE_S) is False
    rig.assert_the_button_works(chip)
    assert cause in rig.faults()[0]
    assert any(cause in entry.detail for entry in auth.log().entries)
    with pytest.raises(EdgeAuthError, match="Only the exit button"):
        auth.unlock()
    rig.assert_stayed_locked()


def test_a_new_process_needs_no_numpy_for_the_way_out_or_to_relock(rig, tmp_path):
    program = "import sys; sys.modules['numpy'] = None; from edge_auth.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "door", "--config", rig.config, "--store", rig.store]
    subprocess.run([*command, "--relock"], check=True)
    assert rig.relay.next_order(PATIENCE_S) is False
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(notify := str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE_S)
        door = rig.enter_context(subprocess.Popen(command, env=os.environ | {"NOTIFY_SOCKET": notify}))
        rig.callback(door.kill)
        assert b"numpy" in systemd.recv(4096)
        assert systemd.recv(4096) == b"READY=1"


def test_without_its_file_it_stays_up_and_moves_nothing(rig, start_under_systemd):
    rig.config.unlink()
    assert start_under_systemd().startswith("STATUS=Nothing works")
    rig.assert_stayed_locked()


def test_by_hand_a_broken_file_is_an_error(rig, monkeypatch):
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    rig.write_config("typo = 1")
    assert main(["door", "--config", str(rig.config), "--store", str(rig.store)]) == 2
