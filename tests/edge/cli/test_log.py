import csv
import io
import json
from datetime import date, timedelta

import pytest

from edge_auth.audit.entry import Event, Note
from edge_auth.audit.log import AuditLog
from edge_auth.cli.main import main
from edge_auth.store.location import store_folder
from tests.edge.audit.test_log import tamper
from tests.edge.store.support import empty


@pytest.fixture(autouse=True)
def log():
    empty(store_folder()).store.close()
    log = AuditLog(store_folder(), "door")
    log.append(Note(Event.UNLOCKED, "Zoë", "ECG"))
    log.append(Note(Event.REJECTED, "Zoë", "PIN"))
    log.append(Note(Event.UNLOCKED, '=HYPERLINK("x")', "a,b\x1b[2J"))
    return log


@pytest.mark.parametrize(
    ("filters", "numbers"),
    [
        ([], [1, 2, 3, 4]),
        (["--name", "zoë"], [2, 3]),
        (["--actor", "door", "--event", "rejected"], [3]),
        (["--actor", "pi"], []),
        (["--event", "unlocked", "--event", "log_started"], [1, 2, 4]),
        (["--name", "Zoë", "--last", "1"], [3]),
        (["--since", str(date.today() + timedelta(2))], []),
        (["--until", str(date.today() - timedelta(2))], []),
        (
            ["--since", f"{date.today() - timedelta(1)} 08:00", "--until", str(date.today() + timedelta(1))],
            [1, 2, 3, 4],
        ),
    ],
)
def test_filters(capsys, filters, numbers):
    assert main(["log", "--json", *filters]) == 0
    assert [entry["number"] for entry in json.loads(capsys.readouterr().out)["entries"]] == numbers


def test_text_stays_text_in_a_spreadsheet_and_a_terminal(capsys):
    main(["log", "--csv"])
    exported = capsys.readouterr().out
    assert list(csv.DictReader(io.StringIO(exported)))[-1]["name"] == '\'=HYPERLINK("x")'
    main(["log"])
    assert "\x1b" not in exported + capsys.readouterr().out


def test_a_tampered_log_is_shown_without_the_forgery_and_fails(capsys, log):
    tamper(log, "UPDATE entries SET value = (SELECT value FROM entries WHERE number = 4) WHERE number = 2")
    assert main(["log"]) == 2
    printed = capsys.readouterr()
    assert "rejected" in printed.out
    assert printed.out.count("HYPERLINK") == 1
    assert "Entry 2 is missing" in printed.err


@pytest.mark.parametrize("arguments", [["--since", "yesterday"], ["--last", "0"], ["--csv", "--json"]])
def test_wrong_usage(arguments):
    assert main(["log", *arguments]) == 2


def test_before_the_first_enrolment_nothing_is_said_to_be_lost(capsys, tmp_path):
    assert main(["log", "--store", str(tmp_path / "new")]) == 2
    assert "enroll" in capsys.readouterr().err
