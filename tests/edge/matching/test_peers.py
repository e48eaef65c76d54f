from dataclasses import replace

import numpy as np
import pytest
from bitarray import bitarray

from edge_auth.matching import peers
from edge_auth.matching.template import Template
from edge_auth.model.bundle import default_bundle
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR

THRESHOLDS = default_bundle().thresholds
FAR, MATCH, TWIN = THRESHOLDS.at(0.4), THRESHOLDS.at(0.008), 0.15
VISIT = Template("", b"", np.empty(0), bitarray(), height=5.2, rate_hz=250)
SENSOR = peers.sensor_of(VISIT)
ELSEWHERE = [replace(VISIT, rate_hz=300), replace(VISIT, height=2), replace(VISIT, height=np.nan, rate_hz=np.nan)]


def review(*groups):
    distances = np.concatenate([np.full(count, distance) for count, distance in groups])
    return peers.review(THRESHOLDS, distances, SENSOR, [SENSOR] * len(distances))


@pytest.mark.parametrize("groups", [[(0, FAR)], [(1, TWIN)], [(1, TWIN), (30, FAR)], [(3, MATCH), (60, FAR)]])
def test_chance_and_one_person_under_two_names_change_nothing(groups):
    found = review(*groups)
    assert (found.margin, found.shared_fault) == (0, False)


def test_a_newcomer_who_passes_for_many_gets_a_threshold_that_shuts_them_out():
    found = review((15, MATCH), (85, FAR))
    assert not found.shared_fault
    assert THRESHOLDS.at(DEFAULT_FMR) * (1 - found.margin) == pytest.approx(MATCH)


@pytest.mark.parametrize("groups", [[(2, MATCH)], [(6, MATCH), (4, FAR)], [(2, TWIN), (200, FAR)]])
def test_passing_for_most_or_for_several_twins_is_a_shared_fault(groups):
    found = review(*groups)
    assert found.shared_fault
    assert found.hopeless == (groups[0][1] == MATCH)
    assert list(found.passes_for) == list(range(groups[0][0]))
    assert THRESHOLDS.at(DEFAULT_FMR) * (1 - found.margin) < groups[0][1]


def test_a_site_tightens_soon_and_loosens_slowly_and_not_far():
    def margin(compared, share, fmr=DEFAULT_FMR):
        return peers.SiteCalibration({SENSOR: (compared, round(compared * share))}).margin(THRESHOLDS, [VISIT], fmr)

    assert margin(0, 0) == 0
    assert margin(45, 0.2) > 5 * -margin(45, 0) > 0
    assert margin(10**4, 0) == margin(10**6, 0) < margin(10**6, 0, STRICT_FMR) < 0
    assert THRESHOLDS.at(DEFAULT_FMR) - margin(10**6, 0) < THRESHOLDS.at(0.03)


@pytest.mark.parametrize("other", ELSEWHERE)
def test_people_of_another_sensor_are_no_evidence_and_gain_nothing(other):
    found = peers.review(THRESHOLDS, np.array([FAR, MATCH, FAR]), SENSOR, [SENSOR, SENSOR, peers.sensor_of(other)])
    assert (found.compared, found.near) == (2, 1)
    site = peers.SiteCalibration({SENSOR: (10**4, 0)})
    assert site.margin(THRESHOLDS, [other]) == site.margin(THRESHOLDS, [VISIT, other]) == 0
    assert site.margin(THRESHOLDS, [replace(VISIT, rate_hz=256, height=5.7)]) == site.margin(THRESHOLDS, [VISIT]) < 0


def test_a_sound_sensor_does_not_hide_one_that_makes_people_alike():
    site = peers.SiteCalibration({peers.sensor_of(ELSEWHERE[0]): (10**5, 2000), SENSOR: (45, 15)})
    assert site.is_crowded(THRESHOLDS, SENSOR)
    assert not site.is_crowded(THRESHOLDS, peers.sensor_of(ELSEWHERE[0]))


def test_heights_count_only_where_enough_members_differ_in_them():
    def sensors(heights):
        return peers.where_heights_differ((peers.sensor_of(replace(VISIT, height=each)), each) for each in heights)

    spread = np.random.default_rng(0).normal(5, 0.4, 30)
    assert SENSOR in sensors(spread)
    assert not sensors(spread[:4])
    automatic = 9 + spread / 20
    assert not sensors([*automatic, *(automatic - 6)])
    assert sensors([*spread, *automatic]) == sensors(spread)
