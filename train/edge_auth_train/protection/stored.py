"""A template without its key, and what can be read back from it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edge_auth.model.polar import Bits, Features, Pairs, Quantiser
from edge_auth_bridge.recording import Floats

_SIMULATED_TEMPLATES = 2000


class Stored(NamedTuple):
    pairs: Pairs
    bits: Bits


def store(quantiser: Quantiser, features: Features) -> Stored:
    pairs = quantiser.pair(features)
    return Stored(pairs, quantiser.encode(features, pairs))


def hamming(quantiser: Quantiser, template: Stored, probes: Features) -> Floats:
    """The fractional distance of each row of features, quantised with the template's pairing."""
    row_starts = probes.shape[1] * np.arange(len(probes))[:, None]
    bits = quantiser.encode(np.ascontiguousarray(probes), template.pairs[:, None] + row_starts)
    return np.asarray((bits != template.bits).mean(axis=1))


def read_back(quantiser: Quantiser, template: Stored, width: int) -> Features:
    """(2, width): the best linear guess at each feature's value, and at its size.

    The bits give signs, and a sorted pairing gives away the rank of every size.
    """
    weights = _weights(quantiser, width)
    guesses = np.zeros((2, width), np.float32)
    slots = np.einsum("kvpb,pb->kvp", weights, _regressors(quantiser, template))
    for guess, values in zip(guesses, slots, strict=True):
        guess += np.bincount(template.pairs.ravel(), values.ravel(), width)  # the combined code pairs a feature twice
    return guesses


def _regressors(quantiser: Quantiser, template: Stored) -> Features:
    """For each pair: a one, and its bits as signs."""
    count = template.pairs.shape[1]
    # The fixed code has the bits of every v1, then those of every v2.
    by_pair = np.hstack(list(template.bits.reshape(2 if quantiser.code == "fixed" else 1, count, -1)))
    return np.hstack([np.ones((count, 1), np.float32), 2 * by_pair.astype(np.float32) - 1])


@cache
def _weights(quantiser: Quantiser, width: int) -> Features:
    """Fitted by least squares to templates of the Gaussian background, so that it serves any code and pairing."""
    background = quantiser.spread * np.random.default_rng(0).standard_normal((_SIMULATED_TEMPLATES, width))
    templates = [store(quantiser, features) for features in background]
    x = np.array([_regressors(quantiser, template) for template in templates])
    values = np.array([features[template.pairs] for features, template in zip(background, templates, strict=True)])
    y = np.stack([values, np.abs(values)], axis=1) / quantiser.spread
    inverse = np.linalg.pinv(np.einsum("npa,npb->pab", x, x, dtype=np.float64), rcond=1e-6)
    return np.asarray(np.einsum("kvpa,pab->kvpb", np.einsum("nkvp,npa->kvpa", y, x), inverse), np.float32)


def unit(vectors: Features) -> Features:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))
