"""The one value that every port and file is turned into."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FASTEST_RATE_HZ = 20_000
_LONGEST_PART = 1_000_000


@dataclass(frozen=True, eq=False)
class Recording:
    """Evenly spaced samples in the sensor's own unit. NaN marks time without contact or with lost data."""

    samples: Floats
    rate_hz: float

    def __post_init__(self) -> None:
        # A very long file is held in single precision. Its parts are worked on in double.
        if getattr(self.samples, "dtype", None) == np.float32 and self.samples.size <= _LONGEST_PART:
            object.__setattr__(self, "samples", self.samples.astype(np.float64))

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate_hz

    def cut(self, start_s: float, seconds: float) -> "Recording":
        start = round(start_s * self.rate_hz)
        return Recording(self.samples[start : start + round(seconds * self.rate_hz)], self.rate_hz)

    def last(self, seconds: float) -> "Recording":
        return self.cut(max(0.0, self.seconds - seconds), seconds)


def join(chunks: Sequence[Recording]) -> Recording:
    """Consecutive chunks of one stream. The last chunk carries the best measurement of its rate."""
    return Recording(np.concatenate([chunk.samples for chunk in chunks]), chunks[-1].rate_hz)
