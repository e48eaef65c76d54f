"""What a new person, a new visit or a new sensor does to a mean beat.

Beats come as (2, pairs, time): two views of each person. The sizes are standard deviations, in samples for time.
They were set by a search, judged on people left out of training.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from edge_auth.model.front_ends import BEAT_TIMES
from edge_auth.signal.filters import BAND_HZ, RATE_HZ
from edge_auth_bridge.interpolation import cubic
from edge_auth_bridge.recording import Floats
from edge_auth_train.faults import sensors


def _hats(points: ArrayLike, knots: list[int]) -> Floats:
    """Functions that rise from one knot to the next and fall again; sums of them are smooth random curves."""
    return np.array([np.interp(np.asarray(points), knots, unit) for unit in np.eye(len(knots))])


# Start, P, PR, Q, R, S, J, ST, T, end.
_WAVES = _hats(BEAT_TIMES, [-56, -32, -16, -7, 0, 7, 16, 32, 52, 87])
_P = _WAVES[:2].sum(axis=0) + 0.5 * _WAVES[2]
_T = _WAVES[8:].sum(axis=0) + 0.7 * _WAVES[7] + 0.2 * _WAVES[6]
_PARTS = np.array([_WAVES[:3].sum(axis=0), _WAVES[3:7].sum(axis=0), _WAVES[7:].sum(axis=0)])

_PERSON_SHARES = np.vstack([0.53 * _PARTS, 0.1 * _WAVES])
_PERSON_TIMING = np.vstack([0.11 * BEAT_TIMES.clip(-14, 14), 4.5 * _P, 5.5 * _PARTS[2], 1.4 * _WAVES[6:8].sum(axis=0)])
_PERSON_GAINS = 0.05 * np.vstack([_WAVES, _PARTS[2]])
_VISIT_TIMING = np.vstack([np.full_like(_P, 0.75), 1.1 * _P, 1.6 * _T, 0.4 * _WAVES[7:9]])
_VISIT_GAINS = np.vstack([0.12 * _WAVES[6:].sum(axis=0), 0.04 * _WAVES[6:9]])

# Of the batches.
_COLOURED_SHARE, _FILTERED_SHARE, _WRONG_RATE_SHARE, _NOISY_SHARE = 0.4, 0.25, 0.1, 0.2

_FFT_LENGTH = 256
_HZ = np.fft.rfftfreq(_FFT_LENGTH, 1 / RATE_HZ)
_BANDS = _hats(_HZ, [0, 3, 8, 16, 28, 45])
_QRS_BINS = np.searchsorted(_HZ, [13, 16])
# A wrong rate stretches the QRS in full. Of P and T, the correction for heart rate takes a part back.
_WRONG_RATE = 0.65 * BEAT_TIMES + 0.35 * BEAT_TIMES.clip(-10, 10)
_SENSOR_BANDS = np.vstack([0.2 * _BANDS[:4], 0.3 * _BANDS[4:]])


def _filtered(beats: Floats, response: ArrayLike) -> Floats:
    ramp = np.linspace(beats[..., -1], beats[..., 0], _FFT_LENGTH - len(BEAT_TIMES), axis=-1)
    return np.fft.irfft(np.fft.rfft(np.concatenate([beats, ramp], axis=-1)) * np.asarray(response))[
        ..., : len(BEAT_TIMES)
    ]


# A turn of the heart's axis trades R against S much as a phase shift does.
_TURN = _filtered(np.eye(len(BEAT_TIMES)), -1j * _HZ / (_HZ + 3))
_SMOOTH = np.exp(-0.5 * ((BEAT_TIMES[:, None] - BEAT_TIMES) / 3) ** 2)
_HISS = 0.7 * _SMOOTH / np.linalg.norm(_SMOOTH, axis=0), 0.5 * np.eye(len(BEAT_TIMES))


def from_baseline(beats: Floats) -> Floats:
    """With the PR segment at zero, so that a gain scales a wave and not the baseline."""
    return np.asarray(beats - beats[..., 40:46].mean(axis=-1, keepdims=True))


def new_people(rng: Generator, first: Floats, second: Floats, third: Floats) -> Floats:
    """Blend three people and reshape the result, in both views alike: somebody new, with real change between visits."""
    each = first.shape[1:2]
    share = (0.22 + 0.5 * rng.random((*each, 1)) + _curves(rng, each, _PERSON_SHARES)).clip(-0.2, 1.2)
    beats = first + share * (second - first)
    beats += 0.25 * rng.standard_normal((*each, 1)) * (third - beats)
    beats += 0.1 * rng.standard_normal((*each, 1)) * (beats @ _TURN)
    beats = _filtered(beats, np.exp(_curves(rng, each, 0.08 * _BANDS)))
    return _warp(beats, _curves(rng, each, _PERSON_TIMING)) * np.exp(_curves(rng, each, _PERSON_GAINS))


def new_visit(rng: Generator, beats: Floats, strength: Floats) -> Floats:
    each = beats.shape[:2]
    beats = _warp(beats, strength * _curves(rng, each, _VISIT_TIMING))
    beats *= np.exp(strength * _curves(rng, each, _VISIT_GAINS))
    return beats + strength * 0.085 * rng.standard_normal((*each, 1)) * (beats @ _TURN)


def hiss(rng: Generator, each: tuple[int, ...]) -> Floats:
    """The training sets are low-passed. Without this, the network leans on detail that other sensors drown."""
    return 0.05 * rng.standard_normal((*each, 1)) * _curves(rng, each, np.vstack(_HISS))


def new_sensor(rng: Generator, beats: Floats) -> Floats:
    """One sensor for the whole batch, so that people must be told apart on a sensor that they share."""
    response = np.ones(len(_HZ), np.complex128)
    if rng.random() < _COLOURED_SHARE:
        response *= np.exp(_curves(rng, (), _SENSOR_BANDS) + 0.5j * rng.standard_normal() / np.maximum(_HZ, 1))
    if rng.random() < _FILTERED_SHARE:
        analogue = sensors.response(sensors.draw_high_pass(rng, 0.3, 3.2) + sensors.draw_low_pass(rng, 14, 120), _HZ)
        # The device finds the QRS wherever the filter delays it to.
        low, high = _QRS_BINS
        delay = np.angle(analogue[high] / analogue[low]) / (high - low)
        response *= analogue * np.exp(-1j * delay * np.arange(len(_HZ)))
    beats = _filtered(beats, response)
    if rng.random() < _WRONG_RATE_SHARE:
        beats = _warp(beats, np.expm1(rng.uniform(-0.35, 0.35)) * _WRONG_RATE)
    return beats + _muscle(rng, beats) if rng.random() < _NOISY_SHARE else beats


def _muscle(rng: Generator, beats: Floats) -> Floats:
    """What averaging leaves of strong noise. To a network that has never seen it, all noisy beats are alike."""
    colour = (_HZ + 3) ** -rng.uniform(0, 0.8) / (1 + (_HZ / BAND_HZ[1]) ** 8)
    noise = _filtered(rng.standard_normal(beats.shape), colour)
    levels = rng.uniform(0.05, 0.25) * np.exp(0.4 * rng.standard_normal((*beats.shape[:-1], 1)))
    return np.asarray(noise * (levels * beats.std() / noise.std()))


def _curves(rng: Generator, shape: tuple[int, ...], basis: Floats) -> Floats:
    return rng.standard_normal((*shape, len(basis))) @ basis


def _warp(beats: Floats, shift: Floats) -> Floats:
    length = beats.shape[-1]
    position = np.broadcast_to((np.arange(length) + shift).clip(1, length - 2.001), beats.shape)
    whole = position.astype(np.intp)
    f = position - whole
    whole += length * np.arange(beats.size // length).reshape(*beats.shape[:-1], 1)
    a, b, c, d = (beats.take(whole + step) for step in (-1, 0, 1, 2))
    return cubic(a, b, c, d, f)
