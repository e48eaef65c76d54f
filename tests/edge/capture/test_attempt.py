from dataclasses import replace

import numpy as np
import pytest

from edge_auth.capture.attempt import Attempt
from edge_auth.capture.decision_points import LISTEN_S, PATIENCE_S, DecisionPoints
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.errors import UnusableSignalError
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.template import make_template
from edge_auth.model.bundle import default_bundle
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
    never_sure = replace(BUNDLE.thresholds, contact_s=[0], accept_margins=[1], give_up_margins=[1])
    verdict = live(Attempt(gallery(1, bundle=replace(BUNDLE, thresholds=never_sure))), OWNER)
    assert verdict.accepted
    assert verdict.contact_s == pytest.approx(LISTEN_S, abs=0.01)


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


def test_lifting_the_fingers_after_a_look_ends_the_attempt_with_one_last_look():
    looks = DecisionPoints()
    taken = [
        look for chunk in live_chunks(join([STRANGER.cut(0, 4), untouched(2), OWNER])) for look in looks.feed(chunk)
    ]
    assert [look.last for look in taken] == [False] * (len(taken) - 1) + [True]
    assert taken[-1].contact_s < 5.2
    assert not list(looks.finish())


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
