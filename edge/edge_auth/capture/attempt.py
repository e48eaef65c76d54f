"""One attempt to be recognised, decided as soon as the evidence allows.

At each decision point, all the signal since the fingers touched is averaged to one beat and compared. An early point
accepts only well inside the threshold and gives up only far outside it; the last one decides at the threshold itself.
The thresholds were calibrated on whole attempts, so the false-match rate holds for all the points together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from edge_auth.capture.decision_points import DecisionPoint, DecisionPoints
from edge_auth.capture.pre_trigger import as_one_touch
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.gallery import Gallery, Group
from edge_auth.signal.analysis import analyse
from edge_auth.signal.quality import MIN_SECONDS, SURE_ODDS, Problem
from edge_auth_bridge.recording import Floats, Recording, join

_HALF_QUALITY = 0.6  # the noise, as `MeanBeat.muscle`, at which about half of the owners are turned away


@dataclass(frozen=True)
class Verdict:
    """It holds no distance, since a distance lets an attacker climb."""

    accepted: bool
    name: str | None
    contact_s: float
    visit: BeatSet | None = None  # after a strong match: worth adding to the person's templates
    near_miss: BeatSet | None = None  # after a rejection that was not far off: worth keeping if a PIN vouches for it


class _Nearest(NamedTuple):
    """The nearest person of one group, at one decision point."""

    group: Group
    name: str
    excess: float  # distance over the group's threshold
    point: DecisionPoint
    probe: BeatSet
    template_distances: Floats


class Attempt:
    """Feed it chunks until it gives a verdict. It raises UnusableSignalError only if it compared nothing.

    `earlier` is the touch that was under way before the claim, from a `PreTriggerBuffer`. It can bring an acceptance
    forward, but only one that the signal after the claim gives too.
    """

    def __init__(self, gallery: Gallery, earlier: Recording | None = None) -> None:
        self.compared = False
        self._gallery = gallery
        self._earlier = earlier
        self._first_chunks: list[Recording] = []
        self._points = DecisionPoints(gallery.decision_points_s)
        self._verdict: Verdict | None = None
        self._nearest: list[_Nearest] = []

    @property
    def hint(self) -> str | None:
        """Advice for the person at the sensor, while the signal is not usable."""
        return self._points.hint

    @property
    def quality(self) -> int | None:
        """Of the signal, from 0 if none of it was usable to 100 if it had no noise. None if nobody touched."""
        if self._nearest and (beat := self._nearest[0].point.analysis.mean_beat):
            return round(100 / (1 + (beat.muscle / _HALF_QUALITY) ** 2))
        return None if self.hint in (None, Problem.NO_CONTACT.value, Problem.TOO_SHORT.value) else 0

    def feed(self, chunk: Recording) -> Verdict | None:
        if self._earlier and self._verdict is None:
            self._verdict = self._head_start(self._earlier, chunk)
        self._weigh(self._points.feed(chunk))
        return self.finish() if self._points.ended else self._verdict

    def finish(self) -> Verdict:
        """No more signal will come."""
        self._weigh(self._points.finish())
        if self._verdict is None and self.compared:
            self._verdict = Verdict(False, None, 0.0)
        if self._verdict is None:
            raise UnusableSignalError(self.hint or Problem.TOO_SHORT.value)
        return self._verdict

    def _head_start(self, earlier: Recording, chunk: Recording) -> Verdict | None:
        self._first_chunks.append(chunk)
        if (later := join(self._first_chunks)).seconds < MIN_SECONDS:
            return None
        self._earlier = None
        if not (together := as_one_touch(earlier, later)) or (alone := analyse(later)).problem:
            return None
        both, contact_s = join([earlier, later]), earlier.seconds + later.seconds
        verdicts = [
            self._decide(point)
            for point in (DecisionPoint(both, together, contact_s), DecisionPoint(later, alone, contact_s, last=True))
        ]
        # Nothing is learned from so little signal.
        if all(verdict and verdict.accepted for verdict in verdicts) and len({v and v.name for v in verdicts}) == 1:
            return Verdict(True, self._nearest[0].name, contact_s)
        return None

    def _weigh(self, points: Iterable[DecisionPoint]) -> None:
        if self._verdict is None:
            self._verdict = next(filter(None, map(self._decide, points)), None)

    def _decide(self, point: DecisionPoint) -> Verdict | None:
        if not (self._nearest and point.recording is self._nearest[0].point.recording):
            self._nearest = sorted(self._compare(point), key=lambda nearest: nearest.excess)
        hopeless = bool(self._nearest)
        for nearest in self._nearest:
            accept, give_up = point.margins(nearest.group.matcher.bundle.thresholds)
            if nearest.excess <= accept:
                return Verdict(True, nearest.name, point.contact_s, visit=self._to_learn(nearest, nearest.group.strong))
            hopeless &= nearest.excess > give_up
        if not hopeless:
            return None
        nearest = self._nearest[0]
        return Verdict(False, None, point.contact_s, near_miss=self._to_learn(nearest, nearest.group.near))

    def _compare(self, point: DecisionPoint) -> Iterator[_Nearest]:
        for group in self._gallery.groups:
            if probe := point.beat_set(group.matcher.bundle.front_end):
                self.compared = True
                each = group.matcher.template_distances(probe)
                distances = group.matcher.fuse(each) + group.margins
                index = int(distances.argmin())
                excess = float(distances[index]) - group.threshold
                yield _Nearest(group, group.names[index], excess, point, probe, each + group.margins[index])

    def _to_learn(self, nearest: _Nearest, within: float) -> BeatSet | None:
        """Only an enrolled template can vouch for a visit, so that learned ones cannot drift towards a thief."""
        opinion, thresholds = nearest.point.analysis.opinion, nearest.group.matcher.bundle.thresholds
        if len(self._gallery.people) > 1 or not opinion or opinion.heart < SURE_ODDS:
            return None
        within -= thresholds.impairment_margin(nearest.point.analysis.impairments)
        compared = zip(nearest.group.matcher.templates, nearest.template_distances.tolist(), strict=True)
        vouched = any(distance <= within for template, distance in compared if not template.learned)
        return replace(nearest.probe, learned=True) if vouched else None
