"""One visit, bound to one key and reduced to bits."""

import hashlib
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
from bitarray import bitarray

from edge_auth.errors import BundleError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.model.bundle import Bundle
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.normalisation import Place
from edge_auth.model.polar import Bits, Features, Pairs
from edge_auth.signal.int8 import Int8s
from edge_auth_bridge.recording import Floats

KEY_BYTES = 32

_HEADER = struct.Struct(f"<8s{KEY_BYTES}s?II")
_TRAITS = struct.Struct("<ffff")


@dataclass(frozen=True, eq=False, repr=False)
class Template:
    """Every field is secret: the pairing is biometric data too, and the key undoes the binding.

    The last four are the same under every key, and would link two templates. So the key masks them in store.
    """

    bundle_id: str
    key: bytes
    pairs: Pairs
    bits: bitarray
    learned: bool = False
    crowding: float = 0.0
    lean: float = 0.0
    height: float = nan
    rate_hz: float = nan

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(bytes.fromhex(self.bundle_id), self.key, self.learned, self.pairs.size, len(self.bits))
        traits = _masked(_TRAITS.pack(self.crowding, self.lean, self.height, self.rate_hz), self.key)
        return header + self.pairs.astype("<u2").tobytes() + self.bits.tobytes() + traits

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        bundle_id, key, learned, index_count, bit_count = _HEADER.unpack_from(data)
        pairs = np.frombuffer(data, "<u2", index_count, _HEADER.size).reshape(2, -1)
        start = _HEADER.size + pairs.nbytes
        end = start + -(-bit_count // 8)
        traits = _TRAITS.unpack(_masked(data[end:], key)) if data[end:] else ()
        return cls(bundle_id.hex(), key, pairs, bitarray(data[start:end])[:bit_count], learned, *traits)


def make_template(bundle: Bundle, beat_set: BeatSet, key: bytes | None = None) -> Template:
    """Under a fresh random key, unless an evaluation gives one."""
    key = key or os.urandom(KEY_BYTES)
    (features,), place = embed(bundle, beat_set, expand_keys(bundle, [key]))
    pairs = bundle.quantiser.pair(features)
    bits = packed(bundle.quantiser.encode(features, pairs))
    return Template(bundle.id, key, pairs, bits, beat_set.learned, *place, beat_set.height, beat_set.rate_hz)


def key_signs(keys: Sequence[bytes], length: int) -> Bits:
    stream = b"".join(hashlib.shake_256(key).digest(-(-length // 8)) for key in keys)
    return np.unpackbits(np.frombuffer(stream, np.uint8).reshape(len(keys), -1), axis=1, count=length).view(bool)


def expand_keys(bundle: Bundle, keys: Sequence[bytes]) -> Int8s:
    """The network's key input, one row for each key."""
    return bundle.network.quantise_keys(key_signs(keys, bundle.network.key_length))


def embed(bundle: Bundle, beat_set: BeatSet, keys: Int8s) -> tuple[Features, Place]:
    """The features under each key, and the place. Both are means over the beat set's rows."""
    total, places, count = None, [], len(beat_set.rows)
    for row in beat_set.rows:
        outputs, place = embed_row(bundle, beat_set.front_end, row, keys)
        features = bundle.network.dequantise(outputs)
        places.append(place)
        total = features if total is None else np.add(total, features, out=features)
    if count > 1:
        features /= count
        place = Place(*np.mean(places, axis=0).tolist())
    return bundle.projection(features) if bundle.projection else features, place


def embed_row(bundle: Bundle, front_end: str, row: Floats, keys: Int8s) -> tuple[Int8s, Place]:
    """The network's int8 outputs for one mean beat, and its place in the cohort."""
    if front_end != bundle.front_end:
        raise BundleError(f"Model {bundle.id} needs other signal than was kept of this person. Enrol them again.")
    outputs, cohort = bundle.network.run(FRONT_ENDS[front_end].network_input(row), keys)
    return outputs, bundle.normalisation.place(cohort) if bundle.normalisation and cohort is not None else Place()


def packed(bits: Bits) -> bitarray:
    array = bitarray(np.packbits(bits).tobytes())
    del array[bits.size :]
    return array


def _masked(data: bytes, key: bytes) -> bytes:
    mask = hashlib.blake2s(b"traits", key=key, digest_size=len(data)).digest()
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))
