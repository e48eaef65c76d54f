"""The mean beats of the training recordings, grouped by person and visit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from edge_auth.capture.decision_points import LISTEN_S
from edge_auth.capture.windows import WINDOW_S, row_or_problem, windows
from edge_auth.errors import UsageError
from edge_auth.model.front_ends import MEAN_BEAT, rate_corrected, standardised
from edge_auth.signal.quality import Problem
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_train.data.manifest import Entry

Integers = NDArray[np.intp]

_LONGEST_S = 60
_SAME_BEAT = 0.8  # correlation; a stretch below it holds an artefact or another rhythm


@dataclass(frozen=True, eq=False)
class Beats:
    """Beats are ordered by visit, and visits by person."""

    shapes: NDArray[np.float32]
    beats_per_visit: Integers
    visits_per_person: Integers

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Beats":
        return cls(**np.load(path))


def collect_beats(entries: Sequence[Entry]) -> Beats:
    grouped: dict[str, dict[str, list[Entry]]] = {}
    for entry in entries:
        grouped.setdefault(entry.subject, {}).setdefault(entry.visit, []).append(entry)
    people = []
    for by_visit in tqdm(grouped.values(), "Finding beats", unit=" people", mininterval=2):
        found = (_visit_beats(recordings, overlap=len(by_visit) > 1) for recordings in by_visit.values())
        if visits := [beats for beats in found if len(beats) >= 2]:
            people.append(visits)
    if len(people) < 2:
        raise UsageError("Training needs at least two people with 10 s of clean ECG each. Add recordings.")
    visits = [visit for person in people for visit in person]
    return Beats(
        np.concatenate(visits).astype(np.float32),
        np.array([len(visit) for visit in visits]),
        np.array([len(person) for person in people]),
    )


def _visit_beats(entries: Sequence[Entry], overlap: bool) -> Floats:
    recordings = (read_recording(entry.path, rate_hz=entry.rate_hz).cut(0, _LONGEST_S) for entry in entries)
    rows = (row_or_problem(MEAN_BEAT, part) for recording in recordings for part in _parts(recording, overlap))
    shapes = np.array([standardised(rate_corrected(row)) for row in rows if not isinstance(row, Problem)])
    if len(shapes) < 2:
        return shapes
    return np.asarray(shapes[np.corrcoef(np.median(shapes, axis=0), shapes)[0, 1:] > _SAME_BEAT])


def _parts(recording: Recording, overlap: bool) -> Iterator[Recording]:
    """Parts of one visit must not overlap when they are paired with each other, or their noise gives them away."""
    yield from windows(recording)
    if overlap:
        yield recording.cut(0, LISTEN_S)
        for start_s in np.arange(0, recording.seconds - 7.5, WINDOW_S).tolist():
            yield recording.cut(start_s + 2.5, WINDOW_S)
            yield recording.cut(start_s, 3)
