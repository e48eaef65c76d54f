"""Running the int8 network: one signal under one key or many."""

import threading
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_auth.signal.int8 import Int8s, quantise, start_interpreter
from edge_auth_bridge.recording import Floats

# The convolutions run once per call and only the key binding once per key, so keys go in batches.
_LARGEST_BATCH = 32


class Network:
    """A `.tflite` graph from `signal` (1, time, channel) and `key` (n, signs) to features (n, count).

    It may have a second output, which depends on no key: the cosines to a cohort, as (1, data set, member).
    """

    def __init__(self, flatbuffer: bytes) -> None:
        self._flatbuffer = flatbuffer
        self._lock = threading.Lock()
        interpreter = start_interpreter(flatbuffer)
        self._key, self._signal = sorted(interpreter.get_input_details(), key=lambda tensor: len(tensor["shape"]))
        self._features, *self._cohort = sorted(interpreter.get_output_details(), key=lambda out: len(out["shape"]))
        self._interpreters = {1: interpreter}
        self.key_length = int(self._key["shape"][1])
        self.zero_point = int(self._features["quantization"][1])
        self.feature_count = int(self._features["shape"][1])

    def quantise_keys(self, signs: NDArray[np.bool_]) -> Int8s:
        minus, plus = quantise(np.array([-1.0, 1.0]), self._key)
        # Exact although the step may not fit in 8 bits, since the sum wraps back. `np.where` takes ten times as long.
        return np.asarray(signs.view(np.int8) * np.subtract(plus, minus, dtype=np.int8) + minus)

    def features(self, signal: Floats, keys: Int8s) -> NDArray[np.float32]:
        return self.dequantise(self.run(signal, keys)[0])

    def dequantise(self, outputs: Int8s) -> NDArray[np.float32]:
        return _dequantise(outputs, self._features)

    def run(self, signal: Floats, keys: Int8s) -> tuple[Int8s, NDArray[np.float32] | None]:
        """The features under each key, still quantised, and the cosines to the cohort if the network has one."""
        quantised = quantise(signal, self._signal)[None]
        size = ceil(len(keys) / ceil(len(keys) / _LARGEST_BATCH))
        outputs = np.empty((len(keys), self.feature_count), dtype=np.int8)
        with self._lock:
            if size not in self._interpreters:
                resize = self._key["index"], [size, self.key_length]
                self._interpreters[size] = start_interpreter(self._flatbuffer, resize)
            interpreter = self._interpreters[size]
            interpreter.set_tensor(self._signal["index"], quantised)
            for start in range(0, len(keys), size):
                batch = keys[start : start + size]
                interpreter.tensor(self._key["index"])()[: len(batch)] = batch
                interpreter.invoke()
                outputs[start : start + size] = interpreter.tensor(self._features["index"])()[: len(batch)]
            for output in self._cohort:
                return outputs, _dequantise(interpreter.get_tensor(output["index"])[0], output)
        return outputs, None


def _dequantise(outputs: Int8s, tensor: dict[str, Any]) -> NDArray[np.float32]:
    scale, zero_point = tensor["quantization"]
    values = outputs.astype(np.float32)
    values -= zero_point
    values *= scale
    return values
