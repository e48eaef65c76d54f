"""The weekly jobs and the site, through the commands. What they do is tested with the API."""

import io
import json

import pytest

from edge_auth.store.clock import SiteClock
from tests.edge.door.conftest import broker as broker
from tests.edge.door.remote import broker as mosquitto


@pytest.fixture(autouse=True)
def trusted_clock(folder):
    SiteClock(trust=True).remember(folder)


def test_a_list_goes_out_to_a_spreadsheet_and_back(cli, tmp_path):
    (sheet := tmp_path / "members.csv").write_text(cli("list", "--csv").out.replace("4711", "12") + "carol,3\n")
    assert "1 added, 1 changed, 1 unchanged.\nThis was a dry run" in cli("import", sheet, "--dry-run").out
    assert [change["row"] for change in cli("import", sheet, "--json").json["changes"]] == [2, 4]
    sheet.write_text("name,expires\nalice,soon\n")
    refused = cli("import", sheet)
    assert (refused.code, refused.err.startswith("Row 2: ")) == (2, True)


def test_groups_rules_and_many_at_once(cli, files):
    assert "alice, bob" in cli("group", "students", "--add", "alice", "bob").out
    changed = cli("access", "--in-group", "students", "--expires", "2099-07-31", "--json").json["people"]
    assert [person["expires"] for person in changed] == ["2099-07-31T23:59:59"] * 2
    assert cli("rule", "add", "--group", "inducted").out == "every door: inducted, always\n"
    assert cli("verify", "alice", "--file", files["alice later"], "--json").json["reason_code"] == "not_this_door"
    assert "for every member: office" in cli("rule", "remove", "--group", "inducted").out
    for slip in (("group", "student", "--remove", "bob"), ("access", "bob", "--remove-group", "student")):
        assert "There is no group student," in cli(*slip).err
    assert cli("group", "--json").json == {"groups": {"students": 2}}


def test_holidays_periods_and_orders_show_in_status(cli):
    def mode():
        return cli("status", "--json").json["doors"][0]["mode"]

    assert "Christmas" in cli("holiday", "add", "2099-12-24", "2099-12-26", "--name", "Christmas").out
    modes = []
    for words in ("period add --badge-only daily", "hold --minutes 5", "lock", "lockdown", "lockdown --end"):
        assert cli(*words.split()).code == 0
        modes.append(mode())
    assert modes == ["badge_only", "open", "normal", "lockdown", "normal"]
    assert (cli("unlock").code, cli("status").code) == (2, 1)


def test_a_visitor_a_new_name_and_the_right_to_see_and_to_be_forgotten(cli):
    code = cli("visitor", "plumber", "--one-use", "--json").json["code"]
    assert ("one use" in cli("visitor").out, code in cli("visitor").out + cli("log").out) == (True, False)
    assert cli("rename", "plumber", "Pat").code == 0
    assert len(json.loads(cli("disclose", "Pat").out)["log"]) == 2
    assert cli("forget", "Pat").code == 0
    assert not {"Pat", "plumber"} & set(cli("log").out.split())
    assert cli("log", "--keep-days", "30", "--json").json == {"keep_days": 30}


def test_a_door_joins_with_an_account_of_its_own_and_files_go_both_ways(cli, tmp_path, broker, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{mosquitto.PASSWORD}\r\n" * 2))
    account = ("--username", mosquitto.USERNAME)
    steps = [
        ("site", "broker", mosquitto.HOST, "--port", broker.port, "--ca-file", broker.certificate, *account),
        ("init", "--store", "back", "--no-recovery"),
        ("site", "add-door", "back", "back/device.pub", "--out", "invitation", *account),
        ("site", "join", "invitation", "--store", "back"),
        ("site", "rename-door", "office", "front"),
        ("site", "limit", "back", "--hours", "48"),
        ("site", "update", "back", "--out", "update"),
        ("--store", "back", "apply", "update"),
        ("site", "--store", "back", "report", "--out", "report"),
        ("apply", "report"),
    ]
    results = [cli(*step) for step in steps]
    assert [result.err for result in results] == [""] * len(steps)
    assert "rotate the keys" in results[2].out
    doors = cli("site", "doors", "--json").json["doors"]
    assert [(door["name"], door["up_to_date"], door["news_limit_s"]) for door in doors] == [
        ("front", True, None),
        ("back", True, 48 * 3600),
    ]
    assert "at back" in cli("log", "--door", "back").out
    for wrong in (("apply", "update"), ("apply", "report", "--store", "back"), ("site", "join", "report"), ("site",)):
        assert cli(*wrong).code == 2
