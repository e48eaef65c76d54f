"""Key pairs that sign and seal: the owner's recovery key and each device's own key."""

import base64
import hashlib
import os
import re
import textwrap
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from edge_auth.errors import KeyFileError
from edge_auth.store.private_files import file_errors, write_private
from edge_auth.store.secret import SECRET_BYTES, derive

SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
HALF_BYTES = 32
MAX_KEY_FILE_BYTES = 65536


@dataclass
class _KeyText:
    prefix: str
    total_bytes: int  # with a checksum that fills the last base32 block
    origin: str

    def _checked(self, key: bytes) -> bytes:
        return (key + hashlib.sha256(key).digest())[: self.total_bytes]

    def spell(self, key: bytes) -> str:
        """The key as one line that a person can copy."""
        return "-".join([self.prefix, *textwrap.wrap(base64.b32encode(self._checked(key)).decode(), 8)])

    def read(self, path: Path) -> bytes:
        """Keys are copied off screens and paper, so case, spacing and surrounding words do not matter."""
        with file_errors("read", path), path.open("rb") as file:
            text = re.sub(rb"[^A-Z0-9]", b"", file.read(MAX_KEY_FILE_BYTES).upper())
        _, prefix, rest = text.partition(self.prefix.replace("-", "").encode())
        if not prefix:
            raise KeyFileError(f"{path} does not hold {self.origin}. That starts with {self.prefix}.")
        try:
            checked = base64.b32decode(rest[: self.total_bytes * 8 // 5].replace(b"8", b"B"), map01=b"I")
        except ValueError:
            checked = b""
        key = checked[: self.total_bytes // HALF_BYTES * HALF_BYTES]
        if checked != self._checked(key):
            raise KeyFileError(f"The key in {path} is mistyped or cut short. Compare it with the original.")
        return key

    def write(self, path: Path, key: bytes) -> None:
        check_new_key_file(path)
        write_private(path, f"{self.spell(key)}\n".encode())


class KeyKind(_KeyText, Enum):
    """The kinds of key file. Each has its own label, so that one is never taken for another."""

    RECOVERY = ("EDGE-AUTH-RECOVERY-1", 35, "the recovery key, which `edge-auth-keys new` or a new store gave you")
    RECOVERY_PUBLIC = ("EDGE-AUTH-PUBLIC-1", 70, "a recovery key's public half, from `edge-auth-keys public`")
    DEVICE = ("EDGE-AUTH-DEVICE-1", 70, "a device's public key, the file device.pub in its store")


def check_new_key_file(path: Path) -> None:
    """Raise KeyFileError if writing a key to `path` would replace a file."""
    if os.path.lexists(path):
        raise KeyFileError(f"{path} exists, and a key file never replaces another file. Choose a new name.")


@dataclass(frozen=True)
class PublicKey:
    """An Ed25519 public key followed by an X25519 public key."""

    raw: bytes

    @property
    def signing(self) -> bytes:
        return self.raw[:HALF_BYTES]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()[:16]

    def has_signed(self, data: bytes, signature: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.signing).verify(signature, data)
        except InvalidSignature:
            return False
        return True

    def seal(self, data: bytes, context: bytes) -> bytes:
        """Encrypt so that only the private key opens it, and only with the same `context`."""
        return SUITE.encrypt(data, X25519PublicKey.from_public_bytes(self.raw[HALF_BYTES:]), context)


@dataclass(frozen=True)
class PrivateKey:
    """A signing key and a sealing key, both derived from one seed."""

    seed: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> "PrivateKey":
        return cls(os.urandom(SECRET_BYTES))

    @cached_property
    def _signing(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(derive(self.seed, "signing"))

    @cached_property
    def _sealing(self) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(derive(self.seed, "sealing"))

    @cached_property
    def public(self) -> PublicKey:
        return PublicKey(self._signing.public_key().public_bytes_raw() + self._sealing.public_key().public_bytes_raw())

    def sign(self, data: bytes) -> bytes:
        return self._signing.sign(data)

    def unseal(self, sealed: bytes, context: bytes) -> bytes:
        """Raises InvalidTag if the data was altered, or sealed to another key or for another context."""
        return SUITE.decrypt(sealed, self._sealing, context)
