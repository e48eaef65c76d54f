"""Resampling, band-pass, mains removal and the QRS envelope, all from one Fourier transform.

One transform serves every rate, has no phase delay, and spares the device the import of scipy.
"""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from edge_auth_bridge.recording import Floats

RATE_HZ = 200
# Beats are cut from a finer grid, so that they line up to a fraction of a sample.
FINE_STEPS = 4
MAINS_HZ = (50, 60)
BAND_HZ = (0.7, 40)  # where half of the amplitude is left

_PADDING_S = 0.8
# A slower sensor folds the mains so far down that a notch would cut into the QRS, and ring alike for everybody.
FOLDING_RATE_HZ = 99.5
# There, hum is fitted and subtracted, and only if it rises so far above the heartbeat's own harmonics.
_HUM_OVER_HARMONICS, _HUM_WINDOW_S = 2.0, 4.0
_ENVELOPE_SMOOTHING = np.hanning(21)  # symmetric, so correlating with it is convolving


class Filtered(NamedTuple):
    fine: Floats  # the band-passed ECG at RATE_HZ * FINE_STEPS
    qrs_energy: Floats  # at RATE_HZ; the same for either polarity
    hum_rms: dict[int, float]  # by mains frequency, before its removal

    @property
    def trace(self) -> Floats:
        return self.fine[::FINE_STEPS]


class _Responses(NamedTuple):
    ecg: Floats
    qrs: Floats
    hum_bins: dict[int, slice]


def band_pass(samples: Floats, rate_hz: float) -> Filtered:
    """Filter samples that have no gaps."""
    folded_rms = {}
    if rate_hz < FOLDING_RATE_HZ:
        for mains_hz in MAINS_HZ:
            folded = _fitted_hum(samples, rate_hz, rate_hz - mains_hz)
            samples, folded_rms[mains_hz] = samples - folded, float(folded.std())
    length = round(len(samples) * RATE_HZ / rate_hz)
    padded_length = _quick_length(length + round(_PADDING_S * RATE_HZ))
    input_length = round(padded_length * rate_hz / RATE_HZ)
    # The transform wraps around, so lead the end back to the start without a step.
    padding = input_length - len(samples)
    ramp = samples[-1] + (samples[0] - samples[-1]) / padding * np.arange(padding)
    spectrum = np.fft.rfft(np.concatenate([samples, ramp]), norm="forward")

    responses = _responses(input_length, padded_length, notched=not folded_rms)
    kept = spectrum[: len(responses.ecg)]
    fine = np.fft.irfft(kept * responses.ecg, padded_length * FINE_STEPS, norm="forward")
    analytic = np.fft.ifft(kept * responses.qrs, padded_length, norm="forward")[:length]
    qrs_energy = np.correlate(analytic.real**2 + analytic.imag**2, _ENVELOPE_SMOOTHING, "same")
    hum_rms = {hz: sqrt(2 * np.vdot(hum := spectrum[bins], hum).real) for hz, bins in responses.hum_bins.items()}
    return Filtered(fine[: length * FINE_STEPS], qrs_energy, folded_rms or hum_rms)


def _fitted_hum(samples: Floats, rate_hz: float, seen_hz: float) -> Floats:
    """The sine that stands out near `seen_hz`, with the slow changes of its size and phase; zeros if none does."""
    # Differences keep the large slow waves from leaking into the estimate.
    steps = np.diff(samples, prepend=samples[0])
    spectrum = np.abs(np.fft.rfft(steps * np.hanning(len(steps)), 8 * len(steps)))
    hz = np.fft.rfftfreq(8 * len(steps), 1 / rate_hz)
    peak = (spectrum * (np.abs(hz - seen_hz) <= 1)).argmax()
    distance_hz = np.abs(hz - hz[peak])
    if spectrum[peak] <= _HUM_OVER_HARMONICS * spectrum[(distance_hz > 1) & (distance_hz < 5)].max(initial=0):
        return np.zeros(len(samples))
    turn = 2j * np.pi * hz[peak] / rate_hz
    carrier, half = np.exp(turn * np.arange(len(steps))), round(_HUM_WINDOW_S / 2 * rate_hz)
    mixed, weight = (
        np.convolve(each, np.hanning(2 * half + 1))[half:-half] for each in (steps / carrier, np.ones(len(steps)))
    )
    return np.asarray(2 * (mixed / weight * carrier / (1 - np.exp(-turn))).real)


@lru_cache(maxsize=32)
def _quick_length(at_least: int) -> int:
    """A length with small prime factors, here and at the usual sensor rates."""
    step = 40 << max(0, (at_least // 320).bit_length() - 1)
    return next(n * step for n in (1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15, 16, 18) if n * step >= at_least)


@lru_cache(maxsize=32)
def _responses(input_length: int, output_length: int, *, notched: bool) -> _Responses:
    bin_hz = RATE_HZ / output_length
    rate_hz = input_length * bin_hz
    # Up to 50 Hz, or as far as a sensor slower than 100 Hz reaches.
    hz = np.arange(min(output_length // 4, input_length // 2 + 1), dtype=np.float64) * bin_hz
    ecg = _high_pass(hz, BAND_HZ[0]) * np.sin(np.pi / 2 * np.clip((BAND_HZ[1] + 8 - hz) / 16, 0, 1)) ** 2
    hum_bins = {}
    for mains_hz in MAINS_HZ:
        # A slow sensor folds the hum down into the ECG's band.
        seen_hz = min(mains_hz, rate_hz - mains_hz)
        ecg *= _high_pass(np.abs(hz - seen_hz), 2) if notched else 1
        hum_bins[mains_hz] = slice(round((seen_hz - 1) / bin_hz), round((seen_hz + 1) / bin_hz) + 1)
    qrs = ecg * _high_pass(hz, 9) * (1 - _high_pass(hz, 26))
    return _Responses(ecg, qrs, hum_bins)


def _high_pass(hz: Floats, corner_hz: float) -> Floats:
    return 1 - 1 / (1 + (hz / corner_hz) ** 4)
