"""Lines of text from a port, in the grammar of `text/`: their layout is learnt on the way, and their stamps used."""

import math
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_auth_bridge.channels.names import is_time_name, named_ecg
from edge_auth_bridge.channels.waveform import goes_one_way
from edge_auth_bridge.protocols.base import Block, Decoder, Protocol, stack, to_counts
from edge_auth_bridge.protocols.timing import LONGEST_GAP_SAMPLES, SPARKFUN_BAUD, UNKNOWN_GAP_SAMPLES, Grid
from edge_auth_bridge.recording import Floats
from edge_auth_bridge.text.fields import SEPARATORS, Holds, Line, split, undressed
from edge_auth_bridge.text.layout import Layout
from edge_auth_bridge.text.learning import learn, skeleton

_LONGEST_LINE = 1000
# So many readings in a row must miss the known layout before another is learnt from them.
_LINES_TO_LEARN = 64
# A reading may be spread over so many lines.
_MOST_PARTS = 8
_LONG_PACKET, _LEAST_PACKETS = 20, 8
_BATCH_LINES = 512
_LABELLED_NUMBER = re.compile(r"[:=] ?\d")
_STAMP_UNITS_PER_S = (1, 1e3, 1e6)
# So many of those lines must advance a clock: fewer steps may be a flag, a heart rate or a drifting signal.
_LEAST_TICKS = 6
_UNIT_NAME = re.compile(r"[mu]s|millis|micros", re.IGNORECASE)
# A step between stamps this many times the usual one means that readings were lost.
_GAP_STEPS = 3.5
# A doubled digit, or two lines run together, multiplies a reading by ten or more.
_OUTLIER_FACTOR, _OUTLIER_FLOOR, _PEAK_DECAY = 4, 100, 0.999

# A reading, or None without one, and its distance from the one before: in bytes, or in steps of the time stamps.
_Row = tuple[list[float] | None, float]


class LineDecoder(Decoder):
    """Learns the format from the stream, so that a board may open with a banner or with nothing but lead-off marks."""

    # The last value of the first column, where that column counts time.
    _stamp: float | None

    def __init__(self) -> None:
        # The first line may have lost its beginning.
        self._tail = b"\0?"
        self._tail_bytes = 0
        self._stride = 0.0
        # Lines that miss the layout, with their sizes and kinds, held until they prove to be a layout or to be damage.
        self._odd: list[tuple[str, int, int]] = []
        self._odd_shapes: deque[str] = deque(maxlen=2 * _MOST_PARTS)
        self._odd_readings = 0
        self._follows_reading = False
        self._rows: list[_Row] = []
        self._blocks: list[Block] = []
        self._adopt(Layout(split("0"), SEPARATORS, strict=True))

    def feed(self, data: bytes) -> Block:
        *lines, tail = data.split(b"\n")
        if lines:
            sizes = [len(line) + 1 for line in lines]
            lines[0], sizes[0] = self._tail + lines[0], sizes[0] + self._tail_bytes
            self._tail, self._tail_bytes = b"", 0
            texts = [line.strip().decode(errors="replace") if len(line) <= _LONGEST_LINE else "?" for line in lines]
            if undressed(whole := "\n".join(texts)) != whole:
                parts = [undressed(text).split("\n") for text in texts]
                sizes = [
                    (size + at) // len(own) for size, own in zip(sizes, parts, strict=True) for at in range(len(own))
                ]
                texts = [text for own in parts for text in own]
            # Few enough at a time that a change of layout costs little.
            for start in range(0, len(texts), _BATCH_LINES):
                self._take(texts[start : start + _BATCH_LINES], sizes[start : start + _BATCH_LINES])
        self._tail = (self._tail + tail)[: _LONGEST_LINE + 1]
        self._tail_bytes += len(tail)
        self._close_block()
        blocks, self._blocks = self._blocks, []
        return stack(blocks)

    def _take(self, lines: Sequence[str], sizes: Sequence[int], *, again: bool = False) -> None:
        """`again` is for the lines that the layout was learnt from."""
        layout = self._layout
        kinds, counts, readings = self._read(lines)
        if again and self._channels > 1 and named_ecg(self.names) != 0:
            self._learn_stamps(np.array([numbers[0] for numbers in readings if not math.isnan(numbers[0])]))
        end = 0
        for at, (line, size, kind, count) in enumerate(zip(lines, sizes, kinds, counts, strict=True)):
            end += count
            is_known = kind <= Line.PART and not self._is_lost
            if is_known or again or (kind == Line.LEAD_OFF and not _LABELLED_NUMBER.search(line)):
                self.good_bytes += 0 if again else size
                if self._odd:
                    self._give_up_odd_lines()
                self._follows_reading = True
                for numbers in readings[end - count : end]:
                    self._add_reading(numbers, size / count)
                self._stride += 0 if count else size
                continue
            self._take_odd(line, size, kind)
            if self._layout is not layout:
                self._take(lines[at + 1 :], sizes[at + 1 :])
                return

    def _read(self, lines: Sequence[str]) -> tuple[list[int], list[int], list[list[float]]]:
        layout = self._layout
        rows = layout.read(lines)
        values = rows.values[:, layout.numeric]
        # The time goes on without contact.
        values[layout.no_contact(rows.values), int(self._stamp is not None) :] = np.nan
        return rows.kinds.tolist(), rows.counts.tolist(), values.tolist()

    def _take_odd(self, line: str, size: int, kind: int) -> None:
        self._odd.append((line, size, kind))
        shape = skeleton(line)
        is_known = shape in self._odd_shapes
        # A sketch may print a message with every reading.
        self.good_bytes += size if is_known or (self._follows_reading and kind == Line.REMARK) else 0
        self._follows_reading = is_known
        if is_known or _is_reading(line):
            self._odd_shapes.append(shape)
            self._odd_readings += 1
        # Where each reading takes several lines, more lines are needed to judge the time stamps.
        parts = len({shape.partition(":")[0] for shape in self._odd_shapes if ":" in shape}) or 1
        # Long packets come seldom, and fewer of them tell as much.
        packet = shape.count("0") if shape.count("0") > _LONG_PACKET else 0
        if self._odd_readings >= (max(_LEAST_PACKETS, 500 // packet) if packet else _LINES_TO_LEARN * min(parts, 2)):
            self._learn()
        elif not self._odd_readings or len(self._odd) > _MOST_PARTS * (1 + self._odd_readings):
            self._give_up_odd_lines()

    def _give_up_odd_lines(self) -> None:
        """A message from the sketch takes up time on the link only; anything else was a reading."""
        for _, size, kind in self._odd:
            if kind in (Line.REMARK, Line.PART):
                self._stride += size
            else:
                self._add_blank(size)
        self._odd, self._odd_readings = [], 0

    def _learn(self) -> None:
        lines, sizes, _ = zip(*self._odd, strict=True)
        layout = learn(list(filter(_is_reading, lines)), strict=True)
        kinds = replace(layout).read(lines).kinds if layout else np.empty(0)
        # Lines under another sensor's label are remarks, and may be the commoner.
        if layout is None or np.sum(kinds <= Line.PART) <= max(
            3 * np.sum(kinds == Line.DAMAGE), self._odd_readings / 8
        ):
            self._give_up_odd_lines()
            return
        self._close_block()
        self._adopt(layout)
        self._odd, self._odd_readings = [], 0
        self._take(lines, sizes, again=True)

    def _learn_stamps(self, stamps: Floats) -> None:
        """Take the first column for a clock or a counter if it keeps rising, but for wrapping round."""
        steps = np.diff(stamps)
        rises, falls = steps[steps > 0], steps[steps < 0]
        if len(rises) < max(_LEAST_TICKS, 2 * len(falls)) or not goes_one_way(steps[steps != 0]):
            return
        usual = np.median(rises)
        if len(falls):
            self._wrap = float(usual - np.median(falls))
            if self._wrap < np.ptp(stamps) - usual:
                return
        name, self.names = self.names[0], self.names[1:]
        self._channels -= 1
        # Stamps too coarse to tell neighbours apart are no clock.
        self._stamp_step = float(rises[rises < _GAP_STEPS * usual].mean()) if steps.all() else 0
        self._stamp = float(stamps[0]) - self._stamp_step
        # Steps of exactly one are a counter's far more often than not, and say nothing about the rate.
        if self._stamp_step and (rises != 1).any():
            self.stamped_rates_hz = tuple(unit / self._stamp_step for unit in _STAMP_UNITS_PER_S)
            is_named_time = is_time_name(name) or _UNIT_NAME.fullmatch(name)
            self.stamps_may_count = not is_named_time and (bool(name) or not (rises % round(max(usual, 1))).any())

    def _adopt(self, layout: Layout) -> None:
        self._layout, self._is_lost = layout, False
        self.names = tuple(layout.names[at] for at in layout.numeric)
        self._channels = len(self.names)
        self._stamp = None
        # What the stamps lose when they wrap round, and how many readings are left of the gap after a restart.
        self._wrap = 0.0
        self._withheld = 0
        self._stamp_step = 0.0
        self.stamped_rates_hz = ()
        self._grid = Grid()
        self._blanks = 0
        self._jumped = False
        self._peak, self._trusts_next = 0.0, True

    def _close_block(self) -> None:
        blank = [np.nan] * self._channels
        rows = np.array([values or blank for values, _ in self._rows], np.float64).reshape(-1, self._channels)
        steps = np.array([step for _, step in self._rows], np.float64)
        self._rows = []
        self._blocks.append(Block(self._grid.feed(steps, rows)) if self._stamp_step else Block(rows, steps))

    def _add_reading(self, numbers: list[float], size: float) -> None:
        if self._stamp is None:
            self._add(self._unless_outlier(numbers), size)
            return
        if math.isnan(numbers[0]):
            self._add_blank(size)
            return
        elapsed, self._stamp = numbers[0] - self._stamp, numbers[0]
        restarts = False
        # A clock that wraps round or restarts falls most of the way. A signal that happened to rise does not.
        is_no_clock = 0 < -elapsed < max(abs(numbers[0]), self._wrap) / 2
        if elapsed < 0:
            elapsed, restarts = self._across_fall(-elapsed)
        jumps = 0 < self._stamp_step * (_GAP_STEPS + self._blanks) <= elapsed
        jumped_before, self._jumped = self._jumped, jumps
        if is_no_clock or (restarts and self._withheld) or (jumps and jumped_before):
            # The board changed its pace, or the first column was no time after all: learn it again.
            self._is_lost = True
            for _ in range(UNKNOWN_GAP_SAMPLES):
                self._add_blank(size)
            return
        # This gap takes the place of readings. Adding to them would upset the measurement of their pace.
        self._withheld = UNKNOWN_GAP_SAMPLES if restarts else max(0, self._withheld - 1)
        values = None if self._withheld else self._unless_outlier(numbers[1:])
        if not self._stamp_step:
            self._add(values, size)
        elif elapsed:
            steps = min(max(elapsed / self._stamp_step - self._blanks, 1e-3), LONGEST_GAP_SAMPLES)
            self._blanks = 0
            self._rows += [(None, steps / 2), (values, steps / 2)] if jumps else [(values, steps)]

    def _across_fall(self, fall: float) -> tuple[float, bool]:
        """The time over a fall of the stamps, and whether it may be a restart: a wrap has a known or a binary size."""
        step = self._stamp_step * (1 + self._blanks)
        for wrap in (self._wrap, 2 ** math.ceil(math.log2(fall + 1))):
            if (0 < wrap - fall < _GAP_STEPS * step) if step else math.isclose(wrap, fall, rel_tol=0.05):
                return wrap - fall, False
        self._wrap = fall + step
        return step, True

    def _unless_outlier(self, values: list[float]) -> list[float] | None:
        """Text has no checksum, and one huge reading would ring in the filters for seconds. Two in a row are real."""
        size = max([abs(value) for value in values if value == value], default=None)
        if size is None:
            return None
        if size > _OUTLIER_FACTOR * self._peak + _OUTLIER_FLOOR and not self._trusts_next:
            self._trusts_next = True
            return None
        self._peak, self._trusts_next = max(size, self._peak * _PEAK_DECAY), False
        return values

    def _add_blank(self, size: float) -> None:
        if self._stamp_step:
            self._blanks += 1
            self._rows.append((None, 1))
        else:
            self._add(None, size)

    def _add(self, values: list[float] | None, size: float) -> None:
        self._rows.append((values, min(self._stride, LONGEST_GAP_SAMPLES)))
        self._stride = size


def _is_reading(line: str) -> bool:
    """Numbers, with few words that are no label: more is prose, or the sentence of another kind of device."""
    fields = split(line) if line.replace("\t", " ").isprintable() and re.search(r"\d", line) else []
    words = [
        each for each in fields if each.holds is Holds.TEXT and not each.label and re.search(r"[^\W\d]", each.value)
    ]
    return len(words) <= (1 if " " in line else 3) and any(each.holds is Holds.NUMBER for each in fields)


def _texts(levels: Floats) -> list[bytes]:
    counts = to_counts(levels, 0, 1023).tolist()
    return [b"!" if off else b"%d" % count for count, off in zip(counts, np.isnan(levels).tolist(), strict=True)]


def _encode(levels: Floats, first: int, rate_hz: float) -> bytes:
    return b"".join(text + b"\r\n" for text in _texts(levels))


def _encode_with_millis(levels: Floats, first: int, rate_hz: float) -> bytes:
    return b"".join(b"%d,%s\r\n" % (1000 * index / rate_hz, text) for index, text in enumerate(_texts(levels), first))


LINES = Protocol("lines", (115200, SPARKFUN_BAUD), (LineDecoder,), _encode, 250, is_text=True)
SPARKFUN = Protocol("sparkfun", (SPARKFUN_BAUD,), (LineDecoder,), _encode, 192, is_text=True)
MILLIS = Protocol("millis", (115200,), (LineDecoder,), _encode_with_millis, 500, is_text=True)
