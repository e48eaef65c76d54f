"""ProtoCentral OpenView: 0A FA, payload length, type 02, payload, 00 0B. Only the length tells the boards apart."""

import struct
from collections.abc import Callable
from functools import partial

from edge_auth_bridge.protocols.base import Bytes, Decoder, Protocol, to_counts
from edge_auth_bridge.protocols.frames import FrameDecoder, Layout, has_bytes, read_numbers
from edge_auth_bridge.recording import Floats

_BAUDS = (57600, 115200)
_END = b"\x00\x0b"
_PAYLOAD_AT = 5


def _header(length: int) -> bytes:
    return struct.pack("<2sHB", b"\x0a\xfa", length, 2)


def _decoder(length: int, values: Callable[[Bytes], Floats]) -> Callable[[], Decoder]:
    header, end_at = _header(length), _PAYLOAD_AT + length
    layout = Layout(
        end_at + len(_END), lambda frames: has_bytes(frames, header) & has_bytes(frames, _END, end_at), values
    )
    return partial(FrameDecoder, layout)


def _max30003_values(frames: Bytes) -> Floats:
    # The sketch puts the sample's top 16 bits in the upper half of the word.
    return read_numbers(frames, "<i4", _PAYLOAD_AT) / 2**16


def _ads1292r_values(frames: Bytes) -> Floats:
    return read_numbers(frames, "<i2", _PAYLOAD_AT)


def _encoder(payload: struct.Struct) -> Callable[[Floats, int, float], bytes]:
    def encode(levels: Floats, first: int, rate_hz: float) -> bytes:
        counts = to_counts(levels, -2000, 2000).tolist()
        return b"".join(_header(payload.size) + payload.pack(count) + _END for count in counts)

    return encode


MAX30003 = Protocol(
    "max30003", _BAUDS, (_decoder(12, _max30003_values),), _encoder(struct.Struct("<2xh8x")), 128, has_one_rate=True
)
# The sketch sends nine bytes and the vendor's app expects eight; both exist.
ADS1292R = Protocol(
    "ads1292r",
    _BAUDS,
    (_decoder(9, _ads1292r_values), _decoder(8, _ads1292r_values)),
    _encoder(struct.Struct("<h7x")),
    125,
    has_one_rate=True,
)
