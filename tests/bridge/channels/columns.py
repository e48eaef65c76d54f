"""The columns that sketches print beside a reading, as functions of the line's number and time."""

import numpy as np


def _jitter(n, most):
    return np.random.default_rng(0).integers(0, most + 1, len(n))


COUNTERS = {
    "8-bit": lambda n, _: (n + 200) % 256,
    "16-bit": lambda n, _: (n + 64_000) % 65_536,
    "signed 16-bit": lambda n, _: (n + 64_000) % 65_536 - 32_768,
    "modulo 10": lambda n, _: n % 10,
    "modulo 50": lambda n, _: n % 50,
    "1 to 200": lambda n, _: n % 200 + 1,
    "down": lambda n, _: -n % 256,
    "down by 7": lambda n, _: -7 * n % 1000,
    "by 2": lambda n, _: 2 * n % 256,
    "by 3": lambda n, _: 3 * n % 1000,
    "by 37": lambda n, _: 37 * n % 256,
    "16-bit millis": lambda _, time_s: (np.floor(1000 * time_s + 1e-6).astype(int) + 60_000) % 65_536,
    "16-bit micros": lambda n, time_s: ((1e6 * time_s).astype(int) + 4 * _jitter(n, 3)) % 65_536,
    "32-bit micros": lambda n, time_s: ((1e6 * time_s).astype(int) + 4 * _jitter(n, 3) - 5_000_000) % 2**32,
}
FLAGS = {
    "beat flag": lambda _, time_s: 1 * (time_s % 0.83 > 0.79),
    "tall beat flag": lambda _, time_s: 1023 * (time_s % 0.83 > 0.79),
    "beat height": lambda n, time_s: (700 + _jitter(n, 200)) * (np.diff(time_s // 0.83, prepend=0) > 0),
    "chattering lead-off": lambda n, time_s: 1023 * _jitter(n, 1) * (time_s % 0.9 > 0.8),
    "late lead-off": lambda _, time_s: 1023 * (time_s > 0.15),
    "bpm": lambda _, time_s: np.rint(72 + 9 * np.sin(time_s // 0.83)).astype(int) * (time_s > 5),
    "beat count": lambda _, time_s: (time_s // 0.83).astype(int),
    "seconds": lambda _, time_s: time_s.astype(int),
}
BOOKKEEPING = COUNTERS | FLAGS


def column(name, rows, rate_hz):
    n = np.arange(rows)
    return BOOKKEEPING[name](n, n / rate_hz)


def to_counts(recording, rate_hz, untouched_s=0):
    """As a 10-bit converter reads it, resting in the middle until the fingers go on."""
    times_s = np.arange(int(recording.seconds * rate_hz)) / rate_hz
    samples = np.interp(times_s * recording.rate_hz, np.arange(len(recording.samples)), recording.samples)
    samples -= np.median(samples)
    counts = np.rint(512 + 300 * samples / np.abs(samples).max()).astype(int)
    return np.r_[np.full(round(untouched_s * rate_hz), 512), counts]
