import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from edge_auth.audit.entry import Entry, Event, Note
from edge_auth.audit.log import AuditLog
from edge_auth.errors import AuditError, TamperedLogError
from edge_auth.store.database import Database
from edge_auth.store.location import secret_file


@pytest.fixture
def folder(tmp_path):
    """The log needs a secret, but no store."""
    (folder := tmp_path / "store").mkdir()
    secret_file(folder).write_bytes(bytes(range(32)))
    return folder


@pytest.fixture
def log(folder):
    log = AuditLog(folder)
    for name in "abcde":
        log.append(Note(Event.UNLOCKED, name, "ECG"))
    return log


def under_another_secret(folder):
    secret = secret_file(folder).read_bytes()
    secret_file(folder).write_bytes(bytes(32))
    log = AuditLog(folder)
    secret_file(folder).write_bytes(secret)
    return log


def tamper(log, script):
    with closing(sqlite3.connect(log.path)) as database:
        database.executescript(script)


def problems(log):
    try:
        return log.read().problems
    except TamperedLogError as error:
        return [str(error)]


def test_entries_come_back_in_order_from_a_private_file(log):
    contents = log.read()
    assert [(entry.number, entry.name) for entry in contents.entries] == list(enumerate(["", *"abcde"], 1))
    assert contents.entries[0].event == Event.LOG_STARTED
    assert contents.problems == []
    assert log.path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE entries SET value = (SELECT value FROM entries WHERE number = 2) WHERE number = 3",
        "UPDATE entries SET value = substr(value, 2) WHERE number = 3",
        "UPDATE entries SET value = NULL WHERE number = 3",
        "DELETE FROM entries WHERE number = 3; UPDATE header SET excused = 5",
        "DELETE FROM entries WHERE number = 1",
        "DELETE FROM entries WHERE number = 3",
        "DELETE FROM entries WHERE number >= 5",
        "DELETE FROM entries WHERE number = 6; UPDATE header SET last = 5",
        "DELETE FROM entries WHERE number = 1; UPDATE header SET first = 2",
        "INSERT INTO entries SELECT 7, value FROM entries LIMIT 1",
        "UPDATE entries SET number = -number WHERE number < 3; UPDATE entries SET number = 3 + number WHERE number < 0",
        "DELETE FROM header",
        "DROP TABLE entries",
    ],
)
def test_tampering_shows_and_later_entries_do_not_cover_it(log, script):
    tamper(log, script)
    assert problems(log)
    log.append(Note(Event.UNLOCKED, "f"))
    assert problems(log)
    assert log.read().entries[-1].name == "f"


def test_another_secret_shows(log, folder):
    assert problems(under_another_secret(folder))


@pytest.mark.parametrize("loss", ["removed", "emptied", "older copy"])
def test_a_lost_log_shows_until_it_is_excused_and_no_number_is_used_twice(log, loss):
    older = log.path.read_bytes()
    log.append(Note(Event.DELETED, "a"))
    log.path.unlink() if loss == "removed" else log.path.write_bytes(older if loss == "older copy" else b"")
    assert problems(log)
    log.append(Note(Event.UNLOCKED, "f"))
    assert problems(log)[0] == ("Entry 7 is missing." if loss == "older copy" else "Entries 1 to 7 are missing.")
    assert [entry.event for entry in log.read(last=2).entries] == ["log_damaged", "unlocked"]
    log.excuse(Note(Event.RESTORED))
    assert problems(log) == []
    tamper(log, "DELETE FROM entries WHERE number = (SELECT last FROM header)")
    assert problems(log)


def test_an_entry_can_be_rewritten_without_its_name_and_the_log_still_checks(log):
    with closing(Database(log.path, AuditError)) as database, database.transaction():
        database.run("DELETE FROM entries WHERE number = 3")
        log._insert(database, log._header(database), Entry(3, 0, False, "unlocked"))
    assert ([entry.name for entry in log.read().entries], problems(log)) == (["", "a", "", "c", "d", "e"], [])


def test_no_changed_byte_changes_what_is_read_without_a_word(log):
    original, truth = log.path.read_bytes(), log.read()
    for index in random.Random(0).sample([index for index, byte in enumerate(original) if byte], 300):
        log.path.write_bytes(original[:index] + bytes([original[index] ^ 0x81]) + original[index + 1 :])
        try:
            contents = log.read()
        except AuditError:
            continue
        assert contents.problems or contents == truth


def test_a_ruined_file_is_kept_aside_and_logging_goes_on(log):
    log.path.write_bytes(b"ruined" * 1000)
    log.append(Note(Event.UNLOCKED, "f"))
    assert [entry.event for entry in log.read().entries] == ["log_started", "log_damaged", "log_damaged", "unlocked"]
    assert log.path.with_name("audit.damaged-1.db").read_bytes() == b"ruined" * 1000
    log.excuse(Note(Event.RESTORED))
    assert "Move" in problems(log)[0]
    log.path.with_name("audit.damaged-1.db").unlink()
    assert problems(log) == []


def test_a_spell_with_the_wrong_secret_destroys_no_entries(log):
    before = log.path.read_bytes()
    under_another_secret(log.path.parent).append(Note(Event.STARTED))
    log.append(Note(Event.STARTED))
    assert log.path.with_name("audit.damaged-1.db").read_bytes() == before
    assert sum("An earlier log" in problem for problem in problems(log)) == 2


def test_the_oldest_entries_make_room(folder):
    log, sizes = AuditLog(folder, max_entries=40), []
    for _ in range(200):
        log.append(Note(Event.REFUSED, None, "x" * 5000))
        sizes.append(log.path.stat().st_size)
    assert [entry.number for entry in log.read().entries] == list(range(162, 202))
    assert problems(log) == []
    assert max(sizes[100:]) <= max(sizes[:100])


def test_a_writer_that_comes_straight_after_the_first_commit_finds_the_anchor(folder, monkeypatch):
    first = AuditLog(folder)
    advance = first._anchor.advance

    def overtaken(mark):
        if mark.reached:
            AuditLog(folder).append(Note(Event.UNLOCKED))
        return advance(mark)

    monkeypatch.setattr(first._anchor, "advance", overtaken)
    first.append(Note(Event.UNLOCKED))
    assert [entry.event for entry in first.read().entries] == [Event.LOG_STARTED, Event.UNLOCKED, Event.UNLOCKED]


def test_two_writers_lose_nothing(folder):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda number: AuditLog(folder).append(Note(Event.UNLOCKED, str(number))), range(20)))
    contents = AuditLog(folder).read()
    assert (len(contents.entries), contents.problems) == (21, [])


def test_append_raises_if_the_file_cannot_be_written(folder):
    (folder / "audit.db").mkdir()
    with pytest.raises(AuditError, match="Cannot use the log"):
        AuditLog(folder).append(Note(Event.ACCEPTED))
