"""Collecting enough clean signal of one person to enrol them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_auth.capture.one_person import disagreement, without_odd_row
from edge_auth.capture.windows import WINDOW_S, from_first_contact, row_or_problem, windows
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.model.bundle import Bundle
from edge_auth.signal.analysis import analyse, check_rate
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Floats, Recording, join

TARGET_S = 30.0
SHORTEST_S = 10.0
LIMIT_S = 90.0
PATIENCE_S = 30.0  # without any clean signal

_MOST_ROWS = 12
_HINT_AFTER_S = 3.0


@dataclass(frozen=True)
class Progress:
    clean_s: float
    target_s: float
    hint: str | None
    done: bool


class _Collection:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.clean_s = 0.0
        self._rows: list[Floats] = []
        self._problems: Counter[Problem] = Counter()

    def add(self, stretch: Recording) -> Problem | None:
        found = row_or_problem(self.bundle.front_end, stretch)
        if isinstance(found, Problem):
            self._problems[found] += 1
            return found
        self._rows.append(found)
        self.clean_s += np.count_nonzero(np.isfinite(stretch.samples)) / stretch.rate_hz
        return None

    def sample(self, otherwise: Problem = Problem.TOO_SHORT) -> BeatSet:
        if self.clean_s < SHORTEST_S - 0.25 or len(self._rows) < 2:
            problem = max(self._problems, key=self._problems.__getitem__, default=otherwise)
            raise UnusableSignalError(
                f"{problem.value} Enrolment needs {SHORTEST_S:g} s of clean signal, and got {int(self.clean_s)} s."
            )
        # Spread over a long recording, so that the template spans its heart rates.
        chosen = np.linspace(0, len(self._rows) - 1, min(len(self._rows), _MOST_ROWS)).round().astype(int)
        sample = without_odd_row(self.bundle, BeatSet(self.bundle.front_end, np.array(self._rows)[chosen]))
        if disagreement(self.bundle, sample) > self.bundle.thresholds.same_capture:
            raise UnusableSignalError(
                "The start and the end of the signal do not look like the same person. Enrol again, with one "
                "person holding still throughout. Add recordings of another day with `enroll --add`."
            )
        return sample


class Enrolment:
    """Feed it live chunks until the progress says done, then finish."""

    def __init__(self, bundle: Bundle) -> None:
        self._collection = _Collection(bundle)
        self._pending = Recording(np.empty(0), 1)
        self._heard_s = self._last_clean_s = 0.0
        self._problem: Problem | None = None

    def feed(self, chunk: Recording) -> Progress:
        check_rate(chunk.rate_hz)
        self._heard_s += chunk.seconds
        before_s, pending = self._pending.seconds, join([self._pending, chunk])
        while not self._enough():
            pending = from_first_contact(pending)
            if pending.seconds < WINDOW_S:
                break
            self._problem = self._collection.add(pending.cut(0, WINDOW_S))
            self._last_clean_s = self._last_clean_s if self._problem else self._heard_s
            pending = pending.cut(WINDOW_S, pending.seconds)
        if len(chunk.samples) and np.isnan(chunk.samples).all():
            self._problem = Problem.NO_CONTACT
        elif before_s < _HINT_AFTER_S <= pending.seconds:
            self._problem = analyse(pending).problem
        elif len(chunk.samples) and self._problem is Problem.NO_CONTACT:
            self._problem = None
        self._pending = pending
        done = self._enough() or self._heard_s >= min(LIMIT_S, self._last_clean_s + PATIENCE_S)
        hint = self._problem.value if self._problem else None
        return Progress(min(self._collection.clean_s, TARGET_S), TARGET_S, hint, done)

    def finish(self) -> BeatSet:
        if not self._enough() and self._pending.seconds >= _HINT_AFTER_S:
            self._collection.add(self._pending)
        return self._collection.sample(otherwise=self._problem or Problem.TOO_SHORT)

    def _enough(self) -> bool:
        return self._collection.clean_s >= TARGET_S - 0.25


def beat_set_of(bundle: Bundle, recordings: Sequence[Recording]) -> BeatSet:
    """Enrol from whole recordings of one visit."""
    collection = _Collection(bundle)
    for recording in recordings:
        check_rate(recording.rate_hz)
        for stretch in windows(recording):
            collection.add(stretch)
    return collection.sample()
