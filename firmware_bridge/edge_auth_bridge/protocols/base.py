"""What every protocol provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.recording import Floats

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Block:
    """One row per tick of the sensor's clock and one column per channel. NaN marks no contact or lost data."""

    rows: Floats
    # For text without time stamps, where the link itself may be the clock: bytes sent since the row before.
    strides: Floats | None = None


def stack(blocks: Sequence[Block]) -> Block:
    """Consecutive blocks as one. Where text changed its format on the way, the last block sets the columns."""
    if len(blocks) == 1:
        return blocks[0]
    rows = np.full((sum(len(block.rows) for block in blocks), blocks[-1].rows.shape[1]), np.nan)
    at = 0
    for block in blocks:
        rows[at : at + len(block.rows), : block.rows.shape[1]] = block.rows[:, : rows.shape[1]]
        at += len(block.rows)
    strides = [block.strides for block in blocks if block.strides is not None]
    return Block(rows, np.concatenate(strides) if len(strides) == len(blocks) else None)


class Decoder(ABC):
    """Turns a byte stream, cut anywhere, into samples. It never raises and holds a bounded number of bytes."""

    # Bytes so far that belonged to well-formed frames; their share tells one protocol from another.
    good_bytes = 0
    # The rate, once the stream has stated it in a way that can be trusted.
    stated_rate_hz: float | None = None
    # The rates that the stream's time stamps imply, one for each unit that they might count.
    stamped_rates_hz: tuple[float, ...] = ()

    @abstractmethod
    def feed(self, data: bytes) -> Block: ...


@dataclass(frozen=True)
class Protocol:
    """A family of boards. `encode` takes levels from -1 to 1, the number of the first sample, and the rate."""

    name: str
    bauds: tuple[int, ...]
    # One for each frame layout that the family uses.
    decoders: tuple[Callable[[], Decoder], ...]
    encode: Callable[[Floats, int, float], bytes]
    usual_rate_hz: float
    # False where boards of several rates send the same bytes, so that a saved capture needs its rate given.
    has_one_rate: bool = False
    usual_channel: int = 1
    is_text: bool = False
    stop_command: bytes = b""


def to_counts(levels: Floats, low: int, high: int) -> Ints:
    """What a converter with this range reads; without contact it rests in the middle."""
    return np.rint(np.interp(np.nan_to_num(levels), (-1, 1), (low, high))).astype(np.int64)
