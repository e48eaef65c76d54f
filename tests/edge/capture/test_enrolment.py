import pytest

from edge_auth.capture.enrolment import LIMIT_S, PATIENCE_S, TARGET_S, Enrolment, beat_set_of
from edge_auth.errors import UnusableSignalError
from edge_auth.model.bundle import default_bundle
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import join
from edge_auth_bridge.simulator.person import simulate
from edge_auth_train.evaluation.scoring import live_chunks
from tests.edge.capture.test_attempt import noise, untouched

BUNDLE = default_bundle()


def feed(*recordings):
    enrolment, steps = Enrolment(BUNDLE), []
    for chunk in live_chunks(join(recordings)):
        steps.append(enrolment.feed(chunk))
        if steps[-1].done:
            return enrolment, steps
    raise AssertionError("the enrolment did not end by itself")


def test_it_collects_thirty_clean_seconds_with_hints_on_the_way():
    enrolment, steps = feed(untouched(3), noise(10), simulate(1, 60))
    assert {Problem.NO_CONTACT.value, Problem.MUSCLE.value} <= {step.hint for step in steps}
    assert (steps[-1].clean_s, steps[-1].hint) == (TARGET_S, None)
    assert len(steps) / 10 == pytest.approx(43, abs=0.3)
    assert len(enrolment.finish().rows) == 6


@pytest.mark.parametrize(("signal", "why"), [(untouched(60), "no contact"), (noise(60), "muscle")])
def test_it_gives_up_and_says_why(signal, why):
    enrolment, steps = feed(signal)
    assert len(steps) / 10 == pytest.approx(PATIENCE_S, abs=0.3)
    with pytest.raises(UnusableSignalError, match=why):
        enrolment.finish()


def test_a_trickle_of_signal_cannot_keep_it_waiting():
    enrolment, steps = feed(*[simulate(1, 5), noise(20)] * 6)
    assert len(steps) / 10 == pytest.approx(LIMIT_S, abs=0.3)
    assert len(enrolment.finish().rows) == 4


def test_ten_seconds_of_a_file_are_enough_and_nine_are_not():
    assert len(beat_set_of(BUNDLE, [simulate(1, 10)]).rows) == 2
    with pytest.raises(UnusableSignalError, match="too short"):
        beat_set_of(BUNDLE, [simulate(1, 9)])


def test_a_long_file_is_kept_small():
    assert len(beat_set_of(BUNDLE, [simulate(1, 600)]).to_bytes()) < 5000


@pytest.mark.parametrize("first_s", [10, 15, 20])
def test_two_people_in_one_capture_are_refused(first_s):
    with pytest.raises(UnusableSignalError, match="same person"):
        beat_set_of(BUNDLE, [join([simulate(1, first_s), simulate(2, 30 - first_s)])])


def test_one_window_unlike_all_the_others_is_left_out():
    assert len(beat_set_of(BUNDLE, [simulate(1, 15), simulate(2, 5), simulate(1, 10)]).rows) == 5
