"""The keyed CNN: convolutions to a unit embedding, then a key binding with no weights."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray
from scipy.linalg import hadamard

from edge_auth.model.front_ends import BEAT_TIMES, MARGIN

EMBEDDING = 64
ROUNDS = 3
TILES = 32  # 1,024 bits; half as many cost a point of FNMR, and twice as many gain little

# Deeper and wider networks did no better: the limit is the number of people who came back.
_CONVOLUTIONS = ((32, 8, 2), (48, 8, 4))  # filters, width, stride
_HIDDEN = (256, 256)


def build_trunk() -> Any:
    """From a signal to its unit embedding."""
    signal = x = keras.Input((len(BEAT_TIMES) - 2 * MARGIN, 2), name="signal")
    for filters, width, stride in _CONVOLUTIONS:
        x = layers.Conv1D(filters, width, stride, "same", activation="relu", kernel_initializer="he_normal")(x)
    x = layers.Flatten()(x)
    for units in _HIDDEN:
        x = layers.Dense(units, "relu", kernel_initializer="he_normal")(x)
    x = layers.Dense(EMBEDDING, kernel_initializer="he_normal")(x)
    return keras.Model(signal, layers.UnitNormalization(name="embedding")(x), name="trunk")


def bind(embeddings: Any, keys: Any) -> Any:
    """Rotate each embedding, once for each tile of the key: signs, then a Hadamard matrix, three times over.

    A rotation keeps all distances under one key, and makes two keys' outputs unrelated. The paper concatenates the
    key instead, which leaves templates linkable. One embedding may meet many keys, or one key many embeddings.
    """
    rotation = hadamard(EMBEDDING).astype(np.float32) / np.float32(EMBEDDING**0.5)
    tiles = keys.shape[-1] // (ROUNDS * EMBEDDING)
    features = ops.expand_dims(embeddings, 1)
    for signs in ops.split(ops.reshape(keys, (-1, ROUNDS * tiles, EMBEDDING)), ROUNDS, axis=1):
        rotated = ops.matmul(ops.reshape(features * signs, (-1, EMBEDDING)), rotation)
        features = ops.reshape(rotated, (-1, tiles, EMBEDDING))
    return ops.reshape(features, (-1, tiles * EMBEDDING))


def build_keyed(trunk: Any, cohort: NDArray[np.float32]) -> Any:
    """To the keyed features, and to the cosines with `cohort`: network inputs as (data set, member, time, channel)."""
    key = keras.Input((ROUNDS * TILES * EMBEDDING,), name="key")
    cosines = layers.Dense(cohort.shape[0] * cohort.shape[1], use_bias=False, trainable=False, name="cohort")
    by_set = layers.Reshape(cohort.shape[:2])(cosines(trunk.output))
    cosines.set_weights([np.asarray(trunk(np.concatenate(cohort))).T])
    return keras.Model([trunk.input, key], [bind(trunk.output, key), by_set])
