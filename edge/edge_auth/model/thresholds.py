"""The calibrated distances at which an attempt is accepted or given up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge_auth_bridge.recording import Floats

DEFAULT_FMR = 0.01
STRICT_FMR = 0.001


@dataclass(frozen=True)
class Thresholds:
    """All distances are fractions of the bits."""

    fmrs: Sequence[float]  # false-match rates of a whole attempt, rising
    distances: Sequence[float]  # the threshold of the last look that keeps each of them
    contact_s: Sequence[float]  # after this much clean contact...
    accept_margins: Sequence[float]  # ...an earlier look accepts only this far under the threshold
    give_up_margins: Sequence[float]  # ...and gives up this far over it
    same_capture: float  # parts of one enrolment that are further apart are not one person

    def at(self, fmr: float) -> float:
        return float(np.interp(np.log(fmr), np.log(self.fmrs), self.distances))

    def early_margins(self, clean_s: float) -> tuple[float, float]:
        seconds, accept, give_up = self._margins
        return -float(np.interp(clean_s, seconds, accept)), float(np.interp(clean_s, seconds, give_up))

    @cached_property
    def _margins(self) -> tuple[Floats, ...]:
        return tuple(np.array([self.contact_s, self.accept_margins, self.give_up_margins], dtype=float))
