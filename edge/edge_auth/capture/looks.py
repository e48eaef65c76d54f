"""When an attempt looks at the signal, and at which part. This knows nothing of who is claimed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edge_auth.matching.sample import Sample
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.signal.analysis import Analysis, analyse, check_rate
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Recording, join

LOOKS_AT_S = (2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 12, 15)
LISTEN_S = LOOKS_AT_S[-1]
PATIENCE_S = 30  # for a usable signal to begin

_LIFTED_S = 1.0
_RECENT_S = 5


@dataclass(frozen=True, eq=False)
class Look:
    recording: Recording
    analysis: Analysis
    contact_s: float
    last: bool = False

    def sample(self, front_end: str) -> Sample | None:
        if self.recording.seconds < FRONT_ENDS[front_end].shortest_s:
            return None
        return Sample(front_end, FRONT_ENDS[front_end].row(self.recording, self.analysis)[None])


class Looks:
    """Yields each usable look, at most one for each chunk of up to 15 s, and the newest once more as the last."""

    def __init__(self) -> None:
        self.problem: Problem | None = Problem.NO_CONTACT
        self.ended = False
        self._contact: Recording | None = None
        self._looked_at_s = 0.0
        self._heard_s = 0.0
        self._newest: Look | None = None

    def feed(self, chunk: Recording) -> Iterator[Look]:
        check_rate(chunk.rate_hz)
        while len(chunk.samples) and not self.ended:
            if self._contact is None:
                chunk = self._from_first_contact(chunk)
            held_s = self._contact.seconds if self._contact else 0
            room = max(1, round((LISTEN_S - held_s) * chunk.rate_hz))
            yield from self._take(Recording(chunk.samples[:room], chunk.rate_hz), full=len(chunk.samples) >= room)
            chunk = Recording(chunk.samples[room:], chunk.rate_hz)
        if self._newest is None and self._heard_s >= PATIENCE_S:
            self.ended = True

    def finish(self) -> Iterator[Look]:
        if not self.ended:
            self.ended = True
            self._look()
            if self._newest:
                yield replace(self._newest, last=True)

    def _from_first_contact(self, chunk: Recording) -> Recording:
        touching = np.isfinite(chunk.samples)
        first = int(touching.argmax()) if touching.any() else len(touching)
        self._heard_s += first / chunk.rate_hz
        return Recording(chunk.samples[first:], chunk.rate_hz)

    def _take(self, piece: Recording, *, full: bool) -> Iterator[Look]:
        if not len(piece.samples):
            return
        self._heard_s += piece.seconds
        self._contact = contact = join([self._contact, piece]) if self._contact else piece
        lifted = bool(np.isnan(contact.samples[-1]) and np.isnan(contact.last(_LIFTED_S).samples).all())
        due = any(self._looked_at_s < at_s <= contact.seconds for at_s in LOOKS_AT_S)
        look = self._look() if due or full or lifted else None
        if (full or lifted) and self._newest:
            yield from self.finish()
        elif full or lifted:
            # Nothing usable yet, and whoever touches next may be somebody else.
            self._contact, self._looked_at_s = None, 0.0
        elif look:
            yield look

    def _look(self) -> Look | None:
        contact = self._contact
        if contact is None or contact.seconds == self._looked_at_s:
            return None
        self._looked_at_s = contact.seconds
        recording, analysis = contact, analyse(contact)
        if analysis.problem and contact.seconds > _RECENT_S + 1:
            # The fingers may have settled since.
            recent = analyse(contact.last(_RECENT_S))
            if not recent.problem:
                recording, analysis = contact.last(_RECENT_S), recent
        self.problem = analysis.problem
        if analysis.problem:
            return None
        self._newest = Look(recording, analysis, contact.seconds)
        return self._newest
