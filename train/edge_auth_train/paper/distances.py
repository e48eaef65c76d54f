"""The paper's two distances, along the last axis. `ops` is NumPy, or `keras.ops` in training."""

from typing import Any

import numpy as np

_TINY = 1e-12


def euclidean(a: Any, b: Any, ops: Any = np) -> Any:
    return ops.sqrt(ops.sum((a - b) ** 2, axis=-1) + _TINY)  # the root has no gradient at zero


def normalised(a: Any, b: Any, ops: Any = np) -> Any:
    """The normalised squared Euclidean distance: 0 for equal vectors, 0.5 for unrelated ones, 1 for opposites."""
    return 0.5 * ops.var(a - b, axis=-1) / (ops.var(a, axis=-1) + ops.var(b, axis=-1) + _TINY)


BY_NAME = {"euclidean": euclidean, "normalised": normalised}
