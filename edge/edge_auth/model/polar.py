"""Pairwise polar quantisation (Chen and Veldhuis, ICB 2009). Equation numbers are the paper's.

Features lie along the last axis, and are taken to have zero mean and a circularly symmetric background.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.floating[Any]]
Bits = NDArray[np.bool_]
Pairs = NDArray[np.uint16]  # (2, P): the indices of every v1, then of every v2

CODES = ("phase", "magnitude", "combined", "fixed")
PAIRINGS = ("long-short", "long-long", "random")
MOST_BITS = 8


@dataclass(frozen=True)
class Projection:
    """A PCA/LDA front end, for a network whose features are not already white."""

    mean: Sequence[float]
    matrix: Sequence[Sequence[float]]

    def __call__(self, features: Features) -> Features:
        return np.asarray((features - np.asarray(self.mean)) @ np.asarray(self.matrix))


@dataclass(frozen=True)
class Quantiser:
    code: str = "phase"
    bits: int = 1  # per pair, or per feature for the fixed code
    pairing: str = "long-short"  # in the combined code, that of the phase bits
    spread: float = 1.0  # the background's standard deviation; phase bits do not depend on it

    def __post_init__(self) -> None:
        if self.code not in CODES or self.pairing not in PAIRINGS or not 1 <= self.bits <= MOST_BITS:
            raise ValueError(f"unknown quantiser {self}")

    @property
    def takes_signs(self) -> bool:
        """With one phase bit the boundary is the v1 axis, so the bit is the sign of v2."""
        return self.code == "phase" and self.bits == 1

    def pair(self, mean: Features) -> Pairs:
        """A person's pairing, from the mean of their features. The combined code has two, side by side."""
        if self.code == "combined":
            return np.hstack([pair(mean, self.pairing), pair(mean, "long-long")])
        return pair(mean, self.pairing)

    def encode(self, features: Features, pairs: NDArray[np.integer[Any]]) -> Bits:
        """`pairs` (2, ..., P) index the flattened features, so that each row can have its own pairing."""
        if self.takes_signs:
            return np.asarray(features.take(pairs[1]) < 0)
        v1, v2 = features.take(pairs) / self.spread
        if self.code == "phase":
            return phase_code(v1, v2, self.bits)
        if self.code == "magnitude":
            return magnitude_code(v1, v2, self.bits)
        if self.code == "fixed":
            return fixed_code(np.concatenate([v1, v2], axis=-1), self.bits)
        half = v1.shape[-1] // 2
        phase = phase_code(v1[..., :half], v2[..., :half], self.bits)
        return np.concatenate([phase, magnitude_code(v1[..., half:], v2[..., half:], self.bits)], axis=-1)


def pair(mean: Features, pairing: str) -> Pairs:
    count = len(mean) // 2
    # Rounded features often tie. Left in the order of their indices, the ties could be counted in the pairing, and that
    # count follows a person from key to key. The shuffle comes from the features, so that a template repeats.
    order = np.argsort(np.frombuffer(hashlib.shake_128(mean.tobytes()).digest(4 * len(mean)), "<u4"))
    if pairing != "random":
        order = order[np.argsort(np.abs(mean[order]), kind="stable")]
    order = order[-2 * count :].astype(np.uint16)
    if pairing == "long-short":
        return np.stack([order[:count], order[::-1][:count]])  # Eq. 24
    return np.stack([order[0::2], order[1::2]])  # Eq. 25


def phase_code(v1: Features, v2: Features, bits: int) -> Bits:
    """Eqs. 1, 3 and 4."""
    return gray_code(np.floor(np.arctan2(v2, v1) / (2 * np.pi) * 2**bits).astype(np.intp) % 2**bits, bits)


def magnitude_boundaries(bits: int) -> Features:
    """Eq. 6, solved for a unit Gaussian background."""
    return np.asarray(np.sqrt(-2 * np.log(1 - np.arange(1, 2**bits) / 2**bits)))


def magnitude_code(v1: Features, v2: Features, bits: int) -> Bits:
    """Eqs. 2 and 7."""
    return gray_code(np.searchsorted(magnitude_boundaries(bits), np.hypot(v1, v2), "right"), bits)


def fixed_code(features: Features, bits: int) -> Bits:
    """The one-dimensional quantiser with equal-probability intervals, counted from the top."""
    from statistics import NormalDist

    boundaries = [NormalDist().inv_cdf(step / 2**bits) for step in range(1, 2**bits)]
    return gray_code(np.searchsorted(boundaries, -features), bits)


def gray_code(intervals: NDArray[np.intp], bits: int) -> Bits:
    """Neighbouring intervals differ in one bit."""
    codes = intervals ^ (intervals >> 1)
    return np.asarray(codes[..., None] >> np.arange(bits)[::-1] & 1, dtype=bool).reshape(*intervals.shape[:-1], -1)
