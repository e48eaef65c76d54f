"""The Heartprint data set (Islam et al. 2022): 3,747 samples, then beat positions, then zeros up to 7,500 lines."""

import re

import numpy as np

from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.columns import find_signal
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.recording import Recording

_RATE_HZ = 250.0
_LINES = 7500
_SIGNAL_LINES = 3747
_MAX_BEAT_LINES = 300
_MAX_BYTES = 300_000


def read(contents: Contents, options: Options) -> Recording | None:
    if len(contents.data) > _MAX_BYTES or contents.text.count("\n") < _LINES - 1:
        return None
    if re.search(r"[1-9]", contents.text[-_LINES // 2 :]):
        return None
    # Half of the lines are padding, which is quicker to count than to read.
    end = contents.text.find("\n", len(contents.text.rstrip("0\n")) + 1) % (len(contents.text) + 1)
    table = Table(contents.text[:end])
    _, (values,) = table.read([find_signal(table, options)])
    values = np.append(values, np.zeros(len(contents.text[end:].split())))
    signal, rest = values[:_SIGNAL_LINES], values[_SIGNAL_LINES:]
    if len(values) != _LINES or (rest % 1).any() or rest[_MAX_BEAT_LINES:].any() or not (signal % 1).any():
        return None
    return Recording(signal, options.settle_rate(_RATE_HZ))
