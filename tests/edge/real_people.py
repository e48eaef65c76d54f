"""Heartprint's people who were not trained on: 30 s of a first visit, and the 15 s recordings of a second."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from edge_auth.capture.attempt import Attempt
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.template import KEY_BYTES, make_template
from edge_auth.model.bundle import default_bundle
from edge_auth_bridge.recording import Recording
from edge_auth_train.evaluation.protocol import read_protocol


class Person(NamedTuple):
    name: str
    visit: list[Recording]
    later: list[Recording]


@cache
def everybody(data, protocol="weeks-15s"):
    found = read_protocol(Path(protocol), data)
    return [
        Person(name, [cut.read() for cut in visits[0]], [cut.read() for cut in found.probes if cut.subject == name])
        for name, visits in found.visits.items()
    ]


def verdict(person, probe, bundle=None):
    """As a store would decide that holds this person alone."""
    bundle = bundle or default_bundle()
    template = make_template(bundle, beat_set_of(bundle, person.visit), bytes(KEY_BYTES))
    attempt = Attempt(Gallery({person.name: [template]}, {bundle.id: bundle}))
    return attempt.feed(probe) or attempt.finish()


def steady(data, bundle=None):
    """Those whose later recordings are all strong matches, so that no test of the plumbing rests on a close call."""
    return (
        person
        for person in everybody(data)
        if len(person.later) > 1 and all(verdict(person, probe, bundle).visit for probe in person.later)
    )


def unlike(data, person, bundle=None):
    """Those whom nobody would take for this person."""
    for other in everybody(data):
        verdicts = (verdict(person, probe, bundle) for probe in other.later)
        if len(other.later) > 1 and not any(each.accepted or each.near_miss for each in verdicts):
            yield other


@pytest.fixture(scope="session")
def owner(data):
    return next(steady(data))


@pytest.fixture(scope="session")
def stranger(data, owner):
    return next(unlike(data, owner))
