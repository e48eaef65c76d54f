"""What an office and a door tell each other: signed by the one, sealed to the other, the same by broker and by file."""

import json
import struct
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from edge_auth.errors import RotationError
from edge_auth.rotation import envelope
from edge_auth.store.keypairs import PrivateKey, PublicKey
from edge_auth.store.packing import pack, unpack

# What a message can cause that was signed by a stolen door, or made up by the broker.
NONSENSE = (
    RotationError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
    struct.error,
)

_PADDED_BYTES = 256  # so that the length does not tell whose name is in it


class Message(NamedTuple):
    """`signer` is the signing half of a public key. Whether it is to be trusted is for the reader to decide."""

    signer: bytes
    type: str
    fields: dict[str, Any]
    parts: list[bytes]

    def is_from(self, key: str | None) -> bool:
        """`key` is a public key in hex."""
        return bool(key) and self.signer == PublicKey(bytes.fromhex(key or "")).signing


class Peer(NamedTuple):
    """Our key, and the public key of the other end."""

    own: PrivateKey
    other: PublicKey

    def wrap(self, type: str, fields: Mapping[str, object], parts: Iterable[bytes] = ()) -> bytes:
        return envelope.wrap(envelope.Kind.SITE, _payload(type, fields, parts), self.own, self.other)

    def write(self, path: Path, type: str, fields: Mapping[str, object], parts: Iterable[bytes] = ()) -> None:
        envelope.write(path, envelope.Kind.SITE, _payload(type, fields, parts), self.own, self.other)

    def unwrap(self, data: bytes, type: str) -> Message:
        """Raises one of NONSENSE unless it is of this type, and from the other end."""
        message = unwrap(data, self.own)
        if message.signer != self.other.signing or message.type != type:
            raise ValueError("not the expected message")
        return message


def unwrap(data: bytes, key: PrivateKey) -> Message:
    end = -envelope.SIGNATURE_BYTES
    return _open(envelope.unwrap(Path("A message"), envelope.Kind.SITE, data[:end], data[end:]), key)


def read(path: Path, key: PrivateKey) -> Message:
    """Raises RotationError unless the file is whole, and for this device."""
    return _open(envelope.read(path, envelope.Kind.SITE), key)


def _payload(type: str, fields: Mapping[str, object], parts: Iterable[bytes]) -> BytesIO:
    head = json.dumps([type, fields], separators=(",", ":")).encode()
    return BytesIO(pack([head + b" " * (-len(head) % _PADDED_BYTES), *parts]))


def _open(received: envelope.Envelope, key: PrivateKey) -> Message:
    head, *parts = unpack(received.open(key))
    type, fields = json.loads(head)
    return Message(received.signer, type, dict(fields), parts)
