"""Drawing augmented genuine pairs."""

from enum import IntEnum
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_auth.model.front_ends import beat_channels, standardised
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Beats, Integers
from edge_auth_train.keyed_cnn import augment


class Source(IntEnum):
    """Where a pair comes from. The people of one source are as alike as those who share a sensor."""

    INVENTED = 0  # blended from people who came back to a finger sensor
    LEAD_I = 1  # patients who came back
    OTHER_LEAD = 2  # their other limb leads, each as one more person
    ONE_VISIT = 3  # the many who came once show how people differ


_SHARES = np.array([0.47, 0.2, 0.15, 0.18])
# Of the change between visits that is added. A pair that has real change needs less.
_STRENGTHS = np.array([0.8, 0.45, 0.45, 1.0])
_SAME_HEART = 0.85  # two visits of a patient that correlate less show an illness, and teach nothing
_BORROWED_CHANGE = 0.7
_SAME_SENSOR_MARGIN = 0.03
_COHORT_OF_A_SET, _AVERAGED = 288, 24


class Batch(NamedTuple):
    inputs: NDArray[np.float32]  # rows i and i + pairs are of one person
    people: Integers
    margins: NDArray[np.float32]  # how much further apart each two rows should be, if they are two people


class Batches:
    def __init__(self, beats: Beats) -> None:
        self._beats = beats
        self._first_beat = np.cumsum(beats.beats_per_visit) - beats.beats_per_visit
        self._visit_means = np.add.reduceat(beats.shapes, self._first_beat) / beats.beats_per_visit[:, None]
        self._person_of_visit = np.repeat(np.arange(len(beats.leads)), beats.visits_per_person)
        residuals = beats.shapes - np.repeat(self._visit_means, beats.beats_per_visit, axis=0)
        from_fingers = np.repeat(beats.leads[self._person_of_visit] == "", beats.beats_per_visit)
        self._residuals = residuals[from_fingers] if from_fingers.any() else residuals
        self._pairs = self._visit_pairs()

    def draw(self, rng: Generator, pairs: int) -> Batch:
        sources = np.searchsorted(np.cumsum(_SHARES), (np.arange(pairs) + 0.5) / pairs)
        counts = np.bincount(sources, minlength=len(Source))
        visits = np.concatenate([rng.choice(own, count) for own, count in zip(self._pairs, counts, strict=True)]).T
        beats, invented = self._views(rng, visits), counts[Source.INVENTED]
        others = (self._views(rng, rng.choice(self._pairs[Source.INVENTED], invented).T) for _ in range(2))
        beats[:, :invented] = augment.new_people(rng, beats[:, :invented], *others)

        strength = _STRENGTHS[sources, None]
        beats = standardised(augment.new_visit(rng, beats, strength))
        # Somebody else's real change between visits, and real noise.
        change = np.diff(self._visit_means[rng.choice(self._pairs[Source.INVENTED], (2, pairs))], axis=2)[:, :, 0]
        beats += _BORROWED_CHANGE * strength * rng.standard_normal((2, pairs, 1)) * change
        beats += rng.standard_normal((2, pairs, 1)) * rng.choice(self._residuals, (2, pairs))
        beats += augment.hiss(rng, (2, pairs))
        beats = augment.new_sensor(rng, beats)

        people, sources = np.tile(self._beats.bodies[self._person_of_visit[visits[0]]], 2), np.tile(sources, 2)
        margins = _SAME_SENSOR_MARGIN * np.outer(sources == Source.INVENTED, sources == Source.INVENTED)
        inputs = beat_channels(beats.reshape(2 * pairs, -1)).astype(np.float32)
        return Batch(inputs, people, margins.astype(np.float32))

    def cohort(self, rng: Generator) -> NDArray[np.float32]:
        """Network inputs, as (set, member, time, channel): real visits of each data set, then averages of such visits.

        An average beat is what a signal generator would play. Invented people spread too evenly to be of use here.
        """
        visits = [np.unique(self._pairs[source]) for source in (Source.INVENTED, Source.LEAD_I, Source.ONE_VISIT)]
        real = self._visit_means[[np.resize(rng.permutation(own), _COHORT_OF_A_SET) for own in visits]]
        crowds = [rng.choice(visits[at % len(visits)], _AVERAGED) for at in range(_COHORT_OF_A_SET)]
        averages = self._visit_means[crowds].mean(axis=1)
        return beat_channels(np.concatenate([real, averages[None]]).astype(np.float64)).astype(np.float32)

    def _visit_pairs(self) -> list[Integers]:
        """For each source, (pair, 2). Everybody counts about equally. An empty source borrows from all the others."""
        beats, found = self._beats, [list[tuple[int, int]]() for _ in Source]
        centred = self._visit_means - self._visit_means.mean(axis=1, keepdims=True)
        unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        ends = np.cumsum(beats.visits_per_person).tolist()
        for lead, count, end in zip(beats.leads.tolist(), beats.visits_per_person.tolist(), ends, strict=True):
            own = list(permutations(range(end - count, end), 2))
            if not lead and own:
                found[Source.INVENTED] += own * max(1, 6 // len(own))
            elif not lead:
                found[Source.ONE_VISIT].append((end - 1, end - 1))
            else:
                alike = [pair for pair in own if unit[pair[0]] @ unit[pair[1]] > _SAME_HEART]
                found[Source.LEAD_I if lead == "I" else Source.OTHER_LEAD] += alike[:: max(1, count // 2)]
        everybody = [pair for own in found for pair in own] or [(at, at) for at in range(len(self._visit_means))]
        return [np.array(own or everybody) for own in found]

    def _views(self, rng: Generator, visits: Integers) -> Floats:
        """One beat of each of (2, pairs) visits, and two different ones where the visit is the same."""
        counts = self._beats.beats_per_visit[visits]
        first, second = rng.integers(counts)
        second = np.where(visits[0] == visits[1], (first + 1 + rng.integers(counts[0] - 1)) % counts[0], second)
        return augment.from_baseline(self._beats.shapes[self._first_beat[visits] + [first, second]].astype(np.float64))
