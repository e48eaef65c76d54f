"""The PCA/LDA front end of Chen and Veldhuis: features with zero mean and a circularly symmetric background."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from edge_auth.capture.windows import row_or_problem, windows
from edge_auth.errors import UsageError
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.network import Network
from edge_auth.model.polar import Features, Projection
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.data.manifest import Entry

_MOST_PEOPLE = 200
_LONGEST_S = 60
_KEYS_PER_PERSON = 8
_LEAST_VARIANCE = 1e-9  # as a share of the whole; below it a direction is empty
_PCA_BEFORE_LDA = 2  # times the features wanted


def fit_projection(features: Features, classes: Integers | None, size: int) -> Projection:
    """PCA, followed by LDA where there are classes, to at most `size` features of variance 1, the best first."""
    pca = PCA().fit(features := features.astype(np.float64))
    matrix = pca.components_[pca.explained_variance_ratio_ > _LEAST_VARIANCE].T
    centred = features - pca.mean_
    if classes is not None:
        matrix = matrix[:, : _PCA_BEFORE_LDA * size]
        matrix = matrix @ LinearDiscriminantAnalysis().fit(centred @ matrix, classes).scalings_
    if matrix.shape[1] < 2:
        raise UsageError("The training recordings leave fewer than two features to pair. Add people, or train longer.")
    matrix = matrix[:, :size]
    return Projection(pca.mean_.tolist(), (matrix / (centred @ matrix).std(axis=0)).tolist())


def rows_by_person(entries: Sequence[Entry], front_end: str) -> list[Floats]:
    """The usable windows of those who have the most recordings."""
    by_subject: dict[str, list[Entry]] = {}
    for entry in entries:
        by_subject.setdefault(entry.subject, []).append(entry)
    people = []
    for own in sorted(by_subject.values(), key=len, reverse=True)[:_MOST_PEOPLE]:
        recordings = (entry.read().cut(0, _LONGEST_S) for entry in own)
        found = (row_or_problem(front_end, window) for recording in recordings for window in windows(recording))
        if len(rows := [row for row in found if not isinstance(row, Problem)]) > 1:
            people.append(np.array(rows))
    if len(people) < 2:
        raise UsageError("A projection needs two training people with 10 s of clean ECG each. Add recordings.")
    return people


def training_features(network: Network, front_end: str, entries: Sequence[Entry]) -> tuple[Features, Integers]:
    """Under several keys for each person, with the person of each row."""
    rng, network_input = np.random.default_rng(0), FRONT_ENDS[front_end].network_input
    features, people = [], []
    for person, rows in enumerate(rows_by_person(entries, front_end)):
        keys = network.quantise_keys(rng.random((_KEYS_PER_PERSON, network.key_length)) < 0.5)
        features += [network.features(network_input(row), keys) for row in rows]
        people += [person] * (len(rows) * len(keys))
    return np.concatenate(features), np.array(people)
