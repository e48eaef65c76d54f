"""The signed and sealed file around an export or an update. docs/formats.md has the layout."""

import os
import struct
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from edge_auth.errors import RotationError
from edge_auth.store.keypairs import PrivateKey, PublicKey
from edge_auth.store.private_files import file_errors, write_private

FORMAT_VERSION = 2
HEADER = struct.Struct(">16sH32s16s")
SIGNATURE_BYTES = 64
MAX_FILE_BYTES = 2**30


class Kind(Enum):
    """The first bytes of the file."""

    EXPORT = b"edge-auth export"
    UPDATE = b"edge-auth rotate"

    @property
    def described(self) -> str:
        if self is Kind.EXPORT:
            return "an export, from `edge-auth export`"
        return "an update, from `edge-auth-keys rotate`"


@dataclass(frozen=True)
class Envelope:
    """A file whose signature is intact. Whether its signer is to be trusted is for the reader to decide."""

    path: Path
    kind: Kind
    version: int
    signer: bytes
    addressee: str
    header: bytes
    sealed: bytes

    def open(self, key: PrivateKey) -> bytes:
        """The payload. Raises RotationError unless it was sealed to this key."""
        if self.addressee != key.public.fingerprint:
            whom = "recovery key" if self.kind is Kind.EXPORT else "device"
            step = "Give that key." if self.kind is Kind.EXPORT else "Rotate again, with --for and this device.pub."
            raise RotationError(
                f"{self.path} is meant for {whom} {self.addressee}, and this is {whom} {key.public.fingerprint}. {step}"
            )
        try:
            return key.unseal(self.sealed, self.header)
        except (InvalidTag, ValueError) as error:
            raise _altered(self.path) from error


def write(path: Path, kind: Kind, payload: bytes, signer: PrivateKey, addressee: PublicKey) -> None:
    """Seal, sign and write a payload, in place of nothing but an earlier version of the same file."""
    header = _header(kind, signer, addressee)
    check_replaceable(path, kind, signer, addressee)
    signed = header + addressee.seal(payload, header)
    write_private(path, signed + signer.sign(signed))


def check_replaceable(path: Path, kind: Kind, signer: PrivateKey, addressee: PublicKey) -> None:
    """A slip in --out must not cost a key, or the only export of a device that is gone."""
    if not os.path.lexists(path):
        return
    if path.is_file():
        earlier_headers = [_header(kind, signer, addressee, version + 1) for version in range(FORMAT_VERSION)]
        with file_errors("read", path), path.open("rb") as file:
            if file.read(HEADER.size) in (b"", *earlier_headers):
                return
    raise RotationError(f"{path} exists, and is not an earlier version of this same file. Choose another name.")


def read(path: Path, wanted: Kind | None = None) -> Envelope:
    """Read a file of any released version, and check its signature."""
    with file_errors("read", path), path.open("rb") as file:
        header = file.read(HEADER.size)
        kind = next((kind for kind in Kind if header.startswith(kind.value)), None)
        if kind is None or wanted not in (None, kind):
            expected = wanted.described if wanted else "an export or an update"
            raise RotationError(f"{path} is not {expected}." + (f" It is {kind.described}." if kind else ""))
        if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
            raise RotationError(
                f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB. Check that it is the right file."
            )
        body = file.read()
    if len(body) <= SIGNATURE_BYTES:
        raise _altered(path)
    _, version, signer, addressee = HEADER.unpack(header)
    if not 1 <= version <= FORMAT_VERSION:
        raise RotationError(f"{path} is from a later release (format {version}), or damaged. Upgrade edge-auth.")
    sealed, signature = body[:-SIGNATURE_BYTES], body[-SIGNATURE_BYTES:]
    try:
        Ed25519PublicKey.from_public_bytes(signer).verify(signature, header + sealed)
    except InvalidSignature as error:
        raise _altered(path) from error
    return Envelope(path, kind, version, signer, addressee.decode(errors="replace"), header, sealed)


def _header(kind: Kind, signer: PrivateKey, addressee: PublicKey, version: int = FORMAT_VERSION) -> bytes:
    return HEADER.pack(kind.value, version, signer.public.signing, addressee.fingerprint.encode())


def _altered(path: Path) -> RotationError:
    return RotationError(f"{path} was altered or cut short. Copy it again, or make a new one.")
