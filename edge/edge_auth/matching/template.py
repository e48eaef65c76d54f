"""One visit, bound to one key and reduced to bits."""

import hashlib
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bitarray import bitarray

from edge_auth.errors import BundleError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.model.bundle import Bundle
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.network import Int8s
from edge_auth.model.polar import Bits, Features, Pairs

KEY_BYTES = 32

_HEADER = struct.Struct(f"<8s{KEY_BYTES}s?II")


@dataclass(frozen=True, eq=False, repr=False)
class Template:
    """Every field is secret: the pairing is biometric data too, and the key undoes the binding."""

    bundle_id: str
    key: bytes
    pairs: Pairs
    bits: bitarray
    learned: bool = False

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(bytes.fromhex(self.bundle_id), self.key, self.learned, self.pairs.size, len(self.bits))
        return header + self.pairs.astype("<u2").tobytes() + self.bits.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        bundle_id, key, learned, index_count, bit_count = _HEADER.unpack_from(data)
        pairs = np.frombuffer(data, "<u2", index_count, _HEADER.size).reshape(2, -1)
        bits = bitarray(data[_HEADER.size + pairs.nbytes :])[:bit_count]
        return cls(bundle_id.hex(), key, pairs, bits, learned)


def make_template(bundle: Bundle, sample: BeatSet, key: bytes | None = None) -> Template:
    """Under a fresh random key, unless an evaluation gives one."""
    key = key or os.urandom(KEY_BYTES)
    return from_features(bundle, keyed_features(bundle, sample, expand_keys(bundle, [key]))[0], key, sample.learned)


def from_features(bundle: Bundle, features: Features, key: bytes, learned: bool = False) -> Template:
    pairs = bundle.quantiser.pair(features)
    return Template(bundle.id, key, pairs, packed(bundle.quantiser.encode(features, pairs)), learned)


def key_signs(keys: Sequence[bytes], length: int) -> Bits:
    stream = b"".join(hashlib.shake_256(key).digest(-(-length // 8)) for key in keys)
    return np.unpackbits(np.frombuffer(stream, np.uint8).reshape(len(keys), -1), axis=1, count=length).view(bool)


def expand_keys(bundle: Bundle, keys: Sequence[bytes]) -> Int8s:
    """The network's key input, one row for each key."""
    return bundle.network.quantise_keys(key_signs(keys, bundle.network.key_length))


def keyed_features(bundle: Bundle, sample: BeatSet, keys: Int8s) -> Features:
    """The mean over the sample's rows, under each key."""
    if sample.front_end != bundle.front_end:
        raise BundleError(f"Model {bundle.id} needs other signal than was kept of this person. Enrol them again.")
    network_input = FRONT_ENDS[bundle.front_end].network_input
    features = bundle.network.features(network_input(sample.rows[0]), keys)
    for row in sample.rows[1:]:
        features += bundle.network.features(network_input(row), keys)
    if len(sample.rows) > 1:
        features /= len(sample.rows)
    return bundle.projection(features) if bundle.projection else features


def packed(bits: Bits) -> bitarray:
    array = bitarray(np.packbits(bits).tobytes())
    del array[bits.size :]
    return array
