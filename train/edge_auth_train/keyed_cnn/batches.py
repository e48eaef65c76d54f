"""Drawing augmented genuine pairs."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_auth.model.front_ends import beat_channels, standardised
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Beats, Integers
from edge_auth_train.keyed_cnn import augment

_RETURNING_SHARE = 0.5
_COLOURED_SHARE = 0.3
_STRENGTH_ON_REAL_CHANGE = 0.8
_BORROWED_CHANGE = 0.7
_BORROWED_NOISE = 1.0
_SAME_SENSOR_MARGIN = 0.03


class Batch(NamedTuple):
    inputs: NDArray[np.float32]  # rows i and i + pairs are of one person
    people: Integers
    margins: NDArray[np.float32]  # how much further apart each two rows should be, if they are two people


class Batches:
    """People who came back show real change between visits; the many who came once show how people differ."""

    def __init__(self, beats: Beats) -> None:
        self._beats = beats
        self._first_beat = np.cumsum(beats.beats_per_visit) - beats.beats_per_visit
        self._first_visit = np.cumsum(beats.visits_per_person) - beats.visits_per_person
        self._visit_means = np.add.reduceat(beats.shapes, self._first_beat) / beats.beats_per_visit[:, None]
        self._residuals = beats.shapes - np.repeat(self._visit_means, beats.beats_per_visit, axis=0)
        everyone = np.arange(len(beats.visits_per_person))
        returned = beats.visits_per_person > 1
        self._returning = everyone[returned] if returned.any() else everyone
        self._once = everyone if returned.all() else everyone[~returned]

    def draw(self, rng: Generator, pairs: int) -> Batch:
        count = round(pairs * _RETURNING_SHARE)
        parents = rng.choice(self._returning, (3, count))
        once = rng.choice(self._once, pairs - count)
        invented = augment.new_people(rng, *(self._views(rng, people) for people in parents))
        beats = np.concatenate([invented, self._views(rng, once)], axis=1)

        is_invented = np.arange(pairs) < count
        strength = np.where(is_invented, _STRENGTH_ON_REAL_CHANGE, 1.0)[:, None]
        beats = standardised(augment.new_visit(rng, beats, strength))
        # Somebody else's real change between visits, and real noise.
        earlier, later = self._visit_means[self._visits(rng, rng.choice(self._returning, (2, pairs)))]
        beats += _BORROWED_CHANGE * strength * rng.standard_normal((2, pairs, 1)) * (later - earlier)
        beats += _BORROWED_NOISE * rng.standard_normal((2, pairs, 1)) * rng.choice(self._residuals, (2, pairs))
        beats += augment.hiss(rng, (2, pairs))
        if rng.random() < _COLOURED_SHARE:
            beats = augment.new_sensor(rng, beats)

        inputs = beat_channels(beats.reshape(2 * pairs, -1)).astype(np.float32)
        margins = _SAME_SENSOR_MARGIN * np.tile(np.outer(is_invented, is_invented), (2, 2))
        return Batch(inputs, np.tile(np.concatenate([parents[0], once]), 2), margins.astype(np.float32))

    def _visits(self, rng: Generator, people: Integers) -> Integers:
        return self._first_visit[people] + _two_of(rng, self._beats.visits_per_person[people])

    def _views(self, rng: Generator, people: Integers) -> Floats:
        visits = self._visits(rng, people)
        counts = self._beats.beats_per_visit[visits]
        beats = np.where(visits[0] == visits[1], _two_of(rng, counts[0]), rng.integers(counts))
        return augment.from_baseline(self._beats.shapes[self._first_beat[visits] + beats].astype(np.float64))


def _two_of(rng: Generator, counts: Integers) -> Integers:
    """Two indices below each count, different where that is possible."""
    first = rng.integers(counts)
    return np.stack([first, (first + 1 + rng.integers(np.maximum(counts - 1, 1))) % counts])
