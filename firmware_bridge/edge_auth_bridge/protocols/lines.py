"""Text, one reading a line: `512`, `!` for lead-off, `millis,value`, several columns, or labels as in `ecg:512`."""

import math
import re

import numpy as np

from edge_auth_bridge.channels.names import is_time_name, named_ecg
from edge_auth_bridge.channels.waveform import goes_one_way
from edge_auth_bridge.protocols.base import Block, Decoder, Protocol, stack, to_counts
from edge_auth_bridge.protocols.timing import LONGEST_GAP_SAMPLES, SPARKFUN_BAUD, UNKNOWN_GAP_SAMPLES, Grid
from edge_auth_bridge.recording import Floats

_LONGEST_LINE = 160
# So many lines in a row must look alike before they are taken for the sensor's format.
_LINES_TO_LEARN = 64
_STAMP_UNITS_PER_S = (1, 1e3, 1e6)
# So many of those lines must advance a clock: fewer steps may be a flag, a heart rate or a drifting signal.
_LEAST_TICKS = 6
_UNIT_NAME = re.compile(r"[mu]s|millis|micros", re.IGNORECASE)
# A step between stamps this many times the usual one means that readings were lost.
_GAP_STEPS = 3.5
# A doubled digit, or two lines run together, multiplies a reading by ten or more.
_OUTLIER_FACTOR, _OUTLIER_FLOOR, _PEAK_DECAY = 4, 100, 0.999

_NUMBER = rb"(?<![\w.])[-+]?\d{1,19}(?:\.\d{1,20})?(?:[eE][-+]?\d{1,2})?"
_FORMAT = re.compile(rb"(?:[A-Za-z][\w ]{0,15}[:=] ?|[A-Za-z]{1,16} )?#(?:[,;\t ]+(?:[A-Za-z]\w{0,15}[:=] ?)?#)*[,;]?")
_LEAD_OFF = re.compile(rb"(?:[\d.]+[,;\t ]+)?(?:!|nan)[,;]?|[ -~]*lead[ -~]*off[ -~]*", re.IGNORECASE)
_MESSAGE = re.compile(rb"|[ -~\t]*[A-Za-z]{2}[ -~\t]*")
_NO_LINE = re.compile(rb"(?!)")

# A reading, or None without one, and its distance from the one before: in bytes, or in steps of the time stamps.
_Row = tuple[tuple[float, ...] | None, float]


class LineDecoder(Decoder):
    """Learns the format from the stream, so that a board may open with a banner or with nothing but lead-off marks."""

    # The last value of the first column, where that column counts time.
    _stamp: float | None

    def __init__(self) -> None:
        # The first line may have lost its beginning.
        self._tail = b"\0"
        self._tail_bytes = 0
        self._stride = 0
        # Lines of one shape that is not the known format, held until they prove to be a format or to be damage.
        self._odd_shape = b""
        self._odd_lines: list[tuple[bytes, int]] = []
        self._rows: list[_Row] = []
        self._blocks: list[Block] = []
        self._adopt(b"#")

    def feed(self, data: bytes) -> Block:
        *lines, tail = data.split(b"\n")
        for line in lines:
            self._take(self._tail + line, self._tail_bytes + len(line) + 1)
            self._tail, self._tail_bytes = b"", 0
        self._tail = (self._tail + tail)[: _LONGEST_LINE + 1]
        self._tail_bytes += len(tail)
        self._close_block()
        blocks, self._blocks = self._blocks, []
        return stack(blocks)

    def _take(self, line: bytes, size: int) -> None:
        line = line.strip() if len(line) <= _LONGEST_LINE else b"\0"
        reading = self._pattern.fullmatch(line)
        if not (reading or line == b"!" or _LEAD_OFF.fullmatch(line)):
            self._take_odd(line, size)
            return
        self.good_bytes += size
        if self._odd_lines:
            self._give_up_odd_lines()
        if reading:
            self._add_reading(tuple(map(float, reading.groups())), size)
        else:
            self._add_blank(size)

    def _take_odd(self, line: bytes, size: int) -> None:
        shape = re.sub(rb"[ \t]+", b" ", re.sub(_NUMBER, b"#", line.replace(b"#", b"?")))
        if shape != self._odd_shape:
            self._give_up_odd_lines()
        self.good_bytes += size if self._odd_lines else 0
        self._odd_shape = shape
        self._odd_lines.append((line, size))
        if not _FORMAT.fullmatch(shape):
            self._give_up_odd_lines()
        elif len(self._odd_lines) == _LINES_TO_LEARN:
            self._learn()

    def _give_up_odd_lines(self) -> None:
        """A message from the sketch takes up time on the link only; anything else was a reading."""
        for line, size in self._odd_lines:
            if _MESSAGE.fullmatch(line):
                self._stride += size
            else:
                self._add_blank(size)
        self._odd_lines = []

    def _learn(self) -> None:
        self._close_block()
        self._adopt(self._odd_shape)
        lines, self._odd_lines = self._odd_lines, []
        readings = [tuple(map(float, re.findall(_NUMBER, line))) for line, _ in lines]
        if self._channels > 1 and named_ecg(self.names) != 0:
            self._learn_stamps(np.array([numbers[0] for numbers in readings]))
        for numbers, (_, size) in zip(readings, lines, strict=True):
            self._add_reading(numbers, size)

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

    def _adopt(self, shape: bytes) -> None:
        self._pattern = _pattern_for(shape)
        self._channels = shape.count(b"#")
        self.names = tuple(label.strip(b",;:= ").decode() for label in shape.split(b"#")[:-1])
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
        blank = (np.nan,) * self._channels
        rows = np.array([values or blank for values, _ in self._rows], np.float64).reshape(-1, self._channels)
        steps = np.array([step for _, step in self._rows], np.float64)
        self._rows = []
        self._blocks.append(Block(self._grid.feed(steps, rows)) if self._stamp_step else Block(rows, steps))

    def _add_reading(self, numbers: tuple[float, ...], size: int) -> None:
        if self._stamp is None:
            self._add(self._unless_outlier(numbers), size)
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
            self._pattern = _NO_LINE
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

    def _unless_outlier(self, values: tuple[float, ...]) -> tuple[float, ...] | None:
        """Text has no checksum, and one huge reading would ring in the filters for seconds. Two in a row are real."""
        size = max(map(abs, values))
        if size > _OUTLIER_FACTOR * self._peak + _OUTLIER_FLOOR and not self._trusts_next:
            self._trusts_next = True
            return None
        self._peak, self._trusts_next = max(size, self._peak * _PEAK_DECAY), False
        return values

    def _add_blank(self, size: int) -> None:
        if self._stamp_step:
            self._blanks += 1
            self._rows.append((None, 1))
        else:
            self._add(None, size)

    def _add(self, values: tuple[float, ...] | None, size: int) -> None:
        self._rows.append((values, min(self._stride, LONGEST_GAP_SAMPLES)))
        self._stride = size


def _pattern_for(shape: bytes) -> re.Pattern[bytes]:
    literals = (rb"[ \t]+".join(map(re.escape, part.split(b" "))) for part in shape.split(b"#"))
    return re.compile((b"(" + _NUMBER + b")").join(literals))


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
