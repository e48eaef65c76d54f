"""Collecting enough clean signal of one person to enrol them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from bitarray.util import count_xor

from edge_auth.capture.windows import WINDOW_S, Tally, analysed_windows, from_first_contact
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.template import KEY_BYTES, embed, expand_keys, packed
from edge_auth.model.bundle import Bundle
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.polar import Features
from edge_auth.signal.analysis import Analysis, analyse, check_rate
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
        self.tally = Tally()
        self._rows: list[Floats] = []
        self._traits: list[tuple[float, float, float]] = []

    def add(self, window: Recording, analysis: Analysis) -> None:
        front_end = FRONT_ENDS[self.bundle.front_end]
        if window.seconds < front_end.shortest_s:
            return
        self.tally.add(window, analysis)
        if analysis.problem is None:
            self._rows.append(front_end.row(window, analysis))
            margin = self.bundle.thresholds.impairment_margin(analysis.impairments)
            self._traits.append((analysis.height, window.rate_hz, margin))

    def beat_set(self, otherwise: str = Problem.TOO_SHORT.value) -> BeatSet:
        bundle, tally = self.bundle, self.tally
        if lasting := tally.lasting_problem:
            raise UnusableSignalError(lasting.message)
        if tally.clean_s < SHORTEST_S - 0.25:
            cause = refused.message if (refused := tally.commonest_problem) else otherwise
            raise UnusableSignalError(
                f"{cause} Enrolment needs {SHORTEST_S:g} s of clean signal, and got {int(tally.clean_s)} s."
            )
        # Spread over a long recording, so that the template spans its heart rates.
        chosen = np.linspace(0, len(self._rows) - 1, min(len(self._rows), _MOST_ROWS)).round().astype(int)
        rows, (height, rate_hz, margin) = np.array(self._rows)[chosen], np.median(self._traits, axis=0).tolist()
        beat_set = BeatSet(bundle.front_end, rows, height=height, rate_hz=rate_hz, margin=margin)
        features = row_features(bundle, beat_set)
        kept = _without_odd_row(bundle, features)
        if disagreement(bundle, features[kept]) > bundle.thresholds.same_capture:
            raise UnusableSignalError(
                "The start and the end of the signal do not look like the same person. Enrol again, with one "
                "person holding still throughout. Add recordings of another day with `enroll --add`."
            )
        return replace(beat_set, rows=beat_set.rows[kept])


class Enrolment:
    """Feed it live chunks until the progress says done, then finish."""

    def __init__(self, bundle: Bundle) -> None:
        self._collection = _Collection(bundle)
        self._pending = Recording(np.empty(0), 1)
        self._heard_s = self._last_clean_s = 0.0
        self._hint: str | None = None

    def feed(self, chunk: Recording) -> Progress:
        check_rate(chunk.rate_hz)
        self._heard_s += chunk.seconds
        before_s, pending = self._pending.seconds, join([self._pending, chunk])
        while not self._enough():
            pending = from_first_contact(pending)
            if pending.seconds < WINDOW_S:
                break
            self._add(pending.cut(0, WINDOW_S))
            self._last_clean_s = self._last_clean_s if self._hint else self._heard_s
            pending = pending.cut(WINDOW_S, pending.seconds)
        if len(chunk.samples) and np.isnan(chunk.samples).all():
            self._hint = Problem.NO_CONTACT.value
        elif before_s < _HINT_AFTER_S <= pending.seconds:
            self._hint = analyse(pending).message
        elif len(chunk.samples) and self._hint == Problem.NO_CONTACT.value:
            self._hint = None
        self._pending = pending
        done = self._enough() or self._heard_s >= min(LIMIT_S, self._last_clean_s + PATIENCE_S)
        return Progress(min(self._collection.tally.clean_s, TARGET_S), TARGET_S, self._hint, done)

    def finish(self) -> BeatSet:
        """Raises UnusableSignalError with the cause, unless there was enough clean signal of one person."""
        if not self._enough() and self._pending.seconds >= _HINT_AFTER_S:
            self._add(self._pending)
        return self._collection.beat_set(otherwise=self._hint or Problem.TOO_SHORT.value)

    def _add(self, window: Recording) -> None:
        self._collection.add(window, analysis := analyse(window))
        self._hint = analysis.message

    def _enough(self) -> bool:
        return self._collection.tally.clean_s >= TARGET_S - 0.25


def beat_set_of(bundle: Bundle, recordings: Sequence[Recording]) -> BeatSet:
    """Enrol from whole recordings of one visit. Raises UnusableSignalError as `Enrolment.finish` does."""
    collection = _Collection(bundle)
    for recording in recordings:
        check_rate(recording.rate_hz)
        for window, analysis in analysed_windows(recording):
            collection.add(window, analysis)
    return collection.beat_set()


def row_features(bundle: Bundle, beat_set: BeatSet) -> Features:
    """Of each row. Nothing made from them is kept, and a fixed key gives the same answer each time."""
    keys = expand_keys(bundle, [bytes(KEY_BYTES)])
    return np.vstack([embed(bundle, replace(beat_set, rows=row[None]), keys)[0] for row in beat_set.rows])


def typical_window(bundle: Bundle, beat_set: BeatSet) -> BeatSet:
    """The one row that is most like the others. It stands for the person where a whole visit would take too long."""
    return replace(beat_set, rows=beat_set.rows[[int(_oddness(row_features(bundle, beat_set)).argmin())]])


def disagreement(bundle: Bundle, features: Features) -> float:
    """The most bits between an earlier and a later part, since people need not swap in the very middle."""
    fewest = max(1, min(2, len(features) // 2))
    splits = range(fewest, len(features) - fewest + 1)
    return max((_hamming(bundle, features[:at].mean(axis=0), features[at:].mean(axis=0)) for at in splits), default=0)


def _without_odd_row(bundle: Bundle, features: Features) -> list[int]:
    """One window that is unlike every other is a jolt, not a second person."""
    odd, limit = int(_oddness(features).argmax()), bundle.thresholds.same_capture
    others = [at for at in range(len(features)) if at != odd]
    is_jolt = len(others) > 1 and all(_hamming(bundle, features[at], features[odd]) > limit for at in others)
    return others if is_jolt else list(range(len(features)))


def _oddness(features: Features) -> Features:
    return np.asarray(np.linalg.norm(features - features.mean(axis=0), axis=1))


def _hamming(bundle: Bundle, first: Features, second: Features) -> float:
    pairs = bundle.quantiser.pair(first)
    one, other = (packed(bundle.quantiser.encode(features, pairs)) for features in (first, second))
    return count_xor(one, other) / len(one)
