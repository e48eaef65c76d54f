"""Starting TensorFlow and its converter without their chatter."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from edge_auth.signal.int8 import silenced_stderr
from edge_auth_bridge.errors import needs_extra


def start_tensorflow() -> None:
    """Call before importing anything that needs TensorFlow."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Off by default on AMD processors, where it makes convolutions three times as fast.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with needs_extra("train"), hushed():
        import tensorflow as tf

        tf.config.list_logical_devices()  # the search for a GPU complains when there is none
    tf.get_logger().setLevel(logging.ERROR)


@contextmanager
def hushed() -> Iterator[None]:
    """The C++ side writes straight to the standard error descriptor, whatever the log level. Errors still raise."""
    with silenced_stderr(), warnings.catch_warnings(action="ignore"):
        yield
