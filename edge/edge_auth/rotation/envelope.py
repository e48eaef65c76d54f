"""The signed and sealed file around an export, an update or what an office and its doors tell each other.

docs/formats.md has the layout.
"""

import os
import struct
from dataclasses import dataclass
from enum import Enum
from io import BytesIO
from pathlib import Path

from cryptography.exceptions import InvalidTag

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
    SITE = b"edge-auth site 1"

    @property
    def described(self) -> str:
        if self is Kind.EXPORT:
            return "an export, from `edge-auth export`"
        if self is Kind.SITE:
            return "a site's file, from `edge-auth site`"
        return "an update, from `edge-auth-keys rotate`"


@dataclass(frozen=True)
class Envelope:
    """A file whose signature is intact. Whether its signer is to be trusted is for the reader to decide."""

    path: Path
    kind: Kind
    version: int
    signer: bytes
    addressee: str
    signed: bytes  # the header, and the sealed payload

    def open(self, key: PrivateKey) -> bytes:
        """The payload. Raises RotationError unless it was sealed to this key."""
        if self.addressee != key.public.fingerprint:
            whom = "recovery key" if self.kind is Kind.EXPORT else "device"
            step = {
                Kind.EXPORT: "Give that key.",
                Kind.UPDATE: "Rotate again, with --for and this device.pub.",
                Kind.SITE: "Take it there, or make one for this device.",
            }[self.kind]
            raise RotationError(
                f"{self.path} is meant for {whom} {self.addressee}, and this is {whom} {key.public.fingerprint}. {step}"
            )
        try:
            return key.unseal(self.signed[HEADER.size :], self.signed[: HEADER.size])
        except (InvalidTag, ValueError) as error:
            raise _altered(self.path) from error


def write(path: Path, kind: Kind, payload: BytesIO, signer: PrivateKey, addressee: PublicKey) -> None:
    """Seal, sign and write a payload, in place of nothing but an earlier version of the same file."""
    check_replaceable(path, kind, signer, addressee)
    write_private(path, wrap(kind, payload, signer, addressee))


def wrap(kind: Kind, payload: BytesIO, signer: PrivateKey, addressee: PublicKey) -> bytes:
    """It closes `payload`, so that a large backup is never in memory more than twice."""
    header = _header(kind, signer, addressee)
    with payload:
        signed = addressee.seal(payload.getvalue(), header)
    signed = header + signed
    return signed + signer.sign(signed)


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
        if (size := file.seek(0, os.SEEK_END)) > MAX_FILE_BYTES:
            raise RotationError(
                f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB. Check that it is the right file."
            )
        file.seek(0)
        return unwrap(path, kind, file.read(max(0, size - SIGNATURE_BYTES)), file.read())


def is_of_kind(path: Path, kind: Kind) -> bool:
    with file_errors("read", path), path.open("rb") as file:
        return file.read(len(kind.value)) == kind.value


def unwrap(path: Path, kind: Kind, signed: bytes, signature: bytes) -> Envelope:
    """Check the signature. `path` says in messages where it came from."""
    if len(signed) <= HEADER.size:
        raise _altered(path)
    _, version, signer, addressee = HEADER.unpack_from(signed)
    if not 1 <= version <= FORMAT_VERSION:
        raise RotationError(f"{path} is from a later release (format {version}), or damaged. Upgrade edge-auth.")
    if not (signed.startswith(kind.value) and PublicKey(signer).has_signed(signed, signature)):
        raise _altered(path)
    return Envelope(path, kind, version, signer, addressee.decode(errors="replace"), signed)


def _header(kind: Kind, signer: PrivateKey, addressee: PublicKey, version: int = FORMAT_VERSION) -> bytes:
    return HEADER.pack(kind.value, version, signer.public.signing, addressee.fingerprint.encode())


def _altered(path: Path) -> RotationError:
    return RotationError(f"{path} was altered or cut short. Copy it again, or make a new one.")
