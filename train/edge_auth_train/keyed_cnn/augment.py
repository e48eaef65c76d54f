"""What a new visit, a new sensor or a new person does to a mean beat.

Beats come as (2, pairs, time): two views of each person. The sizes are standard deviations, in samples for time.
"""

import numpy as np
from numpy.random import Generator

from edge_auth.model.front_ends import BEAT_TIMES
from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.recording import Floats


def _hats(points: Floats, knots: list[int]) -> Floats:
    """Functions that rise from one knot to the next and fall again; sums of them are smooth random curves."""
    return np.array([np.interp(points, knots, unit) for unit in np.eye(len(knots))])


# Start, P, PR, Q, R, S, J, ST, T, end.
_WAVES = _hats(BEAT_TIMES, [-56, -32, -16, -7, 0, 7, 16, 32, 52, 87])
_P = _WAVES[:2].sum(axis=0) + 0.5 * _WAVES[2]
_T = _WAVES[8:].sum(axis=0) + 0.7 * _WAVES[7] + 0.2 * _WAVES[6]
_PARTS = np.array([_WAVES[:3].sum(axis=0), _WAVES[3:7].sum(axis=0), _WAVES[7:].sum(axis=0)])

_FFT_LENGTH = 256
_HZ = np.fft.rfftfreq(_FFT_LENGTH, 1 / RATE_HZ)
_BANDS = _hats(_HZ, [0, 3, 8, 16, 28, 45])
_PADDED = np.array([np.r_[u, np.linspace(u[-1], u[0], _FFT_LENGTH - len(u))] for u in np.eye(len(BEAT_TIMES))])


def _filter_matrix(response: np.ndarray) -> Floats:
    return np.fft.irfft(np.fft.rfft(_PADDED) * response)[:, : len(BEAT_TIMES)]


_QUADRATURE = _filter_matrix(-1j * _HZ / (_HZ + 3))


def from_baseline(beats: Floats) -> Floats:
    """With the PR segment at zero, so that a gain scales a wave and not the baseline."""
    return beats - beats[..., 40:46].mean(axis=-1, keepdims=True)


def new_people(rng: Generator, beats: Floats, others: Floats) -> Floats:
    """Blend two people and reshape the result, in both views alike: somebody new, with real change between visits."""
    count = beats.shape[1]
    share = 0.5 * rng.random((count, 1)) + 0.7 * (0.25 + _curves(rng, (count,), 0.6 * _PARTS))
    share = share.clip(-0.2, 1.2) * (rng.random((count, 1)) < 0.5)
    timing = np.array(
        [0.06 * BEAT_TIMES.clip(-14, 14), 2.5 * _WAVES[:2].sum(0), 3 * _PARTS[2], 0.75 * _WAVES[6:8].sum(0)]
    )
    blend = _warp(beats + share * (others - beats), _curves(rng, (count,), 1.6 * timing))
    return blend * np.exp(_curves(rng, (count,), 0.15 * np.vstack([_WAVES, _PARTS[2]])))


def new_visit(rng: Generator, beats: Floats, strength: Floats) -> Floats:
    shape = beats.shape[:2]
    timing = np.vstack([np.full_like(_P, 0.6), 1.2 * _P, 2 * _T, 0.6 * _WAVES[7:9]])
    gains = np.vstack([0.15 * _P, 0.15 * _WAVES[6:].sum(axis=0), 0.06 * _WAVES[6:9], 0.08 * _WAVES[3:6]])
    beats = _warp(beats, strength * _curves(rng, shape, timing)) * np.exp(strength * _curves(rng, shape, gains))
    # A turn of the heart's axis trades R against S much as a phase shift does.
    beats = beats + strength * 0.08 * rng.standard_normal((*shape, 1)) * (beats @ _QUADRATURE)
    return beats + strength * _curves(rng, shape, np.vstack([0.04 * _WAVES, 0.1 * _WAVES[[0, -1]]]))


def new_sensor(rng: Generator, beats: Floats) -> Floats:
    """One colouring for the whole batch, so that people must be told apart on a sensor that they share."""
    gain = np.exp(_curves(rng, (), 0.25 * _BANDS))
    return beats @ _filter_matrix(gain * np.exp(0.4j * rng.standard_normal() / np.maximum(_HZ, 1)))


def _curves(rng: Generator, shape: tuple[int, ...], basis: Floats) -> Floats:
    return rng.standard_normal((*shape, len(basis))) @ basis


def _warp(beats: Floats, shift: Floats) -> Floats:
    """Cubic, since linear interpolation would blunt the QRS."""
    length = beats.shape[-1]
    position = np.broadcast_to((np.arange(length) + shift).clip(1, length - 2.001), beats.shape)
    whole = position.astype(np.intp)
    f = position - whole
    whole += length * np.arange(beats.size // length).reshape(*beats.shape[:-1], 1)
    a, b, c, d = (beats.take(whole + step) for step in (-1, 0, 1, 2))
    return b + 0.5 * f * (c - a + f * (2 * a - 5 * b + 4 * c - d + f * (3 * (b - c) + d - a)))
