"""Upside Down Labs Chords: C7 7C, counter, 3 to 16 inputs, 01. Silent until it is sent START."""

import struct
from functools import partial

from edge_auth_bridge.protocols.base import Protocol, to_counts
from edge_auth_bridge.protocols.frames import FrameDecoder, Layout, has_bytes, read_numbers
from edge_auth_bridge.recording import Floats

START, STOP, ASK_NAME, ASK_STATUS = b"START\n", b"STOP\n", b"WHORU\n", b"STATUS\n"
# The firmware acts on a command only after the line has been quiet for this long.
QUIET_S = 1.0

_SYNC, _END = b"\xc7\x7c", b"\x01"
_UNO_FRAME = struct.Struct(">2sB6Hc")


def _layout(inputs: int) -> Layout:
    size = 2 * inputs + 4
    return Layout(
        size,
        is_frame=lambda frames: has_bytes(frames, _SYNC) & has_bytes(frames, _END, at=size - 1),
        values=lambda frames: read_numbers(frames, ">u2", at=3, count=inputs),
        counter=lambda frames: frames[:, 2],
        witnesses=1,
    )


def _encode(levels: Floats, first: int, rate_hz: float) -> bytes:
    counts = enumerate(to_counts(levels, 0, 1023).tolist(), first)
    return b"".join(_UNO_FRAME.pack(_SYNC, index % 256, count, *[512] * 5, _END) for index, count in counts)


CHORDS = Protocol(
    "chords",
    (230400, 115200),
    tuple(partial(FrameDecoder, _layout(inputs)) for inputs in (3, 6, 8, 16)),
    _encode,
    250,
    stop_command=STOP,
)
