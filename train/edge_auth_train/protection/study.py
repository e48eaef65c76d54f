"""The people of a protocol, as the measures and attacks need them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from edge_auth.capture.windows import row_or_problem, windows
from edge_auth.errors import UsageError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.template import KEY_BYTES, embed, expand_keys
from edge_auth.model.bundle import Bundle
from edge_auth.model.front_ends import MEAN_BEAT, rate_corrected, standardised
from edge_auth.model.polar import Features
from edge_auth.model.thresholds import DEFAULT_FMR
from edge_auth.signal.int8 import Int8s
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.evaluation import scoring
from edge_auth_train.evaluation.protocol import Cut, Protocol

FEWEST_PEOPLE = 4
# These keep the attacks within minutes, whatever the protocol's size.
MOST_PEOPLE = 80
MOST_PROBES = 1200


@dataclass(frozen=True, eq=False)
class Study:
    """Each person's first enrolled visit, and their probes."""

    bundle: Bundle
    enrolled: list[BeatSet]
    beats: list[Floats]  # for each person, the mean beat of every window of that visit
    probes: list[BeatSet]
    owners: Integers  # of the probes
    refused_owners: Integers  # of the probes that the device refused
    unenrolled_owners: (
        Integers  # of the probes of those with too little usable signal to enrol, numbered after the rest
    )

    @property
    def people(self) -> int:
        return len(self.enrolled)

    @property
    def threshold(self) -> float:
        return self.bundle.thresholds.at(DEFAULT_FMR)

    @property
    def hamming_threshold(self) -> float:
        """The largest share of differing bits that can be accepted."""
        normalisation = self.bundle.normalisation
        return normalisation.widest_hamming(self.threshold) if normalisation else self.threshold

    def halves(self) -> Iterator[tuple[Integers, Integers]]:
        """Those whom an attacker learns from, and the victims; then the other way round."""
        # Ordered by their number of probes, so that both halves have people who came back.
        order = np.argsort(np.bincount(self.owners, minlength=self.people), kind="stable")
        yield order[0::2], order[1::2]
        yield order[1::2], order[0::2]

    def draw_keys(self, rng: Generator, count: int) -> Int8s:
        return expand_keys(self.bundle, [rng.bytes(KEY_BYTES) for _ in range(count)])

    def features(self, samples: list[BeatSet], keys: Int8s) -> Features:
        """(sample, key, feature): all under the same keys."""
        return np.array([embed(self.bundle, sample, keys)[0] for sample in samples])

    def fresh_features(self, rng: Generator, samples: list[BeatSet], draws: int) -> Features:
        """(sample, draw, feature): no key is used twice."""
        return np.array([embed(self.bundle, sample, self.draw_keys(rng, draws))[0] for sample in samples])


def prepare(bundle: Bundle, protocol: Protocol) -> Study:
    visits = {subject: own[:1] for subject, own in list(protocol.visits.items())[:MOST_PEOPLE]}
    # The device asks someone whose enrolment disagrees with itself to try again. Here they stay in, as hard cases.
    lenient = replace(bundle, thresholds=replace(bundle.thresholds, same_capture=1.0))
    samples = {name: own[0] for name, own in scoring.enrol(lenient, Protocol("", visits, [])).items() if own}
    probes, owners, refused, unenrolled = [], [], [], []
    for person, name in enumerate(sorted(visits, key=lambda name: name not in samples)):
        for cut in [cut for cut in protocol.probes if cut.subject == name][: MOST_PROBES // len(visits)]:
            if name not in samples:
                unenrolled.append(person)
            elif sample := scoring.last_beat_set(bundle, cut.read()):
                probes.append(sample)
                owners.append(person)
            else:
                refused.append(person)
    if len(set(owners)) < FEWEST_PEOPLE:
        raise UsageError(
            f"The report needs at least {FEWEST_PEOPLE} people who can be enrolled and have a usable probe, so that "
            f"attackers learn from some and are tested on others; {protocol.name} has {len(set(owners))}. Add people."
        )
    beats = [_beats(visits[name][0]) for name in samples]
    return Study(
        bundle,
        list(samples.values()),
        beats,
        probes,
        *(np.array(each, np.intp) for each in (owners, refused, unenrolled)),
    )


def _beats(cuts: list[Cut]) -> Floats:
    rows = (row_or_problem(MEAN_BEAT, window) for cut in cuts for window in windows(cut.read()))
    return standardised(np.array([rate_corrected(row) for row in rows if not isinstance(row, Problem)]))
