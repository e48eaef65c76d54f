"""The little that is kept of a visit, so that it can be bound to a new key."""

import struct
from dataclasses import dataclass
from math import nan

import numpy as np

from edge_auth_bridge.recording import Floats

_HEADER = struct.Struct("<16sHB")
_TRAITS = struct.Struct("<ff")
_LEARNED, _HAS_TRAITS = 1, 2


@dataclass(frozen=True, eq=False, repr=False)
class BeatSet:
    """The mean beats of one visit or one probe. It is health data: store it only sealed."""

    front_end: str
    rows: Floats  # one for each window of signal
    learned: bool = False  # taken from an attempt, with nobody watching
    height: float = nan  # the logarithm of the beat's height in the sensor's unit, where that is known
    rate_hz: float = nan  # of the sensor, likewise
    seconds: float = 0.0  # of clean signal in a probe; it is not stored with the beats
    margin: float = 0.0  # what the impairments of an enrolment's signal would cost an attempt; not stored either

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(self.front_end.encode(), len(self.rows), _HAS_TRAITS | _LEARNED * self.learned)
        return header + _TRAITS.pack(self.height, self.rate_hz) + self.rows.astype("<f2").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "BeatSet":
        front_end, count, flags = _HEADER.unpack_from(data)
        traits = _TRAITS.unpack_from(data, _HEADER.size) if flags & _HAS_TRAITS else ()
        start = _HEADER.size + _TRAITS.size * bool(traits)
        rows = np.frombuffer(data, "<f2", offset=start).reshape(count, -1).astype(np.float64)
        return cls(front_end.rstrip(b"\0").decode(), rows, bool(flags & _LEARNED), *traits)
