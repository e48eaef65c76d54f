from dataclasses import replace

import numpy as np
import pytest

from edge_auth.capture.attempt import Attempt
from edge_auth.capture.decision_points import PATIENCE_S, DecisionPoints
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.template import make_template
from edge_auth.model.bundle import default_bundle
from edge_auth.signal import analysis
from edge_auth.signal.gate import Kind, Opinion
from edge_auth_bridge.recording import Recording, join
from edge_auth_bridge.simulator.person import simulate
from edge_auth_train.evaluation.scoring import live_chunks

BUNDLE = default_bundle()
OWNER, STRANGER = simulate(1, 20), simulate(2, 20)


def gallery(*people, bundle=BUNDLE, learned=False):
    samples = {str(n): replace(beat_set_of(bundle, [simulate(n, 30)]), learned=learned) for n in people}
    return Gallery({name: [make_template(bundle, sample)] for name, sample in samples.items()}, {bundle.id: bundle})


def live(attempt, *recordings):
    return next(filter(None, map(attempt.feed, live_chunks(join(recordings)))), None)


def untouched(seconds):
    return Recording(np.full(250 * seconds, np.nan), 250)


def noise(seconds):
    return Recording(np.random.default_rng(0).normal(OWNER.samples.mean(), OWNER.samples.std(), 250 * seconds), 250)


def test_clear_cases_are_decided_early_either_way():
    owner, stranger = live(Attempt(gallery(1)), OWNER), live(Attempt(gallery(1)), STRANGER)
    assert (owner.accepted, owner.name, stranger.accepted, stranger.name) == (True, "1", False, None)
    assert owner.contact_s < 4
    assert stranger.contact_s < 10


def test_in_doubt_it_listens_to_the_end_and_no_longer():
    never_sure = replace(BUNDLE.thresholds, contact_s=[0], accept_margins=[9], give_up_margins=[9])
    verdict = live(Attempt(gallery(1, bundle=replace(BUNDLE, thresholds=never_sure))), OWNER)
    assert verdict.accepted
    assert verdict.contact_s == pytest.approx(BUNDLE.decision_points_s[-1], abs=0.01)


@pytest.mark.parametrize("before", [untouched(20), noise(20)])
def test_waiting_for_the_fingers_does_not_use_up_the_attempt(before):
    assert live(Attempt(gallery(1)), before, OWNER).accepted


@pytest.mark.parametrize("signal", [untouched(PATIENCE_S + 1), noise(PATIENCE_S + 1)])
def test_no_usable_signal_ends_by_itself_and_is_no_failure(signal):
    attempt = Attempt(gallery(1))
    with pytest.raises(UnusableSignalError):
        live(attempt, signal)
    assert not attempt.compared


def test_the_hint_asks_for_contact_only_until_there_is_some():
    attempt = Attempt(gallery(1))
    attempt.feed(untouched(1))
    assert "no contact" in attempt.hint
    attempt.feed(OWNER.cut(0, 1))
    assert attempt.hint is None


def test_lifting_the_fingers_after_a_decision_point_ends_the_attempt_with_a_last_one():
    points = DecisionPoints(BUNDLE.decision_points_s)
    taken = [
        point for chunk in live_chunks(join([STRANGER.cut(0, 4), untouched(2), OWNER])) for point in points.feed(chunk)
    ]
    assert [point.last for point in taken] == [False] * (len(taken) - 1) + [True]
    assert taken[-1].contact_s < 5.2
    assert not list(points.finish())


def test_a_file_is_searched_for_its_first_usable_signal():
    assert Attempt(gallery(1)).feed(join([noise(100), untouched(5), OWNER, OWNER])).accepted


def test_identify_names_the_person_and_learns_nothing():
    verdict = live(Attempt(gallery(1, 2, 3)), STRANGER)
    assert (verdict.name, verdict.visit) == ("2", None)


def test_only_a_supervised_template_vouches_for_a_visit():
    assert Attempt(gallery(1)).feed(OWNER).visit.learned
    verdict = Attempt(gallery(1, learned=True)).feed(OWNER)
    assert verdict.accepted
    assert verdict.visit is None


def test_the_decision_points_are_the_bundles():
    attempt = Attempt(gallery(1, bundle=replace(BUNDLE, decision_points_s=(6, 9))))
    assert live(attempt, OWNER).contact_s == pytest.approx(6, abs=0.11)


@pytest.mark.parametrize(("later_odds", "accepted"), [(0.5, False), (5, True)])
def test_after_a_lasting_fault_only_a_sure_window_counts(monkeypatch, later_odds, accepted):
    attempt, odds = Attempt(gallery(1)), iter([-5])
    gate = type("Gate", (), {"judge": lambda _: Opinion(next(odds, later_odds), Kind.MACHINE, 1, 0, 0)})
    monkeypatch.setattr(analysis, "shipped_gate", lambda: gate)
    if accepted:
        assert live(attempt, OWNER).accepted
    else:
        with pytest.raises(UnusableSignalError, match="blinking LED"):
            live(attempt, OWNER, OWNER)


@pytest.mark.parametrize("near", [True, False])
def test_only_a_rejection_that_is_not_far_off_is_offered_for_learning(near):
    thresholds = BUNDLE.thresholds
    never = replace(thresholds, distances=[0.0] * len(thresholds.fmrs), near_miss=thresholds.at(0.01))
    attempt = Attempt(gallery(1, bundle=replace(BUNDLE, thresholds=never)))
    verdict = live(attempt, simulate(1 if near else 2, 20, visit=1))
    assert not verdict.accepted
    assert (verdict.near_miss is not None and verdict.near_miss.learned) == near
