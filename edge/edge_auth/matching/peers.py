"""What a site's own members show about its sensors.

Each newcomer is compared with the other members, under their keys, as an impostor would be. That gives two things:

- For each sensor, how often its people come near each other. Their threshold follows that, some way up or any way
  down. People from two sensors look less alike than they are, so such a pair is no evidence.
- A net under the quality gate. A fault that nobody foresaw makes people alike, whatever it is. So a newcomer who passes
  for far too many gets a threshold of their own, and one who passes for most is refused.

A sensor is known by its signal, since a file names none: by its rate and by the height of its beats, each in steps.
Steps that are next to each other count as one sensor.

A member's own margin is a share of the threshold, so that it keeps its meaning under another model.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import exp, isnan, lgamma, log, log1p, log2
from typing import NamedTuple

import numpy as np

from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.template import Template
from edge_auth.model.thresholds import DEFAULT_FMR, Thresholds
from edge_auth_bridge.recording import Floats

UNKNOWN_SENSOR = ""  # of visits from format 1
_RATE_STEPS_AN_OCTAVE = 12

# Members are counted as near at this false-match rate: at the default one, a small site would see too few.
_NEAR_FMR = 0.05
# Members may be more varied than the strangers at the door, as in a care home. The first limit keeps the FMR under 2%
# even then. The second is for a beat that leans this far towards the cohort's patients, which few strangers come near.
_LOWEST_NEAR_FMR, _LOWEST_NEAR_FMR_OF_A_PATIENT, _LEAN_OF_A_PATIENT = 0.021, 0.01, 0.2
# The calibration counts for as many pairs as this against the site's own. Loosening needs more evidence.
_PAIRS_TO_TIGHTEN, _PAIRS_TO_LOOSEN = 40, 600
_CAUTION = 1.1  # an attempt has several decision points, and a review only one
_FEWEST_HEIGHTS = 8
_LEAST_HEIGHT_RANGE = 0.3  # between the quartiles; without automatic gain it is about 0.55

_FMR_OF_AN_AVERAGE_HEART = 0.04  # what a newcomer may reach by chance
_FMR_OF_TWINS = 2e-4  # of matches as close as one person's own signal
_BY_CHANCE = 2e-3


def sensor_of(visit: BeatSet | Template) -> str:
    if isnan(visit.rate_hz):
        return UNKNOWN_SENSOR
    return f"{round(_RATE_STEPS_AN_OCTAVE * log2(visit.rate_hz))} {round(visit.height)}"


@lru_cache(maxsize=256)
def same_sensors(sensor: str) -> frozenset[str]:
    if sensor == UNKNOWN_SENSOR:
        return frozenset([sensor])
    rate, height = map(int, sensor.split())
    return frozenset(f"{rate + one} {height + other}" for one in (-1, 0, 1) for other in (-1, 0, 1))


@dataclass(frozen=True)
class SiteCalibration:
    """What all enrolments have shown so far."""

    pairs: Mapping[str, Sequence[int]] = field(default_factory=dict)  # compared and near: the sums for each sensor
    heights_differ: Collection[str] = ()  # sensors; not while too little is known, nor where the gain is automatic

    def margin(self, thresholds: Thresholds, templates: Iterable[Template], fmr: float = DEFAULT_FMR) -> float:
        """How much closer a match with these has to be. It is negative where their people are easy to tell apart."""
        if not _knows_near(thresholds):
            return 0.0
        share = max(max(self._near_share(sensor_of(each)), _lowest_near_fmr(each)) for each in templates)
        margin = thresholds.at(share) - thresholds.at(_NEAR_FMR)
        # The rare pairs that a stricter rate is about hardly show at this level, so it is given less slack.
        return margin if margin > 0 else margin * min(1.0, fmr / DEFAULT_FMR) ** 0.5

    def is_crowded(self, thresholds: Thresholds, sensor: str) -> bool:
        """Whether the usual threshold would let in over twice as many as it should: worth telling the owner."""
        margin = thresholds.at(self._near_share(sensor)) - thresholds.at(_NEAR_FMR)
        return _knows_near(thresholds) and margin > thresholds.at(2.5 * DEFAULT_FMR) - thresholds.at(DEFAULT_FMR)

    def uses_heights(self, templates: Iterable[Template]) -> bool:
        return not any(same_sensors(sensor_of(each)).isdisjoint(self.heights_differ) for each in templates)

    def _near_share(self, sensor: str) -> float:
        compared, near = map(sum, zip(*(self.pairs.get(each, (0, 0)) for each in same_sensors(sensor)), strict=True))
        prior = _PAIRS_TO_TIGHTEN if _CAUTION * near > _NEAR_FMR * compared else _PAIRS_TO_LOOSEN
        return (_CAUTION * near + _NEAR_FMR * prior) / (compared + prior)


class Review(NamedTuple):
    """A newcomer's comparison with the other members. Members are named by their index in the distances."""

    compared: int  # of the newcomer's sensor
    near: int
    passes_for: Sequence[int] = ()  # at the default threshold
    margin: float = 0.0  # above zero if that is far more than chance explains
    shared_fault: bool = False  # so many or so closely that the signal must be at fault; they all need the margin
    hopeless: bool = False  # most of them


def review(thresholds: Thresholds, distances: Floats, sensor: str, sensors: Iterable[str]) -> Review:
    """From the distance of one window of the newcomer's signal to each other member, and the sensor of each."""
    threshold, count, same = thresholds.at(DEFAULT_FMR), len(distances), same_sensors(sensor)
    counted = distances[[each in same for each in sensors]] if _knows_near(thresholds) else distances[:0]
    evidence = len(counted), int(np.count_nonzero(counted <= thresholds.at(_NEAR_FMR)))
    matched, slack = np.flatnonzero(distances <= threshold), 4 * thresholds.accept_margins[0]
    twins = np.flatnonzero(distances <= max(0.0, thresholds.distances[0] - slack))
    too_many = _is_beyond_chance(len(matched), count, _FMR_OF_AN_AVERAGE_HEART)
    most = too_many and 2 * len(matched) >= count
    if threshold > 0 and (most or _is_beyond_chance(len(twins), count, _FMR_OF_TWINS)):
        # The next stranger may well come closer than the nearest of these few.
        margin = (threshold - float(distances.min()) + slack) / threshold
        return Review(*evidence, (matched if most else twins).tolist(), margin, shared_fault=True, hopeless=most)
    margin = 1 - float(np.quantile(distances, DEFAULT_FMR)) / threshold if too_many and threshold > 0 else 0.0
    return Review(*evidence, matched.tolist(), margin)


def where_heights_differ(heights: Iterable[tuple[str, float]]) -> list[str]:
    """The sensors on which beats differ in height as people's do, from a sensor and a height for each member."""
    by_sensor: dict[str, list[float]] = {}
    for sensor, height in heights:
        by_sensor.setdefault(sensor, []).append(height)

    def differ(sensor: str) -> bool:
        own = [height for each in same_sensors(sensor) for height in by_sensor.get(each, ())]
        return len(own) >= _FEWEST_HEIGHTS and bool(np.ptp(np.percentile(own, [25, 75])) > _LEAST_HEIGHT_RANGE)

    return sorted(filter(differ, by_sensor.keys() - {UNKNOWN_SENSOR}))


def _lowest_near_fmr(template: Template) -> float:
    return _LOWEST_NEAR_FMR_OF_A_PATIENT if template.lean > _LEAN_OF_A_PATIENT else _LOWEST_NEAR_FMR


def _knows_near(thresholds: Thresholds) -> bool:
    """A bundle of format 1 has no thresholds above the default."""
    return thresholds.fmrs[-1] > _NEAR_FMR


def _is_beyond_chance(count: int, trials: int, rate: float) -> bool:
    """By the binomial tail. One match never is: it may be one person under two names."""
    if count < 2 or count <= trials * rate:
        return False
    ways = (lgamma(trials + 1) - lgamma(k + 1) - lgamma(trials - k + 1) for k in range(count, trials + 1))
    tail = sum(exp(way + k * log(rate) + (trials - k) * log1p(-rate)) for k, way in enumerate(ways, count))
    return tail < _BY_CHANCE
