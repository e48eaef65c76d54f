"""Collect a live sensor's signal, and keep it whatever ends the capture."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge_auth.signal.analysis import check_rate
from edge_auth.source import LiveSensor
from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.recording import Recording, join

WINDOW_S = 10.0

_READ_TIMEOUT_S = 0.25
# The clock on the wall ends a capture whose signal arrives more slowly than its rate says.
_PATIENCE = 2.0


@dataclass(frozen=True, eq=False)
class Heard:
    source: str
    recording: Recording
    stopped_by: KeyboardInterrupt | SensorError | None = None


def listen(sensor: LiveSensor, seconds: float, is_enough: Callable[[Recording, float], bool]) -> Heard:
    """After each read, `is_enough` gets the last ten seconds and the seconds so far, and may end the capture."""
    window = Recording(np.empty(0), sensor.description.rate_hz)
    check_rate(window.rate_hz)
    chunks, heard_s = [window], 0.0
    stopped_by: KeyboardInterrupt | SensorError | None = None
    deadline = time.monotonic() + _PATIENCE * (seconds + 1)
    try:
        while heard_s < seconds and time.monotonic() < deadline:
            chunks.append(sensor.read(_READ_TIMEOUT_S))
            heard_s += chunks[-1].seconds
            window = join([window, chunks[-1]]).last(WINDOW_S)
            if is_enough(window, heard_s):
                break
    except (KeyboardInterrupt, SensorError) as error:
        if not heard_s:
            raise
        stopped_by = error
    return Heard(str(sensor.description), join(chunks).cut(0, seconds), stopped_by)
