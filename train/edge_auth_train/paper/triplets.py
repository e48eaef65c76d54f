"""The five-second windows of the training people, and the triplets drawn from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import tqdm

from edge_auth.capture.windows import WINDOW_S, row_or_problem
from edge_auth.errors import UsageError
from edge_auth.model.front_ends import RAW_WINDOW
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.data.manifest import Entry
from edge_auth_train.paper.recipe import KEY_BITS

ANCHOR_S = 30

_HOP_S = 0.5
_LONGEST_S = 120  # of one recording


@dataclass(frozen=True, eq=False)
class Windows:
    """Ordered by person; within a person, the anchors come first."""

    signals: NDArray[np.float32]  # (window, time, 1)
    anchors_per_person: Integers
    others_per_person: Integers


class Triplets(NamedTuple):
    windows: Integers  # (triplet, 3): anchor, positive, negative
    keys: NDArray[np.int8]  # (triplet, 2, KEY_BITS), as signs
    choice: Integers  # which negative distance Eq. 4 uses


def collect_windows(entries: Sequence[Entry]) -> Windows:
    """A person's recordings count in the order given. Only windows that the device would accept are kept."""
    by_subject: dict[str, list[Entry]] = {}
    for entry in entries:
        by_subject.setdefault(entry.subject, []).append(entry)
    people = []
    for own in tqdm(by_subject.values(), "Cutting windows", unit=" people", mininterval=2):
        timed = list(_timed_windows(own))
        anchors = [window for start_s, window in timed if start_s + WINDOW_S <= ANCHOR_S]
        others = [window for start_s, window in timed if start_s >= ANCHOR_S - 0.1]
        if anchors and others:
            people.append((np.array(anchors, np.float32), np.array(others, np.float32)))
    if len(people) < 2:
        raise UsageError(
            f"The paper's recipe takes anchors from each person's first {ANCHOR_S} s and positives from the rest, so "
            f"it needs at least two people with {ANCHOR_S + WINDOW_S:g} s of clean ECG each. Add recordings."
        )
    signals = np.concatenate([part for person in people for part in person])[..., None]
    return Windows(signals, *np.array([[len(anchors), len(others)] for anchors, others in people]).T)


def draw_triplets(rng: Generator, windows: Windows, count: int) -> Triplets:
    anchors, others = windows.anchors_per_person, windows.others_per_person
    first_other = np.cumsum(anchors + others) - others
    person = rng.integers(len(anchors), size=count)
    stranger = (person + rng.integers(1, len(anchors), count)) % len(anchors)
    anchor = first_other[person] - 1 - rng.integers(anchors[person])
    positive, negative = (first_other[who] + rng.integers(others[who]) for who in (person, stranger))
    keys = rng.choice(np.array([-1, 1], np.int8), (count, 2, KEY_BITS))
    return Triplets(np.stack([anchor, positive, negative], axis=1), keys, rng.integers(3, size=count))


def _timed_windows(entries: Sequence[Entry]) -> Iterator[tuple[float, Floats]]:
    """Each window, with its start in seconds of this person's signal."""
    before_s = 0.0
    for entry in entries:
        recording = entry.read().cut(0, _LONGEST_S)
        for start_s in np.arange(0, recording.seconds - WINDOW_S + 0.03, _HOP_S).tolist():
            row = row_or_problem(RAW_WINDOW, recording.cut(start_s, WINDOW_S))
            if not isinstance(row, Problem):
                yield before_s + start_s, row
        before_s += recording.seconds
