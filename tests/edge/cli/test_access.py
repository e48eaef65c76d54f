import io
import json

import pytest

from edge_auth import EdgeAuth
from edge_auth.cli.main import main
from edge_auth.store.location import store_folder
from tests.edge.store.support import empty, folder_bytes, names, pin_opens


@pytest.fixture(autouse=True)
def members():
    with empty(store_folder()) as members:
        EdgeAuth().access("alice", new=True, badge="4711")
        yield members


def access(capsys, *arguments):
    exit_code = main(["access", *arguments, "--json"])
    return exit_code, json.loads(capsys.readouterr().out)


def test_each_change_is_stored_logged_and_can_be_undone(capsys, members):
    changed = access(capsys, "alice", "--schedule", "Mon-Fri 8:00-18:00", "--expires", "2030-03-31", "--suspend")
    assert changed == (
        0,
        {
            "name": "alice",
            "badge": "4711",
            "suspended": True,
            "expires": "2030-03-31T23:59:59",
            "schedule": "mon-fri 8:00-18:00",
            "pin": False,
            "badges": ["4711"],
            **{key: [] for key in ("lost_badges", "groups", "doors")},
            **dict.fromkeys(("starts", "code")),
        },
    )
    assert access(capsys, "alice") == changed
    assert "suspended: yes" in EdgeAuth().log().entries[-1].detail

    _, undone = access(capsys, "alice", "--no-schedule", "--no-expiry", "--resume", "--no-badge")
    assert not any(undone[key] for key in ("badge", "suspended", "expires", "schedule"))


def test_someone_without_an_ecg_gets_a_pin_that_is_kept_nowhere_in_the_clear(capsys, monkeypatch, members):
    monkeypatch.setattr("sys.stdin", io.StringIO("492817\r\n"))
    assert access(capsys, "bob", "--new", "--badge", "0007", "--pin")[1]["pin"] is True
    assert members.by_badge("7").name == "bob"
    assert pin_opens(members, "7", "492817")
    assert b"492817" not in folder_bytes(store_folder())
    access(capsys, "bob", "--no-pin")
    assert not pin_opens(members, "7", "492817")


@pytest.mark.parametrize(
    "mistake",
    [["--expires", "01/02/2030"], ["--expires", "2030-01-02T10:00Z"], ["--schedule", ""], ["--pin"], ["--new"]],
)
def test_one_mistake_changes_nothing(capsys, monkeypatch, members, mistake):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    before = members.named("alice")
    assert access(capsys, "alice", "--suspend", *mistake)[0] == 2
    assert members.named("alice") == before


def test_an_unknown_name_is_not_created(capsys, members):
    assert access(capsys, "alcie", "--suspend")[0] == 2
    assert names(members) == ["alice"]
