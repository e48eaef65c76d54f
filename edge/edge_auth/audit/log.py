"""The log file: numbered entries, each with an HMAC, and a header whose own HMAC says which numbers must be there.

It is a database of its own, so that it still works when the store's is damaged.
"""

import hmac
import itertools
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge_auth.access.clock import is_synchronised
from edge_auth.audit.entry import Entry, Event
from edge_auth.audit.errors import AuditError, TamperedLogError
from edge_auth.store.private_files import adopt
from edge_auth.store.secret import derive_key

FORMAT_VERSION = 1
MAX_ENTRIES = 50_000
MAX_DETAIL_LENGTH = 300

_DAMAGED_NAME = "audit.damaged-{}.db"
_SCHEMA = (
    "CREATE TABLE header (version INTEGER, log_id TEXT, first INTEGER, last INTEGER, mac BLOB)",
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, unix_s INTEGER, clock_synchronised INTEGER,"
    " event TEXT, name TEXT, detail TEXT, mac BLOB)",
)
_DAMAGE_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT)


@dataclass(frozen=True)
class _Header:
    version: int
    log_id: str  # random, so that entries of another log under the same key do not fit in
    first: int
    last: int


@dataclass(frozen=True)
class Contents:
    """The genuine entries, oldest first, and what is wrong with the rest."""

    entries: list[Entry]
    problems: list[str]


class AuditLog:
    def __init__(self, folder: Path, key: bytes, *, max_entries: int = MAX_ENTRIES) -> None:
        self.path = folder / "audit.db"
        self._key = key
        self._max_entries = max_entries

    def append(self, event: Event, name: str | None = None, detail: str = "") -> None:
        """Return once the entry is on the disk, or raise AuditError."""
        try:
            self._write([(event, name or "", detail)])
        except TamperedLogError:
            # Writing on would vouch for the damage, and stopping would shut the door for good.
            with self._plain_errors():
                self._set_aside()
            self._write([(Event.LOG_DAMAGED, "", "the earlier log was set aside"), (event, name or "", detail)])

    def note(self, event: Event, name: str | None = None, detail: str = "") -> None:
        """For what has happened already, and cannot be undone because the log is out of order."""
        try:
            self.append(event, name, detail)
        except AuditError as error:
            import logging  # late, for a quicker `verify`

            logging.getLogger(__name__).warning("%s", error)

    def read(self) -> Contents:
        with self._plain_errors():
            if not self.path.exists():
                raise TamperedLogError(f"There is no log at {self.path}. If the store has been used, it was removed.")
            # All rows are fetched at once, so that a slow reader such as a pager never holds up the door.
            with self._transaction("BEGIN") as database:
                header = self._header(database)
                rows = database.execute("SELECT * FROM entries ORDER BY number").fetchall()
        entries = [
            Entry(number, unix_s, bool(synchronised), *texts)
            for number, unix_s, synchronised, *texts, mac in rows
            if self._is_genuine(mac, header.log_id, number, unix_s, synchronised, *texts)
        ]
        problems = _problems(header, entries, forged=len(rows) - len(entries))
        for damaged in sorted(self.path.parent.glob(_DAMAGED_NAME.format("*"))):
            problems.append(f"An earlier log was damaged. Move {damaged} away once you have looked into it.")
        return Contents(entries, problems)

    def _set_aside(self) -> None:
        """Under a new name each time: the first may be the real log, refused only because the secret was wrong."""
        paths = (self.path.with_name(_DAMAGED_NAME.format(number)) for number in itertools.count(1))
        self.path.rename(next(path for path in paths if not path.exists()))

    def _write(self, items: list[tuple[Event, str, str]]) -> None:
        with self._plain_errors():
            if not self.path.exists():
                self.path.touch(mode=0o600)
                adopt(self.path)
            with self._transaction("BEGIN IMMEDIATE") as database:
                if database.execute("SELECT 1 FROM sqlite_schema").fetchone():
                    header = self._header(database)
                else:
                    for statement in _SCHEMA:
                        database.execute(statement)
                    header = _Header(FORMAT_VERSION, os.urandom(16).hex(), first=1, last=0)
                    items = [(Event.LOG_STARTED, "", ""), *items]
                self._insert(database, header, items)

    def _insert(self, database: sqlite3.Connection, header: _Header, items: list[tuple[Event, str, str]]) -> None:
        for number, (event, name, detail) in enumerate(items, header.last + 1):
            storable_detail = detail[:MAX_DETAIL_LENGTH].encode(errors="replace").decode()
            fields = (number, int(time.time()), int(is_synchronised()), event.value, name, storable_detail)
            database.execute(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", (*fields, self._mac(header.log_id, *fields))
            )
        last = header.last + len(items)
        header = replace(header, first=max(header.first, last - self._max_entries + 1), last=last)
        database.execute("DELETE FROM entries WHERE number < ?", (header.first,))
        database.execute("DELETE FROM header")
        values = tuple(vars(header).values())
        database.execute("INSERT INTO header VALUES (?, ?, ?, ?, ?)", (*values, self._mac(*values)))

    def _header(self, database: sqlite3.Connection) -> _Header:
        row = database.execute("SELECT * FROM header").fetchone()
        if row is None or not self._is_genuine(row[-1], *row[:-1]):
            raise TamperedLogError(f"{self.path} was altered, or belongs to another device secret.")
        if row[0] > FORMAT_VERSION:
            raise AuditError(f"{self.path} was written by a later release. Upgrade edge-auth.")
        return _Header(*row[:-1])

    def _mac(self, *fields: object) -> bytes:
        # `repr` only meets values that tampering put there, such as bytes in a text column.
        return hmac.digest(self._key, json.dumps(fields, default=repr).encode(), "sha256")

    def _is_genuine(self, mac: object, *fields: object) -> bool:
        return isinstance(mac, bytes) and hmac.compare_digest(mac, self._mac(*fields))

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database, database:
            database.text_factory = lambda data: data.decode(errors="replace")
            database.execute(begin)
            yield database

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            # SQLite quotes a damaged schema in its message, which then may not decode.
            if isinstance(error, UnicodeDecodeError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES:
                raise TamperedLogError(f"{self.path} is damaged or was altered ({error}).") from error
            raise AuditError(f"Cannot use the log {self.path} ({error}). Check free space and permissions.") from error


def open_log(store_folder: Path) -> AuditLog:
    """The log of a store. Needs the device secret, but not the store's database."""
    with suppress(OSError):  # a folder that is closed to this user gets its message with the secret
        if not store_folder.exists():
            raise AuditError(f"There is no store in {store_folder}, and so no log. Run `edge-auth enroll` first.")
    return AuditLog(store_folder, derive_key(store_folder, "audit"))


def _problems(header: _Header, entries: list[Entry], forged: int) -> list[str]:
    problems = [f"Entries that were altered or forged, and are not shown: {forged}."] if forged else []
    expected = header.first
    for number in [entry.number for entry in entries if entry.number >= header.first] + [header.last + 1]:
        if number == expected + 1:
            problems.append(f"Entry {expected} is missing.")
        elif number > expected:
            problems.append(f"Entries {expected} to {number - 1} are missing.")
        expected = number + 1
    return problems
