"""Logs of a serial monitor that stamps each line on arrival: `23:24:46.397 -> 512`."""

import math
import re

import numpy as np

from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.formats import sparkfun
from edge_auth_bridge.files.table.clock import place_timed
from edge_auth_bridge.files.table.columns import find_clock, find_signal, read_table
from edge_auth_bridge.files.table.layout import labels_to_header
from edge_auth_bridge.files.table.rows import Table
from edge_auth_bridge.recording import Floats, Recording

# The Arduino IDE writes `->` and PlatformIO `>`. Some versions leave out leading zeros, so `.97` is 97 ms.
_STAMP = r"(\d\d?):(\d\d?):(\d\d?)[.,:](\d{1,3}) -?> ?"
_BAUD_TOLERANCE = 0.015


def read(contents: Contents, options: Options) -> Recording | None:
    if len(re.findall(rf"^{_STAMP}", contents.head, re.MULTILINE)) < 3:
        return None
    table = Table(labels_to_header(re.sub(_STAMP, "", contents.text)))
    if find_clock(table) is not None:
        return read_table(table, options)
    lines, (values,) = table.read([find_signal(table, options)])
    times_s = _arrival_times_s(contents.text)[lines]
    recording = _paced_by_link(values, times_s) or place_timed(values, times_s, on_arrival=True)
    return Recording(recording.samples, options.settle_rate(recording.rate_hz))


def _paced_by_link(values: Floats, times_s: Floats) -> Recording | None:
    """The recording in SparkFun's timing, if the lines arrived just as fast as 9600 baud can carry them."""
    paced = sparkfun.pace(values, values)
    recording = place_timed(paced.samples, sparkfun.pace(values, times_s).samples, on_arrival=True)
    return recording if math.isclose(recording.rate_hz, paced.rate_hz, rel_tol=_BAUD_TOLERANCE) else None


def _arrival_times_s(text: str) -> Floats:
    """One for each line; NaN where it has no stamp."""
    stamps = re.finditer(rf"^(?:{_STAMP})?", text, re.MULTILINE)
    return np.fromiter(map(_seconds, stamps), dtype=np.float64)


def _seconds(stamp: re.Match[str]) -> float:
    if not stamp[0]:
        return np.nan
    hours, minutes, seconds, milliseconds = map(int, stamp.groups())
    return hours * 3600 + minutes * 60 + seconds + milliseconds / 1000
