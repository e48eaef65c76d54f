"""Real people through the running service, against the same probes fed straight to an Attempt.

EDGE_AUTH_FULL=1 takes every probe of `weeks-15s`, with its own badge and with those of five other people.
"""

import os
import random
import shutil
import time
from contextlib import suppress
from math import ceil

import pytest

from edge_auth import EdgeAuth, Recording
from edge_auth.capture.attempt import Attempt
from edge_auth.door.sensor import READ_S
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.template import Template
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth.store.location import DATABASE_FILE
from edge_auth_train.evaluation.protocol import read_protocol
from tests.edge.door.rig import ENDINGS, Rig
from tests.edge.door.waiting import PATIENCE_S

IS_FULL = bool(os.environ.get("EDGE_AUTH_FULL"))
PROBE_STEP, IMPOSTOR_CLAIMS = (1, 5) if IS_FULL else (29, 1)
# One gain for everybody, as on a real board. It fills the converter with all but the highest of Heartprint's beats.
FULL_SCALE, COUNTS_AT_FULL_SCALE = 30, 2046


def in_counts(recording):
    return Recording(recording.samples * (COUNTS_AT_FULL_SCALE / FULL_SCALE), recording.rate_hz)


def enrol_all(folder, enrolments):
    """Return the gallery of each person, made of the templates that the service will use.

    Whoever cannot be enrolled has none, and all their probes count as refused.
    """
    bundle, galleries = default_bundle(), {}
    for name, recordings in enrolments.items():
        with suppress(UnusableSignalError):
            EdgeAuth(folder).enroll(name, recordings, badge=name)
    with MemberList.open(folder) as members:
        for member in members.everyone().members:
            own = {member.name: [Template.from_bytes(data) for data in members.templates(member)]}
            margins = {member.name: member.standing.margin}
            galleries[member.name] = Gallery(own, {bundle.id: bundle}, site=members.site(), margins=margins)
    return galleries


def decide_directly(gallery, probe):
    attempt = Attempt(gallery)
    try:
        verdicts = (attempt.feed(probe.cut(step * READ_S, READ_S)) for step in range(ceil(probe.seconds / READ_S)))
        return (next(filter(None, verdicts), None) or attempt.finish()).accepted
    except UnusableSignalError:
        return False


def decide_at_the_door(rig, name, probe):
    rig.show_badge(name)
    time.sleep(0.05)
    rig.sensor.play(probe)
    ending = rig.expect(*ENDINGS)
    rig.sensor.play(None)
    assert ending.startswith(("unlocked", "rejected", "try_again", "refused: unknown badge"))
    if not ending.startswith("unlocked"):
        assert rig.relay.next_order(0.15) is None
        return False
    assert [rig.relay.next_order(PATIENCE_S) for _ in range(2)] == [True, False]
    return True


@pytest.mark.timeout(3600)
def test_the_service_decides_as_an_attempt_does(shared, data, tmp_path):
    protocol = read_protocol(shared / "data/protocols/weeks-15s.csv", data)
    enrolments = {subject: [in_counts(cut.read()) for cut in visit] for subject, (visit,) in protocol.visits.items()}
    galleries = enrol_all(tmp_path / "store", enrolments)
    enrolled = shutil.copy(tmp_path / "store" / DATABASE_FILE, tmp_path / "enrolled")
    others = random.Random(0)
    results = []
    with Rig(tmp_path, tmp_path / "store", speed=15, loop=False, full_scale=FULL_SCALE) as rig:
        rig.write_config(unlock_s=0.1)
        rig.start()
        for cut in protocol.probes[::PROBE_STEP]:
            subject, probe = cut.subject, cut.read()
            for name in [subject, *others.sample(sorted(galleries.keys() - {subject}), IMPOSTOR_CLAIMS)]:
                # Each claim meets the store as enrolled: no lockout, and no visit learned from an earlier probe.
                shutil.copy(enrolled, tmp_path / "store" / DATABASE_FILE)
                EdgeAuth(tmp_path / "store").restore()
                door = decide_at_the_door(rig, name, probe)
                direct = name in galleries and decide_directly(galleries[name], in_counts(probe))
                results.append((name == subject, door, direct))

    print(f"\nenrolled: {len(galleries)} of {len(enrolments)} people")
    genuine, impostors = ([result for result in results if result[0] is kind] for kind in (True, False))
    for column, path in ((1, "service"), (2, "direct")):
        refused, let_in = sum(not result[column] for result in genuine), sum(result[column] for result in impostors)
        print(
            f"{path}: FNMR {refused / len(genuine):.1%} ({refused} of {len(genuine)}), "
            f"FMR {let_in / len(impostors):.2%} ({let_in} of {len(impostors)})"
        )
    # The sensor's converter and the timing of the decision points may tip a borderline probe.
    differing = sum(door != direct for _, door, direct in results)
    print(f"decisions that differ: {differing} of {len(results)}")
    assert differing <= 2 + 0.02 * len(results)
    assert any(door for _, door, _ in genuine)
