"""The SQLite file: its tables, its transactions, and its failures in plain words."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_auth.store.errors import StoreError

FILE_NAME = "store.db"
APPLICATION_ID = int.from_bytes(b"EdgA")
FORMAT_VERSION = 1
BUSY_WAIT_S = 15.0
PAGE_BYTES = 1024

# When SQLite moves rows between pages it can leave stale copies, which secure_delete misses. It moves only what fits
# in a page, and the rest of a row lies in overflow pages that are always zeroed. So secrets follow a page of padding.
PADDING = f"padding BLOB DEFAULT (zeroblob({PAGE_BYTES}))"

SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE device (salt BLOB NOT NULL, secret_check BLOB NOT NULL, settings BLOB NOT NULL)",
    f"CREATE TABLE people (name TEXT PRIMARY KEY, badge_tag BLOB UNIQUE, {PADDING}, record BLOB NOT NULL)",
    f"CREATE TABLE visits (name TEXT, key_id TEXT, model TEXT, {PADDING}, template BLOB, sample BLOB,"
    " PRIMARY KEY (name, key_id))",
    "CREATE INDEX visits_by_model ON visits (model)",
    "CREATE TABLE models (id TEXT PRIMARY KEY, bundle BLOB NOT NULL)",
    "CREATE TABLE deleted (name_tag BLOB PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE lockouts (kind TEXT, name TEXT, failures INTEGER, boot_id TEXT, uptime_s REAL,"
    " PRIMARY KEY (kind, name)) WITHOUT ROWID",
)

# A rollback journal is removed at each commit, where a write-ahead log would keep old templates. EXTRA also
# syncs that removal, without which a power cut could undo a recorded failure.
SETTINGS = (
    f"page_size = {PAGE_BYTES}",
    "journal_mode = DELETE",
    "synchronous = EXTRA",
    "secure_delete = ON",
    "temp_store = MEMORY",
)

NO_ACCESS = "Check that its disk is writable, and use sudo if it belongs to the door."
DAMAGED = "is damaged. Put back a copy of its folder, or move it away and set up a new store from an export."
TROUBLES = {
    sqlite3.SQLITE_BUSY: "is kept busy by another program. Try again when that has finished.",
    sqlite3.SQLITE_FULL: "cannot be changed because its disk is full. Free some space and try again.",
    sqlite3.SQLITE_READONLY: f"is read-only. {NO_ACCESS}",
    sqlite3.SQLITE_CANTOPEN: f"cannot be opened for writing. {NO_ACCESS}",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check that its disk is sound and not full.",
}


class Database:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        with self._errors():
            uri = f"{path.absolute().as_uri()}?mode=rw"
            self._connection = sqlite3.connect(uri, BUSY_WAIT_S, isolation_level=None, uri=True)
        # A damaged name must not hide all the others.
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        try:
            for setting in SETTINGS:
                self.run(f"PRAGMA {setting}")
        except StoreError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def create_tables(self) -> None:
        for statement in SCHEMA:
            self.run(statement)

    def check_format(self) -> None:
        version = self.value("PRAGMA user_version")
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise self.damaged()
        if version > FORMAT_VERSION:
            raise StoreError(f"The store {self.folder} is from a later release (format {version}). Upgrade edge-auth.")

    def damaged(self) -> StoreError:
        return StoreError(f"The store {self.folder} {DAMAGED}")

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._errors():
            return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. A writer takes its lock first, so what it reads stays true. Inner calls join the outer."""
        if self._connection.in_transaction:
            yield
            return
        try:
            self.run("BEGIN IMMEDIATE" if write else "BEGIN")
            yield
            self.run("COMMIT")
        finally:
            self._roll_back()

    def try_write(self) -> None:
        try:
            self.run("BEGIN IMMEDIATE")
            self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
        finally:
            self._roll_back()

    def _roll_back(self) -> None:
        with self._errors():
            self._connection.rollback()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite's messages can quote a damaged schema
            trouble = TROUBLES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, DAMAGED)
            raise StoreError(f"The store {self.folder} {trouble}") from error
