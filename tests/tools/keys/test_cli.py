import re
import stat
import subprocess
import sys
from dataclasses import replace
from io import BytesIO

import pytest

from edge_auth.model.front_ends import RAW_WINDOW
from edge_auth.rotation import envelope
from edge_auth.rotation.exporting import export
from edge_auth.store.keypairs import KeyKind, PrivateKey
from edge_auth_tools.keys.cli import COMMANDS, main
from tests.edge.cli.conftest import cli as cli
from tests.edge.cli.conftest import files as files
from tests.edge.store.support import RECOVERY, enrol, flip_bit, household, other_model

ROTATE = ("rotate", "door.export", "--recovery-key", "recovery.key")


@pytest.fixture
def keys(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli(*arguments, program=main)


@pytest.fixture
def exported(tmp_path):
    """Alice, Bob, and Carol whose sealed beat set is damaged."""
    with household(tmp_path / "door") as members:
        enrol(members, "carol")
        flip_bit(members, "beats", "carol")
        export(members, tmp_path / "door.export")
    KeyKind.RECOVERY.write(tmp_path / "recovery.key", RECOVERY.seed)


def test_rotation_a_second_door_and_a_new_recovery_key(cli, keys, files):
    steps = [
        keys("new", "--out", "recovery.key"),
        cli("init", "--recovery-public-key", "recovery.key.pub"),
        cli("enroll", "alice", "--file", files["alice"]),
        cli("export", "--out", "door.export"),
        keys("public", "--recovery-key", "recovery.key", "--out", "again.pub"),
        cli("init", "--store", "back", "--recovery-public-key", "again.pub"),
        keys(*ROTATE, "--for", "back/device.pub", "--latest-model", "--out", "back.rotation"),
        cli("apply", "--store", "back", "back.rotation"),
        cli("verify", "alice", "--store", "back", "--file", files["alice later"]),
        keys("new", "--out", "next.key"),
        keys(*ROTATE, "--new-recovery-public-key", "next.key.pub", "--out", "door.rotation"),
        keys("inspect", "door.rotation", "--recovery-key", "recovery.key"),
        cli("apply", "door.rotation"),
        cli("verify", "alice", "--file", files["alice later"]),
        cli("export", "--out", "next.export"),
        keys("inspect", "next.export", "--recovery-key", "next.key"),
    ]
    assert [step for step in steps if step.code] == []
    assert "alice" in steps[-1].out
    assert "another recovery key" in keys("inspect", "door.rotation", "--recovery-key", "next.key").err


def test_a_key_is_private_and_never_replaced(keys, tmp_path):
    keys("new", "--out", "key")
    first = (tmp_path / "key").read_bytes()
    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    (tmp_path / "key.pub").unlink()
    assert keys("new", "--out", "key").code == 2
    assert (tmp_path / "key").read_bytes() == first


def test_a_dry_run_names_who_must_enrol_and_writes_nothing(keys, exported, tmp_path):
    before = set(tmp_path.rglob("*"))
    result = keys(*ROTATE, "--dry-run", "--out", "door.rotation")
    assert "New keys for 2 people" in result.out
    assert "old keys until then: carol." in result.out
    assert set(tmp_path.rglob("*")) == before


def test_a_model_with_another_front_end_needs_everyone_back(keys, exported, tmp_path):
    (tmp_path / "model").write_bytes(other_model().to_bytes())
    assert keys(*ROTATE, "--dry-run", "--model", "model", "--json").json["rotated"] == ["alice", "bob"]
    (tmp_path / "model").write_bytes(replace(other_model(), front_end=RAW_WINDOW).to_bytes())
    assert keys(*ROTATE, "--dry-run", "--model", "model", "--json").json["must_enrol"] == ["alice", "bob", "carol"]


def test_inspect_shows_people_only_to_the_key(keys, exported):
    assert keys("inspect", "door.export", "--json").json == {"kind": "export", "addressee": RECOVERY.public.fingerprint}
    people = keys("inspect", "door.export", "--recovery-key", "recovery.key", "--json").json["people"]
    assert {person["name"]: person["must_enrol"] for person in people} == {"alice": False, "bob": False, "carol": True}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (ROTATE, "--out"),
        ((*ROTATE, "--out", "recovery.key"), "exists"),
        ((*ROTATE, "--out", "door.export"), "exists"),
        ((*ROTATE, "--out", "new", "--only", "alcie"), "Not in the export: alcie"),
        ((*ROTATE, "--out", "new", "--for", "recovery.key"), "device.pub"),
        ((*ROTATE, "--out", "new", "--only", "bob", "--new-recovery-public-key", "wrong.key.pub"), "everyone"),
        (("rotate", "door.export", "--recovery-key", "wrong.key", "--out", "new"), "meant for recovery key"),
        (("rotate", "door.export", "--recovery-key", "wrong.key.pub", "--out", "new"), "does not hold the recovery"),
        (("rotate", "recovery.key", "--recovery-key", "recovery.key", "--out", "new"), "not an export"),
    ],
)
def test_refusals_change_no_file(keys, exported, tmp_path, arguments, message):
    keys("new", "--out", "wrong.key")
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    result = keys(*arguments)
    assert (result.code, message in result.err) == (2, True), result
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


def test_of_several_backups_the_newest_is_taken(cli, keys, exported, tmp_path):
    cli("delete", "bob", "--store", "door")
    cli("export", "--out", "a.export", "--store", "door")
    dry_run = ("--recovery-key", "recovery.key", "--dry-run", "--json")
    for order in (("a.export", "door.export"), ("door.export", "a.export")):
        assert keys("rotate", *order, *dry_run).json["rotated"] == ["alice"]
    with household(tmp_path / "other") as members:
        export(members, tmp_path / "other.export")
    assert "several devices" in keys("rotate", "a.export", "other.export", *dry_run[:-1]).err


def test_an_export_must_be_signed_by_the_device_that_it_names(keys, exported, tmp_path):
    payload = BytesIO(envelope.read(tmp_path / "door.export").open(RECOVERY))
    envelope.write(tmp_path / "forged", envelope.Kind.EXPORT, payload, PrivateKey.generate(), RECOVERY.public)
    assert "not signed by the device" in keys("inspect", "forged", "--recovery-key", "recovery.key").err


def test_it_opens_no_socket_loads_no_tensorflow_and_writes_one_file(exported, tmp_path):
    code = f"""if True:
        import os, sys
        def watch(event, arguments):
            if event.startswith("socket.") or event == "open" and arguments[2] & os.O_CREAT:
                print("seen:", event, arguments[0])
        sys.addaudithook(watch)
        from edge_auth_tools.keys.cli import main
        sys.exit(main({[*ROTATE, "--out", "door.rotation"]}) or "tensorflow" in sys.modules)"""
    result = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    # Wrapping a descriptor counts as an open too, and the interpreter's greeting goes to /dev/null.
    [seen] = [line for line in result.stdout.splitlines() if re.match(r"seen: (?!open (\d+|/dev/null)$)", line)]
    assert seen.startswith("seen: open .door.rotation.")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(keys, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        keys(command, "--help")
    assert f"edge-auth-keys {command}" in capsys.readouterr().out.partition("example:")[2]
