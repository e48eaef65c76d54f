"""The paper's Figure 2."""

from typing import Any

import keras
from keras import layers, ops

from edge_auth_train.paper.recipe import KEY_BITS

WINDOW = 1000

_FILTERS = (16, 16, 32, 32)
_FEATURES = 100


def build_trunk(dropout: float) -> Any:
    """s(x), the flattened feature maps."""
    signal = x = keras.Input((WINDOW, 1), name="signal")
    for filters in _FILTERS:
        # Pooling before the ReLU gives the same values for a third of the work.
        x = layers.ReLU()(layers.MaxPool1D(3)(layers.Conv1D(filters, 5)(x)))
    return keras.Model(signal, layers.Dropout(dropout)(layers.Flatten()(x)), name="trunk")


def build_head(maps_length: int, *, keyed: bool) -> Any:
    """y = f(s(x), k), with the key given as signs.

    A dense layer on a concatenation is the sum of two dense layers on its parts. Written so, one signal broadcasts over
    many keys, and the small key values get an int8 scale of their own. Unkeyed, the key's weights stay at zero.
    """
    maps, key = keras.Input((maps_length,)), keras.Input((KEY_BITS,))
    limit = (6 / (maps_length + keyed * KEY_BITS + _FEATURES)) ** 0.5  # Glorot's, for the whole layer

    def uniform() -> Any:
        return keras.initializers.RandomUniform(-limit, limit)

    unit_key = layers.UnitNormalization()(ops.relu(key))
    from_key = layers.Dense(
        _FEATURES, use_bias=False, kernel_initializer=uniform() if keyed else "zeros", trainable=keyed
    )(unit_key)
    hidden = layers.ReLU()(layers.Dense(_FEATURES, kernel_initializer=uniform())(maps) + from_key)
    return keras.Model([maps, key], layers.Dense(_FEATURES, "relu")(hidden), name="head")


def build_keyed(trunk: Any, head: Any) -> Any:
    key = keras.Input((KEY_BITS,), name="key")
    return keras.Model([trunk.input, key], head([trunk.output, key]))
