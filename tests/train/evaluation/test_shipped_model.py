"""Accuracy on real people who were not trained on, through the shipped int8 model and bits."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge_auth.capture.attempt import Attempt
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.peers import SiteCalibration, sensor_of
from edge_auth.model.bundle import default_bundle
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR
from edge_auth_train.cli import main
from edge_auth_train.data import public
from edge_auth_train.evaluation import checks, learning, metrics, robustness, scoring
from edge_auth_train.evaluation.protocol import read_protocol

BUNDLE = default_bundle()
# EER and live FNMR, in percent: a little over what docs/accuracy.md states, for other processors' rounding.
CEILINGS = {
    "same-day": (1.6, 2),
    "weeks": (5.7, 18),
    "weeks-15s": (4.3, 11),
    "years": (13, 31),
    "years-two-visits": (11, 25),
    "clinic": (12, 24),
    "other-device": (4.5, 6),
}
FAULTS = [
    "top 30% of the range clipped",
    "muscle noise, -6 dB under the signal",
    "one-pole high-pass at 2 Hz",
    "two-pole high-pass at 2 Hz",
    "two-pole low-pass at 15 Hz",
    "AD8232, circuit for the hands",
    "rate taken for 0.72 times the true one",
    "rate taken for 1.2 times the true one",
    "1 Hz spike at 3 times the R wave",
    "1.2 Hz smooth pulse at 1.5 times the R wave",
    "gain times 3 after enrolment",
]


@pytest.fixture(scope="module")
def protocol(data):
    return lambda name: read_protocol(Path(name), data)


@pytest.mark.parametrize("name", CEILINGS)
def test_error_rates_by_the_independent_scorer(shared, data, tmp_path, capsys, name):
    path, out = shared / "data" / "protocols" / f"{name}.csv", str(tmp_path / "scores.csv")
    assert main(["score", name, "--live", "--data", str(data), "--out", out, "--json"]) == 0
    rates = json.loads(subprocess.check_output([sys.executable, shared / "tools" / "score", path, out, "--json"]))
    assert rates["eer"] <= CEILINGS[name][0]
    assert rates["default_fnmr"] <= CEILINGS[name][1]
    assert rates["default_fmr"] <= 1
    own = json.loads(capsys.readouterr().out)
    assert own["eer"] == pytest.approx(rates["eer"], abs=0.01)
    assert own["median_contact_s"] <= 3


@pytest.fixture(scope="module")
def alone(protocol):
    return scoring.replay(BUNDLE, protocol("weeks-15s"), live=True, alone=True)


def test_under_a_wrong_key_the_owner_is_an_impostor(alone):
    rng = np.random.default_rng(1)
    people = [[replace(template, key=rng.bytes(32)) for template in own] for own in alone.people]
    probes = list(scoring.compare(BUNDLE, people, ([own[-1].point] for own in alone.probes if own)))
    scores = replace(alone, probes=probes).scores(BUNDLE.thresholds)
    assert not scores.accepted.any()
    assert metrics.eer(scores.distance[alone.mated], scores.distance[~alone.mated]) > 0.4


@pytest.mark.parametrize("fmr", [DEFAULT_FMR, STRICT_FMR])
def test_a_first_member_and_a_whole_site_keep_the_false_match_rate(protocol, alone, fmr):
    for replay in (alone, scoring.replay(BUNDLE, protocol("weeks-15s"), live=True)):
        assert replay.scores(BUNDLE.thresholds, fmr).accepted[~replay.mated].mean() <= fmr


def test_members_from_another_sensor_do_not_loosen_the_threshold(protocol, alone):
    """Most members were enrolled on a sensor that tells people apart well, and it has since been replaced."""
    earlier = {f"earlier {name}": own for name, own in list(scoring.enrol(BUNDLE, protocol("clinic")).items())[:180]}
    members = earlier | scoring.enrol(BUNDLE, protocol("weeks-15s"))
    mated = np.pad(alone.mated, ((0, 0), (len(earlier), 0)))
    site = scoring.replay_points(BUNDLE, members, ([each.point for each in own] for own in alone.probes), mated)
    assert site.scores(BUNDLE.thresholds).accepted[:, len(earlier) :][~alone.mated].mean() <= DEFAULT_FMR


@pytest.mark.parametrize("name", ["weeks-15s", "other-device"])
def test_members_who_are_far_more_varied_than_strangers_loosen_it_only_so_far(protocol, name):
    site = scoring.replay(BUNDLE, protocol(name), live=True)
    nobody_is_near = SiteCalibration({sensor_of(own[0]): (10**6, 0) for own in site.people if own})
    margins = [nobody_is_near.margin(BUNDLE.thresholds, own) if own else 0 for own in site.people]
    scores = scoring.decide(BUNDLE.thresholds, site.probes, np.broadcast_to(margins, site.mated.shape), DEFAULT_FMR)
    print(f"FMR {scores.accepted[~site.mated].mean():.2%}")
    assert scores.accepted[~site.mated].mean() <= 0.02


def test_scoring_decides_as_the_device_does(protocol, alone):
    scores, probes = alone.scores(BUNDLE.thresholds), protocol("weeks-15s").probes
    # The claims nearest the threshold, where two ways of deciding would part first.
    for index in np.argsort(np.abs(scores.distance - BUNDLE.thresholds.at(DEFAULT_FMR)), axis=None)[:40]:
        probe, claimed = np.unravel_index(index, scores.distance.shape)
        attempt = Attempt(Gallery({"claimed": alone.people[claimed]}, {BUNDLE.id: BUNDLE}))
        verdicts = map(attempt.feed, scoring.live_chunks(probes[probe].read()))
        verdict = next(filter(None, verdicts), None) or attempt.finish()
        assert verdict.accepted == scores.accepted[probe, claimed]
        if verdict.contact_s:
            assert verdict.contact_s == scores.contact_s[probe, claimed]


def test_learned_visits_help_and_keep_the_false_match_rate(protocol):
    alone, owners, thieves = learning.measure_learning(BUNDLE, protocol("weeks-15s"), protocol("years")).values()
    assert owners["fnmr"] < alone["fnmr"]
    assert thieves["fmr"] <= 1


def test_an_owner_who_was_turned_away_mostly_passes_after_a_pin(protocol):
    found = {name: np.mean(shares) for name, shares in learning.measure_pin(BUNDLE, protocol("years")).items()}
    assert found["pass_after"] >= max(55, 2 * found["pass_before"])
    assert found["fmr_after"] <= 1


def test_an_added_visit_of_somebody_else_is_mostly_refused(protocol):
    owners, strangers = ([no for _, no in own] for own in checks.added_visit_refusals(BUNDLE, protocol("weeks-15s")))
    assert np.mean(owners) <= 0.05
    assert np.mean(strangers) >= 0.85


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_does_not_let_impostors_in(protocol, data, name):
    rates = robustness.measure(BUNDLE, protocol("weeks-15s"), robustness.faults(public.noise(data, "ma"))[name])
    assert max(rates["fmr"], rates["fmr_first_member"]) <= 2
    if "high-pass" in name or "gain" in name:
        assert rates["fnmr"] <= 17


def test_the_tables_command_prints_markdown_with_intervals(data, capsys):
    assert main(["tables", "groups", "--data", str(data)]) == 0
    assert re.search(r"^\| Women \| \d+ \| [\d.]+ \([\d.]+ to [\d.]+\) \|", capsys.readouterr().out, re.MULTILINE)
