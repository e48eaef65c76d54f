"""Hamming distances from one probe to many people, each under their own keys."""

from collections.abc import Sequence

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.template import Template, embed, embed_row, expand_keys, packed
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR
from edge_auth_bridge.recording import Floats

_ALONE = 8  # one template of several must match as closely as impostors do this many times less often


class Matcher:
    """For the templates of one bundle. Building it does the work that does not depend on the probe.

    Distances are normalised, where the bundle says how. Beats' heights count only with `use_heights`, which is for
    everybody or for each person.
    """

    def __init__(
        self, bundle: Bundle, people: Sequence[Sequence[Template]], *, use_heights: bool | Sequence[bool] = False
    ) -> None:
        self.bundle = bundle
        self.templates = [template for templates in people for template in templates]
        self._counts = np.array([len(templates) for templates in people])
        self._firsts = np.cumsum(self._counts) - self._counts
        self._supervised = np.array([not template.learned for template in self.templates])
        self._alone_margin = bundle.thresholds.at(DEFAULT_FMR) - bundle.thresholds.at(DEFAULT_FMR / _ALONE)
        self._crowdings = np.array([template.crowding for template in self.templates])
        counted = np.repeat(np.broadcast_to(use_heights, len(people)), self._counts)
        self._heights = np.where(counted, [template.height for template in self.templates], np.nan)
        self._bits = bitarray()
        for template in self.templates:
            self._bits += template.bits
        self._length = len(self.templates[0].bits)
        self._keys = expand_keys(bundle, [template.key for template in self.templates])
        width = len(bundle.projection.matrix[0]) if bundle.projection else bundle.network.feature_count
        row_starts = width * np.arange(len(self.templates))[:, None]
        self._pairs = np.stack([template.pairs for template in self.templates], axis=1) + row_starts
        self._mask: bitarray | None = None
        if bundle.quantiser.takes_signs:
            # Each bit moves to the place of its feature, so that no probe's signs have to be picked out.
            mask, bits = np.zeros((2, len(self.templates) * width), bool)
            mask[self._pairs[1]], bits[self._pairs[1].ravel()] = True, np.frombuffer(self._bits.unpack(), bool)
            self._mask, self._bits = packed(mask), packed(bits)

    def template_distances(self, probe: BeatSet) -> Floats:
        bundle = self.bundle
        if len(probe.rows) == 1 and self._mask and not bundle.projection:
            # The signs are there in the int8 outputs. Making floats of them would be a third of a large comparison.
            outputs, place = embed_row(bundle, probe.front_end, probe.rows[0], self._keys)
            bits = outputs < bundle.network.zero_point
        else:
            features, place = embed(bundle, probe, self._keys)
            bits = features < 0 if self._mask else bundle.quantiser.encode(features, self._pairs)
        step, differences = bits.shape[1], packed(bits) ^ self._bits
        if self._mask:
            differences &= self._mask
        differing = [differences.count(1, start, start + step) for start in range(0, bits.size, step)]
        hamming = np.asarray(np.array(differing) / self._length)
        if normalisation := self.bundle.normalisation:
            return normalisation.distances(hamming, self._crowdings + place.crowding, self._heights - probe.height)
        return hamming

    def distances(self, probe: BeatSet) -> Floats:
        """One for each person."""
        return self.fuse(self.template_distances(probe))

    def fuse(self, template_distances: Floats) -> Floats:
        """One distance for each person, from one for each template.

        Learned templates count only where they help, so that a poor one cannot lock its owner out. One template alone
        can carry a clear match, since a heart that has changed is far from all its older ones.
        """
        if len(template_distances) == len(self._counts):
            return template_distances
        everything = np.ones(len(template_distances), dtype=bool)
        alone = np.minimum.reduceat(template_distances, self._firsts) + self._alone_margin
        blends = (self._blend(template_distances, chosen) for chosen in (everything, self._supervised))
        return np.asarray(np.minimum.reduce([alone, *blends]))

    def _blend(self, distances: Floats, chosen: NDArray[np.bool_]) -> Floats:
        """Halfway between nearest and mean. The nearest alone would give an impostor a chance with each template."""
        nearest = np.minimum.reduceat(np.where(chosen, distances, np.inf), self._firsts)
        counts = np.add.reduceat(chosen, self._firsts, dtype=np.intp)
        return np.asarray((nearest + np.add.reduceat(distances * chosen, self._firsts) / np.maximum(counts, 1)) / 2)
