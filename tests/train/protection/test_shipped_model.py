"""What the shipped model must show on real people. The attackers get a smaller budget than in the report."""

import pytest

from edge_auth.model.bundle import default_bundle
from edge_auth_train.evaluation.protocol import read_protocol
from tests.train.protection.small import shrink

pytest.importorskip("sklearn")

from edge_auth_train.protection.study import prepare
from edge_auth_train.report.findings import examine
from edge_auth_train.report.verdicts import judge


@pytest.fixture(scope="module")
def protocol(shared, data):
    return read_protocol(shared / "data" / "protocols" / "weeks.csv", data)


@pytest.fixture(scope="module")
def figures(protocol):
    with pytest.MonkeyPatch.context() as monkeypatch:
        shrink(monkeypatch)
        monkeypatch.setattr("edge_auth_train.protection.distances._MATED_ACROSS_KEYS", 5000)
        return examine(default_bundle(), protocol).figures


def test_every_claim_is_met_with_a_control_that_works(figures):
    assert [verdict for verdict in judge(figures) if verdict.result != "met"] == []


def test_without_the_key_a_recovered_beat_does_no_better_than_chance(figures):
    for attack in ("without_key", "several_without_keys"):
        accepted = figures["inversion"][attack]["accepted"]
        assert accepted["interval"][0] <= accepted["chance"] + 1


def test_with_the_key_the_beat_is_recovered_and_gets_in(figures):
    outcome = figures["inversion"]["with_key"]
    assert outcome["beat_correlation"]["mean"] > 0.5
    assert outcome["accepted"]["mean"] > 20
    assert figures["inversion"]["own_beat"]["accepted"]["mean"] > 90


def test_more_made_up_beats_get_in_for_more_people_but_not_for_most(figures):
    names = ("best_on_others", "until_the_first_block", "until_the_alarm")
    one, five, twenty = (figures["one_beat"][name]["mean"] for name in names)
    assert one <= five <= twenty
    assert figures["one_beat"]["average"]["mean"] <= 1.5
    assert 0 < twenty < 12


def test_attackers_never_learn_from_their_victims_and_no_probe_is_dropped(protocol):
    study = prepare(default_bundle(), protocol)
    (known, victims), swapped = study.halves()
    assert sorted([*known, *victims]) == list(range(study.people))
    assert [half.tolist() for half in swapped] == [victims.tolist(), known.tolist()]
    assert len(study.probes) + len(study.refused_owners) + len(study.unenrolled_owners) == len(protocol.probes)
