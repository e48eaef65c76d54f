"""BITalino (r)evolution: frames with no sync byte, a 4-bit counter and a 4-bit CRC. Silent until started.

Read as one little-endian number, a frame holds from the top: counter, CRC, four digital pins, then the inputs.
"""

from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.protocols.base import Bytes, Ints, Mask, Protocol, to_counts
from edge_auth_bridge.protocols.frames import FrameDecoder, Layout
from edge_auth_bridge.recording import Floats

STOP, ASK_VERSION = b"\xff", b"\x07"
VERSION_PREFIX = b"BITalino"
# 1000 Hz, then inputs A1 to A4: a fifth and sixth would have only six bits.
START = (b"\xc3", b"\x3d")
COMMAND_PAUSE_S = 0.1
# Where the vendor's boards have their ECG sensor.
ECG_INPUT = 2

_FRAME_SIZES = {1: 3, 2: 4, 3: 6, 4: 7, 5: 8, 6: 8}
_FULL_INPUTS = 4
_HEADER_BITS, _INPUT_BITS = 12, 10


@cache
def _remainders(bytes_after: int) -> Bytes:
    """Each byte's share of the CRC, the remainder modulo x^4 + x + 1, when so many bytes follow it."""
    table = []
    for byte in range(256):
        value = byte << 8 * bytes_after
        while value > 0xF:
            value ^= 0b10011 << value.bit_length() - 5
        table.append(value)
    return np.array(table, np.uint8)


def _crc(frames: Bytes) -> Bytes:
    crc: Bytes = _remainders(0)[frames[:, -1] & 0xF0]
    for bytes_after in range(1, frames.shape[1]):
        crc ^= _remainders(bytes_after)[frames[:, -1 - bytes_after]]
    return crc


def _is_frame(frames: Bytes) -> Mask:
    matches: Mask = _crc(frames) == frames[:, -1] & 0x0F
    return matches


def _shifts(inputs: int) -> NDArray[np.uint64]:
    """Where each 10-bit input sits in a frame that has been padded to 64 bits at its low end."""
    return (64 - _HEADER_BITS - _INPUT_BITS * np.arange(1, min(inputs, _FULL_INPUTS) + 1)).astype(np.uint64)


def _values(inputs: int, frames: Bytes) -> Floats:
    padded = np.zeros((len(frames), 8), np.uint8)
    padded[:, 8 - frames.shape[1] :] = frames
    return np.array(padded.view("<u8") >> _shifts(inputs) & np.uint64(0x3FF), np.float64)


def layout(inputs: int) -> Layout:
    # One misaligned window in 16 passes the CRC, hence the two witnesses on either side.
    return Layout(
        _FRAME_SIZES[inputs],
        _is_frame,
        partial(_values, inputs),
        counter=lambda frames: (frames[:, -1] >> 4).astype(np.uint8),
        counter_wrap=16,
        witnesses=2,
    )


def encode(levels: Floats, first: int, rate_hz: float, inputs: tuple[int, ...] = (ECG_INPUT,)) -> bytes:
    """Frames of the given inputs, counted from 1. All but the ECG input rest in the middle."""
    counts: Ints = np.where(np.equal(inputs[:_FULL_INPUTS], ECG_INPUT), to_counts(levels, 0, 1023)[:, None], 512)
    words = (counts.astype(np.uint64) << _shifts(len(inputs))).sum(axis=1).astype("<u8")
    frames: Bytes = words.view(np.uint8).reshape(-1, 8)[:, 8 - _FRAME_SIZES[len(inputs)] :]
    frames[:, -1] = (first + np.arange(len(frames))) % 16 << 4
    frames[:, -1] |= _crc(frames)
    return frames.tobytes()


BITALINO = Protocol(
    "bitalino",
    (115200,),
    tuple(partial(FrameDecoder, layout(inputs)) for inputs in range(1, 6)),
    encode,
    1000,
    usual_channel=ECG_INPUT,
    stop_command=STOP,
)
