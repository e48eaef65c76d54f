"""What every format is handed: the file, and what the user said about it."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import IO

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.text.numbers import TYPOGRAPHY

_HEAD_BYTES = 16_384
_PIECE_BYTES = 65_536
# A nominal rate and a measured one may differ by this much.
_RATE_TOLERANCE = 0.02
# JSON is read as one item a line: a list's objects or pairs, or the values that pandas writes under row numbers.
_JSON_ITEMS = {
    ("}", r"\}, ?\{"): r"(?<=\}), ?(?=\{)|(?<=\[)(?=\{)|(?<=\})(?=\])",
    ("]", r"\], ?\[[^][,]*,[^][,]*\], ?\["): r"(?<=\]), ?(?=\[)|(?<=\[)(?=\[)|(?<=\])(?=\])",
    (":", r'"\d+": ?[-\d.]+, ?"\d+":'): r'(?:, ?|\{)(?="\d+":)|(?=\})',
}


@dataclass(frozen=True)
class Contents:
    """An open file, which is read piece by piece so that its size costs no memory."""

    path: Path
    file: IO[bytes]
    size: int

    def read(self, start: int, count: int) -> bytes:
        self.file.seek(start)
        return self.file.read(count)

    def pieces(self, start: int = 0, size: int = _PIECE_BYTES) -> Iterator[bytes]:
        return (self.read(at, size) for at in range(start, self.size, size))

    def texts(self, start: int = 0, size: int = _PIECE_BYTES) -> Iterator[str]:
        """With every line end as LF. Numbers are ASCII, so a title in a legacy encoding does no harm."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), translate=True)
        texts = map(decoder.decode, self.pieces(start, size))
        return (text if text.isascii() else text.translate(TYPOGRAPHY) for text in texts)

    def blocks(self, start: int = 0) -> Iterator[str]:
        """The text in runs of whole lines, each run without its last line end. No table has a line as long as a run."""
        rest = ""
        for text, following in pairwise(chain(self.texts(start), [None])):
            text = rest[:_PIECE_BYTES] + (text or "")
            for sign, cuts in _JSON_ITEMS.items():
                text = re.sub(cuts, "\n", text) if sign[0] in text and re.search(sign[1], text) else text
            if following is None:
                yield text.removesuffix("\n")
            else:
                block, line_end, rest = text.rpartition("\n")
                yield from [block] if line_end else []

    @cached_property
    def head(self) -> str:
        """Enough of the text to hold any header."""
        return next(self.texts(size=_HEAD_BYTES))


@dataclass(frozen=True)
class Options:
    rate_hz: float | None = None
    channel: int | str | None = None
    sensor: str | None = None
    recording: int | None = None

    def settle_rate(self, stated_hz: float | None) -> float:
        """The rate to use, given the one in the file. A wrong rate stretches every beat, so none is guessed."""
        if stated_hz is None or not 0 < stated_hz < math.inf:
            if self.rate_hz is None:
                raise FileError("it does not say its sample rate. Give that with --rate HZ, as in --rate 250.")
            return self.rate_hz
        if self.rate_hz is not None and not math.isclose(self.rate_hz, stated_hz, rel_tol=_RATE_TOLERANCE):
            raise FileError(
                f"by its own account it was sampled at {stated_hz:.5g} Hz, not {self.rate_hz:g} Hz. Leave out --rate."
            )
        return self.rate_hz or stated_hz

    def choose_recording(self, count: int) -> int:
        """The index of the one to read. They may be of different people, so they are neither joined nor guessed."""
        if (self.recording is None and count > 1) or not 1 <= (self.recording or 1) <= count:
            choice = f"{count} recordings. With --recording, choose 1 to {count}." if count > 1 else None
            raise FileError(f"it holds {choice or 'one recording. Leave out --recording.'}")
        return (self.recording or 1) - 1
