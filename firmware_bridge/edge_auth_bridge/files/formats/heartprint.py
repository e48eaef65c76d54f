"""The Heartprint data set (Islam et al. 2022): 3,747 samples, then beat positions, then zeros up to 7,500 lines."""

import re

import numpy as np

from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_bridge.text.numbers import without_absurd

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
    # Half of the lines are padding, which is quicker to count than to read.
    text = "".join(contents.texts())
    end = text.find("\n", len(text.rstrip("0\n")) + 1) % (len(text) + 1)
    try:
        values = np.append(without_absurd(np.array(text[:end].split(), float)), np.zeros(len(text[end:].split())))
    except ValueError:
        if text.count("\n") not in range(_LINES - 1, _LINES + 100):
            return None
        values = _read_as_table(contents, options)
    signal, rest = values[:_SIGNAL_LINES], values[_SIGNAL_LINES:]
    if len(values) != _LINES or np.any(rest % 1) or rest[_MAX_BEAT_LINES:].any() or not np.any(signal % 1):
        return None
    return Recording(signal, options.settle_rate(_RATE_HZ))


def _read_as_table(contents: Contents, options: Options) -> Floats:
    """A spreadsheet has saved it again."""
    from edge_auth_bridge.files.table.columns import find_signal
    from edge_auth_bridge.files.table.rows import Table

    table = Table(contents, options)
    return np.concatenate([rows[:, 0] for rows in table.read([find_signal(table.columns, options, _RATE_HZ)])])
