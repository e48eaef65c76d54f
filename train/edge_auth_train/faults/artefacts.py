"""Signals that repeat about as often as a heart beats, and are none: spikes, edges, taps and pulse waves."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from edge_auth_bridge.recording import Floats, Recording

# One event, from the seconds since it began and the seconds between two events.
Shape = Callable[[Floats, float], Floats]


def spike(decay_s: float, rise_s: float = 1e-4) -> Shape:
    return lambda t, period_s: np.exp(-t / decay_s) * (1 - np.exp(-t / rise_s))


def pulse(width_s: float) -> Shape:
    return lambda t, period_s: (t < min(width_s, 0.9 * period_s)).astype(float)


def square(duty: float = 0.5) -> Shape:
    return lambda t, period_s: (t < duty * period_s).astype(float)


def sawtooth(rise: float = 1.0) -> Shape:
    """`rise` is the share of the period spent rising: a counter at 1, a triangle at a half."""
    return lambda t, period_s: np.interp(t / period_s, [0, 0.999 * rise, 1], [0, 1, 0])


def tap(ring_hz: float, decay_s: float, phase: float = 0.0) -> Shape:
    return lambda t, period_s: np.exp(-t / decay_s) * np.sin(2 * np.pi * ring_hz * t + phase)


def bump(width_s: float, order: int = 0) -> Shape:
    """A bell curve, or with `order` one of its derivatives."""

    def shape(t: Floats, period_s: float) -> Floats:
        x = t / width_s - 4
        return np.asarray([1, x, 1 - x * x, x * (3 - x * x)][order] * np.exp(-0.5 * x * x))

    return shape


def beat_like(t: Floats, period_s: float) -> Floats:
    """A spike with a T wave, as of a test signal. The gate is not trained on it, since paced hearts look the same."""
    return np.asarray(np.exp(-(((t - 0.1) / 0.012) ** 2)) + 0.25 * np.exp(-(((t - 0.35) / 0.05) ** 2)))


def pulse_wave(rise_s: float, echo_s: float, echo: float) -> Shape:
    """What an optical sensor shows: a quick rise, a slow fall, and the reflected wave on it."""
    return lambda t, period_s: np.asarray(
        (t / rise_s) ** 2 * np.exp(2 - 2 * t / rise_s) + echo * np.exp(-(((t - echo_s) / 0.11) ** 2))
    )


def train(shape: Shape, like: Recording, hz: float, rng: Generator, unsteadiness: float = 0.0) -> Floats:
    """Events at about `hz`, as many samples as `like`, from lowest to highest 1. A tapping hand is unsteady by 0.1."""
    times = np.arange(len(like.samples)) / like.rate_hz
    count = int(like.seconds * hz * 1.5) + 5
    starts = np.cumsum(np.exp(rng.normal(0, unsteadiness, count))) / hz
    starts -= starts[1] + rng.random() / hz
    heights = np.exp(rng.normal(0, 2 * unsteadiness, count))
    latest = np.searchsorted(starts, times, "right") - 1
    # An event may still ring when the next begins.
    samples = sum(heights[at] * shape(times - starts[at], 1 / hz) for at in (latest, latest - 1))
    return np.asarray(samples / (np.ptp(samples) or 1))


def with_artefact(
    recording: Recording, shape: Shape, hz: float, ratio: float, rng: Generator, unsteadiness: float = 0.0
) -> Recording:
    """`ratio` is the artefact's height over that of the R wave."""
    height = np.percentile(np.abs(recording.samples - np.median(recording.samples)), 99.5)
    added = ratio * height * train(shape, recording, hz, rng, unsteadiness)
    return Recording(recording.samples + added, recording.rate_hz)


def draw_shape(rng: Generator) -> Shape:
    """Any of the shapes, in any proportions; sometimes two of them, one after the other."""
    first = _draw_single(rng)
    if rng.random() < 0.75:
        return first
    second = first if rng.random() < 0.5 else _draw_single(rng)
    delay_s, gain = _between(rng, 0.01, 0.5), rng.choice([-1, 1]) * rng.choice([1, rng.uniform(0.3, 1)])
    return lambda t, period_s: first(t, period_s) + gain * (t > delay_s) * second(np.maximum(t - delay_s, 0), period_s)


def draw_pulse_wave(rng: Generator) -> Shape:
    return pulse_wave(rng.uniform(0.08, 0.2), rng.uniform(0.3, 0.5), rng.uniform(0, 0.5))


def _draw_single(rng: Generator) -> Shape:
    knots, width_s = np.sort(rng.random(rng.integers(1, 6))), _between(rng, 0.02, 0.5)
    levels, cycles, power = rng.normal(size=len(knots) + 1), rng.integers(1, 9) / 2, _between(rng, 0.3, 4)
    shapes: list[Shape] = [
        spike(_between(rng, 0.003, 0.3)),
        spike(_between(rng, 0.008, 0.08)),
        spike(_between(rng, 0.005, 0.2), _between(rng, 0.001, 0.03)),
        pulse(_between(rng, 0.008, 0.3)),
        square(rng.uniform(0.1, 0.9)),
        sawtooth(rng.choice([0.001, 1, rng.random()])),
        tap(_between(rng, 3, 45), _between(rng, 0.008, 0.2), rng.choice([0, rng.uniform(0, np.pi)])),
        tap(_between(rng, 8, 30), _between(rng, 0.015, 0.06)),
        bump(_between(rng, 0.003, 0.06)),
        bump(_between(rng, 0.007, 0.02)),
        pulse(_between(rng, 0.015, 0.06)),
        bump(_between(rng, 0.004, 0.05), int(rng.integers(1, 4))),
        # Steps, straight lines, a triangle, a burst of a tone, a rectified sine, and a spike played backwards.
        lambda t, period_s: levels[np.searchsorted(knots, t / width_s)] * (t < width_s),
        lambda t, period_s: np.interp(t / width_s, [0, *knots, 1], [0, *levels[1:], 0]),
        lambda t, period_s: np.interp(t / (0.4 * width_s), [0, knots[0], 1], [0, 1, 0]),
        lambda t, period_s: np.sin(2 * np.pi * cycles * t / width_s) * (t < width_s),
        lambda t, period_s: np.abs(np.sin(np.pi * t / period_s)) ** (power**3) * (t < period_s),
        lambda t, period_s: np.exp(np.minimum(t - period_s, 0) / (0.3 * width_s)) * (t < period_s),
    ]
    return shapes[rng.integers(len(shapes))]


def _between(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
