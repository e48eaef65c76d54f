"""Every probe against every subject, under that subject's key, through the int8 network and the bits."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from edge_auth.capture.decision_points import DecisionPoint, DecisionPoints
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import KEY_BYTES, Template, make_template
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR, Thresholds
from edge_auth.text import not_a_formula
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_train.evaluation.metrics import eer
from edge_auth_train.evaluation.protocol import Protocol

_LIVE_CHUNK_S = 0.1


@dataclass(frozen=True, eq=False)
class Compared:
    """One look at a probe."""

    look: DecisionPoint
    distances: Floats  # to each subject; infinite where enrolment failed


@dataclass(frozen=True, eq=False)
class Scores:
    """All are (probe, subject)."""

    distance: Floats  # at the last look; infinite for a refused probe or a failed enrolment
    accepted: NDArray[np.bool_]
    contact_s: Floats  # until the decision

    def rates(self, mated: NDArray[np.bool_]) -> dict[str, float]:
        """In percent. Without impostors there is no FMR."""
        rates = {"refused": np.isinf(self.distance[mated]).mean(), "fnmr": 1 - self.accepted[mated].mean()}
        if not mated.all():
            rates |= {"fmr": self.accepted[~mated].mean(), "eer": eer(self.distance[mated], self.distance[~mated])}
        return {name: 100 * float(rate) for name, rate in rates.items()}


def enrol(bundle: Bundle, protocol: Protocol) -> dict[str, list[BeatSet]]:
    """One sample for each visit that the device would accept."""
    samples: dict[str, list[BeatSet]] = {}
    for subject, visits in protocol.visits.items():
        samples[subject] = []
        for cuts in visits:
            with suppress(UnusableSignalError):
                samples[subject].append(beat_set_of(bundle, [cut.read() for cut in cuts]))
    return samples


def bind(bundle: Bundle, samples: Mapping[str, Sequence[BeatSet]], seed: int = 0) -> list[list[Template]]:
    """Each template has its own key, as on the device; here the keys are seeded, so that a figure repeats."""
    rng = np.random.default_rng(seed)
    return [[make_template(bundle, sample, rng.bytes(KEY_BYTES)) for sample in own] for own in samples.values()]


def live_chunks(probe: Recording) -> Iterator[Recording]:
    step = round(_LIVE_CHUNK_S * probe.rate_hz) or 1
    return (Recording(probe.samples[at : at + step], probe.rate_hz) for at in range(0, len(probe.samples), step))


def looks_at(probe: Recording, *, live: bool = False) -> list[DecisionPoint]:
    """As `verify` takes them from a file or, when live, from a sensor."""
    looks = DecisionPoints()
    chunks = live_chunks(probe) if live else [probe]
    return [look for chunk in chunks for look in looks.feed(chunk)] + list(looks.finish())


def compare(
    bundle: Bundle, people: Sequence[Sequence[Template]], probes: Iterable[list[DecisionPoint]]
) -> Iterator[list[Compared]]:
    enrolled = np.array([bool(templates) for templates in people])
    matcher = Matcher(bundle, [templates for templates in people if templates]) if enrolled.any() else None
    for looks in probes:
        compared: list[Compared] = []
        for look in looks:
            if compared and compared[-1].look.recording is look.recording:
                compared.append(Compared(look, compared[-1].distances))
            elif matcher and (sample := look.sample(bundle.front_end)):
                compared.append(Compared(look, np.full(len(people), np.inf)))
                compared[-1].distances[enrolled] = matcher.distances(sample)
        yield compared


def decide(thresholds: Thresholds, probes: Iterable[list[Compared]], subjects: int, fmr: float) -> Scores:
    """What `Attempt` decides, for all claims at once."""
    threshold, rows = thresholds.at(fmr), []
    for looks in probes:
        accepted, contact_s = np.zeros(subjects, bool), np.full(subjects, np.nan)
        for each in looks:
            accept, give_up = each.look.margins(thresholds)
            excess, undecided = each.distances - threshold, np.isnan(contact_s)
            accepted |= undecided & (excess <= accept)
            contact_s[undecided & ((excess <= accept) | (excess > give_up))] = each.look.contact_s
        rows.append((looks[-1].distances if looks else np.full(subjects, np.inf), accepted, contact_s))
    return Scores(*map(np.array, zip(*rows, strict=True)))


def score(bundle: Bundle, protocol: Protocol, *, live: bool = False, fmr: float = DEFAULT_FMR, seed: int = 0) -> Scores:
    people = bind(bundle, enrol(bundle, protocol), seed)
    probes = (looks_at(probe.read(), live=live) for probe in protocol.probes)
    return decide(bundle.thresholds, compare(bundle, people, probes), len(people), fmr)


def write_scores(file: TextIO, protocol: Protocol, scores: Scores) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["probe", "claimed", "distance", "accepted"])
    names = [not_a_formula(name) for name in protocol.subjects]
    for probe, (distances, accepted) in enumerate(zip(scores.distance.tolist(), scores.accepted.tolist(), strict=True)):
        writer.writerows(
            (probe, name, f"{distance:.6f}" if distance < np.inf else "", int(yes))
            for name, distance, yes in zip(names, distances, accepted, strict=True)
        )
