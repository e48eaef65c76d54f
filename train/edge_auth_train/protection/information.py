"""The first paper's information measures, by nearest neighbours under the maximum norm. All are in bits."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import pdist, squareform
from scipy.special import digamma

from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.polar import Features
from edge_auth_bridge.recording import Floats
from edge_auth_train.protection.study import Study

NEIGHBOURS = 10

_POINTS = 500


def entropy(points: Features, k: int = NEIGHBOURS) -> float:
    """Kozachenko and Leonenko's estimate of the differential entropy of the rows."""
    count, dimensions = points.shape
    radii = np.maximum(_to_neighbour(_distances(points), k), 1e-12)  # int8 outputs can coincide
    return float((digamma(count) - digamma(k) + dimensions * np.log(2 * radii).mean()) / np.log(2))


def mutual_information(x: Features, y: Features, k: int = NEIGHBOURS) -> float:
    """The first estimate of Kraskov, Stögbauer and Grassberger. It can come out a little under zero."""
    apart = _distances(x), _distances(y)
    radii = _to_neighbour(np.maximum(*apart), k)[:, None]
    # Each count includes the point itself, which is the estimator's "+ 1".
    nearer = sum(digamma(np.maximum((distances < radii).sum(axis=1), 1)).mean() for distances in apart)
    return float((digamma(k) + digamma(len(x)) - nearer) / np.log(2))


def privacy_leakage_rate(x: Features, y: Features) -> float:
    """Eq. 5, which is 1 when Y tells nothing of X."""
    return 1 - mutual_information(x, y) / entropy(x)


def figures(study: Study, rng: Generator) -> dict[str, float] | None:
    """X is the network's input, K a fresh key for each X, and Y the output. None with k signals or fewer."""
    network, network_input = study.bundle.network, FRONT_ENDS[study.bundle.front_end].network_input
    rows = np.concatenate([sample.rows for sample in (*study.enrolled, *study.probes)])
    signals = [network_input(row) for row in rng.permutation(rows)[:_POINTS]]
    if len(signals) <= NEIGHBOURS:
        return None
    keys = study.draw_keys(rng, len(signals))
    x = np.reshape(signals, (len(signals), -1))
    y = np.vstack([network.features(signal, key[None]) for signal, key in zip(signals, keys, strict=True)])
    binary = (keys > keys.min()).astype(np.float64)
    return {
        "points": len(x),
        "privacy_leakage_rate": privacy_leakage_rate(x, y),
        "privacy_leakage_rate_of_the_input_itself": privacy_leakage_rate(x, x),
        "secrecy_leakage_bits": mutual_information(y, binary / np.linalg.norm(binary, axis=1, keepdims=True)),
        "secret_key_rate_bits": entropy(y),
    }


def _distances(points: Features) -> Floats:
    return np.asarray(squareform(pdist(points, "chebyshev")))


def _to_neighbour(distances: Floats, k: int) -> Floats:
    return np.partition(distances, k, axis=1)[:, k]
