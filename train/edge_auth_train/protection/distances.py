"""The first paper's four distances: under the same key or different ones, between one person or two."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from edge_auth.model.polar import Features
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.paper.distances import euclidean, normalised
from edge_auth_train.protection.rates import Comparisons
from edge_auth_train.protection.stored import hamming, store, unit
from edge_auth_train.protection.study import Study

SAME_KEY_DRAWS = 8
_MATED_ACROSS_KEYS = 20_000  # D_sys is biased upward on fewer
_MOST_DRAWS = 256

Measure = Callable[[Features, Features], Floats]  # from one person's features to each row of the probes'


@dataclass(frozen=True, eq=False)
class FourDistances:
    """Both are (key draw, probe, claimed person)."""

    same_key: Floats  # dSP and dSN
    different_keys: Floats  # dDP and dDN

    def by_name(self, owners: Integers) -> dict[str, Floats]:
        same, different = (Comparisons.of_matrix(each, owners) for each in (self.same_key, self.different_keys))
        return {"dSP": same.genuine, "dSN": same.impostor, "dDP": different.genuine, "dDN": different.impostor}


def cosine(enrolled: Features, probes: Features) -> Floats:
    return np.asarray(1 - unit(probes) @ unit(enrolled), np.float64)


def on_bits(study: Study, rng: Generator) -> FourDistances:
    quantiser = study.bundle.quantiser

    def measure(enrolled: Features, probes: Features) -> Floats:
        return hamming(quantiser, store(quantiser, enrolled), probes)

    return FourDistances(same_key(study, rng, [measure])[0], different_keys(study, rng, measure))


def on_outputs(study: Study, rng: Generator) -> tuple[FourDistances, dict[str, Floats]]:
    """As the paper tests: the normalised distance between the network's outputs. Also dSP and dSN by other measures."""
    study = unprojected(study)
    paper, *others = same_key(study, rng, [normalised, euclidean, cosine], draws=2)
    four = FourDistances(paper, different_keys(study, rng, normalised))
    return four, dict(zip(("euclidean", "cosine"), others, strict=True))


def unprojected(study: Study) -> Study:
    return replace(study, bundle=replace(study.bundle, projection=None))


def same_key(study: Study, rng: Generator, measures: list[Measure], draws: int = SAME_KEY_DRAWS) -> Floats:
    """(measure, draw, probe, claimed person). The impostor holds the victim's key."""
    distances = np.empty((len(measures), draws, len(study.probes), study.people))
    for person, sample in enumerate(study.enrolled):
        enrolled, *probes = study.features([sample, *study.probes], study.draw_keys(rng, draws))
        for draw, under_key in enumerate(np.stack(probes, axis=1)):
            distances[:, draw, :, person] = [measure(enrolled[draw], under_key) for measure in measures]
    return distances


def different_keys(study: Study, rng: Generator, measure: Measure) -> Floats:
    draws = min(_MOST_DRAWS, -(-_MATED_ACROSS_KEYS // len(study.probes)))
    enrolled, probes = (
        study.fresh_features(rng, each, draws).swapaxes(0, 1) for each in (study.enrolled, study.probes)
    )
    return np.array(
        [[measure(person, probes[draw].copy()) for person in enrolled[draw]] for draw in range(draws)]
    ).swapaxes(1, 2)


def with_refusals(study: Study, distances: Floats) -> Comparisons:
    """A refused probe counts as a rejection, and so does each probe of someone who could not be enrolled."""
    refused = np.full((*distances.shape[:-2], len(study.refused_owners), study.people), np.inf)
    owners = np.concatenate([study.owners, study.refused_owners])
    found = Comparisons.of_matrix(np.concatenate([distances, refused], axis=-2), owners)
    failed = study.unenrolled_owners.repeat(distances[..., 0, 0].size)
    return Comparisons(
        np.append(found.distances, np.full(len(failed), np.inf)),
        np.append(found.mated, np.ones(len(failed), bool)),
        np.append(found.people, failed),
    )
