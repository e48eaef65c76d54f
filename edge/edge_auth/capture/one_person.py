"""The check that all of an enrolment is one person."""

import numpy as np
from bitarray.util import count_xor

from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.template import KEY_BYTES, expand_keys, from_features, keyed_features, packed
from edge_auth.model.bundle import Bundle
from edge_auth.model.polar import Features

_KEY = bytes(KEY_BYTES)  # nothing made under it is kept, and a fixed key gives the same answer each time


def without_odd_row(bundle: Bundle, sample: BeatSet) -> BeatSet:
    """One stretch that is unlike every other is a jolt, not a second person."""
    features, limit = _features(bundle, sample), bundle.thresholds.same_capture
    odd = int(np.argmax(np.linalg.norm(features - features.mean(axis=0), axis=1)))
    others = np.delete(features, odd, axis=0)
    if len(others) > 1 and all(_distance(bundle, other, features[odd]) > limit for other in others):
        return BeatSet(sample.front_end, np.delete(sample.rows, odd, axis=0))
    return sample


def disagreement(bundle: Bundle, sample: BeatSet) -> float:
    """The largest distance between an earlier and a later part, since people need not swap in the very middle."""
    features = _features(bundle, sample)
    fewest = min(2, len(features) // 2)
    return max(
        _distance(bundle, features[:split].mean(axis=0), features[split:].mean(axis=0))
        for split in range(fewest, len(features) - fewest + 1)
    )


def _features(bundle: Bundle, sample: BeatSet) -> Features:
    keys = expand_keys(bundle, [_KEY])
    return np.vstack([keyed_features(bundle, BeatSet(sample.front_end, row[None]), keys) for row in sample.rows])


def _distance(bundle: Bundle, first: Features, second: Features) -> float:
    template = from_features(bundle, first, _KEY)
    return count_xor(template.bits, packed(bundle.quantiser.encode(second, template.pairs))) / len(template.bits)
