import numpy as np
import pytest

from edge_auth.model.bundle import default_bundle
from edge_auth_train.data import manifest, public
from edge_auth_train.evaluation.protocol import read_protocol
from edge_auth_train.paper.recipe import PaperRecipe
from tests.train.protection.small import shrink, write_people

pytest.importorskip("sklearn")

from edge_auth_train.export.projection import fit_projection
from edge_auth_train.protection.study import prepare
from edge_auth_train.reproduction import polar
from edge_auth_train.reproduction.polar import QUANTISERS, TABULATED_SIZE


@pytest.fixture(scope="module")
def feature_sets(shared, data):
    study = prepare(default_bundle(), read_protocol(shared / "data" / "protocols" / "weeks.csv", data))
    return polar.lda_features(study, public.heartprint(data)), polar.network_features(study)


def test_scatters_follow_equations_16_and_17():
    assert polar.scatters(np.array([0.1, 0.3]), np.array([0.4, 0.8])) == pytest.approx((0.16, 0.01 + 0.04))


@pytest.mark.parametrize("by_class", [False, True])
def test_a_projection_whitens_and_lda_puts_the_telling_direction_first(by_class):
    rng, classes = np.random.default_rng(0), np.arange(2000) % 20
    identity = rng.standard_normal(20)[classes]
    features = 3 + np.column_stack([identity, np.zeros((2000, 3))]) + rng.standard_normal((2000, 4)) * [0.1, 9, 5, 0]
    projected = fit_projection(features, classes if by_class else None, 4)(features)
    assert projected.mean(axis=0) == pytest.approx(np.zeros(3), abs=1e-9)
    assert np.cov(projected.T) == pytest.approx(np.eye(3), abs=0.01)
    assert (abs(np.corrcoef(projected[:, 0], identity)[0, 1]) > 0.9) == by_class


def test_the_second_papers_findings_hold_on_real_ecg(feature_sets):
    for features in feature_sets:
        fixed, phase, magnitude = (QUANTISERS[name] for name in list(QUANTISERS)[:3])
        inter = {
            quantiser: polar.mean_scatters(features.distances(quantiser, TABULATED_SIZE), features.study.owners)[0]
            for quantiser in (fixed, phase)
        }
        assert inter[phase] > 1.3 * inter[fixed]
        assert features.eer(magnitude, TABULATED_SIZE) > 1.3 * features.eer(phase, TABULATED_SIZE)
        # An int8 feature can be exactly zero, which the two codes count to different sides.
        assert features.eer(polar.BY_BITS["phase, 2 bit"], 30) == pytest.approx(features.eer(fixed, 30), abs=0.5)
        radius, _, intra = polar.scatters_by_radius(features, "phase").T
        assert intra[radius > 1.5].mean() < 0.95 * intra[radius < 0.7].mean()


def test_the_table_has_a_row_for_each_variant_and_a_second_run_repeats_no_work(tmp_path, monkeypatch):
    pytest.importorskip("tensorflow")
    from edge_auth_train.reproduction import experiment

    shrink(monkeypatch)
    monkeypatch.setattr(experiment, "VARIANTS", {"triplet": "Plain triplet"})
    monkeypatch.setattr(polar, "_LDA_SIZES", (4, 6))
    monkeypatch.setattr(polar, "TABULATED_SIZE", 6)
    protocol = read_protocol(write_people(tmp_path, 7), tmp_path)
    recipe = PaperRecipe(epochs=1, triplets=64, distance="normalised")
    arguments = manifest.read_manifest(tmp_path / "people.csv"), protocol, tmp_path / "out", recipe, None

    tables = experiment.reproduce(*arguments)

    measured = {row[0]: row for row in tables["comparison"] if row[1] == "measured"}
    assert list(measured) == ["Plain triplet", "Shipped model"]
    assert float(measured["Plain triplet"][-1]) < 10 < 40 < float(measured["Shipped model"][-1])
    assert " | ".join(measured["Shipped model"]) in (tmp_path / "out" / "table.md").read_text()
    for step in ("examine", "make_bundle"):
        monkeypatch.delattr(experiment, step)
    assert experiment.reproduce(*arguments) == tables
