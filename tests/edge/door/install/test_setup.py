"""Nothing here may change this computer: every path is below a temporary root."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from edge_auth import EdgeAuth, RolledBackError
from edge_auth.cli.main import main
from edge_auth.door.install import setup
from edge_auth.errors import ServiceError
from tests.edge.door.test_config import EXAMPLE

UNIT = "etc/systemd/system/edge-auth-door.service"
WEB_UNIT = UNIT.replace("door", "web")
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
EXTRAS = '[exit_button]\nline = 4\n[mqtt]\nhost = "broker"\nusername = "door"\npassword = "secret"\n'


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setattr(setup, "run", lambda _: pytest.fail("set-up below a root must start nothing"))

    def install(text, *options, exit_code=0):
        (tmp_path / "door.toml").write_text(text)
        files = ["--config", str(tmp_path / "door.toml"), "--root", str(tmp_path / "root")]
        assert main(["door", "--setup", *files, *options]) == exit_code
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
    assert (settings["User"], settings["RestrictAddressFamilies"]) == ("edge-auth", "AF_UNIX AF_INET AF_INET6")


def test_the_admin_page_is_a_hardened_unit_that_stays_until_it_is_removed(install, capsys):
    pytest.importorskip("fastapi", reason="the [web] extra is not installed")
    unit = install(EXAMPLE) / WEB_UNIT
    assert not unit.exists()
    for options, host in ((["--web"], "127.0.0.1"), (["--web-host", "fd00::1"], "fd00::1"), ([], "fd00::1")):
        install(EXAMPLE, *options)
        assert f" serve --host {host} --store /var/lib/edge-auth/store\n" in unit.read_text()
    verified = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=25", unit], check=True)
    capsys.readouterr()
    install(EXAMPLE, "--no-web")
    assert "disable --now edge-auth-web" in capsys.readouterr().out


@pytest.mark.parametrize("host", ["a\nUser=root", "%h", "--link", "pi.local:8080", "https://pi", ""])
def test_what_is_no_address_stays_out_of_the_unit(install, host):
    assert not install(EXAMPLE, f"--web-host={host}", exit_code=2).exists()


def test_an_authority_that_the_service_cannot_see_is_copied_without_any_key(install, tmp_path, chip):
    text = f'{EXAMPLE}{EXTRAS}ca_file = "{tmp_path}/ca.pem"'
    for content in (None, "no certificate"):
        if content:
            (tmp_path / "ca.pem").write_text(content)
        assert not install(text, exit_code=2).exists()
    (tmp_path / "ca.pem").write_text(CERTIFICATE.replace("CERTIFICATE", "PRIVATE KEY") + CERTIFICATE)
    folder = install(text) / "etc/edge-auth"
    assert (folder / "broker-ca.pem").read_text() == CERTIFICATE
    assert (folder / "door.toml").read_text().endswith('ca_file = "/etc/edge-auth/broker-ca.pem"')
    public = text.replace(f"{tmp_path}/ca.pem", "/etc/passwd")
    assert (install(public) / "etc/edge-auth/door.toml").read_text() == public


def test_systemd_makes_a_user_with_only_the_groups_that_this_door_needs(install, chip):
    root = install(EXAMPLE + EXTRAS)
    if os.geteuid() != 0:
        pytest.skip("systemd-sysusers needs root, even below another root")
    subprocess.run([program("systemd-sysusers"), f"--root={root}"], check=True)
    groups = [line.split(":") for line in (root / "etc/group").read_text().splitlines()]
    assert {name for name, _, _, members in groups if members == "edge-auth"} == {"dialout", "gpio"}


def test_the_udev_rule_covers_each_port_and_cannot_be_broken_out_of(install):
    text = EXAMPLE.replace('"/dev/serial/by-id/usb-Arduino_Uno-if00"', """'/dev/ttyA", RUN+="x'""")
    rules = (install(text) / "etc/udev/rules.d/70-edge-auth.rules").read_text()
    assert 'SYMLINK=="serial/by-path/platform-usb-0:1.3:1.0-port0"' in rules
    assert rules.count('ENV{ID_MM_DEVICE_IGNORE}="1"') == 3
    assert 'RUN+="' not in rules
    assert 'SYMLINK=="serial/by-path/platform-usb-0:1.3:1.0-port0", SYMLINK+="edge-auth-relay"' in rules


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


def test_a_step_that_fails_is_named():
    with pytest.raises(ServiceError, match="`false` failed"):
        setup.activate(["true", "false"])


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
