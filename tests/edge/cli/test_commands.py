import getpass
import shlex
import subprocess
import sys
from importlib import import_module

import pytest

import edge_auth
from edge_auth.cli.main import COMMANDS, program
from edge_auth.model.bundle import default_bundle
from edge_auth.store.keypairs import KeyKind, PrivateKey
from edge_auth.store.location import store_folder
from edge_auth.store.store import Store
from edge_auth_bridge.files import write_recording
from tests.edge.store.support import ALICE, flip_bit, folder_bytes, other_model, probe, recording


def test_from_first_enrolment_to_deletion(cli, files):
    assert cli("list", "--json").json["people"] == []
    assert not store_folder().exists()
    first = cli("enroll", "--file", files["alice"], "--badge", "004711")
    assert (first.code, first.out.count("EDGE-AUTH-RECOVERY-1")) == (0, 1)
    assert cli("enroll", "bob", "--file", files["bob later"]).out == "Enrolled bob.\n"
    me = getpass.getuser()
    assert cli("verify", "--file", files["alice later"], "--no-learn").out == f"Accepted: {me}.\n"
    assert cli("verify", "--file", files["stranger"]).code == 1
    assert cli("identify", "--file", files["alice later"], "--json").json["name"] == me
    assert cli("enroll", "--add", "--file", files["alice later"], "--json").json["visits"] == 2
    assert cli("delete", "bob").code == 0
    assert cli("list").out.splitlines()[1].split() == [me, "4711", "2", "0", "d", default_bundle().id]
    logged = edge_auth.EdgeAuth().log().entries[1:]
    events = "store_created enrolled enrolled accepted rejected accepted visit_added deleted"
    assert [entry.event for entry in logged] == events.split()


def test_the_key_that_is_shown_once_is_the_stores(cli, files, tmp_path):
    (tmp_path / "key").write_text(cli("enroll", "--file", files["alice"], "--json").json["recovery_key"])
    key = PrivateKey(KeyKind.RECOVERY.read(tmp_path / "key"))
    with Store.open(store_folder()) as store:
        assert store.recovery_key == key.public
    assert key.seed not in folder_bytes(store_folder())


def test_several_short_files_make_one_enrolment(cli, tmp_path):
    for part in (0, 1):
        write_recording(tmp_path / f"{part}.csv", recording(ALICE).cut(8 * part, 8))
    assert cli("enroll", "--file", tmp_path / "0.csv").code == 3
    assert not store_folder().exists()
    assert cli("enroll", "--file", tmp_path / "0.csv", "--file", tmp_path / "1.csv").code == 0


def test_a_store_keeps_the_model_that_it_was_given(cli, files, tmp_path):
    (model := tmp_path / "model.bundle").write_bytes(other_model().to_bytes())
    cli("enroll", "--file", files["alice"], "--model", model)
    model.unlink()
    assert cli("enroll", "--add", "--file", files["alice"], "--json").json["model"] == other_model().id
    assert cli("verify", "--file", files["alice later"], "--strict").code == 0


def test_lockout_and_unblock(cli, folder, files):
    results = [cli("verify", "alice", "--file", files["stranger"]) for _ in range(5)]
    assert [result.code for result in results] == [1] * 5
    assert "Blocked for 30 s" in results[-1].out
    locked = cli("verify", "alice", "--file", files["alice later"], "--json")
    assert (locked.code, locked.json["exit_code"]) == (4, 4)
    assert "blocked after 5 failures" in cli("list").out
    assert cli("unblock", "alice").code == 0
    assert cli("verify", "alice", "--file", files["alice later"]).code == 0


@pytest.mark.parametrize("command", [("verify", "alice"), ("identify",)])
@pytest.mark.parametrize("access", [{"suspended": True}, {"expires": "2001-01-01"}])
def test_suspended_and_expired_people_are_rejected(cli, folder, files, command, access):
    edge_auth.EdgeAuth().access("alice", **access)
    result = cli(*command, "--file", files["alice later"], "--json")
    assert (result.code, result.json["accepted"]) == (1, False)
    assert result.json["reason"] != "no match"


def test_no_distance_leaves(cli, folder, files):
    fields = cli("verify", "alice", "--file", files["stranger"], "--json").json
    assert " ".join(fields) == "accepted name reason contact_s failures blocked_s alarm learned damaged"


def test_a_damaged_person_is_named(cli, folder, files):
    flip_bit(folder, "visits", "template", "alice")
    assert "DAMAGED" in cli("list").out.splitlines()[1]
    result = cli("identify", "--file", files["bob later"])
    assert (result.code, result.out) == (0, "Accepted: bob.\n")
    assert "damaged: alice" in result.err


def test_store_and_json_go_before_or_after_the_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("--json", "--store", "verify", "list").json == cli("list", "--store", "verify", "--json").json


class TestInit:
    def test_key_to_a_file(self, cli, tmp_path):
        result = cli("init", "--recovery-key-out", tmp_path / "key")
        assert "off this device" in result.out
        assert "EDGE-AUTH-RECOVERY" not in result.out
        assert KeyKind.RECOVERY.read(tmp_path / "key")

    @pytest.mark.parametrize("key_file", ["taken", "no such folder/key"])
    def test_no_store_without_its_key(self, cli, tmp_path, key_file):
        (tmp_path / "taken").write_text("another key")
        assert cli("init", "--recovery-key-out", tmp_path / key_file).code == 2
        assert (tmp_path / "taken").read_text() == "another key"
        assert cli("init", "--no-recovery", "--json").json["recovery_key"] is None

    def test_a_second_time_makes_no_key(self, cli, folder, tmp_path):
        assert "already a store" in cli("init", "--recovery-key-out", tmp_path / "key").err
        assert not (tmp_path / "key").exists()

    def test_reset_recovery(self, cli, folder):
        assert cli("init", "--reset-recovery", "--recovery-key-out", folder / "store.db").code == 2
        assert "no sealed sample" not in cli("list").out
        assert cli("init", "--reset-recovery", "--json").json["recovery_key"]
        assert cli("list").out.count("no sealed sample") == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_that_parse(cli, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        cli(command, "--help")
    assert f"edge-auth {command}" in capsys.readouterr().out.partition("example:")[2]
    for line in import_module(f"edge_auth.cli.{command}").EXAMPLE.strip().splitlines():
        words = shlex.split(line.partition("edge-auth ")[2].partition(" >")[0], comments=True)
        assert program().parser().parse_args(words).run


def test_version_names_the_model(cli):
    assert default_bundle().id in cli("--version").out


def test_demo_touches_no_real_store(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_AUTH_SECRET", str(tmp_path / "secret"))
    result = cli("demo", "--json")
    assert (result.code, result.json["as_expected"]) == (0, True)
    assert {"accepted as alice", "rejected", "try again"} <= {step["result"] for step in result.json["steps"]}
    assert not (tmp_path / "secret").exists()
    assert not store_folder().exists()


def test_looking_after_the_store_loads_no_numpy(folder):
    code = "import sys; from edge_auth.cli.main import main; sys.exit(main(['list']) or 'numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


class TestApi:
    def test_a_decision_is_true_only_if_accepted(self, folder, files):
        auth = edge_auth.EdgeAuth()
        assert auth.verify("alice", probe(ALICE))
        assert not auth.verify("alice", edge_auth.Source(files=(files["stranger"],)))

    @pytest.mark.parametrize("signal", ["alice.csv", [], [1.0, 2.0], None])
    def test_what_is_no_signal_is_refused(self, folder, signal):
        with pytest.raises(edge_auth.UsageError, match="Give a Recording"):
            edge_auth.EdgeAuth().verify("alice", signal)

    def test_every_exported_name_exists(self):
        assert all(getattr(edge_auth, name).__name__ == name for name in edge_auth.__all__)
