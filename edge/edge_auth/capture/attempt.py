"""One attempt to be recognised, decided as soon as the evidence allows."""

from collections.abc import Iterable
from dataclasses import dataclass

from edge_auth.capture.decision_points import DecisionPoint, DecisionPoints
from edge_auth.capture.pre_trigger import ClaimSignal
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.gallery import Gallery, Group
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Floats, Recording


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    name: str | None
    contact_s: float
    visit: BeatSet | None = None  # after a strong match: worth adding to the person's templates
    near_miss: BeatSet | None = None  # after a rejection that was not far off: worth keeping if a PIN vouches for it


@dataclass(frozen=True)
class _Nearest:
    group: Group
    name: str
    excess: float  # distance over the group's threshold
    probe: BeatSet
    template_distances: Floats


class Attempt:
    """Feed it chunks until it gives a verdict. It raises UnusableSignalError only if it compared nothing."""

    def __init__(self, gallery: Gallery, earlier: Recording | None = None) -> None:
        """`earlier` is the touch that was under way before the claim, from a `PreTriggerBuffer`."""
        self.compared = False
        self._gallery = gallery
        self._signal = ClaimSignal(earlier)
        self._looks = DecisionPoints()
        self._verdict: Verdict | None = None
        self._recording: Recording | None = None
        self._nearest: list[_Nearest] = []

    @property
    def hint(self) -> str | None:
        return self._looks.problem.value if self._looks.problem else None

    def feed(self, chunk: Recording) -> Verdict | None:
        if signal := self._signal.admit(chunk):
            self._weigh(self._looks.feed(signal))
        return self.finish() if self._looks.ended else self._verdict

    def finish(self) -> Verdict:
        """No more signal will come."""
        self._weigh(self._looks.finish())
        if self._verdict is None and self.compared:
            self._verdict = Verdict(False, None, 0.0)
        if self._verdict is None:
            raise UnusableSignalError(self.hint or Problem.TOO_SHORT.value)
        return self._verdict

    def _weigh(self, looks: Iterable[DecisionPoint]) -> None:
        if self._verdict is None:
            self._verdict = next(filter(None, map(self._decide, looks)), None)

    def _decide(self, look: DecisionPoint) -> Verdict | None:
        if look.recording is not self._recording:
            self._nearest = sorted(self._compare(look), key=lambda nearest: nearest.excess)
            self._recording = look.recording
        hopeless = bool(self._nearest)
        for nearest in self._nearest:
            accept, give_up = look.margins(nearest.group.matcher.bundle.thresholds)
            if nearest.excess <= accept:
                return Verdict(True, nearest.name, look.contact_s, self._visit_to_learn(nearest))
            hopeless &= nearest.excess > give_up
        return Verdict(False, None, look.contact_s) if hopeless else None

    def _compare(self, look: DecisionPoint) -> Iterable[_Nearest]:
        for group in self._gallery.groups:
            if probe := look.sample(group.matcher.bundle.front_end):
                self.compared = True
                each = group.matcher.template_distances(probe)
                distances = group.matcher.fuse(each)
                index = int(distances.argmin())
                yield _Nearest(group, group.names[index], float(distances[index]) - group.threshold, probe, each)

    def _visit_to_learn(self, nearest: _Nearest) -> BeatSet | None:
        """Only a supervised template can vouch for a visit, so that learned ones cannot drift towards a thief."""
        if len(self._gallery.people) > 1:
            return None
        compared = zip(nearest.group.matcher.templates, nearest.template_distances.tolist(), strict=True)
        strong = any(distance <= nearest.group.strong for template, distance in compared if not template.learned)
        return BeatSet(nearest.probe.front_end, nearest.probe.rows, learned=True) if strong else None
