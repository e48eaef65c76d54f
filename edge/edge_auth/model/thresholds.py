"""The calibrated distances at which an attempt is accepted or given up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edge_auth_bridge.recording import Floats

DEFAULT_FMR = 0.01
STRICT_FMR = 0.001


@dataclass(frozen=True)
class Thresholds:
    """All are normalised distances, or fractions of the bits in a bundle that has no normalisation."""

    fmrs: Sequence[float]  # false-match rates of a whole attempt, rising
    distances: Sequence[float]  # the threshold of the last decision point that keeps each of them
    contact_s: Sequence[float]  # after this much clean contact...
    accept_margins: Sequence[float]  # ...an earlier decision point accepts only this far under the threshold
    give_up_margins: Sequence[float]  # ...and gives up this far over it
    same_capture: float  # parts of one enrolment that differ in more of their bits are not one person
    same_person: float  # a visit that is further from a person's templates is plainly somebody else's
    near_miss: float  # a rejected probe within this may be learned, if a PIN vouches for it
    # For faults that are too mild to refuse, and still make people look alike. For each of `Analysis.impairments`: the
    # level at which it begins to matter, and how much closer a match has to be for each unit beyond that.
    impairments: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def at(self, fmr: float) -> float:
        return float(np.interp(np.log(fmr), np.log(self.fmrs), self.distances))

    def early_margins(self, clean_s: float) -> tuple[float, float]:
        seconds, accept, give_up = self._margins
        return -float(np.interp(clean_s, seconds, accept)), float(np.interp(clean_s, seconds, give_up))

    def impairment_margin(self, levels: Mapping[str, float]) -> float:
        return sum(max(0.0, levels[name] - start) * slope for name, (start, slope) in self.impairments.items())

    @cached_property
    def _margins(self) -> tuple[Floats, ...]:
        return tuple(np.array([self.contact_s, self.accept_margins, self.give_up_margins], dtype=float))
