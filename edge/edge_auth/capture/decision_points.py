"""When an attempt looks at the signal, and at which part. This knows nothing of who is claimed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edge_auth.capture.windows import WINDOW_S, from_first_contact, windows
from edge_auth.matching.beat_set import BeatSet
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.thresholds import Thresholds
from edge_auth.signal.analysis import Analysis, analyse, check_rate
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Recording, join

DECISION_POINTS_S = (2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 12, 15)
LISTEN_S = DECISION_POINTS_S[-1]
PATIENCE_S = 30  # for a usable signal to begin

_LIFTED_S = 1.0
_CALM, _TENSE = 0.6, 0.9  # muscle noise; see the table in docs/accuracy.md


@dataclass(frozen=True, eq=False)
class DecisionPoint:
    recording: Recording
    analysis: Analysis
    contact_s: float  # since the fingers touched
    last: bool = False

    def margins(self, thresholds: Thresholds) -> tuple[float, float]:
        """Relative to the threshold: this look accepts up to the first, and gives up past the second."""
        accept, give_up = (0.0, 0.0) if self.last else thresholds.early_margins(self.analysis.clean_s)
        # Strong muscle noise makes people look alike, so it is trusted no more than the first short look.
        assert self.analysis.mean_beat
        doubt = min(max((self.analysis.mean_beat.muscle - _CALM) / (_TENSE - _CALM), 0), 1)
        accept = min(accept, -doubt * thresholds.accept_margins[0])
        return accept, accept if self.last else give_up

    def sample(self, front_end: str) -> BeatSet | None:
        if self.recording.seconds < FRONT_ENDS[front_end].shortest_s:
            return None
        return BeatSet(front_end, FRONT_ENDS[front_end].row(self.recording, self.analysis)[None])


class DecisionPoints:
    """Yields each usable look, at most one for each chunk of up to 15 s, and the newest once more as the last."""

    def __init__(self) -> None:
        self.problem: Problem | None = Problem.NO_CONTACT
        self.ended = False
        self._contact: Recording | None = None
        self._looked_at_s = 0.0
        self._heard_s = 0.0
        self._touched_s = 0.0
        self._newest: DecisionPoint | None = None

    def feed(self, chunk: Recording) -> Iterator[DecisionPoint]:
        check_rate(chunk.rate_hz)
        while len(chunk.samples) and not self.ended:
            if self._contact is None and np.isnan(chunk.samples[0]):
                touched = from_first_contact(chunk)
                self._heard_s += chunk.seconds - touched.seconds
                chunk = touched
                continue
            held_s = self._contact.seconds if self._contact else 0
            room = max(1, round((LISTEN_S - held_s) * chunk.rate_hz))
            yield from self._take(Recording(chunk.samples[:room], chunk.rate_hz), full=len(chunk.samples) >= room)
            chunk = Recording(chunk.samples[room:], chunk.rate_hz)
        if self._newest is None and self._heard_s >= PATIENCE_S:
            self.ended = True

    def finish(self) -> Iterator[DecisionPoint]:
        if not self.ended:
            self.ended = True
            self._look()
            if self._newest:
                yield replace(self._newest, last=True)

    def _take(self, piece: Recording, *, full: bool) -> Iterator[DecisionPoint]:
        if self._contact is None:
            self.problem = None
        self._heard_s += piece.seconds
        self._touched_s += piece.seconds
        self._contact = contact = join([self._contact, piece]) if self._contact else piece
        lifted = bool(np.isnan(contact.samples[-1]) and np.isnan(contact.last(_LIFTED_S).samples).all())
        if not (full or lifted or any(self._looked_at_s < at_s <= contact.seconds for at_s in DECISION_POINTS_S)):
            return
        look = self._look()
        if self._newest and (full or lifted):
            yield from self.finish()
        elif look:
            yield look
        elif lifted:
            # Whoever touches next may be somebody else.
            self._contact, self._looked_at_s, self._touched_s = None, 0.0, 0.0
            self.problem = Problem.NO_CONTACT
        elif self._newest is None and contact.seconds >= WINDOW_S:
            # Many sensors send noise until they are touched. It must not use up the time, or blur what follows.
            self._contact = contact.last(WINDOW_S - 0.5)
            self._looked_at_s = self._contact.seconds

    def _look(self) -> DecisionPoint | None:
        contact = self._contact
        if contact is None or contact.seconds == self._looked_at_s:
            return None
        self._looked_at_s = contact.seconds
        # A file that is poor as a whole may still hold one good stretch.
        parts = windows(contact) if self._newest is None and contact.seconds > 1.9 * WINDOW_S else ()
        for recording in (contact, *parts):
            analysis = analyse(recording)
            self.problem = analysis.problem
            if not analysis.problem:
                self._newest = DecisionPoint(recording, analysis, self._touched_s)
                return self._newest
        return None
