"""Nothing here may change this computer: every path is below a temporary root."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from edge_auth import EdgeAuth, RolledBackError
from edge_auth.cli.main import main
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config
from edge_auth.door.install import setup
from edge_auth.door.install.check import check, stable_name
from edge_auth.errors import ServiceError
from tests.edge.door.test_config import EXAMPLE

UNIT = "etc/systemd/system/edge-auth-door.service"
EXTRAS = '[exit_button]\nline = 4\n[mqtt]\nhost = "broker"\nusername = "door"\npassword = "secret"\n'


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setattr(setup, "activate", lambda: pytest.fail("set-up below a root must start nothing"))

    def install(text):
        (tmp_path / "door.toml").write_text(text)
        assert main(["door", "--setup", "--config", str(tmp_path / "door.toml"), "--root", str(tmp_path / "root")]) == 0
        return tmp_path / "root"

    return install


def test_systemd_accepts_the_unit_and_rates_it_hardened(install):
    unit = install(EXAMPLE) / UNIT
    verified = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    # On systemd's scale from 0 to 100; an ordinary service has 96.
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=30", unit], check=True)
    settings = dict(line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line)
    assert settings["ExecStopPost"] == f"-{settings['ExecStart']} --relock"
    assert (settings["User"], settings["RestrictAddressFamilies"]) == ("edge-auth", "AF_UNIX")


def test_systemd_makes_a_user_with_only_the_groups_that_this_door_needs(install, chip):
    root = install(EXAMPLE + EXTRAS)
    if os.geteuid() != 0:
        pytest.skip("systemd-sysusers needs root, even below another root")
    subprocess.run([program("systemd-sysusers"), f"--root={root}"], check=True)
    groups = [line.split(":") for line in (root / "etc/group").read_text().splitlines()]
    assert {name for name, _, _, members in groups if members == "edge-auth"} == {"dialout", "gpio"}
    assert "AF_INET" in (root / UNIT).read_text()


def test_the_udev_rule_covers_each_port_and_cannot_be_broken_out_of(install):
    text = EXAMPLE.replace('"/dev/serial/by-id/usb-Arduino_Uno-if00"', """'/dev/ttyA", RUN+="x'""")
    rules = (install(text) / "etc/udev/rules.d/70-edge-auth.rules").read_text()
    assert 'SYMLINK=="serial/by-path/platform-usb-0:1.3:1.0-port0"' in rules
    assert rules.count('ENV{ID_MM_DEVICE_IGNORE}="1"') == 3
    assert 'RUN+="' not in rules


def test_the_installed_file_is_private_and_the_one_before_is_kept(install):
    install(EXAMPLE)
    installed = install(EXAMPLE + "# changed") / "etc/edge-auth/door.toml"
    assert installed.read_text().endswith("# changed")
    assert installed.stat().st_mode & 0o007 == 0
    assert installed.with_suffix(".toml.previous").read_text() == EXAMPLE


def test_a_bad_file_installs_nothing(tmp_path, capsys):
    (tmp_path / "door.toml").write_text(EXAMPLE + "typo = 1")
    main(["door", "--setup", "--json", "--config", str(tmp_path / "door.toml"), "--root", str(tmp_path / "root")])
    assert json.loads(capsys.readouterr().out)["exit_code"] == 2
    assert not (tmp_path / "root").exists()


def test_a_program_that_the_service_could_not_see_is_refused(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    with pytest.raises(ServiceError, match="/opt/edge-auth"):
        setup.require_installable(Path("/home/pi/venv/edge_auth"))


def test_a_step_that_fails_is_named(monkeypatch):
    monkeypatch.setattr(setup, "COMMANDS", ["true", "false"])
    with pytest.raises(ServiceError, match="`false` failed"):
        setup.activate()


def test_people_enrolled_before_set_up_come_along_but_replace_nobody(tmp_path):
    for name in ("alice", "bob"):
        (auth := EdgeAuth(tmp_path / name / "store")).init(no_recovery=True)
        auth.access(name, new=True)
    target = tmp_path / "store"
    assert [setup.copy_store(tmp_path / name / "store", target) for name in ("nobody", "alice", "bob")] == [0, 1, 0]
    assert [person.name for person in EdgeAuth(target).people()] == ["alice"]
    assert EdgeAuth(target).log().problems == []


@pytest.mark.parametrize("shared_secret", [False, True])
def test_set_up_is_no_way_to_pass_off_an_older_store(tmp_path, monkeypatch, shared_secret):
    if shared_secret:
        monkeypatch.setenv("EDGE_AUTH_SECRET", str(tmp_path / "secret"))
    (auth := EdgeAuth(tmp_path / "own")).init(no_recovery=True)
    older = (auth.folder / "store.db").read_bytes()
    auth.access("alice", new=True)
    (auth.folder / "store.db").write_bytes(older)
    assert setup.copy_store(auth.folder, tmp_path / "door")
    with pytest.raises(RolledBackError):
        EdgeAuth(tmp_path / "door").people()


@pytest.fixture
def plugged_in(tmp_path):
    links = {
        "serial/by-id/usb-Arduino_Uno-if00": "ttyACM0",
        "serial/by-path/usb-1.1": "ttyACM0",
        "serial/by-id/usb-1a86_USB_Serial-if00-port0": "ttyUSB0",
        "serial/by-path/usb-1.3": "ttyUSB0",
    }
    for link, device in links.items():
        (tmp_path / "dev" / link).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "dev" / device).touch()
        (tmp_path / "dev" / link).symlink_to(f"../../{device}")
    return tmp_path


def test_stable_names_go_by_id_unless_the_adapter_has_no_serial_number(plugged_in):
    names = [stable_name(f"/dev/{device}", plugged_in / "dev") for device in ("ttyACM0", "ttyUSB0", "ttyUSB1")]
    assert names == ["/dev/serial/by-id/usb-Arduino_Uno-if00", "/dev/serial/by-path/usb-1.3", None]


def test_check_offers_the_stable_name_and_warns_of_a_readable_password(plugged_in, chip):
    path = plugged_in / "door.toml"
    path.write_text(EXAMPLE.replace("serial/by-id/usb-Arduino_Uno-if00", "ttyACM0") + EXTRAS)
    path.chmod(0o644)
    document = Document.read(path)
    warnings = "\n".join(check(document, read_config(document), plugged_in))
    assert 'line 2: /dev/ttyACM0 can be another device after a replug. Write port = "/dev/serial/by-id/usb-' in warnings
    assert "line 16: every user can read" in warnings
    assert document.with_text_value("/dev/ttyACM0", "/dev/serial/by-id/usb-Arduino_Uno-if00").text == EXAMPLE + EXTRAS
