import numpy as np
import pytest

from edge_auth.matching import peers
from edge_auth.model.bundle import default_bundle
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR

THRESHOLDS = default_bundle().thresholds
FAR, MATCH, TWIN = THRESHOLDS.at(0.4), THRESHOLDS.at(0.008), 0.15


def review(*groups):
    return peers.review(THRESHOLDS, np.concatenate([np.full(count, distance) for count, distance in groups]))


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
        return peers.SiteCalibration(compared, round(compared * share)).margin(THRESHOLDS, fmr)

    assert margin(0, 0) == 0
    assert margin(45, 0.2) > 5 * -margin(45, 0) > 0
    assert margin(10**4, 0) == margin(10**6, 0) < margin(10**6, 0, STRICT_FMR) < 0
    assert THRESHOLDS.at(DEFAULT_FMR) - margin(10**6, 0) < THRESHOLDS.at(0.03)


def test_heights_count_only_where_enough_members_differ_in_them():
    spread = np.random.default_rng(0).normal(5, 0.4, 30).tolist()
    assert peers.heights_differ(spread)
    assert not peers.heights_differ(spread[:4] + [np.nan] * 26)
    assert not peers.heights_differ([height / 10 for height in spread])
