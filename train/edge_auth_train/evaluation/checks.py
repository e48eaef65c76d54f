"""The checks around a comparison, measured on real people: the quality gate, enrolment, and signal from before a badge.

Each function gives, for each case, who it is of and whether it was refused or let in.
"""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from edge_auth.capture.attempt import Attempt
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.capture.pre_trigger import PRE_TRIGGER_S
from edge_auth.doctor.checkup import examine
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.matcher import Matcher
from edge_auth.model.bundle import Bundle
from edge_auth_bridge.files import read_recording
from edge_auth_bridge.recording import Recording, join
from edge_auth_train.data import public
from edge_auth_train.evaluation import scoring
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.gate.examples import HELD_OUT_FOLDS

Cases = list[tuple[str, bool]]

_BADGE_AT_S, _GAP_S = 5.0, 0.3


def gate_refusals(data: Path) -> Iterator[tuple[str, Cases]]:
    """Only of people and noise that the gate was not trained on."""
    fingers = [(entry.subject, entry.read()) for entry in public.heartprint(data, "dev")]
    yield "Heartprint, 5 s", [(who, _is_refused(whole.cut(at, 5))) for who, whole in fingers for at in (0, 5, 9.98)]
    headers = sorted(data.glob("ecg-id/*/*.hea"))
    yield "ECG-ID, 5 s", [(path.parent.name, _is_refused(read_recording(path).cut(10, 5))) for path in headers]
    dev = public.people("ptb-xl", "dev")
    clinic = [
        (record, _is_refused(read_recording(record.path, channel="I")))
        for record in public.clinical_records(data)
        if record.fold in HELD_OUT_FOLDS or record.patient in dev
    ]
    yield "PTB-XL, lead I, 10 s", [(record.patient, refused) for record, refused in clinic]
    for rhythm in ("atrial fibrillation", "pacemaker"):
        yield f"PTB-XL, {rhythm}", [(record.patient, refused) for record, refused in clinic if record.rhythm == rhythm]
    for name, kind in zip(public.NOISES, ("muscle noise", "electrode motion", "baseline wander"), strict=True):
        noise = public.noise(data, name)
        yield f"NSTDB {kind} alone, 5 s", [(str(at), _is_refused(noise.cut(at, 5))) for at in range(0, 600, 5)]


def two_people_refusals(bundle: Bundle, protocol: Protocol) -> Cases:
    """Enrolments that are half one subject and half another."""
    halves = {subject: visits[0][0].read() for subject, visits in protocol.visits.items()}
    return [(one, _is_unusable(bundle, [halves[one], halves[other]])) for one, other in combinations(halves, 2)]


def added_visit_refusals(bundle: Bundle, protocol: Protocol) -> tuple[Cases, Cases]:
    """Of owners and of strangers. The visit that is added is all of one subject's probes, up to 30 s."""
    people = scoring.bind(bundle, scoring.enrol(bundle, protocol))
    names = [name for name, own in zip(protocol.subjects, people, strict=True) if own]
    matcher, owners, strangers = Matcher(bundle, [own for own in people if own]), Cases(), Cases()
    for name in names:
        recordings = [probe.read() for probe in protocol.probes if probe.subject == name]
        visit = recordings[: 1 + int(np.searchsorted(np.cumsum([each.seconds for each in recordings]), 29.5))]
        if visit and not _is_unusable(bundle, visit):
            refused = matcher.distances(beat_set_of(bundle, visit)) > bundle.thresholds.same_person
            for claimed, no in zip(names, refused.tolist(), strict=True):
                (owners if claimed == name else strangers).append((name, no))
    return owners, strangers


def splice_acceptances(bundle: Bundle, protocol: Protocol) -> tuple[Cases, Cases]:
    """A stranger's fingers after the badge: with the owner's before it and an unreported gap, and with none before."""
    people = dict(zip(protocol.subjects, scoring.bind(bundle, scoring.enrol(bundle, protocol)), strict=True))
    spliced, plain = Cases(), Cases()
    for at, own in enumerate(protocol.probes):
        if not people[own.subject]:
            continue
        gallery = Gallery({own.subject: people[own.subject]}, {bundle.id: bundle})
        touch = own.read().cut(_BADGE_AT_S - PRE_TRIGGER_S, PRE_TRIGGER_S - _GAP_S)
        gap = Recording(np.full(round(_GAP_S * touch.rate_hz), np.median(touch.samples)), touch.rate_hz)
        for other in (protocol.probes[(at - back) % len(protocol.probes)] for back in range(10, 60, 10)):
            if other.subject != own.subject:
                later = other.read().cut(_BADGE_AT_S, 10)
                spliced.append((other.subject, _is_accepted(Attempt(gallery, join([touch, gap])), later)))
                plain.append((other.subject, _is_accepted(Attempt(gallery), later)))
    return spliced, plain


def _is_refused(recording: Recording) -> bool:
    return not examine(recording).usable


def _is_unusable(bundle: Bundle, recordings: list[Recording]) -> bool:
    try:
        beat_set_of(bundle, recordings)
    except UnusableSignalError:
        return True
    return False


def _is_accepted(attempt: Attempt, signal: Recording) -> bool:
    try:
        return (next(filter(None, map(attempt.feed, scoring.live_chunks(signal))), None) or attempt.finish()).accepted
    except UnusableSignalError:
        return False
