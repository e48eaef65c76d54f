"""What the quality gate and the recognition network share: the TFLite interpreter, and rounding to its tensors."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_auth_bridge.recording import Floats

Int8s = NDArray[np.int8]

_greeting = threading.Lock()  # taken by the first interpreter, and never released


def quantise(values: Floats, tensor: dict[str, Any]) -> Int8s:
    """Round to the scale of `tensor`, one of an interpreter's input details."""
    scale, zero_point = tensor["quantization"]
    steps: Floats = values / scale
    steps += zero_point
    return np.rint(np.minimum(np.maximum(steps, -128.0, out=steps), 127.0, out=steps), out=steps).astype(np.int8)


def start_interpreter(flatbuffer: bytes, resize: tuple[int, list[int]] | None = None) -> Any:
    """An interpreter that is ready to run. `resize` is the index of an input and its new shape."""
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
