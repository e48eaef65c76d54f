"""Several byte strings as one: each with its length in front."""

import struct
from collections.abc import Iterable, Iterator

_LENGTH = struct.Struct(">I")


def pack(parts: Iterable[bytes]) -> bytes:
    return b"".join(piece for part in parts for piece in (_LENGTH.pack(len(part)), part))


def unpack(packed: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(packed):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(packed, end)[0]
        yield packed[start:end]
