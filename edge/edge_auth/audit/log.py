"""The log file: numbered entries, each encrypted for its place, and a header that says which numbers must be there.

It is a database of its own, so that it still works when the store's is damaged. The anchor knows its last number, so a
removed log or an older copy shows as missing entries, and no number is used twice. Entries do not depend on each other:
one can be rewritten without a name, or the oldest dropped, and the rest still check.
"""

import hmac
import itertools
import json
import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from edge_auth.audit import erasure, tallies
from edge_auth.audit.entry import Entry, Event, Note
from edge_auth.errors import AuditError, TamperedLogError
from edge_auth.store.anchor import Anchor, Mark, Slot
from edge_auth.store.clock import is_synchronised
from edge_auth.store.database import Database
from edge_auth.store.private_files import adopt
from edge_auth.store.secret import Cipher, derive, read_secret
from edge_auth.store.store import format_1_id, has_another_secret

FORMAT_VERSION = 2
MAX_ENTRIES = 50_000  # for each door
MAX_DETAIL_LENGTH = 300

_DAMAGED_NAME = "audit.damaged-{}.db"
# The header keeps the form of format 1, whose release then knows to leave this file alone.
_SCHEMA = (
    "CREATE TABLE header (version INTEGER, log_id TEXT, first INTEGER, last INTEGER, excused INTEGER, mac BLOB)",
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, value BLOB)",
    "CREATE TABLE latest (key TEXT PRIMARY KEY, value BLOB)",
)
_RECEIVED = "CREATE TABLE IF NOT EXISTS received (tag BLOB PRIMARY KEY, number INTEGER) WITHOUT ROWID"
_PADDED_BYTES = 256  # so that the length of an entry does not tell whose it is
_BATCH = 500
_RESTORE = "Once you have looked into it, `edge-auth restore` accepts the log as it is."
_ANEW = "Put back the right one, or start a new log with `edge-auth restore`."
_ENTRY_FIELDS = Entry.__annotations__.keys()


class Contents(NamedTuple):
    """The genuine entries that were asked for, oldest first, and what is wrong with the log as a whole."""

    entries: list[Entry]
    problems: list[str]


class _Header(NamedTuple):
    version: int
    log_id: str  # random, so that entries of another log under the same key do not fit in
    first: int
    last: int
    excused: int = 0  # the owner has accepted the gaps up to this number

    @property
    def mark(self) -> Mark:
        return Mark(bytes.fromhex(self.log_id), self.last)


# A further change, in the transaction that appends entries. It returns the header to go on with.
_Step = Callable[[Database, _Header], _Header]


class AuditLog:
    """The log in a store's folder. It needs the device secret but not the store's database, and holds nothing open."""

    def __init__(self, folder: Path, actor: str = "", *, max_entries: int = MAX_ENTRIES) -> None:
        with suppress(OSError):  # a folder that is closed to this user gets its message with the secret
            if not folder.exists():
                raise AuditError(f"There is no store in {folder}, and so no log. Run `edge-auth enroll` first.")
        secret = read_secret(folder)
        self.path = folder / "audit.db"
        self._actor = actor
        self._max_entries = max_entries
        self._key = derive(secret, "audit")
        self._cipher = Cipher(derive(secret, "audit entries"))
        self._anchor = Anchor(folder, secret, Slot.LOG)

    def append(self, *notes: Note) -> None:
        """Return once the entries are on the disk, or raise AuditError."""
        self._write(notes)

    def excuse(self, note: Note) -> None:
        """Append `note`, and from now on take the entries that are missing before it as known to be lost."""
        self._write([note], then=self._excuse)

    def receive(self, entries: Sequence[Entry], keep: Mapping[str, object]) -> list[Entry]:
        """Append those of another log's entries that are not here yet, and `keep` values in the same step."""
        added: list[Entry] = []

        def take(database: Database, header: _Header) -> _Header:
            database.run(_RECEIVED)
            added.clear()
            for entry in entries:
                tag, number = self._mac("received", entry.uid)[:16], header.last + len(added) + 1
                if not database.value("SELECT 1 FROM received WHERE tag = ?", tag):
                    database.run("INSERT INTO received VALUES (?, ?)", tag, number)
                    added.append(replace(entry, number=number))
            for key, value in keep.items():
                self._keep(database, key, value)
            return self._add(database, header, added)

        self._write([], then=take)
        return added

    def keep(self, values: Mapping[str, object]) -> None:
        """Keep JSON values beside the entries: for what changes too often to be written to the store."""
        self.receive([], values)

    def kept(self, key: str, default: Any = None) -> Any:
        """What was last kept under this key. A log that cannot be read has kept nothing."""
        with suppress(AuditError), self._reading() as database:
            return self._kept(database, key, default)
        return default

    def forget(self, ids: Collection[str], names: Collection[str] = ()) -> int:
        """Take these members, and these further names, out of every entry. Returns how many entries changed."""
        # Outside the lock, which would hold up the door.
        newest = next((entry.number for entry in self.newest_first()), 0)
        names = {*names, *erasure.names_of(self.oldest_first(), ids)}
        changed = list(erasure.erased(self.oldest_first(), ids, names))

        def rewrite(database: Database, header: _Header) -> _Header:
            since = database.run("SELECT number, value FROM entries WHERE number > ?", newest)
            for entry in (*changed, *erasure.erased(self._entries(header, since), ids, names)):
                if entry.number >= header.first:
                    database.run("DELETE FROM entries WHERE number = ?", entry.number)
                    self._insert(database, header, entry)
            database.run("DELETE FROM latest WHERE key = 'unknown badge'")  # it may have been theirs
            self._keep(database, "forgotten", sorted({*self._kept(database, "forgotten", []), *ids}))
            return header

        self._write([], then=rewrite)
        self._compact()
        return len(changed)

    def expire(self, before_unix_s: float | None) -> None:
        """Drop the oldest entries, up to the first that is not older, and the tallies that are no longer kept."""
        last_old = 0
        for entry in self.oldest_first() if before_unix_s else ():
            if before_unix_s and entry.unix_s >= before_unix_s:
                break
            last_old = entry.number
        days = {self._day_key(day) for day in _last_days(tallies.KEPT_DAYS)}

        def drop(database: Database, header: _Header) -> _Header:
            header = header._replace(first=max(header.first, last_old + 1))
            database.run(_RECEIVED)
            database.run("DELETE FROM received WHERE number < ?", header.first)
            for (key,) in database.run("SELECT key FROM latest WHERE key LIKE 'day %'"):
                if key not in days:
                    database.run("DELETE FROM latest WHERE key = ?", key)
            if self._unknown_badge(database)[0] < header.first:
                database.run("DELETE FROM latest WHERE key = 'unknown badge'")
            return header

        self._write([], then=drop)

    def days(self, count: int) -> list[tallies.Day]:
        """The tallies of the last so many days, oldest first."""
        with self._reading() as database:
            kept = {day: self._kept(database, self._day_key(day), {}) for day in _last_days(count)}
        return [each for day, tally in kept.items() for each in tallies.as_days(day, tally)]

    def read(self, wanted: Callable[[Entry], bool] = lambda _: True, last: int | None = None) -> Contents:
        """Check the whole log, and return the `last` entries that are `wanted`."""
        with self._reading() as database, database.transaction(write=False):
            header, mark, unknown = self._header(database), self._anchor.read(), self._unknown_badge(database)
            # All rows are fetched at once, so that a slow reader never holds up the door.
            rows = database.run("SELECT number, value FROM entries ORDER BY number")
        numbers, chosen = [], deque[Entry](maxlen=last)
        for entry in self._entries(header, rows, unknown):
            numbers.append(entry.number)
            if wanted(entry):
                chosen.append(entry)
        forged = len(rows) - len(numbers)
        problems = _gaps(header, numbers, mark)
        if forged:
            problems.insert(0, f"Entries that were altered or forged, and are not shown: {forged}.")
        if problems:
            problems.append(_RESTORE)
        for damaged in self._set_aside_logs():
            problems.append(f"An earlier log was damaged. Move {damaged} away once you have looked into it.")
        return Contents(list(chosen), problems)

    def is_whole(self) -> bool:
        """Whether every entry that should be there is, and is genuine."""
        try:
            return _RESTORE not in self.read(lambda _: False).problems
        except TamperedLogError:
            return False

    def newest_first(self, before: int | None = None) -> Iterator[Entry]:
        """The genuine entries below number `before`, read only as far as they are taken. Gaps go unnoticed."""
        query = "SELECT number, value FROM entries WHERE number < ? ORDER BY number DESC LIMIT ?"
        with self._reading() as database:
            header, unknown = self._header(database), self._unknown_badge(database)
            below = header.last + 1 if before is None else min(before, header.last + 1)
            while rows := database.run(query, below, _BATCH):
                yield from self._entries(header, rows, unknown)
                below = rows[-1][0]

    def oldest_first(self, after: int = 0) -> Iterator[Entry]:
        """As `newest_first`, from above number `after`, and without the unknown badge."""
        query = "SELECT number, value FROM entries WHERE number > ? ORDER BY number LIMIT ?"
        with self._reading() as database:
            header = self._header(database)
            while rows := database.run(query, after, _BATCH):
                yield from self._entries(header, rows)
                after = rows[-1][0]

    def last_unknown_badge(self) -> str | None:
        """The number of the latest badge that belonged to nobody."""
        with self._reading() as database:
            return self._unknown_badge(database)[1]

    def migrate(self) -> None:
        """Encrypt a log of format 1, and move damaged ones, which are in the clear, out of the store's folder."""
        with suppress(AuditError):  # the next entry tries again
            if self.path.exists():
                self._write([])
        with suppress(OSError):
            for damaged in self.path.parent.glob(_DAMAGED_NAME.format("*")):
                damaged.rename(_unused(self.path.parent.parent, f"{self.path.parent.name}."))

    # Writing

    def _write(self, notes: Sequence[Note], *, then: _Step | None = None) -> None:
        try:
            try:
                self._commit(notes, then)
            except TamperedLogError:
                if has_another_secret(self.path.parent):
                    raise self._failure("and its store belong to another device secret. Put theirs back.") from None
                # Writing on would vouch for the damage, and stopping would shut the door for good. Each is kept under
                # a new name: the first may be the real log, refused only because the secret was wrong.
                self.path.rename(_unused(self.path.parent))
                self._commit([Note(Event.LOG_DAMAGED, detail="the earlier log was set aside"), *notes], then)
        except OSError as error:
            raise self._failure(f"gives the error: {error.strerror}. Check free space and permissions.") from error

    def _commit(self, notes: Sequence[Note], then: _Step | None) -> None:
        if not self.path.exists():
            self.path.touch(mode=0o600)
            adopt(self.path)
        with closing(Database(self.path, self._failure)) as database, database.transaction():
            header, findings = self._resume(database)
            numbered = list(enumerate([*findings, *notes], header.last + 1))
            for number, note in numbered:
                if note.unknown_badge is not None:
                    self._keep(database, "unknown badge", [number, note.unknown_badge])
            header = self._add(database, header, [self._entry(number, note) for number, note in numbered])
            header = then(database, header) if then else header
            room = self._max_entries * self._kept(database, "doors", 1)
            header = header._replace(first=max(header.first, header.last - room + 1))
            database.run("DELETE FROM entries WHERE number < ?", header.first)
            self._put_header(database, header)
        self._anchor.advance(header.mark)

    def _add(self, database: Database, header: _Header, entries: Sequence[Entry]) -> _Header:
        for entry in entries:
            self._insert(database, header, entry)
        for day, counted in tallies.by_day(entries).items():
            key = self._day_key(day)
            self._keep(database, key, tallies.count(self._kept(database, key, {}), counted))
        return header._replace(last=header.last + len(entries))

    def _excuse(self, database: Database, header: _Header) -> _Header:
        for row in database.run("SELECT number, value FROM entries"):
            if not any(self._entries(header, [row])):
                database.run("DELETE FROM entries WHERE number = ?", row[0])
        return header._replace(excused=header.last - 1)

    def _compact(self) -> None:
        """SQLite leaves copies of rows that it has moved between pages, and only a rebuild removes them."""
        with closing(Database(self.path, self._failure)) as database:
            database.run("VACUUM")

    def _keep(self, database: Database, key: str, value: object) -> None:
        database.run("REPLACE INTO latest VALUES (?, ?)", key, self._encrypt(value, key.encode()))

    def _kept(self, database: Database, key: str, default: Any) -> Any:
        clear = self._cipher.decrypt(database.value("SELECT value FROM latest WHERE key = ?", key), key.encode())
        return json.loads(clear) if clear else default

    def _day_key(self, day: date) -> str:
        return f"day {self._mac('day', day.isoformat())[:8].hex()}"

    def _resume(self, database: Database) -> tuple[_Header, list[Note]]:
        """The header to go on from, and notes of what was found amiss."""
        mark, is_new = self._anchor.read(), _is_empty(database)
        had_anchor = not is_new and self._header(database).version == FORMAT_VERSION
        header, findings = self._current_header(database, mark), [Note(Event.LOG_STARTED)] if is_new else []
        if mark is None and is_new:  # before the commit, or the next writer might find a log without an anchor
            self._anchor.advance(header.mark)
        if mark is None and had_anchor and self._anchor.advance(header.mark):
            findings.append(Note(Event.ANCHOR_STARTED, detail="there was none, so an older copy would not have shown"))
        if mark and mark.identity != header.mark.identity:
            raise self._failure(None)
        if mark and mark.reached > header.last:
            findings.append(Note(Event.LOG_DAMAGED, detail=f"the entries after number {header.last} were gone"))
            header = header._replace(last=mark.reached)
        return header, findings

    def _current_header(self, database: Database, mark: Mark | None) -> _Header:
        """Bring an empty file, as a power cut can leave, or one of format 1 to the current format."""
        if not _is_empty(database):
            header = self._header(database)
            return header if header.version == FORMAT_VERSION else self._migrate(database, header)
        header = _Header(FORMAT_VERSION, (mark.identity if mark else os.urandom(16)).hex(), first=1, last=0)
        self._create_tables(database, header)
        return header

    def _create_tables(self, database: Database, header: _Header) -> None:
        for statement in _SCHEMA:
            database.run(statement)
        self._put_header(database, header)

    def _entry(self, number: int, note: Note) -> Entry:
        detail = note.detail[:MAX_DETAIL_LENGTH].encode(errors="replace").decode()
        texts = (note.event, note.name or "", detail, self._actor, note.reason_code, note.member_id)
        return Entry(number, int(time.time()), is_synchronised(), *texts, "", note.quality, os.urandom(8).hex())

    def _insert(self, database: Database, header: _Header, entry: Entry) -> None:
        fields = {key: value for key, value in vars(entry).items() if value not in ("", None) and key != "number"}
        stored = self._encrypt(fields, _place(header, entry.number))
        database.run("INSERT INTO entries VALUES (?, ?)", entry.number, stored)

    def _put_header(self, database: Database, header: _Header) -> None:
        database.run("DELETE FROM header")
        database.run("INSERT INTO header VALUES (?, ?, ?, ?, ?, ?)", *header, self._mac(*header))

    def _migrate(self, database: Database, old: _Header) -> _Header:
        """Entries that fail their check are left out, and so show as missing."""
        rows = database.run("SELECT * FROM entries")
        for statement in ("DROP TABLE header", "DROP TABLE entries"):
            database.run(statement)
        database.wipe_free_pages()
        header = old._replace(version=FORMAT_VERSION)
        self._create_tables(database, header)
        for *fields, mac in rows:
            if self._is_genuine(mac, old.log_id, *fields):
                number, unix_s, synchronised, event, name, detail = fields
                entry = Entry(number, unix_s, bool(synchronised), event, name, detail)
                self._insert(database, header, replace(entry, member_id=name and format_1_id(name)))
        return header

    # Reading

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        if not os.path.lexists(self.path):
            raise TamperedLogError(
                f"There is no log at {self.path}. If the store has been used, it was removed. {_ANEW}"
            )
        with closing(Database(self.path, self._failure)) as database:
            if _is_empty(database) or self._header(database).version < FORMAT_VERSION:
                # Only writers change the file, so that it can be read on a card that has turned read-only.
                database.move_to_memory()
                with database.transaction():
                    self._current_header(database, self._anchor.read())
            yield database

    def _header(self, database: Database) -> _Header:
        rows: list[Any] = database.run("SELECT * FROM header") or [[None]]
        *fields, mac = rows[0]
        if not self._is_genuine(mac, *fields):
            raise TamperedLogError(f"{self.path} was altered, or belongs to another device secret. {_ANEW}")
        if fields[0] > FORMAT_VERSION:
            raise AuditError(f"{self.path} was written by a later release. Upgrade edge-auth.")
        return _Header(*fields)

    def _entries(
        self, header: _Header, rows: list[Any], unknown: tuple[int, str | None] = (0, None)
    ) -> Iterator[Entry]:
        for number, stored in rows:
            if clear := self._cipher.decrypt(stored, _place(header, number)):
                fields = json.loads(clear)
                if number == unknown[0]:
                    fields["detail"] = f"{fields.get('detail', '')} {unknown[1]}"
                if not fields.keys() <= _ENTRY_FIELDS:  # a later release's
                    fields = {key: fields[key] for key in fields.keys() & _ENTRY_FIELDS}
                if "uid" not in fields:  # from format 1
                    fields["uid"] = f"{header.log_id} {number}"
                yield Entry(number, **fields)

    def _unknown_badge(self, database: Database) -> tuple[int, str | None]:
        """The number of its entry, and the badge."""
        number, badge = self._kept(database, "unknown badge", (0, None))
        return number, badge

    def _set_aside_logs(self) -> list[Path]:
        folder, pattern = self.path.parent, _DAMAGED_NAME.format("*")
        beside = (path for path in folder.parent.glob(f"*.{pattern}") if path.name.startswith(f"{folder.name}.audit."))
        return sorted([*folder.glob(pattern), *beside])

    def _encrypt(self, value: object, place: bytes) -> bytes:
        data = json.dumps(value, separators=(",", ":")).encode()
        return self._cipher.encrypt(data + b" " * (-len(data) % _PADDED_BYTES), place)

    def _mac(self, *fields: object) -> bytes:
        # `repr` only meets values that tampering put there, such as bytes in a text column.
        return hmac.digest(self._key, json.dumps(fields, default=repr).encode(), "sha256")

    def _is_genuine(self, mac: object, *fields: object) -> bool:
        return isinstance(mac, bytes) and hmac.compare_digest(mac, self._mac(*fields))

    def _failure(self, trouble: str | None) -> AuditError:
        if trouble is None:
            return TamperedLogError(f"{self.path} is damaged or was altered. {_ANEW}")
        return AuditError(f"Cannot use the log: {self.path} {trouble}")


def _is_empty(database: Database) -> bool:
    return not database.value("SELECT 1 FROM sqlite_schema")


def _last_days(count: int) -> list[date]:
    return [date.today() - timedelta(days_ago) for days_ago in reversed(range(min(count, tallies.KEPT_DAYS)))]


def _place(header: _Header, number: int) -> bytes:
    return f"{header.log_id} {number}".encode()


def _unused(folder: Path, prefix: str = "") -> Path:
    paths = (folder / f"{prefix}{_DAMAGED_NAME.format(number)}" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _gaps(header: _Header, numbers: list[int], mark: Mark | None) -> list[str]:
    if mark and mark.identity != header.mark.identity:
        return ["This is another log than the one that was last written here."]
    problems, expected = [], max(header.first, header.excused + 1)
    end = max(header.last, mark.reached if mark else 0) + 1
    for number in [number for number in numbers if number >= expected] + [end]:
        if number == expected + 1:
            problems.append(f"Entry {expected} is missing.")
        elif number > expected:
            problems.append(f"Entries {expected} to {number - 1} are missing.")
        expected = number + 1
    return problems
