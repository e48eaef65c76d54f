"""An SQLite file as the store and the log use it: durable, wiped where it is erased, and failing in plain words."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from edge_auth.store.location import NO_ACCESS
from edge_auth_bridge.errors import EdgeAuthError

BUSY_WAIT_S = 15.0
PAGE_BYTES = 1024

# A rollback journal is removed at each commit, where a write-ahead log would keep old templates. EXTRA also syncs that
# removal, without which a power cut could undo a commit that the anchor has already seen.
_SETTINGS = (
    f"page_size = {PAGE_BYTES}",
    "journal_mode = DELETE",
    "synchronous = EXTRA",
    "secure_delete = ON",
    "temp_store = MEMORY",
)
_TROUBLES = {
    sqlite3.SQLITE_BUSY: "is kept busy by another program. Try again when that has finished.",
    sqlite3.SQLITE_FULL: "cannot be changed because its disk is full. Free some space and try again.",
    sqlite3.SQLITE_READONLY: f"is read-only. {NO_ACCESS}",
    sqlite3.SQLITE_CANTOPEN: f"cannot be opened for writing. {NO_ACCESS}",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check that its disk is sound and not full.",
}

# Makes the error for a trouble, which is the end of a sentence about the file, or None for damage.
Failure = Callable[[str | None], EdgeAuthError]


class Database:
    """One connection to an existing file, for one thread."""

    def __init__(self, path: Path, failure: Failure) -> None:
        self.failure = failure
        self.in_memory = False
        with self._errors():
            self._connection = _connect(f"{path.absolute().as_uri()}?mode=rw")
        try:
            for setting in _SETTINGS:
                self.run(f"PRAGMA {setting}")
        except EdgeAuthError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def run(self, statement: str, *values: object) -> list[Any]:
        """Execute a statement, and return all its rows."""
        with self._errors():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def rows(self, statement: str, *values: object) -> Iterator[Iterator[Any]]:
        """As `run`, one row at a time. The block bounds the reading, since a cursor that is left open keeps a lock."""
        with self._errors(), closing(self._connection.execute(statement, values)) as cursor:
            yield cursor

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. A writer takes its lock first, so that what it reads stays true."""
        try:
            self.run("BEGIN IMMEDIATE" if write else "BEGIN")
            yield
            self.run("COMMIT")
        finally:
            self._roll_back()

    def try_write(self) -> None:
        """Write and take it back, to find a full or read-only disk before it matters."""
        try:
            self.run("BEGIN IMMEDIATE")
            self.run(f"PRAGMA user_version = {self.value('PRAGMA user_version')}")
        finally:
            self._roll_back()

    def wipe_free_pages(self) -> None:
        """Zero the pages that were freed without secure_delete, by filling them with a table and dropping it."""
        self.run("CREATE TABLE filler (zeros BLOB)")
        size = self.value("PRAGMA freelist_count") * self.value("PRAGMA page_size")
        self.run("INSERT INTO filler VALUES (zeroblob(?))", size)
        self.run("DROP TABLE filler")

    def move_to_memory(self) -> None:
        """Go on with a copy in memory, to migrate and read a file that cannot be written."""
        copy = _connect(":memory:")
        # Under a read lock, since a backup would wait for a busy file without end.
        with self.transaction(write=False), self._errors():
            self.run("SELECT 1 FROM sqlite_schema")
            self._connection.backup(copy)
        self.close()
        self._connection, self.in_memory = copy, True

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
            raise self.failure(_TROUBLES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)) from error


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, BUSY_WAIT_S, isolation_level=None, uri=True)
    # One damaged text must not hide all the others.
    connection.text_factory = lambda text: text.decode(errors="replace")
    return connection
