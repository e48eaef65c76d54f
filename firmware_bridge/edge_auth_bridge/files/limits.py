"""How much one file may hold. An hour at 2 kHz with a time column fits."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.recording import Floats

MAX_BYTES = 200_000_000
MAX_SAMPLES = 10_000_000
# A longer signal is held in single precision, which keeps all 24 bits of a converter in half the memory.
_MOST_DOUBLES = 4_000_000

_ADVICE = "Cut it down: a minute of signal is enough."


def check_bytes(count: int, most: int = MAX_BYTES) -> None:
    if count > most:
        raise FileError(f"it is larger than the limit of {most // 1_000_000} MB. {_ADVICE}")


def check_samples(count: float, most: int = MAX_SAMPLES) -> None:
    if count > most:
        raise FileError(f"it is longer than the limit of {most // 1_000_000} million samples. {_ADVICE}")


class Samples:
    """A signal that grows in place up to the limit. Joining its pieces at the end would take twice the memory."""

    def __init__(self) -> None:
        self.values: Floats = np.empty(0)

    def add_missing(self, count: int) -> Floats:
        """Returns the new samples, to be filled in before the next call."""
        start = len(self.values)
        check_samples(start + count)
        if start + count <= _MOST_DOUBLES:
            self.values.resize(start + count, refcheck=False)
        else:
            if self.values.base is None:
                # The system lends no memory for the part that is never written.
                whole: NDArray[Any] = np.empty(MAX_SAMPLES, np.float32)
                whole[:start] = self.values
                self.values = whole[:start]
            self.values = np.asarray(self.values.base)[: start + count]
        self.values[start:] = np.nan
        return self.values[start:]


def collect(pieces: Iterable[Floats]) -> Floats:
    samples = Samples()
    for piece in pieces:
        samples.add_missing(len(piece))[:] = piece
    return samples.values
