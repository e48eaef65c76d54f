"""The Heartprint data set (Islam et al. 2022): 3,747 samples, then beat positions, then zeros up to 7,500 lines."""

import re

import numpy as np

from edge_auth_bridge.files import limits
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
    if not _LINES < contents.size <= _MAX_BYTES or re.search(
        rb"[1-9]", contents.read(contents.size - _LINES // 2, _LINES)
    ):
        return None
    table = Table(contents)
    values = limits.collect(rows[:, 0] for rows in table.read([find_signal(table.columns, options, _RATE_HZ)]))
    signal, rest = values[:_SIGNAL_LINES], values[_SIGNAL_LINES:]
    if len(values) != _LINES or np.any(rest % 1) or rest[_MAX_BEAT_LINES:].any() or not np.any(signal % 1):
        return None
    return Recording(signal, options.settle_rate(_RATE_HZ))
