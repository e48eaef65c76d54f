"""When an attempt weighs the signal, and which part of it. This knows nothing of who is claimed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_auth.capture.windows import WINDOW_S, from_first_contact, windows
from edge_auth.matching.beat_set import BeatSet
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.thresholds import Thresholds
from edge_auth.signal.analysis import Analysis, analyse, check_rate
from edge_auth.signal.quality import SURE_ODDS, Problem
from edge_auth_bridge.recording import Recording, join

PATIENCE_S = 30  # for a usable signal to begin

_LIFTED_S = 1.0


@dataclass(frozen=True, eq=False)
class DecisionPoint:
    """Usable signal, at a moment when an attempt may be decided."""

    recording: Recording
    analysis: Analysis
    contact_s: float  # since the fingers touched
    last: bool = False

    def margins(self, thresholds: Thresholds) -> tuple[float, float]:
        """Relative to the threshold: this point accepts up to the first, and gives up past the second."""
        accept, give_up = (0.0, 0.0) if self.last else thresholds.early_margins(self.analysis.clean_s)
        accept -= thresholds.impairment_margin(self.analysis.impairments)
        return accept, accept if self.last else give_up

    def beat_set(self, front_end: str) -> BeatSet | None:
        """None if the signal is still too short for that front end."""
        if self.recording.seconds < FRONT_ENDS[front_end].shortest_s:
            return None
        analysis, row = self.analysis, FRONT_ENDS[front_end].row(self.recording, self.analysis)
        return BeatSet(front_end, row[None], height=analysis.height, rate_hz=analysis.rate_hz, seconds=analysis.clean_s)


class DecisionPoints:
    """Yields each usable point, at most one for each chunk of an attempt's length, and the newest again as the last.

    `at_s` are the seconds of contact after which the signal is weighed. The last of them ends the attempt.
    """

    def __init__(self, at_s: Sequence[float]) -> None:
        self.hint: str | None = Problem.NO_CONTACT.value
        self.ended = False
        self._at_s = at_s
        self._contact: Recording | None = None
        self._weighed_s = 0.0
        self._heard_s = 0.0
        self._touched_s = 0.0
        self._newest: DecisionPoint | None = None
        self._lasting: Analysis | None = None

    def feed(self, chunk: Recording) -> Iterator[DecisionPoint]:
        check_rate(chunk.rate_hz)
        while len(chunk.samples) and not self.ended:
            if self._contact is None and np.isnan(chunk.samples[0]):
                touched = from_first_contact(chunk)
                self._heard_s += chunk.seconds - touched.seconds
                chunk = touched
                continue
            held_s = self._contact.seconds if self._contact else 0
            room = max(1, round((self._at_s[-1] - held_s) * chunk.rate_hz))
            yield from self._take(Recording(chunk.samples[:room], chunk.rate_hz), full=len(chunk.samples) >= room)
            chunk = Recording(chunk.samples[room:], chunk.rate_hz)
        if self._newest is None and self._heard_s >= PATIENCE_S:
            self.ended = True

    def finish(self) -> Iterator[DecisionPoint]:
        if not self.ended:
            self.ended = True
            self._weigh()
            if self._newest and self._is_trusted(self._newest.analysis):
                yield replace(self._newest, last=True)

    def _take(self, piece: Recording, *, full: bool) -> Iterator[DecisionPoint]:
        if self._contact is None:
            self.hint = self._lasting.message if self._lasting else None
        self._heard_s += piece.seconds
        self._touched_s += piece.seconds
        self._contact = contact = join([self._contact, piece]) if self._contact else piece
        lifted = bool(np.isnan(contact.samples[-1]) and np.isnan(contact.last(_LIFTED_S).samples).all())
        if not (full or lifted or any(self._weighed_s < at_s <= contact.seconds for at_s in self._at_s)):
            return
        point = self._weigh()
        if self._newest and (full or lifted):
            yield from self.finish()
        elif point:
            yield point
        elif lifted:
            # Whoever touches next may be somebody else.
            self._contact, self._weighed_s, self._touched_s = None, 0.0, 0.0
            self.hint = self._lasting.message if self._lasting else Problem.NO_CONTACT.value
        elif self._newest is None and contact.seconds >= WINDOW_S:
            # Many sensors send noise until they are touched. It must not use up the time, or blur what follows.
            self._contact = contact.last(WINDOW_S - 0.5)
            self._weighed_s = self._contact.seconds

    def _weigh(self) -> DecisionPoint | None:
        contact = self._contact
        if contact is None or contact.seconds == self._weighed_s:
            return None
        self._weighed_s = contact.seconds
        # A file that is poor as a whole may still hold one good window.
        parts = windows(contact) if self._newest is None and contact.seconds > 1.9 * WINDOW_S else ()
        for recording in (contact, *parts):
            analysis = analyse(recording)
            if self._is_trusted(analysis):
                self.hint, self._newest = None, DecisionPoint(recording, analysis, self._touched_s)
                return self._newest
            if analysis.problem and analysis.problem.lasts:
                self._lasting = analysis
            self.hint = (self._lasting or analysis).message
        return None

    def _is_trusted(self, analysis: Analysis) -> bool:
        """Dozens of windows are tried. Once one has shown a lasting fault, another must not get by on a doubt."""
        if analysis.problem or not analysis.opinion:
            return False
        return self._lasting is None or analysis.opinion.heart >= SURE_ODDS
