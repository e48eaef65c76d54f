"""Error rates with intervals. A person's comparisons are far from independent, so people are what is resampled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.evaluation import metrics

_RESAMPLES = 200
_INTERVAL = (5, 95)
_THRESHOLDS = 2000


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Distances, each with the person whose probe it is. An infinite one is a refusal."""

    distances: Floats
    mated: NDArray[np.bool_]
    people: Integers

    @classmethod
    def of_matrix(cls, distances: Floats, owners: Integers) -> "Comparisons":
        """From (..., probe, claimed person)."""
        people = np.broadcast_to(owners[:, None], distances.shape)
        return cls(distances.ravel(), (people == np.arange(distances.shape[-1])).ravel(), people.ravel())

    @property
    def genuine(self) -> Floats:
        return self.distances[self.mated]

    @property
    def impostor(self) -> Floats:
        return self.distances[~self.mated]

    @property
    def eer(self) -> float:
        """In percent."""
        return 100 * metrics.eer(self.genuine, self.impostor)


def eer_interval(comparisons: Comparisons) -> list[float]:
    """The 90% interval, in percent."""
    distances, mated = comparisons.distances, comparisons.mated
    thresholds = np.unique(np.quantile(distances[np.isfinite(distances)], np.linspace(0, 1, _THRESHOLDS)))
    _, people = np.unique(comparisons.people, return_inverse=True)
    # (genuine or not, person, threshold); nothing is under the first, and the last also holds the refusals.
    counts = np.zeros((2, people.max() + 1, len(thresholds) + 2))
    np.add.at(counts, (mated.astype(np.intp), people, 1 + np.searchsorted(thresholds, distances)), 1)
    within = (_resampled(counts.shape[1]) @ counts).cumsum(axis=-1)
    fmrs, matches = within[..., :-1] / np.maximum(within[..., -1:], 1)
    eers = [np.interp(0, fmr - fnmr, fnmr) for fmr, fnmr in zip(fmrs, 1 - matches, strict=True)]
    return list((100 * np.percentile(eers, _INTERVAL)).tolist())


def mean_interval(per_person: Floats) -> list[float]:
    means = _resampled(len(per_person)) @ per_person / len(per_person)
    return list(np.percentile(means, _INTERVAL).tolist())


def share_interval(people: NDArray[Any], values: NDArray[Any]) -> list[float]:
    """The 90% interval, in percent, of the mean of `values`, each of which belongs to one of `people`."""
    _, person = np.unique(people, return_inverse=True)
    drawn = _resampled(person.max() + 1)
    return list(
        np.percentile(100 * (drawn @ np.bincount(person, values)) / (drawn @ np.bincount(person)), _INTERVAL).tolist()
    )


def _resampled(people: int) -> Floats:
    """How often each person is drawn in each resample."""
    return np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), _RESAMPLES).astype(np.float64)
