"""The little that is kept of a visit, so that it can be bound to a new key."""

import struct
from dataclasses import dataclass

import numpy as np

from edge_auth_bridge.recording import Floats

_HEADER = struct.Struct("<16sH?")


@dataclass(frozen=True, eq=False, repr=False)
class BeatSet:
    """Health data: store it only sealed."""

    front_end: str
    rows: Floats  # one for each stretch of signal
    learned: bool = False  # taken from an accepted attempt, with nobody watching

    def to_bytes(self) -> bytes:
        return _HEADER.pack(self.front_end.encode(), len(self.rows), self.learned) + self.rows.astype("<f2").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "BeatSet":
        front_end, count, learned = _HEADER.unpack_from(data)
        rows = np.frombuffer(data, "<f2", offset=_HEADER.size).reshape(count, -1).astype(np.float64)
        return cls(front_end.rstrip(b"\0").decode(), rows, learned)
