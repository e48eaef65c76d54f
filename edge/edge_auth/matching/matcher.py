"""Hamming distances from one probe to many people, each under their own keys."""

from collections.abc import Sequence

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.template import Template, expand_keys, keyed_features, packed
from edge_auth.model.bundle import Bundle
from edge_auth_bridge.recording import Floats


class Matcher:
    """For the templates of one bundle. Building it does the work that does not depend on the probe."""

    def __init__(self, bundle: Bundle, people: Sequence[Sequence[Template]]) -> None:
        self.bundle = bundle
        self.templates = [template for templates in people for template in templates]
        self._counts = np.array([len(templates) for templates in people])
        self._firsts = np.cumsum(self._counts) - self._counts
        self._supervised = np.array([not template.learned for template in self.templates])
        self._bits = bitarray()
        for template in self.templates:
            self._bits += template.bits
        self._keys = expand_keys(bundle, [template.key for template in self.templates])
        width = len(bundle.projection.matrix[0]) if bundle.projection else bundle.network.feature_count
        row_starts = width * np.arange(len(self.templates))[:, None]
        self._pairs = np.stack([template.pairs for template in self.templates], axis=1) + row_starts

    def template_distances(self, probe: BeatSet) -> Floats:
        bits = self.bundle.quantiser.encode(keyed_features(self.bundle, probe, self._keys), self._pairs)
        length, differences = bits.shape[1], packed(bits) ^ self._bits
        differing = [differences.count(1, start, start + length) for start in range(0, bits.size, length)]
        return np.asarray(np.array(differing) / length)

    def distances(self, probe: BeatSet) -> Floats:
        """One for each person."""
        return self.fuse(self.template_distances(probe))

    def fuse(self, template_distances: Floats) -> Floats:
        """Learned templates count only where they help, so that a poor one cannot lock its owner out."""
        if len(template_distances) == len(self._counts):
            return template_distances
        everything = np.ones(len(template_distances), dtype=bool)
        return np.minimum(
            self._blend(template_distances, everything), self._blend(template_distances, self._supervised)
        )

    def _blend(self, distances: Floats, chosen: NDArray[np.bool_]) -> Floats:
        """Halfway between nearest and mean. The nearest alone would give an impostor a chance with each template."""
        nearest = np.minimum.reduceat(np.where(chosen, distances, np.inf), self._firsts)
        counts = np.add.reduceat(chosen, self._firsts, dtype=np.intp)
        return np.asarray((nearest + np.add.reduceat(distances * chosen, self._firsts) / np.maximum(counts, 1)) / 2)
