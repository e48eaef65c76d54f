"""Every probe against every subject, under that subject's key, through the int8 network and the bits.

A protocol's subjects are the members of one site, whose threshold follows them as on the device. A real impostor is no
member, so each impostor's claims are decided by a site that never enrolled them.
"""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from edge_auth.capture.decision_points import DecisionPoint, DecisionPoints
from edge_auth.capture.enrolment import beat_set_of, typical_window
from edge_auth.errors import UnusableSignalError
from edge_auth.matching import peers
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import KEY_BYTES, Template, make_template
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR, Thresholds
from edge_auth.text import not_a_formula
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_train.evaluation.metrics import eer
from edge_auth_train.evaluation.protocol import Protocol

Mask = NDArray[np.bool_]

_LIVE_CHUNK_S = 0.1
_SITES = 5  # each lacks another fifth of the subjects


@dataclass(frozen=True, eq=False)
class Compared:
    """One decision point of a probe."""

    point: DecisionPoint
    distances: Floats  # to each subject; infinite where enrolment failed


@dataclass(frozen=True, eq=False)
class Scores:
    """All are (probe, subject)."""

    distance: Floats  # at the last decision point; infinite for a refused probe or a failed enrolment
    accepted: Mask
    contact_s: Floats  # until the decision

    def rates(self, mated: Mask) -> dict[str, float]:
        """In percent. Without impostors there is no FMR."""
        rates = {"refused": np.isinf(self.distance[mated]).mean(), "fnmr": 1 - self.accepted[mated].mean()}
        if not mated.all():
            rates |= {"fmr": self.accepted[~mated].mean(), "eer": eer(self.distance[mated], self.distance[~mated])}
        return {name: 100 * float(rate) for name, rate in rates.items()}


@dataclass(frozen=True, eq=False)
class Replay:
    """All the distances of a protocol. No threshold has been applied to them yet."""

    mated: Mask
    people: list[list[Template]]
    probes: list[list[Compared]]
    between_members: Floats | None  # (newcomer, member); None where each is alone in their store

    def scores(self, thresholds: Thresholds, fmr: float = DEFAULT_FMR) -> Scores:
        return decide(thresholds, self.probes, self.margins(thresholds, fmr), fmr)

    def margins(self, thresholds: Thresholds, fmr: float) -> Floats:
        """(probe, subject): what the site asks beyond the threshold."""
        if self.between_members is None:
            return np.zeros(self.mated.shape)
        fifths = np.arange(len(self.people)) % _SITES
        by_site = np.array(
            [site_margins(thresholds, self.people, self.between_members, fifths != site, fmr) for site in range(_SITES)]
        )
        # A claim needs a site that has its subject, and one that lacks the impostor. Where a site cannot do both, the
        # subject joins that site last.
        owners = fifths[self.mated.argmax(axis=1)]
        return np.asarray(np.where(self.mated, by_site[(owners + 1) % _SITES], by_site[owners]))


def replay(bundle: Bundle, protocol: Protocol, *, live: bool = False, alone: bool = False, seed: int = 0) -> Replay:
    """With `alone`, each subject is the only member of a store, as its very first is."""
    points = (decision_points(bundle, probe.read(), live=live) for probe in protocol.probes)
    return replay_points(bundle, enrol(bundle, protocol), points, protocol.mated, alone=alone, seed=seed)


def replay_points(
    bundle: Bundle,
    beat_sets: Mapping[str, Sequence[BeatSet]],
    probes: Iterable[list[DecisionPoint]],
    mated: Mask,
    *,
    alone: bool = False,
    seed: int = 0,
) -> Replay:
    people = bind(bundle, beat_sets, seed)
    heights = [] if alone else [(peers.sensor_of(own[0]), own[0].height) for own in people if own]
    site = peers.SiteCalibration(heights_differ=peers.where_heights_differ(heights))
    between = None
    if not alone:
        distances = _Distances(bundle, people, site)
        between = np.array(
            [
                distances(typical_window(bundle, own[0])) + own[0].margin if own else distances(None)
                for own in beat_sets.values()
            ]
        )
    return Replay(mated, people, list(compare(bundle, people, probes, site)), between)


def score(
    bundle: Bundle,
    protocol: Protocol,
    *,
    live: bool = False,
    alone: bool = False,
    fmr: float = DEFAULT_FMR,
    seed: int = 0,
) -> Scores:
    return replay(bundle, protocol, live=live, alone=alone, seed=seed).scores(bundle.thresholds, fmr)


def enrol(bundle: Bundle, protocol: Protocol) -> dict[str, list[BeatSet]]:
    """One beat set for each visit that the device would accept."""
    beat_sets: dict[str, list[BeatSet]] = {}
    for subject, visits in protocol.visits.items():
        beat_sets[subject] = []
        for cuts in visits:
            with suppress(UnusableSignalError):
                beat_sets[subject].append(beat_set_of(bundle, [cut.read() for cut in cuts]))
    return beat_sets


def bind(bundle: Bundle, beat_sets: Mapping[str, Sequence[BeatSet]], seed: int = 0) -> list[list[Template]]:
    """Each template has its own key, as on the device; here the keys are seeded, so that a figure repeats."""
    rng = np.random.default_rng(seed)
    return [[make_template(bundle, visit, rng.bytes(KEY_BYTES)) for visit in own] for own in beat_sets.values()]


def site_margins(
    thresholds: Thresholds, people: Sequence[Sequence[Template]], between: Floats, members: Mask, fmr: float
) -> Floats:
    """Enrol the members in turn, as the device does. Each of the others gets the margin that they would on joining."""
    own, present, pairs = np.zeros(len(between)), list[int](), dict[str, tuple[int, int]]()
    sensors = [peers.sensor_of(templates[0]) if templates else peers.UNKNOWN_SENSOR for templates in people]
    for newcomer in np.argsort(~members, kind="stable").tolist():
        if not np.isfinite(between[newcomer]).any():
            continue
        found = peers.review(thresholds, between[newcomer, present], sensors[newcomer], (sensors[at] for at in present))
        own[newcomer] = np.inf if found.hopeless else found.margin
        if members[newcomer] and found.shared_fault:
            alike = [present[at] for at in found.passes_for]
            own[alike] = np.maximum(own[alike], found.margin)
        if members[newcomer] and not found.hopeless:
            present.append(newcomer)
            compared, near = pairs.get(sensors[newcomer], (0, 0))
            pairs[sensors[newcomer]] = compared + found.compared, near + found.near
    site = peers.SiteCalibration(pairs)
    shared = [site.margin(thresholds, templates, fmr) if templates else 0.0 for templates in people]
    return np.asarray(own * thresholds.at(DEFAULT_FMR) + shared)


def live_chunks(probe: Recording) -> Iterator[Recording]:
    step = round(_LIVE_CHUNK_S * probe.rate_hz) or 1
    return (Recording(probe.samples[at : at + step], probe.rate_hz) for at in range(0, len(probe.samples), step))


def decision_points(bundle: Bundle, probe: Recording, *, live: bool = False) -> list[DecisionPoint]:
    """As `verify` takes them from a file or, when live, from a sensor."""
    points = DecisionPoints(bundle.decision_points_s)
    chunks = live_chunks(probe) if live else [probe]
    return [point for chunk in chunks for point in points.feed(chunk)] + list(points.finish())


def last_beat_set(bundle: Bundle, probe: Recording) -> BeatSet | None:
    """What `verify` compares of a file; None if it refuses it."""
    points = decision_points(bundle, probe)
    return points[-1].beat_set(bundle.front_end) if points else None


def compare(
    bundle: Bundle,
    people: Sequence[Sequence[Template]],
    probes: Iterable[list[DecisionPoint]],
    site: peers.SiteCalibration | None = None,
) -> Iterator[list[Compared]]:
    distances = _Distances(bundle, people, site or peers.SiteCalibration())
    for points in probes:
        compared: list[Compared] = []
        for point in points:
            if compared and compared[-1].point.recording is point.recording:
                compared.append(Compared(point, compared[-1].distances))
            elif beat_set := point.beat_set(bundle.front_end):
                compared.append(Compared(point, distances(beat_set)))
        yield compared


def decide(thresholds: Thresholds, probes: Iterable[list[Compared]], margins: Floats, fmr: float) -> Scores:
    """What `Attempt` decides, for all claims at once. `margins` is (probe, subject)."""
    threshold, rows = thresholds.at(fmr), []
    for points, margin in zip(probes, margins, strict=True):
        accepted, contact_s = np.zeros(len(margin), bool), np.full(len(margin), np.nan)
        for each in points:
            accept, give_up = each.point.margins(thresholds)
            excess, undecided = each.distances + margin - threshold, np.isnan(contact_s)
            accepted |= undecided & (excess <= accept)
            contact_s[undecided & ((excess <= accept) | (excess > give_up))] = each.point.contact_s
        rows.append((margin + (points[-1].distances if points else np.inf), accepted, contact_s))
    return Scores(*map(np.array, zip(*rows, strict=True)))


def write_scores(file: TextIO, protocol: Protocol, scores: Scores) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["probe", "claimed", "distance", "accepted"])
    names = [not_a_formula(name) for name in protocol.subjects]
    for probe, (distances, accepted) in enumerate(zip(scores.distance.tolist(), scores.accepted.tolist(), strict=True)):
        writer.writerows(
            (probe, name, f"{distance:.6f}" if distance < np.inf else "", int(yes))
            for name, distance, yes in zip(names, distances, accepted, strict=True)
        )


class _Distances:
    """From a probe to each subject, some of whom may have failed to enrol."""

    def __init__(self, bundle: Bundle, people: Sequence[Sequence[Template]], site: peers.SiteCalibration) -> None:
        self._enrolled = np.array([bool(templates) for templates in people])
        present = [templates for templates in people if templates]
        use_heights = list(map(site.uses_heights, present))
        self._matcher = Matcher(bundle, present, use_heights=use_heights) if present else None

    def __call__(self, probe: BeatSet | None) -> Floats:
        distances = np.full(len(self._enrolled), np.inf)
        if self._matcher and probe:
            distances[self._enrolled] = self._matcher.distances(probe)
        return distances
