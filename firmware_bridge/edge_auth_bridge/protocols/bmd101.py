"""NeuroSky BMD101, which speaks ThinkGear: AA AA, length, rows of code and value, checksum."""

import re

import numpy as np

from edge_auth_bridge.protocols.base import Block, Decoder, Protocol, to_counts
from edge_auth_bridge.protocols.frames import lost_frames
from edge_auth_bridge.recording import Floats

_HEADER = re.compile(rb"\xaa\xaa[\x00-\xa9]")
_HEADER_BYTES = 3
_SAMPLE_PACKET_BYTES = 8
_EXTENDED, _CONTACT, _SAMPLE = 0x55, 0x02, 0x80
_FIRST_LONG_CODE = 0x80
_TOUCHING = 200


class ThinkGearDecoder(Decoder):
    def __init__(self) -> None:
        self._tail = b""
        self._skipped = 0
        # The chip reports contact once a second; until it does, the signal speaks for itself.
        self._touching = True

    def feed(self, data: bytes) -> Block:
        buffer = self._tail + data
        samples: list[float] = []
        position = 0
        while header := _HEADER.search(buffer, position):
            self._skipped += header.start() - position
            position = header.start()
            checksum_at = header.end() + buffer[header.end() - 1]
            if checksum_at >= len(buffer):
                break
            payload = buffer[header.end() : checksum_at]
            if _checksum(payload) != buffer[checksum_at]:
                self._skipped += 1
                position += 1
                continue
            if self._skipped:
                samples += [np.nan] * lost_frames(self._skipped, _SAMPLE_PACKET_BYTES)
                self._skipped = 0
            self._read_rows(payload, samples)
            self.good_bytes += checksum_at + 1 - position
            position = checksum_at + 1
        else:
            keep_from = max(position, len(buffer) - _HEADER_BYTES + 1)
            self._skipped += keep_from - position
            position = keep_from
        self._tail = buffer[position:]
        return Block(np.array(samples, np.float64)[:, None])

    def _read_rows(self, payload: bytes, samples: list[float]) -> None:
        at, extended = 0, False
        while at + 1 < len(payload):
            code = payload[at]
            if code == _EXTENDED:
                at, extended = at + 1, True
                continue
            start, length = (at + 2, payload[at + 1]) if code >= _FIRST_LONG_CODE else (at + 1, 1)
            value = payload[start : start + length]
            if not extended and code == _SAMPLE and len(value) == 2:
                samples.append(int.from_bytes(value, signed=True) if self._touching else np.nan)
            elif not extended and code == _CONTACT:
                self._touching = value[0] != 0
            at, extended = start + length, False


def _checksum(payload: bytes) -> int:
    return ~sum(payload) & 0xFF


def _packet(payload: bytes) -> bytes:
    return bytes([0xAA, 0xAA, len(payload), *payload, _checksum(payload)])


def _encode(levels: Floats, first: int, rate_hz: float) -> bytes:
    packets = []
    for index, count in enumerate(to_counts(levels, -8000, 8000).tolist()):
        if (first + index) % round(rate_hz) == 0:
            packets.append(_packet(bytes([_CONTACT, 0 if np.isnan(levels[index]) else _TOUCHING])))
        packets.append(_packet(bytes([_SAMPLE, 2]) + count.to_bytes(2, signed=True)))
    return b"".join(packets)


BMD101 = Protocol("bmd101", (57600,), (ThinkGearDecoder,), _encode, 512, has_one_rate=True)
