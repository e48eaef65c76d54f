"""A saved stream of SparkFun's AD8232 sketch. It has no timer: each reading waits until the line before it is sent."""

import numpy as np

from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.table.columns import find_signal
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.recording import Floats, Recording


def read(contents: Contents, options: Options) -> Recording | None:
    # Nothing in the lines tells this sketch from one with a timer, so only the user can.
    if options.sensor != "sparkfun" or options.rate_hz is not None:
        return None
    table = Table(contents.text)
    _, (counts,) = table.read([find_signal(table, options)])
    return pace(counts, counts)


def pace(counts: Floats, values: Floats) -> Recording:
    """Resample `values`, one for each line, by the time that the lines of `counts` took to send."""
    from edge_auth_bridge.protocols.timing import from_line_lengths

    # A lead-off line, NaN here, is the one character `!`.
    digits = 1 + np.digitize(np.nan_to_num(counts), [10, 100, 1000])
    return from_line_lengths(digits, values)
