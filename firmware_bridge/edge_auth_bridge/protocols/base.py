"""What every protocol provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.channels.names import asked_for
from edge_auth_bridge.errors import SensorError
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
    """Consecutive blocks as one. Where text changed its columns on the way, the rows from before are a gap."""
    if len(blocks) == 1:
        return blocks[0]
    rows = np.full((sum(len(block.rows) for block in blocks), blocks[-1].rows.shape[1]), np.nan)
    at = 0
    for block in blocks:
        if block.rows.shape[1] == rows.shape[1]:
            rows[at : at + len(block.rows)] = block.rows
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
    # Whole, even steps with no label look the same from a clock and from a counter.
    stamps_may_count = False
    # How many times faster than real time a simulator says that it runs.
    speed = 1.0
    # The label of each column, where the stream has labels.
    names: tuple[str, ...] = ()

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

    def column_of(self, channel: int | str, names: Sequence[str]) -> int:
        """The column of a channel given by its label, or as 2, "2" or "A2"."""
        number = str(channel).upper().removeprefix("A")
        if len(names) == 1 and number == str(self.usual_channel):
            return 0
        for wanted in (channel, number) if number.isdecimal() else (channel,):
            if (column := asked_for(names, wanted)) is not None:
                return column
        choice = f"give 1 to {len(names)}" if len(names) > 1 else "give 1"
        labels = "".join(f" or {name}" for name in names if name)
        raise SensorError(
            f"This {self.name} stream has no channel {channel}. Leave --channel out, or {choice}{labels}."
        )


def to_counts(levels: Floats, low: int, high: int) -> Ints:
    """What a converter with this range reads; without contact it rests in the middle."""
    return np.rint(np.interp(np.nan_to_num(levels), (-1, 1), (low, high))).astype(np.int64)
