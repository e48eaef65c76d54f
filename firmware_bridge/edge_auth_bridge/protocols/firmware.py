"""Our own sketch: EA, kind, three bytes of payload, CRC-16. The format is set out in docs/firmware.md."""

import math
import re
import struct
from binascii import crc_hqx

import numpy as np

from edge_auth_bridge.protocols.base import Block, Bytes, Mask, Protocol, to_counts
from edge_auth_bridge.protocols.frames import FrameDecoder, Layout, has_bytes, read_numbers
from edge_auth_bridge.recording import Floats

VERSION = 1

_SAMPLE, _GREETING = b"\xeaS", b"\xeaG"
# The greeting of a hurried simulator, which no sketch sends. In place of the version it has the speed's logarithm.
_HURRIED = b"\xeaH"
_REAL_TIME, _STEPS_PER_DOUBLING = 128, 16
_BODY = struct.Struct(">2sBH")
_FRAME_BYTES = _BODY.size + 2
_GREETINGS = re.compile(b"(?=((?:%s|%s).{%d}))" % (_GREETING, _HURRIED, _FRAME_BYTES - len(_GREETING)), re.DOTALL)
_CRC_START = 0xFFFF
_LEAD_OFF = 0x8000
_FULL_SCALE = 4 * 1023


def _crc_holds(frame: bytes) -> bool:
    # Over a message followed by its own CRC, the CRC is zero.
    return crc_hqx(frame, _CRC_START) == 0


def _is_sample(frames: Bytes) -> Mask:
    found = has_bytes(frames, _SAMPLE)
    data = frames[found].tobytes()
    found[found] = [_crc_holds(data[at : at + _FRAME_BYTES]) for at in range(0, len(data), _FRAME_BYTES)]
    return found


def _values(frames: Bytes) -> Floats:
    words = read_numbers(frames, ">u2", at=3)
    return np.where(words > _FULL_SCALE, np.nan, words)


class FirmwareDecoder(FrameDecoder):
    version: int | None = None

    def __init__(self) -> None:
        super().__init__(Layout(_FRAME_BYTES, _is_sample, _values, counter=lambda frames: frames[:, 2]))

    def feed(self, data: bytes) -> Block:
        for greeting in filter(_crc_holds, _GREETINGS.findall(self._tail + data)):
            kind, byte, rate_hz = _BODY.unpack_from(greeting)
            if kind == _HURRIED:
                self.speed = 2 ** ((byte - _REAL_TIME) / _STEPS_PER_DOUBLING)
            else:
                self.speed, self.version = 1, byte
            self.stated_rate_hz = float(rate_hz) or None
        return super().feed(data)


def _frame(kind: bytes, byte: int, word: int) -> bytes:
    body = _BODY.pack(kind, byte, word)
    return body + crc_hqx(body, _CRC_START).to_bytes(2)


def encode(levels: Floats, first: int, rate_hz: float, speed: float = 1) -> bytes:
    hurry = round(_STEPS_PER_DOUBLING * math.log2(speed))
    kind, byte = (_HURRIED, min(max(_REAL_TIME + hurry, 0), 255)) if hurry else (_GREETING, VERSION)
    words = to_counts(levels, 0, _FULL_SCALE) | np.where(np.isnan(levels), _LEAD_OFF, 0)
    frames = []
    for index, word in enumerate(words.tolist(), first):
        if index % 128 == 0:
            frames.append(_frame(kind, byte, round(rate_hz)))
        frames.append(_frame(_SAMPLE, index % 256, word))
    return b"".join(frames)


FIRMWARE = Protocol("edge-auth", (115200,), (FirmwareDecoder,), encode, 500)
