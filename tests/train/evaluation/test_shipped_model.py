"""Accuracy on real people who were not trained on, through the shipped int8 model and bits."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from edge_auth.capture.attempt import Attempt
from edge_auth.matching.gallery import Gallery
from edge_auth.model.bundle import default_bundle
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR
from edge_auth_bridge.files import read_recording
from edge_auth_train.cli import main
from edge_auth_train.evaluation import metrics, scoring
from edge_auth_train.evaluation.learning import measure_learning
from edge_auth_train.evaluation.poor_sensors import poor_sensors
from edge_auth_train.evaluation.protocol import read_protocol

BUNDLE = default_bundle()
# EER and FNMR at 1% FMR, in percent: a little over what docs/accuracy.md states, for other processors' rounding.
CEILINGS = {
    "same-day": (1.6, 2.5),
    "weeks": (5.7, 18),
    "weeks-15s": (4.3, 14),
    "years": (13, 28),
    "years-two-visits": (11, 21),
    "other-device": (2.7, 5),
}


@pytest.fixture(scope="module")
def protocol(shared, data):
    return lambda name: read_protocol(shared / "data" / "protocols" / f"{name}.csv", data)


@pytest.mark.parametrize("name", CEILINGS)
def test_error_rates_by_the_independent_scorer(shared, data, tmp_path, capsys, name):
    path, out = str(shared / "data" / "protocols" / f"{name}.csv"), str(tmp_path / "scores.csv")
    assert main(["score", path, "--data", str(data), "--out", out, "--json"]) == 0
    rates = json.loads(subprocess.check_output([sys.executable, shared / "tools" / "score", path, out, "--json"]))
    assert rates["eer"] <= CEILINGS[name][0]
    assert rates["fnmr_at_fmr_1"] <= CEILINGS[name][1]
    assert rates["default_fmr"] <= 1
    assert json.loads(capsys.readouterr().out)["eer"] == pytest.approx(rates["eer"], abs=0.01)


def test_under_a_wrong_key_the_owner_is_an_impostor(protocol):
    same_day, rng = protocol("same-day"), np.random.default_rng(1)
    people = scoring.bind(BUNDLE, scoring.enrol(BUNDLE, same_day))
    people = [[replace(template, key=rng.bytes(32)) for template in own] for own in people]
    looks = (scoring.looks_at(probe.read()) for probe in same_day.probes)
    scores = scoring.decide(BUNDLE.thresholds, scoring.compare(BUNDLE, people, looks), len(people), DEFAULT_FMR)
    assert not scores.accepted.any()
    assert metrics.eer(scores.distance[same_day.mated], scores.distance[~same_day.mated]) > 0.42


@pytest.fixture(scope="module")
def replay(protocol):
    weeks = protocol("weeks-15s")
    people = scoring.bind(BUNDLE, scoring.enrol(BUNDLE, weeks))
    looks = (scoring.looks_at(probe.read(), live=True) for probe in weeks.probes)
    return weeks, people, list(scoring.compare(BUNDLE, people, looks))


@pytest.mark.parametrize("fmr", [DEFAULT_FMR, STRICT_FMR])
def test_all_looks_together_keep_the_false_match_rate(replay, fmr):
    weeks, people, looks = replay
    assert scoring.decide(BUNDLE.thresholds, looks, len(people), fmr).accepted[~weeks.mated].mean() <= fmr


def test_deciding_early_is_quick_and_refuses_no_more(replay):
    weeks, people, looks = replay
    early = scoring.decide(BUNDLE.thresholds, looks, len(people), DEFAULT_FMR)
    assert np.median(early.contact_s[early.accepted & weeks.mated]) <= 3.5
    assert early.accepted[weeks.mated].sum() >= scoring.score(BUNDLE, weeks).accepted[weeks.mated].sum()


def test_scoring_decides_as_the_device_does(replay):
    weeks, people, looks = replay
    scores = scoring.decide(BUNDLE.thresholds, looks, len(people), DEFAULT_FMR)
    # The claims nearest the threshold, where two ways of deciding would part first.
    for index in np.argsort(np.abs(scores.distance - BUNDLE.thresholds.at(DEFAULT_FMR)), axis=None)[:40]:
        probe, claimed = np.unravel_index(index, scores.distance.shape)
        attempt = Attempt(Gallery({"claimed": people[claimed]}, {BUNDLE.id: BUNDLE}))
        verdicts = map(attempt.feed, scoring.live_chunks(weeks.probes[probe].read()))
        verdict = next(filter(None, verdicts), None) or attempt.finish()
        assert verdict.accepted == scores.accepted[probe, claimed]
        assert verdict.contact_s == scores.contact_s[probe, claimed]


def test_learned_visits_help_and_keep_the_false_match_rate(protocol):
    alone, owners, thieves = measure_learning(BUNDLE, protocol("weeks-15s"), protocol("years")).values()
    assert owners["fnmr"] < alone["fnmr"]
    assert thieves["fmr"] <= 1


@pytest.mark.parametrize("sensor", ["top 30% of the range clipped", "muscle noise, -6 dB under the signal", "100 Hz"])
def test_a_poor_sensor_does_not_let_more_impostors_in(protocol, data, sensor):
    weeks = protocol("weeks").through(poor_sensors(read_recording(data / "nstdb" / "ma.hea"))[sensor])
    assert scoring.score(BUNDLE, weeks).rates(weeks.mated)["fmr"] <= 1
