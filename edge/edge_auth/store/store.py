"""The store: encrypted records, each found by a kind and a key. It knows nothing of what they mean.

A key is stored only as a keyed hash, its tag, so the file shows how many records of each kind there are and no more.
A new kind of record or setting needs no new format.
"""

import fcntl
import hashlib
import hmac
import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from edge_auth.errors import DamagedRecordError, NoStoreError, RolledBackError, StoreError, StoreExistsError
from edge_auth.store.anchor import Anchor, Mark, Slot, remove_anchor
from edge_auth.store.database import PAGE_BYTES, Database
from edge_auth.store.ledger import PAGES, TAG_BYTES, Ledger, Page
from edge_auth.store.location import DATABASE_FILE, DEVICE_KEY_FILE, NO_ACCESS, secret_file, store_exists
from edge_auth.store.private_files import drafting, make_folder, opened_folder
from edge_auth.store.secret import NONCE_BYTES, Cipher, derive, provide_secret, read_secret

if TYPE_CHECKING:
    from edge_auth.store.keypairs import PrivateKey

APPLICATION_ID = int.from_bytes(b"EdgA")
FORMAT_VERSION = 2

_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE device (salt BLOB NOT NULL, secret_check BLOB NOT NULL, root BLOB)",
    "CREATE TABLE ledger (number INTEGER PRIMARY KEY, page BLOB NOT NULL)",
    # When SQLite moves rows between pages it can leave stale copies, which secure_delete misses. It moves only what
    # fits in a page, and the rest of a row lies in overflow pages that are always zeroed. Hence a page of padding.
    f"CREATE TABLE records (kind TEXT, tag BLOB, padding BLOB DEFAULT (zeroblob({PAGE_BYTES})), value BLOB NOT NULL,"
    " PRIMARY KEY (kind, tag))",
)
_DAMAGED = "is damaged. Put back a copy of its folder and run `edge-auth restore`, or set up a new one from an export."

# Given a store of format 2 that still has the tables of format 1, and that format's settings, moves them to records.
Migration = Callable[["Store", dict[str, Any]], None]


class Store:
    """Cheap to open, and for one thread. Any number of threads and programs may each have their own."""

    def __init__(self, folder: Path, database: Database, secret: bytes, anchor: Anchor | None) -> None:
        self.folder = folder
        self.database = database
        self._salt, secret_check = _device_row(database)
        if secret_check != derive(secret, "check", self._salt):
            raise StoreError(
                f"{secret_file(folder)} is not the device secret of the store {folder}, or the store is damaged. "
                "Put back the secret that was made with it."
            )
        self.cipher = Cipher(derive(secret, "rows", self._salt))
        self._secret = secret
        self._tag_key = derive(secret, "tags", self._salt)
        self._ledger = Ledger(database, self.cipher)
        self._anchor = anchor
        self._unwritable: StoreError | None = None

    @classmethod
    def open(cls, folder: Path, migrate: Migration, *, as_found: bool = False) -> Self:
        """Open the store in `folder`, after migrating it if it has format 1.

        With `as_found`, an older format is migrated even if the anchor shows that it was put back; see `restore`.
        """
        if not store_exists(folder):
            raise NoStoreError(
                f"There is no store in {folder}, so nobody is enrolled. Run `edge-auth enroll` first, or "
                "`edge-auth init` for an empty one."
            )
        secret = read_secret(folder)
        database = Database(folder / DATABASE_FILE, partial(_failure, folder))
        try:
            version = database.value("PRAGMA user_version")
            if database.value("PRAGMA application_id") != APPLICATION_ID or version < 1:
                raise database.failure(None)
            if version > FORMAT_VERSION:
                raise StoreError(f"The store {folder} is from a later release (format {version}). Upgrade edge-auth.")
            store = cls(folder, database, secret, Anchor(folder, secret, Slot.STORE))
            if version < FORMAT_VERSION:
                store._upgrade(migrate, as_found)
        except BaseException:
            database.close()
            raise
        return store

    def close(self) -> None:
        self.database.close()

    @cached_property
    def device_key(self) -> "PrivateKey":
        """The key pair that signs this device's exports, and to which its updates are sealed."""
        from edge_auth.store.keypairs import PrivateKey

        return PrivateKey(derive(self._secret, "device", self._salt))

    @property
    def generation(self) -> int:
        """A count that rises with every commit, and goes on rising after a backup was restored."""
        with self.transaction(write=False):
            return self._ledger.generation

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        """Make several calls one atomic step, or with `write=False` one consistent view. Inner calls join the outer.

        Raises RolledBackError if the store is behind its anchor.
        """
        return nullcontext() if self.database.in_transaction else self._transaction(write)

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[None]:
        if write and self._unwritable:
            raise self._unwritable
        with self.database.transaction(write=write):
            if not self._ledger.load():
                raise self.database.failure(None)
            anchored = self._check_anchor()
            yield
            if self._ledger.has_changed:
                self._ledger.save()
        if self._ledger.has_changed:
            self._advance_anchor()
        elif self._anchor and anchored != self._ledger.generation:
            # The writer died before it got to the anchor, perhaps even before its commit was safely on the disk.
            with suppress(OSError), opened_folder(self.folder) as folder:
                os.fsync(folder)
                self._advance_anchor()

    def check_writable(self) -> None:
        """Raise now what a later write would raise on a full or read-only disk."""
        if self._unwritable:
            raise self._unwritable
        self.database.try_write()

    def get(self, kind: str, key: str) -> bytes | None:
        """A record, or None if there is none. Raises DamagedRecordError if it is not the one that was last put."""
        tag = self._tag(kind, key)
        with self.transaction(write=False):
            if tag not in self._page(tag):
                return None
            stored = self.database.value("SELECT value FROM records WHERE kind = ? AND tag = ?", kind, tag)
            if record := self._open(kind, tag, stored):
                return record[1]
        raise DamagedRecordError(f"A record ({kind}) in the store {self.folder} {_DAMAGED}")

    def intact(self, kind: str, key: str) -> bytes | None:
        """As `get`, but a damaged record counts as absent."""
        with suppress(DamagedRecordError):
            return self.get(kind, key)
        return None

    def scan(self, kind: str) -> dict[str, bytes]:
        """Every intact record of a kind, by key."""
        with self._intact_records(kind) as records:
            return dict(records)

    def intact_keys(self, kind: str) -> list[str]:
        """The keys that `scan` would return, without holding the records in memory."""
        with self._intact_records(kind) as records:
            return [key for key, _ in records]

    def put(self, kind: str, key: str, data: bytes) -> None:
        """Write a record, in place of any earlier one, be it intact or not. A key holds no zero byte."""
        tag = self._tag(kind, key)
        stored = self.cipher.encrypt(key.encode() + b"\0" + data, kind.encode() + tag)
        with self.transaction():
            page = self._page(tag)
            self.database.run("REPLACE INTO records (kind, tag, value) VALUES (?, ?, ?)", kind, tag, stored)
            page[tag] = stored[:NONCE_BYTES]
            self._ledger.replace(tag[0], page)

    def erase(self, kind: str, key: str) -> None:
        """Overwrite a record with zeros, if there is one."""
        tag = self._tag(kind, key)
        with self.transaction():
            page = self._page(tag)
            if page.pop(tag, None):
                self.database.run("DELETE FROM records WHERE kind = ? AND tag = ?", kind, tag)
                self._ledger.replace(tag[0], page)

    def setting(self, key: str, default: Any = None) -> Any:
        """What `put_setting` last stored under `key`."""
        data = self.get("setting", key)
        return default if data is None else json.loads(data)

    def put_setting(self, key: str, value: object) -> None:
        """Keep any JSON value, encrypted and authenticated like every record."""
        self.put("setting", key, json.dumps(value).encode())

    def keyed_hash(self, *words: str) -> bytes:
        """Stands for the words, and says nothing of them without the device secret."""
        return hmac.digest(self._tag_key, "\0".join(words).encode(), "sha256")

    def restore(self, announce: Callable[[str], None]) -> bool:
        """Take the store as it is for the current one, and list anew the records of any damaged ledger page.

        If that changes anything, `announce` first gets what was wrong, and may raise to prevent it. Returns whether
        anything was changed.
        """
        if self._unwritable:
            raise self._unwritable
        with self.database.transaction():
            intact = self._ledger.load()
            damaged = {number for number in range(PAGES) if not intact or self._ledger.page(number) is None}
            mark = self._anchor.read() if self._anchor else None
            if not (damaged or self._is_behind(mark)):
                return False
            announce("the store's ledger was damaged" if damaged else "an older or another store was put back")
            self._rebuild(damaged)
            self._ledger.generation = max(self._ledger.generation, mark.reached if mark else 0)
            self._ledger.save()
        self._advance_anchor()
        return True

    def _tag(self, kind: str, key: str) -> bytes:
        return self.keyed_hash("record", kind, key)[:TAG_BYTES]

    def _page(self, tag: bytes) -> Page:
        page = self._ledger.page(tag[0])
        if page is None:
            raise DamagedRecordError(f"A part of the store {self.folder} is damaged. Run `edge-auth restore`.")
        return page

    def _open(self, kind: str, tag: object, stored: Any) -> tuple[str, bytes] | None:
        if not (isinstance(tag, bytes) and tag and (clear := self.cipher.decrypt(stored, kind.encode() + tag))):
            return None
        if (self._ledger.page(tag[0]) or {}).get(tag) != stored[:NONCE_BYTES]:
            return None
        key, _, data = clear.partition(b"\0")
        return key.decode(), data

    @contextmanager
    def _intact_records(self, kind: str) -> Iterator[Iterator[tuple[str, bytes]]]:
        query = "SELECT tag, value FROM records WHERE kind = ?"
        with self.transaction(write=False), self.database.rows(query, kind) as rows:
            yield filter(None, (self._open(kind, tag, stored) for tag, stored in rows))

    def _rebuild(self, numbers: set[int]) -> None:
        pages: dict[int, Page] = {number: {} for number in numbers}
        for kind, tag in self.database.run("SELECT kind, tag FROM records"):
            if isinstance(tag, bytes) and tag and tag[0] in pages:
                stored = self.database.value("SELECT value FROM records WHERE kind = ? AND tag = ?", kind, tag)
                # A record that does not open is listed too, so that it stays damaged and is not taken for absent.
                pages[tag[0]][tag] = stored[:NONCE_BYTES].ljust(NONCE_BYTES) if isinstance(stored, bytes) else tag[4:]
        for number, page in pages.items():
            self._ledger.replace(number, page)

    @property
    def _mark(self) -> Mark:
        return Mark(self._salt[:16], self._ledger.generation)

    def _is_behind(self, mark: Mark | None) -> bool:
        return mark is not None and (mark.identity != self._mark.identity or mark.reached > self._mark.reached)

    def _check_anchor(self) -> int | None:
        mark = self._anchor.read() if self._anchor else None
        if self._is_behind(mark):
            raise RolledBackError(
                f"The store {self.folder} is older than the one that was last used here, or is another one, so people "
                "who were shut out since could get in. Put the latest one back. If you meant to restore this backup, "
                "run `edge-auth restore`."
            )
        return mark.reached if mark else None

    def _advance_anchor(self) -> None:
        if self._anchor and not self.database.in_memory:
            self._anchor.advance(self._mark)

    def _upgrade(self, migrate: Migration, as_found: bool) -> None:
        try:
            self._migrate(migrate, as_found)
        except RolledBackError:
            raise
        except StoreError as error:
            # `export` and `list` must work on a card that has turned read-only.
            self.database.move_to_memory()
            self._migrate(migrate, as_found)
            self._unwritable = error

    def _migrate(self, migrate: Migration, as_found: bool) -> None:
        database = self.database
        with database.transaction():
            if database.value("PRAGMA user_version") == FORMAT_VERSION:
                return  # another program was quicker
            self._ledger = Ledger(database, self.cipher)
            if not as_found:
                self._check_anchor()
            settings = self.cipher.decrypt(database.value("SELECT settings FROM device"), b"settings")
            if settings is None:
                raise database.failure(None)
            database.run("DROP TABLE device")
            _create_tables(database, self._secret, self._salt)
            migrate(self, json.loads(settings))
            # Other devices tell the age of an export by this count.
            self._ledger.generation = json.loads(settings)["revision"]
            self._ledger.save()
        if not as_found:
            self._advance_anchor()


def format_1_id(name: str) -> str:
    """The id of a member from format 1. Every store, log and export that knew the name arrives at the same one."""
    return hashlib.sha256(f"edge-auth 1 member {name}".encode()).hexdigest()[:24]


def has_another_secret(folder: Path) -> bool:
    """Whether the store in `folder` can be read, and was not made with the device secret that is there now."""
    with suppress(StoreError), closing(Database(folder / DATABASE_FILE, partial(_failure, folder))) as database:
        salt, secret_check = _device_row(database)
        return secret_check != derive(read_secret(folder), "check", salt)
    return False


def check_creatable(folder: Path) -> None:
    """Find out that no store can be made before a person has held the sensor for half a minute."""
    secret = secret_file(folder)
    for wanted in (folder,) if os.path.lexists(secret) else (folder, secret.parent):
        nearest = next(path for path in (wanted, *wanted.parents) if os.path.lexists(path))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise StoreError(f"Cannot make the store {folder}: {nearest} is not a writable folder. {NO_ACCESS}")


@contextmanager
def new_store(folder: Path) -> Iterator[Store]:
    """Yield an empty store that nobody else sees until the block has succeeded."""
    from edge_auth.store.keypairs import KeyKind

    try:
        make_folder(folder)
        with opened_folder(folder) as lock:
            if not store_exists(folder):  # or the lock may be a service's, for as long as that runs
                fcntl.flock(lock, fcntl.LOCK_EX)
            if store_exists(folder):
                raise StoreExistsError(f"There is already a store in {folder}. Use it, or name another with --store.")
            _remove_leftovers(folder)
            secret = provide_secret(folder)
            with drafting(folder / DATABASE_FILE) as draft, closing(Database(draft, partial(_failure, folder))) as new:
                with new.transaction():
                    # The salt makes each new store a new device, even under a secret that was used before.
                    _create_tables(new, secret, salt=os.urandom(32))
                    store = Store(folder, new, secret, anchor=None)
                    store._ledger.save()
                yield store
                KeyKind.DEVICE.write(folder / DEVICE_KEY_FILE, store.device_key.public.raw)
                remove_anchor(folder)
            Anchor(folder, secret, Slot.STORE).advance(store._mark)
    except OSError as error:
        raise StoreError(f"Cannot make the store {folder}: {error.strerror}. {NO_ACCESS}") from error


def _create_tables(database: Database, secret: bytes, salt: bytes) -> None:
    for statement in _SCHEMA:
        database.run(statement)
    database.run("INSERT INTO device VALUES (?, ?, NULL)", salt, derive(secret, "check", salt))


def _device_row(database: Database) -> tuple[bytes, object]:
    match database.run("SELECT CAST(salt AS BLOB), secret_check FROM device"):
        case [(bytes(salt), secret_check)]:
            return salt, secret_check
    raise database.failure(None)


def _remove_leftovers(folder: Path) -> None:
    """Drafts of an interrupted start, and the journal of a removed store, which SQLite would play into the new one."""
    for path in (*folder.glob(f".{DATABASE_FILE}.*"), folder / f"{DATABASE_FILE}-journal", folder / DEVICE_KEY_FILE):
        path.unlink(missing_ok=True)


def _failure(folder: Path, trouble: str | None) -> StoreError:
    return StoreError(f"The store {folder} {trouble or _DAMAGED}")
