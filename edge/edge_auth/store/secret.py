"""The device secret, and the keys that are derived from it."""

import os
from pathlib import Path

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from edge_auth.store.errors import StoreError
from edge_auth.store.location import SECRET_VARIABLE, secret_file
from edge_auth.store.private_files import write_private

SECRET_BYTES = 32


def derive(secret: bytes, purpose: str, salt: bytes | None = None) -> bytes:
    return HKDF(SHA256(), SECRET_BYTES, salt, f"edge-auth 1 {purpose}".encode()).derive(secret)


def derive_key(folder: Path, purpose: str) -> bytes:
    """A key for another part of the device. It does not depend on the database, which may be damaged."""
    return derive(read_secret(folder), purpose)


def read_secret(folder: Path) -> bytes:
    path = secret_file(folder)
    try:
        with path.open("rb") as file:
            secret = file.read(SECRET_BYTES + 1)
    except OSError as error:
        raise StoreError(
            f"Cannot read the device secret {path}: {error.strerror}. The store does not open without it. "
            f"Put it back, give its path in {SECRET_VARIABLE}, or use sudo if it belongs to the door."
        ) from error
    if len(secret) != SECRET_BYTES:
        raise StoreError(f"{path} is not a device secret, which has {SECRET_BYTES} bytes. Put the original back.")
    return secret


def provide_secret(folder: Path) -> bytes:
    """Make a secret for a new store. One that is there already is kept: a backup may depend on it."""
    path = secret_file(folder)
    if not os.path.lexists(path):
        write_private(path, os.urandom(SECRET_BYTES), like=folder)
    return read_secret(folder)
