"""Worse sensors, made from good recordings."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from edge_auth_bridge.recording import Floats, Recording

Sensor = Callable[[Recording], Recording]


def poor_sensors(muscle: Recording) -> dict[str, Sensor]:
    """`muscle` is a long recording of muscle noise alone."""
    rng = np.random.default_rng(0)
    return {
        "as recorded": lambda recording: recording,
        "electrodes swapped": lambda recording: Recording(-recording.samples, recording.rate_hz),
        **{f"{rate_hz} Hz": partial(sampled, rate_hz=rate_hz) for rate_hz in (160, 125, 100)},
        **{f"{bits} bits over the signal's range": partial(rounded, bits=bits) for bits in (6, 5, 4, 3)},
        **{f"top {share:.0%} of the range clipped": partial(clipped, share=share) for share in (0.2, 0.3, 0.4, 0.5)},
        **{
            f"{hz} Hz hum at {ratio} times the signal": partial(with_hum, hz=hz, ratio=ratio, rng=rng)
            for hz in (50, 60)
            for ratio in (1, 10)
        },
        **{
            f"muscle noise, {snr_db} dB under the signal": partial(with_noise, noise=muscle, snr_db=snr_db, rng=rng)
            for snr_db in (18, 12, 6, 0, -6)
        },
    }


def sampled(recording: Recording, rate_hz: float) -> Recording:
    """With no filter against aliasing, as a cheap board would."""
    length = round(recording.seconds * rate_hz)
    fine = np.fft.irfft(np.fft.rfft(recording.samples), 8 * length) * (8 * length / len(recording.samples))
    return Recording(fine[::8], rate_hz)


def rounded(recording: Recording, bits: int) -> Recording:
    return Recording(np.round(recording.samples / np.ptp(recording.samples) * (2**bits - 1)), recording.rate_hz)


def clipped(recording: Recording, share: float) -> Recording:
    low, high = np.percentile(recording.samples, [0.5, 99.5])
    return Recording(np.minimum(recording.samples, high - share * (high - low)), recording.rate_hz)


def with_hum(recording: Recording, hz: float, ratio: float, rng: Generator) -> Recording:
    """The mains drifts a little around its nominal frequency."""
    seconds = np.arange(len(recording.samples)) / recording.rate_hz
    return _mixed(recording, np.sin(2 * np.pi * (rng.normal(hz, 0.05) * seconds + rng.random())), ratio)


def with_noise(recording: Recording, noise: Recording, snr_db: float, rng: Generator) -> Recording:
    part = noise.cut(rng.uniform(0, noise.seconds - recording.seconds - 1), recording.seconds + 1)
    return _mixed(recording, sampled(part, recording.rate_hz).samples[: len(recording.samples)], 10 ** (-snr_db / 20))


def _mixed(recording: Recording, added: Floats, rms_ratio: float) -> Recording:
    return Recording(recording.samples + added * (rms_ratio * recording.samples.std() / added.std()), recording.rate_hz)
