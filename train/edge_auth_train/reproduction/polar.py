"""The experiments of Chen and Veldhuis, on two sets of ECG features where they have faces and fingerprints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_auth.matching.beat_set import BeatSet
from edge_auth.model.front_ends import MEAN_BEAT, rate_corrected, standardised
from edge_auth.model.polar import Features, Quantiser
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.data.manifest import Entry
from edge_auth_train.export.projection import fit_projection, rows_by_person
from edge_auth_train.protection.distances import with_refusals
from edge_auth_train.protection.rates import Comparisons
from edge_auth_train.protection.stored import hamming, store
from edge_auth_train.protection.study import Study

QUANTISERS = {
    "1-D fixed": Quantiser("fixed"),
    "phase, long-short": Quantiser("phase"),
    "magnitude, long-long": Quantiser("magnitude", pairing="long-long"),
    "combined": Quantiser("combined"),
    "phase, random pairs": Quantiser("phase", pairing="random"),
    "phase, long-long": Quantiser("phase", pairing="long-long"),
}
BY_BITS = {f"phase, {n} bit": Quantiser("phase", n) for n in (1, 2, 3, 4)} | {
    f"1-D fixed, {n} bit": Quantiser("fixed", n) for n in (1, 2)
}
TABULATED_SIZE = 50  # the one that the paper has for both of its sets

_LDA_SIZES = (10, 20, 30, 40, TABULATED_SIZE)
_NETWORK_SIZES = (10, 20, 30, TABULATED_SIZE, 78, 120)
_PAIRINGS_DRAWN = 10


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """Zero mean and unit variance over the background. Taking fewer features means taking the first ones."""

    name: str
    study: Study
    enrolled: Features
    probes: Features
    sizes: Sequence[int]

    def distances(self, quantiser: Quantiser, size: int) -> Floats:
        """(probe, claimed person)."""
        templates = (store(quantiser, features[:size]) for features in self.enrolled)
        return np.transpose([hamming(quantiser, template, self.probes[:, :size]) for template in templates])

    def comparisons(self, quantiser: Quantiser, size: int) -> Comparisons:
        return Comparisons.of_matrix(self.distances(quantiser, size), self.study.owners)

    def eer(self, quantiser: Quantiser, size: int) -> float:
        return with_refusals(self.study, self.distances(quantiser, size)).eer


def lda_features(study: Study, training: Sequence[Entry]) -> FeatureSet:
    """The paper's pipeline: PCA/LDA of the raw measurement, which here is the mean beat, fitted to other people."""

    def beats(rows: Floats) -> Floats:
        return standardised(np.array([rate_corrected(row) for row in rows]))

    def features(samples: list[BeatSet]) -> Features:
        return projection(np.array([beats(sample.rows).mean(axis=0) for sample in samples]))

    people = rows_by_person(training, MEAN_BEAT)
    classes = np.repeat(np.arange(len(people)), [len(rows) for rows in people])
    projection = fit_projection(beats(np.concatenate(people)), classes, _LDA_SIZES[-1])
    return FeatureSet("PCA/LDA of the mean beat", study, features(study.enrolled), features(study.probes), _LDA_SIZES)


def network_features(study: Study) -> FeatureSet:
    key = study.draw_keys(np.random.default_rng(0), 1)
    enrolled, probes = (study.features(samples, key)[:, 0] for samples in (study.enrolled, study.probes))
    spread = np.sqrt(np.mean(probes**2))
    return FeatureSet("Keyed CNN outputs", study, enrolled / spread, probes / spread, _NETWORK_SIZES)


def scatters(genuine: Floats, impostor: Floats) -> tuple[Floats, Floats]:
    """The inter-class and intra-class scatter of one person, Eqs. 17 and 16, along the first axis."""
    return (impostor.mean(axis=0) - genuine.mean(axis=0)) ** 2, genuine.var(axis=0) + impostor.var(axis=0)


def mean_scatters(distances: Floats, owners: Integers) -> Floats:
    """Table 2: both scatters, averaged over people."""
    each = [scatters(distances[owners == who, who], distances[owners != who, who]) for who in np.unique(owners)]
    return np.asarray(np.mean(each, axis=0))


def scatters_by_radius(features: FeatureSet, code: str) -> Floats:
    """Figure 1: for random pairs of one bit each, rows of a pair's distance from the origin and both its scatters."""
    rng, owners, rows = np.random.default_rng(0), features.study.owners, []
    quantiser = Quantiser(code)
    for person in np.repeat(np.unique(owners), _PAIRINGS_DRAWN):
        pairs = rng.permutation(TABULATED_SIZE).reshape(2, -1)
        everyone = np.vstack([features.enrolled[person], features.probes])
        bits = quantiser.encode(everyone, pairs[:, None] + everyone.shape[1] * np.arange(len(everyone))[:, None])
        differing = (bits[1:] != bits[0]).astype(np.float64)
        radii = np.hypot(*features.enrolled[person][pairs])
        rows.append(np.column_stack([radii, *scatters(differing[owners == person], differing[owners != person])]))
    return np.concatenate(rows)
