"""Simulated people whom any working model tells apart. They prove the plumbing, not the accuracy."""

from functools import cache

from edge_auth.capture.enrolment import beat_set_of
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import make_template
from edge_auth.members.changes import enrol
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth_bridge.simulator.person import simulate

BADGE = "4711"
PIN = "492817"


@cache
def alice():
    return simulate(1, seconds=30)


@cache
def stranger():
    """The least like Alice of a few."""
    bundle = default_bundle()
    matcher = Matcher(bundle, [[make_template(bundle, visit_of(alice()))]])
    candidates = [simulate(person, seconds=30) for person in range(2, 8)]
    return max(candidates, key=lambda recording: matcher.distances(visit_of(recording))[0])


@cache
def visit_of(recording):
    return beat_set_of(default_bundle(), [recording])


def store_with_alice(folder):
    with MemberList.create(folder, None) as members:
        enrol(members, "alice", default_bundle(), visit_of(alice()), badge=BADGE)
    return folder
