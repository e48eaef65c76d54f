"""The network of Pinto, Cardoso and Correia (IWBF 2020) in Keras. Its weights are random, which costs the same.

As a program, it verifies one file: MODEL.keras RECORDING.txt, a column of numbers at 250 Hz.
"""

import sys
from collections.abc import Callable
from typing import Any

if __name__ == "__main__":
    # Keras loads these if they happen to be installed, which would add two seconds that are not its fault.
    sys.modules.update(dict.fromkeys(["matplotlib", "pandas", "scipy", "sklearn"]))  # type: ignore[arg-type]

import keras
import numpy as np
import tensorflow as tf

# Handing so small a network from thread to thread only slows it.
tf.config.threading.set_inter_op_parallelism_threads(1)
tf.config.threading.set_intra_op_parallelism_threads(1)

WINDOW = 1000
KEY = np.full((1, 100), 0.1, np.float32)
TEMPLATE = np.linspace(0, 1, 100)


def build() -> Any:
    signal = maps = keras.Input((WINDOW, 1))
    key = keras.Input(KEY.shape[1:])
    for filters in (16, 16, 32, 32):
        maps = keras.layers.MaxPool1D(3)(keras.layers.Conv1D(filters, 5, activation="relu")(maps))
    features = keras.layers.Concatenate()([keras.layers.Flatten()(maps), key])
    for _ in range(2):
        features = keras.layers.Dense(len(TEMPLATE), "relu")(features)
    return keras.Model([signal, key], features)


def compiled(model: Any) -> Callable[[Any], Any]:
    """The quickest way to call it: a graph compiled by XLA, which is thirty times as quick as the model itself."""
    shapes = [tf.TensorSpec((1, WINDOW, 1)), tf.TensorSpec(KEY.shape)]
    graph = tf.function(model, jit_compile=True).get_concrete_function(shapes)
    return lambda inputs: graph([tf.constant(each) for each in inputs])


def distance(network: Callable[[Any], Any], window: Any) -> float:
    """From the template, for 5 s at 200 Hz."""
    scaled = ((window - window.mean()) / window.std()).astype(np.float32)
    features = network([scaled[None, :, None], KEY]).numpy()[0]
    return float(0.5 * np.var(features - TEMPLATE) / (np.var(features) + np.var(TEMPLATE)))


if __name__ == "__main__":
    samples = np.loadtxt(sys.argv[2], max_rows=1250)
    at_200_hz = np.interp(np.arange(WINDOW) * 1.25, np.arange(len(samples)), samples)
    print(distance(keras.saving.load_model(sys.argv[1], compile=False), at_200_hz))
