"""Resampling and a band-pass with scipy.signal, then beats with SleepECG. Each filter is designed only once."""

from fractions import Fraction
from functools import cache
from typing import Any

from scipy import signal
from sleepecg import detect_heartbeats

RATE_HZ = 200

_BAND = signal.butter(2, (0.7, 40), "bandpass", fs=RATE_HZ)


def trace_and_beats(samples: Any, rate_hz: float) -> tuple[Any, Any]:
    up, down, taps = _resampler(rate_hz)
    trace = signal.filtfilt(*_BAND, signal.resample_poly(samples, up, down, window=taps))
    return trace, detect_heartbeats(trace, RATE_HZ)


@cache
def _resampler(rate_hz: float) -> tuple[int, int, Any]:
    up, down = Fraction(RATE_HZ / rate_hz).limit_denominator(100).as_integer_ratio()
    return up, down, signal.firwin(20 * max(up, down) + 1, 1 / max(up, down), window=("kaiser", 5.0))
