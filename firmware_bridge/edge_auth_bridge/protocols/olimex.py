"""Olimex SHIELD-EKG-EMG, which speaks OpenEEG P2: A5 5A, version, counter, six 10-bit inputs, switches."""

import struct
from functools import partial

from edge_auth_bridge.protocols.base import Bytes, Mask, Protocol, to_counts
from edge_auth_bridge.protocols.frames import FrameDecoder, Layout, has_bytes, read_numbers
from edge_auth_bridge.recording import Floats

_HEADER = b"\xa5\x5a\x02"
_FRAME = struct.Struct(">3sB6HB")


def _is_frame(frames: Bytes) -> Mask:
    found = has_bytes(frames, _HEADER)
    found[found] = (frames[found, 4:16:2] <= 3).all(axis=1)
    return found


def _encode(levels: Floats, first: int, rate_hz: float) -> bytes:
    counts = enumerate(to_counts(levels, 0, 1023).tolist(), first)
    return b"".join(_FRAME.pack(_HEADER, index % 256, count, *[512] * 5, 1) for index, count in counts)


LAYOUT = Layout(
    _FRAME.size,
    _is_frame,
    values=lambda frames: read_numbers(frames, ">u2", at=4, count=6),
    counter=lambda frames: frames[:, 3],
    witnesses=1,
    holds_counter=True,
)

# The vendor's sketch says 256 Hz but runs at 250; a common variant runs at 125 Hz and 115200 baud.
OLIMEX = Protocol("olimex", (57600, 115200), (partial(FrameDecoder, LAYOUT),), _encode, 250)
