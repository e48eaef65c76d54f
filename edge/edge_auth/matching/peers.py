"""What a site's own members show about its sensor.

Each newcomer is compared with the other members, under their keys, as an impostor would be. That gives two things:

- Over all enrolments, how often people here come near each other. The site's threshold follows that, a little up or
  any way down.
- A net under the quality gate. A fault that nobody foresaw makes people alike, whatever it is. So a newcomer who passes
  for far too many gets a threshold of their own, and one who passes for most is refused.

A member's own margin is a share of the threshold, so that it keeps its meaning under another model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, isnan, lgamma, log, log1p

import numpy as np

from edge_auth.model.thresholds import DEFAULT_FMR, Thresholds
from edge_auth_bridge.recording import Floats

# Members are counted as near at this false-match rate: at the default one, a small site would see too few.
_NEAR_FMR = 0.05
# Members from several sensors look less alike than the impostors at any one of them. This keeps such a site under 2%.
_LOWEST_NEAR_FMR = 0.021
# The calibration counts for as many pairs as this against the site's own. Loosening needs more evidence.
_PAIRS_TO_TIGHTEN, _PAIRS_TO_LOOSEN = 40, 600
_CAUTION = 1.1  # an attempt has several decision points, and a review only one
_FEWEST_HEIGHTS = 8
_LEAST_HEIGHT_RANGE = 0.3  # between the quartiles; without automatic gain it is about 0.55

_FMR_OF_AN_AVERAGE_HEART = 0.04  # what a newcomer may reach by chance
_FMR_OF_TWINS = 2e-4  # of matches as close as one person's own signal
_BY_CHANCE = 2e-3


@dataclass(frozen=True)
class SiteCalibration:
    """What all enrolments have shown so far: the sums of the members' reviews."""

    compared: int = 0
    near: int = 0
    heights_differ: bool = False  # false while unknown, and where the gain is automatic

    def margin(self, thresholds: Thresholds, fmr: float = DEFAULT_FMR) -> float:
        """How much closer every match has to be. It is negative where people here are easy to tell apart."""
        if not _knows_near(thresholds):
            return 0.0
        near = _CAUTION * self.near
        prior = _PAIRS_TO_TIGHTEN if near > _NEAR_FMR * self.compared else _PAIRS_TO_LOOSEN
        share = max((near + _NEAR_FMR * prior) / (self.compared + prior), _LOWEST_NEAR_FMR)
        margin = thresholds.at(share) - thresholds.at(_NEAR_FMR)
        # The rare pairs that a stricter rate is about hardly show at this level, so it is given less slack.
        return margin if margin > 0 else margin * min(1.0, fmr / DEFAULT_FMR) ** 0.5

    def is_crowded(self, thresholds: Thresholds) -> bool:
        """Whether the usual threshold would let in over twice as many as it should: worth telling the owner."""
        return self.margin(thresholds) > thresholds.at(2.5 * DEFAULT_FMR) - thresholds.at(DEFAULT_FMR)


@dataclass(frozen=True)
class Review:
    """A newcomer's comparison with the other members. Members are named by their index in the distances."""

    compared: int
    near: int
    passes_for: Sequence[int] = ()  # at the default threshold
    margin: float = 0.0  # above zero if that is far more than chance explains
    shared_fault: bool = False  # so many or so closely that the signal must be at fault; they all need the margin
    hopeless: bool = False  # most of them


def review(thresholds: Thresholds, distances: Floats) -> Review:
    """From the distance of one window of the newcomer's signal to each other member."""
    threshold, count = thresholds.at(DEFAULT_FMR), len(distances)
    evidence = (
        (count, int(np.count_nonzero(distances <= thresholds.at(_NEAR_FMR)))) if _knows_near(thresholds) else (0, 0)
    )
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


def heights_differ(heights: Sequence[float]) -> bool:
    """Whether the members' beats differ in height as people's do. One height for each member; NaN is unknown."""
    known = [height for height in heights if not isnan(height)]
    return len(known) >= _FEWEST_HEIGHTS and bool(np.ptp(np.percentile(known, [25, 75])) > _LEAST_HEIGHT_RANGE)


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
