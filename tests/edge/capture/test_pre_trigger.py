from pathlib import Path

import numpy as np

from edge_auth.capture.attempt import Attempt
from edge_auth.capture.pre_trigger import PRE_TRIGGER_S
from edge_auth.matching.gallery import Gallery
from edge_auth_train.evaluation import checks, scoring
from edge_auth_train.evaluation.protocol import read_protocol
from tests.edge.capture.test_attempt import BUNDLE, OWNER, STRANGER, gallery, live


def seconds_to_decide(attempt, signal):
    return next(count / 10 for count, chunk in enumerate(scoring.live_chunks(signal), 1) if attempt.feed(chunk))


def test_a_real_touch_from_before_the_badge_often_decides_sooner(data):
    weeks = read_protocol(Path("weeks-15s"), data)
    people = dict(zip(weeks.subjects, scoring.bind(BUNDLE, scoring.enrol(BUNDLE, weeks)), strict=True))
    gains = []
    for probe in weeks.probes[::3]:
        own, signal = Gallery({"owner": people[probe.subject]}, {BUNDLE.id: BUNDLE}), probe.read()
        later = signal.cut(PRE_TRIGGER_S, 15)
        early, plain = Attempt(own, signal.cut(0, PRE_TRIGGER_S)), Attempt(own)
        if live(plain, later):
            gains.append(seconds_to_decide(Attempt(own), later) - seconds_to_decide(early, later))
    assert min(gains) == 0
    assert np.mean(np.array(gains) > 0) > 0.3


def test_the_owners_touch_before_the_badge_lets_no_more_strangers_in(data):
    spliced, plain = checks.splice_acceptances(BUNDLE, read_protocol(Path("weeks-15s"), data))
    assert len(spliced) > 700
    assert spliced == plain


def test_the_signal_after_the_badge_must_match_by_itself(monkeypatch):
    """Even where the seam between two people goes unnoticed, and the owner's beats carry the average."""
    from edge_auth.signal.analysis import analyse

    monkeypatch.setattr("edge_auth.capture.attempt.as_one_touch", lambda earlier, later: analyse(earlier))
    assert not live(Attempt(gallery(1), OWNER.cut(0, 3)), STRANGER).accepted
    assert seconds_to_decide(Attempt(gallery(1), OWNER.cut(0, 3)), OWNER.cut(3, 10)) == 2
