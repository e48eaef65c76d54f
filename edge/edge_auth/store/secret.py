"""The device secret, the keys that are derived from it, and encryption under such a key."""

import os
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from edge_auth.errors import StoreError
from edge_auth.store.location import SECRET_VARIABLE, secret_file
from edge_auth.store.private_files import write_private

SECRET_BYTES = 32
NONCE_BYTES = 12


class Cipher:
    """Encrypts a value for one place, so that it does not open if it is altered or moved to another."""

    def __init__(self, key: bytes) -> None:
        self._aead = ChaCha20Poly1305(key)

    def encrypt(self, data: bytes, place: bytes) -> bytes:
        """The result starts with its random nonce."""
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, data, place)

    def decrypt(self, stored: object, place: bytes) -> bytes | None:
        """None unless `stored`, which may be anything that a damaged database holds, is genuine."""
        if not isinstance(stored, bytes) or len(stored) < NONCE_BYTES:
            return None
        try:
            return self._aead.decrypt(stored[:NONCE_BYTES], stored[NONCE_BYTES:], place)
        except InvalidTag:
            return None


def derive(secret: bytes, purpose: str, salt: bytes | None = None) -> bytes:
    """A key that serves one purpose only."""
    return HKDF(SHA256(), SECRET_BYTES, salt, f"edge-auth 1 {purpose}".encode()).derive(secret)


def read_secret(folder: Path) -> bytes:
    """The device secret of the store in `folder`."""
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
