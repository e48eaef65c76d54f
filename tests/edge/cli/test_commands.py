import getpass
import os
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import edge_auth
from edge_auth.cli.main import COMMANDS, program
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth.store.keypairs import KeyKind, PrivateKey
from edge_auth.store.location import store_folder
from edge_auth_bridge.files import write_recording
from tests.edge.store.support import ALICE, flip_bit, folder_bytes, other_model, recording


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
    with MemberList.open(store_folder()) as members:
        assert members.recovery_key == key.public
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
    assert " ".join(fields) == "accepted name reason contact_s failures blocked_s alarm learned damaged reason_code"


def test_a_damaged_person_is_named(cli, folder, files):
    with MemberList.open(folder) as members:
        flip_bit(members, "template", "alice")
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
        assert "no sealed beat set" not in cli("list").out
        assert cli("init", "--reset-recovery", "--json").json["recovery_key"]
        assert cli("list").out.count("no sealed beat set") == 2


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


def test_visits_are_listed_and_removed(cli, folder, files):
    cli("enroll", "alice", "--replace", "--file", files["alice"])
    cli("enroll", "alice", "--add", "--file", files["alice later"])
    cli("verify", "alice", "--file", files["alice later"])
    rows = [line.split()[:2] for line in cli("visits", "alice").out.splitlines()[1:]]
    assert rows == [["1", "enrolled"], ["2", "enrolled"], ["3", "learned"]]
    removed = cli("visits", "alice", "--remove", "1", "--json").json
    assert (removed["removed"], len(removed["visits"])) == (2, 1)
    assert cli("log", "--event", "visit_removed", "--json").json["entries"][0]["name"] == "alice"
    assert "last enrolled visit" in cli("visits", "alice", "--remove", "1").err


def test_replacing_a_damaged_record_suspends_and_says_so(cli, folder, files):
    cli("access", "alice", "--suspend")
    with MemberList.open(folder) as members:
        flip_bit(members, "member", "alice")
    replaced = cli("enroll", "alice", "--replace", "--file", files["alice"])
    assert (replaced.code, "access alice --resume" in replaced.err) == (0, True)
    assert cli("verify", "alice", "--file", files["alice later"], "--json").json["reason_code"] == "suspended"


def test_an_invisible_name_makes_no_store_and_starts_no_capture(cli):
    assert "visible" in cli("enroll", "\u3164", "--port", "none").err


def test_a_closed_standard_output_does_not_swallow_the_recovery_key():
    done = subprocess.run(["sh", "-c", f"{sys.executable} -m edge_auth init >&-"], capture_output=True, text=True)
    assert (done.returncode, "EDGE-AUTH-RECOVERY-1" in done.stderr) == (0, True)


@pytest.mark.parametrize("unbuffered", ["", "1"])
class TestFullOutput:
    @pytest.fixture
    def run(self, unbuffered):
        def run(*arguments, both=False):
            command, variables = [sys.executable, "-m", "edge_auth", *arguments], {"PYTHONUNBUFFERED": unbuffered}
            with Path("/dev/full").open("w") as full:
                errors = full if both else subprocess.PIPE
                done = subprocess.run(command, stdout=full, stderr=errors, text=True, env=os.environ | variables)
            assert "Traceback" not in (done.stderr or "")
            return done.returncode, done.stderr

        return run

    @pytest.mark.parametrize("options", [[], ["--json"]])
    def test_the_first_enrolment_shows_its_recovery_key_on_standard_error(self, run, files, tmp_path, options):
        code, shown = run("enroll", "--file", files["alice"], *options)
        (tmp_path / "key").write_text(shown)
        with MemberList.open(store_folder()) as members:
            assert (code, members.recovery_key) == (0, PrivateKey(KeyKind.RECOVERY.read(tmp_path / "key")).public)

    def test_no_store_is_made_with_a_key_that_nobody_has_seen(self, run, files):
        assert (run("enroll", "--file", files["alice"], both=True)[0], run("init", both=True)[0]) == (2, 2)
        assert list(store_folder().iterdir()) == []

    def test_the_exit_code_stays_that_of_the_decision(self, run, folder, files):
        codes = [run("verify", "alice", "--file", files[who], both=both)[0] for who, both in self.ATTEMPTS]
        assert codes == [0, 0, 1]

    ATTEMPTS = (("alice later", False), ("alice later", True), ("stranger", False))

    def test_a_result_that_was_the_point_is_an_error(self, run, folder):
        code, shown = run("list")
        assert (code, "No space" in shown) == (2, True)
