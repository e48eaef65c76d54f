"""An older store or log that is put back, and all that must not be taken for one."""

import shutil

import pytest

from edge_auth import EdgeAuth, RolledBackError, UnknownNameError
from edge_auth.store import location
from edge_auth.store.anchor import Anchor
from tests.edge.cli.conftest import cli as cli
from tests.edge.store.support import ALICE, BOB, household, probe, recording


@pytest.fixture(params=["beside the store", "in EDGE_AUTH_SECRET", "a credential"])
def auth(request, tmp_path, monkeypatch):
    """A store with a log, and its secret in each of the three places."""
    with household(location.store_folder()):
        auth = EdgeAuth(actor="keeper")
    (tmp_path / "media").mkdir()
    if request.param != "beside the store":
        secret = location.secret_file(auth.folder).rename(tmp_path / "media" / location.CREDENTIAL)
        by_variable = request.param == "in EDGE_AUTH_SECRET"
        monkeypatch.setenv(
            *(("EDGE_AUTH_SECRET", str(secret)) if by_variable else ("CREDENTIALS_DIRECTORY", str(secret.parent)))
        )
    assert auth.verify("alice", probe(ALICE))
    return auth


def back_up(folder):
    """Returns a function that puts the backup in the folder's place."""
    backup = shutil.copytree(folder, folder.with_name("backup"))

    def put_back():
        shutil.rmtree(folder)
        shutil.copytree(backup, folder)

    return put_back


def test_an_older_store_lets_nobody_in_until_it_is_restored_on_purpose(auth, cli):
    put_back = back_up(auth.folder)
    auth.delete("alice")
    put_back()
    for use in (lambda: auth.verify("alice", probe(ALICE)), lambda: auth.begin(badge=4711), auth.people):
        with pytest.raises(RolledBackError, match="edge-auth restore"):
            use()
    shown = cli("log")
    assert (shown.code, "is older than" in shown.err, "Entry 3 is missing" in shown.err) == (2, True, True)

    assert len(auth.restore()) == 2
    assert {entry.actor for entry in auth.log(event="restored").entries} == {"keeper"}
    assert auth.verify("alice", probe(ALICE))
    assert (cli("log").code, cli("restore", "--json").json) == (0, {"restored": []})
    put_back()
    with pytest.raises(RolledBackError):
        auth.people()


def test_the_database_alone_put_back_shows_in_the_log_command(auth, cli):
    older = (auth.folder / "store.db").read_bytes()
    auth.access("alice", suspended=True)
    (auth.folder / "store.db").write_bytes(older)
    assert (cli("log").code, cli("list").code, cli("restore").code, cli("log").code) == (2, 2, 0, 0)


def test_a_store_that_is_put_back_during_an_attempt_ends_it(auth):
    put_back = back_up(auth.folder)
    with auth.begin("alice") as begun:
        auth.delete("alice")
        put_back()
        with pytest.raises(RolledBackError):
            begun.feed(probe(ALICE)) or begun.finish()
    assert not begun.decision


def test_restoring_fails_if_it_cannot_be_logged(auth, cli):
    put_back = back_up(auth.folder)
    auth.delete("alice")
    put_back()
    (auth.folder / "audit.db").unlink()
    (auth.folder / "audit.db").mkdir()
    assert (cli("restore").code, cli("list").code) == (2, 2)


def test_a_new_store_may_follow_one_that_was_moved_away_but_the_old_one_may_not_come_back(auth):
    put_back = back_up(auth.folder)
    shutil.rmtree(auth.folder)
    auth.enroll("bob", recording(BOB))
    assert auth.log().problems == []
    put_back()
    with pytest.raises(RolledBackError):
        auth.people()


def test_a_power_cut_between_a_commit_and_its_anchor_is_no_rollback(auth, monkeypatch):
    put_back = back_up(auth.folder)
    with monkeypatch.context() as patch:
        patch.setattr(Anchor, "advance", lambda *_: False)
        auth.delete("alice")
    assert auth.log().problems == []
    with pytest.raises(UnknownNameError):
        auth.verify("alice", probe(ALICE))
    # The first reader has caught up.
    put_back()
    with pytest.raises(RolledBackError):
        auth.people()


@pytest.mark.parametrize("tear", [lambda data: b"", lambda data: data[:20], lambda data: bytes(len(data)), None])
def test_a_torn_or_missing_anchor_is_no_rollback_and_is_logged(auth, tear):
    for path in location.anchor_files(auth.folder):
        path.write_bytes(tear(path.read_bytes())) if tear else path.unlink()
    assert auth.verify("alice", probe(ALICE))
    assert [entry.event for entry in auth.log(last=2).entries] == ["anchor_started", "accepted"]
    assert auth.log().problems == []


def test_a_secret_on_other_media_shows_a_whole_card_that_was_put_back(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_AUTH_SECRET", str(tmp_path / "secret"))
    auth, neighbour = EdgeAuth(tmp_path / "card" / "store"), EdgeAuth(tmp_path / "neighbour")
    for each in (auth, neighbour):
        each.enroll("alice", recording(ALICE))
    put_back = back_up(tmp_path / "card")
    auth.delete("alice")
    put_back()
    with pytest.raises(RolledBackError):
        auth.people()
    assert neighbour.verify("alice", probe(ALICE))


def test_a_service_with_a_credential_sees_what_a_command_with_the_variable_anchored(folder, tmp_path, monkeypatch):
    secret = location.secret_file(folder).rename(tmp_path / location.CREDENTIAL)
    put_back = back_up(folder)
    with monkeypatch.context() as command:
        command.setenv("EDGE_AUTH_SECRET", str(secret))
        EdgeAuth().delete("alice")
    put_back()
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with pytest.raises(RolledBackError):
        EdgeAuth().people()


def test_a_link_in_the_anchors_place_is_not_written_through(folder, tmp_path):
    [anchor] = location.anchor_files(folder)
    anchor.unlink()
    (tmp_path / "precious").write_text("text")
    anchor.symlink_to(tmp_path / "precious")
    assert EdgeAuth().verify("alice", probe(ALICE))
    assert (tmp_path / "precious").read_text() == "text"
