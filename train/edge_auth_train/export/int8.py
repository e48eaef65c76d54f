"""Converting a trained network to a `.tflite` graph that is int8 from input to output."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from edge_auth.errors import BundleError
from edge_auth.model.network import Network
from edge_auth_train.quiet import hushed
from edge_auth_train.run import Trained

LOWEST_COSINE = 0.98


@hushed()
def to_int8(network: Any, inputs: Sequence[Any], representative: Iterable[list[Any]]) -> bytes:
    """A Keras model with these input specifications, with its ranges set from the `representative` inputs."""
    graph = tf.function(lambda *each: network(list(each) if len(each) > 1 else each[0], training=False))
    frozen = convert_variables_to_constants_v2(graph.get_concrete_function(*inputs))
    converter, examples = tf.lite.TFLiteConverter.from_concrete_functions([frozen]), list(representative)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: examples
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    # Per-channel dense layers need a newer interpreter than the last one built for 32-bit ARM.
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    return bytes(converter.convert())


@hushed()
def convert(trained: Trained) -> tuple[bytes, float]:
    """The graph, and the mean cosine of its features with the float ones on inputs that did not set its ranges."""
    key_length = trained.network.inputs[1].shape[1]
    keys = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (len(trained.inputs), key_length))
    held_out = len(keys) // 4

    def representative() -> Iterator[list[Any]]:
        for signal, key in zip(trained.inputs[held_out:], keys[held_out:], strict=True):
            yield [signal[None], key[None]]

    inputs = [
        tf.TensorSpec((1, *trained.inputs.shape[1:]), name="signal"),
        tf.TensorSpec((None, key_length), name="key"),
    ]
    flatbuffer = to_int8(trained.network, inputs, representative())

    network = Network(flatbuffer)
    signals, keys = trained.inputs[:held_out], keys[:held_out]
    exact = trained.features(signals, keys)
    rounded = np.vstack(
        [
            network.features(signal, network.quantise_keys(key[None] > 0))
            for signal, key in zip(signals, keys, strict=True)
        ]
    )
    norms = np.linalg.norm(exact, axis=1) * np.linalg.norm(rounded, axis=1)
    cosine = float(np.mean((exact * rounded).sum(axis=1) / (norms + 1e-30)))
    if not cosine >= LOWEST_COSINE:
        raise BundleError(
            f"Rounding to int8 damages this network: its embeddings keep a mean cosine of {cosine:.3f} with the float "
            f"ones, and {LOWEST_COSINE} is needed. Nothing was written. Train for longer or on more people."
        )
    return flatbuffer, cosine
