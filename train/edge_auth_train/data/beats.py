"""The mean beats of the training recordings, grouped by person and visit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from edge_auth.capture.windows import WINDOW_S, row_or_problem, windows
from edge_auth.errors import UsageError
from edge_auth.model.front_ends import MEAN_BEAT, rate_corrected, standardised
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_train.data.manifest import Entry

Integers = NDArray[np.intp]

_LONGEST_S = 60
_WHOLE_ATTEMPT_S = 15
_SAME_BEAT = 0.8  # correlation; a window below it holds an artefact or another rhythm


@dataclass(frozen=True, eq=False)
class Beats:
    """Beats are ordered by visit, and visits by person."""

    shapes: NDArray[np.float32]
    beats_per_visit: Integers
    visits_per_person: Integers
    leads: NDArray[np.str_]  # of each person; empty for the fingers
    bodies: Integers  # of each person; the leads of one patient share theirs

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Beats":
        return cls(**np.load(path))


def collect_beats(entries: Sequence[Entry]) -> Beats:
    grouped: dict[tuple[str, str], dict[str, list[Entry]]] = {}
    for entry in entries:
        grouped.setdefault((entry.subject, entry.lead), {}).setdefault(entry.visit, []).append(entry)
    people = {}
    for person, by_visit in tqdm(grouped.items(), "Finding beats", unit=" people", mininterval=2):
        found = (_visit_beats(recordings, overlap=len(by_visit) > 1) for recordings in by_visit.values())
        if visits := [beats for beats in found if len(beats) >= 2]:
            people[person] = visits
    if len(people) < 2:
        raise UsageError("Training needs at least two people with 10 s of clean ECG each. Add recordings.")
    visits = [visit for person in people.values() for visit in person]
    subjects, leads = zip(*people, strict=True)
    return Beats(
        np.concatenate(visits).astype(np.float32),
        np.array([len(visit) for visit in visits]),
        np.array([len(person) for person in people.values()]),
        np.array(leads),
        np.unique(subjects, return_inverse=True)[1],
    )


def _visit_beats(entries: Sequence[Entry], overlap: bool) -> Floats:
    recordings = (entry.read().cut(0, _LONGEST_S) for entry in entries)
    rows = (row_or_problem(MEAN_BEAT, part) for recording in recordings for part in _parts(recording, overlap))
    shapes = np.array([standardised(rate_corrected(row)) for row in rows if not isinstance(row, Problem)])
    if len(shapes) < 2:
        return shapes
    return np.asarray(shapes[np.corrcoef(np.median(shapes, axis=0), shapes)[0, 1:] > _SAME_BEAT])


def _parts(recording: Recording, overlap: bool) -> Iterator[Recording]:
    """Parts of one visit must not overlap when they are paired with each other, or their noise gives them away."""
    yield from windows(recording)
    if overlap:
        yield recording.cut(0, _WHOLE_ATTEMPT_S)
        for start_s in np.arange(0, recording.seconds - 7.5, WINDOW_S).tolist():
            yield recording.cut(start_s + 2.5, WINDOW_S)
            yield recording.cut(start_s, 3)
