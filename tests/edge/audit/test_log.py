import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from edge_auth.audit.entry import Event
from edge_auth.audit.errors import AuditError, TamperedLogError
from edge_auth.audit.log import AuditLog

KEY = bytes(range(32))


@pytest.fixture
def log(tmp_path):
    log = AuditLog(tmp_path, KEY)
    for name in "abcde":
        log.append(Event.UNLOCKED, name, "ECG")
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
        "UPDATE entries SET name = 'x' WHERE number = 3",
        "UPDATE entries SET unix_s = unix_s - 3600 WHERE number = 3",
        "UPDATE entries SET detail = x'ff', mac = NULL WHERE number = 3",
        "DELETE FROM entries WHERE number = 1",
        "DELETE FROM entries WHERE number = 3",
        "DELETE FROM entries WHERE number >= 5",
        "DELETE FROM entries WHERE number = 6; UPDATE header SET last = 5",
        "DELETE FROM entries WHERE number = 1; UPDATE header SET first = 2",
        "INSERT INTO entries SELECT 7, unix_s, clock_synchronised, event, name, detail, mac FROM entries LIMIT 1",
        "UPDATE entries SET number = -number WHERE number < 3; UPDATE entries SET number = 3 + number WHERE number < 0",
        "DELETE FROM header",
        "DROP TABLE entries",
    ],
)
def test_tampering_shows_and_later_entries_do_not_cover_it(log, script):
    tamper(log, script)
    assert problems(log)
    log.append(Event.UNLOCKED, "f")
    assert problems(log)
    assert log.read().entries[-1].name == "f"


def test_a_removed_log_and_another_key_show(log, tmp_path):
    assert problems(AuditLog(tmp_path, bytes(32)))
    log.path.unlink()
    assert problems(log)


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
    log.append(Event.UNLOCKED, "f")
    assert [entry.event for entry in log.read().entries] == ["log_started", "log_damaged", "unlocked"]
    assert log.path.with_name("audit.damaged-1.db").read_bytes() == b"ruined" * 1000
    assert problems(log)
    log.path.with_name("audit.damaged-1.db").unlink()
    assert problems(log) == []


def test_a_spell_with_the_wrong_secret_destroys_no_entries(log):
    before = log.path.read_bytes()
    AuditLog(log.path.parent, b"another secret").append(Event.STARTED)
    log.append(Event.STARTED)
    assert log.path.with_name("audit.damaged-1.db").read_bytes() == before
    assert len(problems(log)) == 2


def test_the_oldest_entries_make_room(tmp_path):
    log, sizes = AuditLog(tmp_path, KEY, max_entries=40), []
    for _ in range(200):
        log.append(Event.REFUSED, None, "x" * 5000)
        sizes.append(log.path.stat().st_size)
    assert [entry.number for entry in log.read().entries] == list(range(162, 202))
    assert problems(log) == []
    assert max(sizes[100:]) <= max(sizes[:100])


def test_two_writers_lose_nothing(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda number: AuditLog(tmp_path, KEY).append(Event.UNLOCKED, str(number)), range(20)))
    contents = AuditLog(tmp_path, KEY).read()
    assert (len(contents.entries), contents.problems) == (21, [])


def test_append_raises_where_note_only_warns(tmp_path, caplog):
    log = AuditLog(tmp_path / "absent", KEY)
    with pytest.raises(AuditError):
        log.append(Event.ACCEPTED)
    log.note(Event.DELETED)
    assert "Cannot use the log" in caplog.text
