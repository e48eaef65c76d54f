"""From a Hamming distance to one that means the same for every person.

Some hearts are average, and many others lie near them. The network holds a cohort of training people and says how near
each is to a beat; a match in a crowd has to be closer. A beat's height adds a little evidence, where it can be trusted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.recording import Floats

_FINGERS, _PATIENTS = 0, 1  # of the cohort's data sets


class Place(NamedTuple):
    """Where a beat lies among the cohort."""

    crowding: float = 0.0
    lean: float = 0.0  # how much nearer it is to the patients than to the people of a finger sensor, as an angle


@dataclass(frozen=True)
class Normalisation:
    """The result is an angle between two embeddings in radians, plus penalties. Heights are natural logarithms."""

    hamming: Sequence[float]  # fractions of the bits, rising...
    angles: Sequence[float]  # ...and the angle at which each is expected
    softness: float  # cohort members this much further than the nearest count for about a third
    set_offsets: Sequence[float]  # added to the angle to each of the cohort's data sets
    open_angle: float  # a beat further from the cohort earns no more trust: its sensor may be what sets it apart
    crowding_weight: float
    height_weight: float
    largest_height_gap: float  # the penalty stops growing here, so that a change of gain costs little
    usual_height_gap: float  # between two people: what counts where heights say nothing
    other_unit_gap: float  # two heights this far apart are from two sensors

    def cohort_angle(self, cosines: NDArray[np.float32]) -> float:
        """The angle to the cohort, given as (data set, member), in the set where it is least."""
        return self._nearest(self._set_angles(cosines))

    def place(self, cosines: NDArray[np.float32]) -> Place:
        angles = self._set_angles(cosines)
        return Place(max(0.0, self.open_angle - self._nearest(angles)), angles[_FINGERS] - angles[_PATIENTS])

    def distances(self, hamming: Floats, crowdings: Floats, height_gaps: Floats) -> Floats:
        """A crowding is the sum of the template's and the probe's. A gap is NaN where heights are not to be used."""
        gaps = np.abs(height_gaps)
        gaps = np.where(gaps < self.other_unit_gap, np.minimum(gaps, self.largest_height_gap), self.usual_height_gap)
        return np.asarray(
            np.interp(hamming, *self._curve) + self.crowding_weight * crowdings + self.height_weight * gaps
        )

    def widest_hamming(self, distance: float) -> float:
        """The largest fraction of differing bits that can come out as `distance`: with no penalty at all."""
        return float(np.interp(distance, self.angles, self.hamming))

    def _nearest(self, set_angles: list[float]) -> float:
        return min(angle + offset for angle, offset in zip(set_angles, self.set_offsets, strict=True))

    def _set_angles(self, cosines: NDArray[np.float32]) -> list[float]:
        """For each data set, a soft minimum over its members."""
        nearness = np.exp(np.arccos(np.minimum(np.maximum(cosines, -1), 1)) * np.float32(-1 / self.softness))
        return [-self.softness * log(total / cosines.shape[1]) for total in nearness.sum(axis=1).tolist()]

    @cached_property
    def _curve(self) -> tuple[Floats, Floats]:
        return np.array(self.hamming), np.array(self.angles)
