"""Made-up people with a lead-I ECG each. They exercise the plumbing and say nothing about accuracy.

A beat is a sum of bell-shaped waves. Each wave is a vector in the body's frontal plane, and lead I sees its
horizontal part, so the electrical axis decides how tall R is and how deep S.
"""

from dataclasses import dataclass, replace

import numpy as np

from edge_auth_bridge.recording import Floats, Recording

_BEAT_SPAN_S = (-0.35, 0.65)
_REFERENCE_INTERVAL_S = 0.85


@dataclass(frozen=True)
class _Wave:
    """One deflection, timed from the R peak."""

    centre_s: float
    height_mv: float
    rise_s: float
    fall_s: float
    follows_heart_rate: bool = False


def simulate(person: int, seconds: float, rate_hz: float = 250, visit: int = 0) -> Recording:
    """A finger ECG in millivolts. The person fixes the shape; the visit varies it a little, with pulse and noise."""
    body = np.random.default_rng([person])
    day = np.random.default_rng([person, visit, 1])
    waves = [_on_another_day(wave, day) for wave in _draw_waves(body)]
    interval_s = 60 / (body.uniform(58, 82) + day.uniform(-4, 4))
    breath_hz, breath_phase = day.uniform(0.2, 0.3), day.uniform(0, 2 * np.pi)

    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    breath = np.sin(2 * np.pi * breath_hz * time_s + breath_phase)
    heart = np.zeros_like(time_s)
    peak_s = day.uniform(0.3, 0.3 + interval_s)
    while peak_s + _BEAT_SPAN_S[0] < seconds:
        start, stop = np.searchsorted(time_s, np.add(peak_s, _BEAT_SPAN_S))
        heart[start:stop] += _beat(waves, time_s[start:stop] - peak_s, interval_s)
        sinus_arrhythmia = 0.035 * np.sin(2 * np.pi * breath_hz * peak_s + breath_phase)
        peak_s += interval_s * (1 + sinus_arrhythmia + day.normal(0, 0.015))

    wander = 0.06 * breath + 0.05 * np.sin(2 * np.pi * 0.07 * time_s)
    hum = 0.008 * np.sin(2 * np.pi * 50 * time_s)
    return Recording(heart * (1 + 0.04 * breath) + wander + hum + day.normal(0, 0.008, len(time_s)), rate_hz)


def _draw_waves(body: np.random.Generator) -> list[_Wave]:
    axis = np.radians(body.uniform(-10, 62))
    half_qrs_s = body.uniform(0.020, 0.036)

    def lead_i(size_mv: float, angle: float) -> float:
        return float(size_mv * np.cos(angle))

    def spread(low_s: float, high_s: float) -> tuple[float, float]:
        return body.uniform(low_s, high_s), body.uniform(low_s, high_s)

    p = _Wave(-body.uniform(0.12, 0.19), body.uniform(0.03, 0.11), *spread(0.014, 0.028))
    q = _Wave(-half_qrs_s, -body.uniform(0, 0.14), *spread(0.005, 0.008))
    r = _Wave(0, lead_i(body.uniform(0.9, 1.3), axis), *spread(0.3 * half_qrs_s, 0.5 * half_qrs_s))
    s = _Wave(half_qrs_s, lead_i(body.uniform(0.1, 0.45), axis + np.radians(100)), *spread(0.006, 0.016))
    st = _Wave(body.uniform(0.09, 0.14), body.uniform(-0.04, 0.06), 0.03, 0.05)
    t = _Wave(
        body.uniform(0.21, 0.30),
        lead_i(body.uniform(0.12, 0.40), axis + np.radians(body.uniform(-35, 5))),
        body.uniform(0.038, 0.070),
        body.uniform(0.024, 0.042),
        follows_heart_rate=True,
    )
    return [p, q, r, s, st, t]


def _on_another_day(wave: _Wave, day: np.random.Generator) -> _Wave:
    return replace(wave, centre_s=wave.centre_s * day.normal(1, 0.005), height_mv=wave.height_mv * day.normal(1, 0.025))


def _beat(waves: list[_Wave], time_s: Floats, interval_s: float) -> Floats:
    # Fridericia: the QT interval goes with the cube root of the beat interval.
    stretch = (interval_s / _REFERENCE_INTERVAL_S) ** (1 / 3)
    beat = np.zeros_like(time_s)
    for wave in waves:
        offset_s = time_s / (stretch if wave.follows_heart_rate else 1) - wave.centre_s
        beat += wave.height_mv * np.exp(-0.5 * (offset_s / np.where(offset_s < 0, wave.rise_s, wave.fall_s)) ** 2)
    return beat
