"""What every format is handed: the file, and what the user said about it."""

import io
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits

_HEAD_CHARS = 16_384
# A nominal rate and a measured one may differ by this much.
_RATE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Contents:
    path: Path
    data: bytes

    @cached_property
    def text(self) -> str:
        """With every line end as LF. Numbers are ASCII, so a title in a legacy encoding does no harm."""
        text = io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8-sig", errors="replace").read()
        limits.check_samples(text.count("\n") - text.count("\n\n"))
        return text

    @property
    def head(self) -> str:
        """Enough of the text to hold any header."""
        return self.text[:_HEAD_CHARS]


@dataclass(frozen=True)
class Options:
    rate_hz: float | None = None
    channel: int | str | None = None
    sensor: str | None = None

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
