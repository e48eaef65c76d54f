"""Worse sensors, made from good recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_auth.model.polar import Features
from edge_auth_bridge.recording import Floats, Recording

BUTTERWORTH_Q = 0.5**0.5

_SETTLING_S = 1.0


@dataclass(frozen=True)
class Stage:
    """One stage of an analogue filter: one pole, or with `q` two."""

    high_pass: bool
    corner_hz: float
    q: float | None = None

    def response(self, hz: Features) -> NDArray[np.complex128]:
        s = 1j * hz / self.corner_hz
        if self.q is None:
            return np.asarray((s if self.high_pass else 1) / (1 + s))
        return np.asarray((s * s if self.high_pass else 1) / (1 + s / self.q + s * s))


# The AD8232 data sheet's circuits. "Cardiac monitor" is the one on SparkFun's board and its copies.
AD8232_MONITOR = (Stage(True, 0.5, BUTTERWORTH_Q), Stage(False, 40, BUTTERWORTH_Q))
AD8232_HANDS = (Stage(True, 7), Stage(True, 7), Stage(False, 24, BUTTERWORTH_Q))


def response(stages: Sequence[Stage], hz: Features) -> NDArray[np.complex128]:
    return np.asarray(np.prod([np.ones_like(hz), *(stage.response(hz) for stage in stages)], axis=0), np.complex128)


def high_pass_hz(stages: Sequence[Stage]) -> float:
    """The sum of the corners of all high-pass poles, which is how far the filter goes in bending slow waves."""
    return sum(stage.corner_hz * (2 if stage.q else 1) for stage in stages if stage.high_pass)


def blur_s(stages: Sequence[Stage]) -> float:
    """The root of the summed squares of the low-pass poles' time constants: how far the filter smears a QRS."""
    squares = ((2 if stage.q else 1) / (2 * np.pi * stage.corner_hz) ** 2 for stage in stages if not stage.high_pass)
    return float(sum(squares) ** 0.5)


def draw_high_pass(rng: Generator, lowest_hz: float, highest_hz: float) -> list[Stage]:
    """One pole, two in a row, or a resonant pair."""
    corner_hz = rng.uniform(lowest_hz, highest_hz)
    return [
        [Stage(True, corner_hz)],
        [Stage(True, corner_hz), Stage(True, corner_hz * rng.uniform(0.7, 1))],
        [Stage(True, corner_hz, rng.uniform(0.6, 0.9))],
    ][rng.integers(3)]


def draw_low_pass(rng: Generator, lowest_hz: float, highest_hz: float) -> list[Stage]:
    corner_hz = lowest_hz * (highest_hz / lowest_hz) ** rng.random()
    return [Stage(False, corner_hz, None if rng.random() < 0.3 else rng.uniform(0.5, 1.1))]


def filtered(recording: Recording, stages: Sequence[Stage]) -> Recording:
    """With the gain and phase of the analogue circuit, so causally, and settled by the time the recording starts."""
    samples, lead = recording.samples, ceil(_SETTLING_S * recording.rate_hz)
    length = -(-(len(samples) + 2 * lead) // 256) * 256
    # The transform wraps around, so lead the end back to the start without a step.
    ramp = np.interp(np.arange(length - len(samples)), [lead / 8, lead], [samples[-1], samples[0]])
    spectrum = np.fft.rfft(np.concatenate([samples, ramp]))
    spectrum *= response(stages, np.fft.rfftfreq(length, 1 / recording.rate_hz))
    return Recording(np.fft.irfft(spectrum, length)[: len(samples)], recording.rate_hz)


def mislabelled(recording: Recording, factor: float) -> Recording:
    """The same samples, taken for a rate `factor` times their own."""
    return Recording(recording.samples, recording.rate_hz * factor)


def sampled(recording: Recording, rate_hz: float) -> Recording:
    """With no filter against aliasing, as a cheap board would."""
    length = round(recording.seconds * rate_hz)
    fine = np.fft.irfft(np.fft.rfft(recording.samples), 8 * length) * (8 * length / len(recording.samples))
    return Recording(fine[::8], rate_hz)


def rounded(recording: Recording, bits: float) -> Recording:
    return Recording(np.round(recording.samples / np.ptp(recording.samples) * (2**bits - 1)), recording.rate_hz)


def clipped(recording: Recording, share: float) -> Recording:
    low, high = np.percentile(recording.samples, [0.5, 99.5])
    return Recording(np.minimum(recording.samples, high - share * (high - low)), recording.rate_hz)


def with_hum(recording: Recording, hz: float, ratio: float, rng: Generator) -> Recording:
    """The mains drifts a little around its nominal frequency."""
    seconds = np.arange(len(recording.samples)) / recording.rate_hz
    return mixed(recording, np.sin(2 * np.pi * (rng.normal(hz, 0.05) * seconds + rng.random())), ratio)


def with_noise(recording: Recording, noise: Recording, snr_db: float, rng: Generator) -> Recording:
    """`noise` is a long recording of noise alone."""
    part = noise.cut(rng.uniform(0, noise.seconds - recording.seconds - 1), recording.seconds + 1)
    times = np.arange(len(recording.samples)) * (noise.rate_hz / recording.rate_hz)
    return mixed(recording, np.interp(times, np.arange(len(part.samples)), part.samples), 10 ** (-snr_db / 20))


def mixed(recording: Recording, added: Floats, rms_ratio: float) -> Recording:
    return Recording(recording.samples + added * (rms_ratio * recording.samples.std() / added.std()), recording.rate_hz)
