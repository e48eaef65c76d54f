"""Making a new store, which appears whole or not at all."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge_auth.store.database import FILE_NAME, NO_ACCESS, Database
from edge_auth.store.errors import StoreError, StoreExistsError
from edge_auth.store.keypairs import KeyKind, PublicKey
from edge_auth.store.location import secret_file
from edge_auth.store.private_files import drafting, make_folder, opened_folder
from edge_auth.store.rows import Rows, Settings
from edge_auth.store.secret import provide_secret
from edge_auth.store.store import Store, store_exists

DEVICE_KEY_FILE = "device.pub"


def check_creatable(folder: Path) -> None:
    """Find out before a person has held the sensor for half a minute."""
    secret = secret_file(folder)
    for wanted in (folder,) if os.path.lexists(secret) else (folder, secret.parent):
        nearest = next(path for path in (wanted, *wanted.parents) if os.path.lexists(path))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise StoreError(f"Cannot make the store {folder}: {nearest} is not a writable folder. {NO_ACCESS}")


@contextmanager
def new_store(folder: Path, recovery: PublicKey | None) -> Iterator[Store]:
    """Yield a store that nobody else sees until the block has succeeded."""
    try:
        make_folder(folder)
        with opened_folder(folder) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if store_exists(folder):
                raise StoreExistsError(f"There is already a store in {folder}. Use it, or name another with --store.")
            _remove_leftovers(folder)
            secret = provide_secret(folder)
            with drafting(folder / FILE_NAME) as draft, closing(Database(draft)) as database:
                Rows.prepare(database, secret, Settings(recovery.raw.hex() if recovery else None))
                store = Store(database, secret)
                yield store
                KeyKind.DEVICE.write(folder / DEVICE_KEY_FILE, store.device_key.public.raw)
    except OSError as error:
        raise StoreError(f"Cannot make the store {folder}: {error.strerror}. {NO_ACCESS}") from error


def _remove_leftovers(folder: Path) -> None:
    """Drafts of an interrupted start, and the journal of a removed store, which SQLite would play into the new one."""
    for path in (*folder.glob(f".{FILE_NAME}.*"), folder / f"{FILE_NAME}-journal", folder / DEVICE_KEY_FILE):
        path.unlink(missing_ok=True)
