"""Running the int8 network: one signal under one key or many."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.recording import Floats

Int8s = NDArray[np.int8]

# The convolutions run once per call and only the key binding once per key, so keys go in batches.
_LARGEST_BATCH = 64
_greeting = threading.Lock()  # taken by the first interpreter, and never released


class Network:
    """A `.tflite` graph from `signal` (1, time, channel) and `key` (n, signs) to features (n, count)."""

    def __init__(self, flatbuffer: bytes) -> None:
        self._flatbuffer = flatbuffer
        self._lock = threading.Lock()
        interpreter = _interpreter(flatbuffer)
        self._key, self._signal = sorted(interpreter.get_input_details(), key=lambda tensor: len(tensor["shape"]))
        (self._features,) = interpreter.get_output_details()
        self._interpreters = {1: interpreter}
        self.key_length = int(self._key["shape"][1])
        self.feature_count = int(self._features["shape"][1])

    def quantise_keys(self, signs: NDArray[np.bool_]) -> Int8s:
        minus, plus = _quantise(np.array([-1.0, 1.0]), self._key)
        return np.asarray(np.where(signs, plus, minus))

    def features(self, signal: Floats, keys: Int8s) -> NDArray[np.float32]:
        quantised = _quantise(signal, self._signal)[None]
        size = ceil(len(keys) / ceil(len(keys) / _LARGEST_BATCH))
        outputs = np.empty((len(keys), self.feature_count), dtype=np.float32)
        scale, zero_point = self._features["quantization"]
        with self._lock:
            if size not in self._interpreters:
                self._interpreters[size] = _interpreter(self._flatbuffer, (self._key["index"], [size, self.key_length]))
            interpreter = self._interpreters[size]
            interpreter.set_tensor(self._signal["index"], quantised)
            for start in range(0, len(keys), size):
                batch = keys[start : start + size]
                interpreter.tensor(self._key["index"])()[: len(batch)] = batch
                interpreter.invoke()
                features = outputs[start : start + size]
                features[:] = interpreter.tensor(self._features["index"])()[: len(batch)]
                features -= zero_point
                features *= scale
        return outputs


def _quantise(values: Floats, tensor: dict[str, Any]) -> Int8s:
    scale, zero_point = tensor["quantization"]
    return np.asarray(np.rint(np.minimum(np.maximum(values / scale + zero_point, -128), 127)), dtype=np.int8)


def _interpreter(flatbuffer: bytes, resize: tuple[int, list[int]] | None = None) -> Any:
    runtime = import_module(
        "ai_edge_litert.interpreter" if find_spec("ai_edge_litert") else "tflite_runtime.interpreter"
    )
    interpreter = runtime.Interpreter(model_content=flatbuffer, num_threads=1)
    if resize:
        interpreter.resize_tensor_input(*resize)
    # The first interpreter announces itself from C++, and has no setting to stop it.
    with silenced_stderr() if _greeting.acquire(blocking=False) else nullcontext():
        interpreter.allocate_tensors()
    return interpreter


@contextmanager
def silenced_stderr() -> Iterator[None]:
    """At the descriptor, where native libraries write."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
