"""Decoding for every protocol whose frames have a fixed size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_auth_bridge.protocols.base import Block, Bytes, Decoder, Ints, Mask
from edge_auth_bridge.protocols.timing import LONGEST_GAP_SAMPLES, UNKNOWN_GAP_SAMPLES
from edge_auth_bridge.recording import Floats


@dataclass(frozen=True)
class Layout:
    """A frame format. Its functions take a matrix with one frame, or would-be frame, in each row."""

    size: int
    is_frame: Callable[[Bytes], Mask]
    values: Callable[[Bytes], Floats]
    counter: Callable[[Bytes], Bytes] | None = None
    counter_wrap: int = 256
    # Where a frame's own checks are weak, it counts only with this many frames in sequence on either side.
    witnesses: int = 0
    # Whether the board marks filler frames by holding its counter.
    holds_counter: bool = False


class FrameDecoder(Decoder):
    """Tests every byte offset at once, so there is no lock to lose: good frames count wherever they lie."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._tail = b""
        self._nothing = Block(layout.values(np.empty((0, layout.size), np.uint8)))
        # Of the last frame taken: its offset from the start of the tail, and its counter.
        self._last: tuple[int, int] | None = None

    def feed(self, data: bytes) -> Block:
        size = self._layout.size
        buffer = self._tail + data
        offsets = len(buffer) - (2 * self._layout.witnesses + 1) * size + 1
        if offsets <= 0:
            self._tail = buffer
            return self._nothing
        windows = sliding_window_view(np.frombuffer(buffer, np.uint8), size)
        starts = self._find(windows, offsets)
        block = self._space_out(windows[starts], starts) if len(starts) else self._nothing
        self.good_bytes += len(starts) * size
        self._tail = buffer[offsets:]
        if self._last:
            self._last = self._last[0] - offsets, self._last[1]
        return block

    def _find(self, windows: Bytes, offsets: int) -> Ints:
        layout = self._layout
        is_frame = layout.is_frame(windows)
        starts = np.flatnonzero(is_frame[:offsets])
        for _ in range(2 * layout.witnesses):
            following = starts + layout.size
            in_sequence = is_frame[following]
            if layout.counter:
                step = (layout.counter(windows[following]) - layout.counter(windows[starts])) & layout.counter_wrap - 1
                in_sequence &= step <= 1 if layout.holds_counter else step == 1
            starts = following[in_sequence]
        return starts - layout.witnesses * layout.size

    def _space_out(self, frames: Bytes, starts: Ints) -> Block:
        """The frames' values, with a row of NaN for each frame that is missing between them."""
        layout = self._layout
        values = layout.values(frames)
        counters = layout.counter(frames).astype(np.int64) if layout.counter else np.zeros_like(starts)
        last_start, last_counter = self._last or (starts[0] - layout.size, counters[0] - 1)
        self._last = int(starts[-1]), int(counters[-1])

        skipped = np.diff(starts, prepend=last_start) / layout.size - 1
        if layout.counter:
            steps = np.diff(counters, prepend=last_counter)
            # The counter gives the loss up to whole turns; take the count nearest to what the skipped bytes suggest.
            missing = steps - 1 + layout.counter_wrap * np.rint((skipped - steps + 1) / layout.counter_wrap)
            held = (steps == 0) & (skipped == 0)
            values[held] = np.nan
            # One skipped frame with the counter in step is a greeting, not a loss.
            intact = held | ((missing == 0) & (skipped <= 1))
            missing[missing < 1] = UNKNOWN_GAP_SAMPLES
        else:
            missing, intact = np.zeros_like(skipped), skipped == 0
            missing[~intact] = [lost_frames(round(part * layout.size), layout.size) for part in skipped[~intact]]
        ends = np.cumsum(np.where(intact, 0, np.minimum(missing, LONGEST_GAP_SAMPLES)).astype(np.int64) + 1)
        rows = np.full((ends[-1], values.shape[1]), np.nan)
        rows[ends - 1] = values
        return Block(rows)


def lost_frames(skipped_bytes: int, frame_bytes: int) -> int:
    """Without a counter, the skipped bytes are the only measure of a loss, and only if they make whole frames."""
    frames = max(round(skipped_bytes / frame_bytes), 1)
    is_whole = abs(skipped_bytes - frames * frame_bytes) <= 1
    return min(frames if is_whole else max(frames, UNKNOWN_GAP_SAMPLES), LONGEST_GAP_SAMPLES)


def has_bytes(frames: Bytes, expected: bytes, at: int = 0) -> Mask:
    found: Mask = frames[:, at] == expected[0]
    for offset, byte in enumerate(expected[1:], at + 1):
        found &= frames[:, offset] == byte
    return found


def read_numbers(frames: Bytes, dtype: str, at: int, count: int = 1) -> Floats:
    field = frames[:, at : at + count * np.dtype(dtype).itemsize]
    return np.ascontiguousarray(field).view(dtype).astype(np.float64)
