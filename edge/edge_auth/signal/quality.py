"""The quality gate: is this an ECG that is worth comparing, and if not, why?"""

from enum import Enum

import numpy as np

from edge_auth.signal.average import MeanBeat
from edge_auth_bridge.recording import Floats

MIN_SECONDS = 2.0

# Set from the table of error against sensor quality in docs/accuracy.md.
_MIN_LIKENESS = 0.78
_MAX_NOISE = 0.33
_MIN_SHARE_OF_BEATS = 0.45
_MIN_PROMINENCE = 9.0
_MIN_STEEPNESS = 0.065
_HEART_RATE_BPM = (30, 200)


class Problem(Enum):
    """The value is what to tell the person at the sensor."""

    TOO_SHORT = "The signal is too short. Keep your fingers on the electrodes for longer."
    NO_CONTACT = "There is no contact. Rest a finger of each hand on the electrodes."
    FLAT = "The signal is a flat line. Rest a finger of each hand on the electrodes, and check their leads."
    HUM = "Mains hum drowns the heartbeat. Moisten your fingertips, and move the sensor away from power cables."
    CLIPPED = "The signal keeps hitting the sensor's limits. Hold still and press more lightly."
    NOISE = "No heartbeat stands out from the noise. Rest your arms, relax your hands and hold still."
    MUSCLE = "This looks like muscle activity or electrical noise, not a heartbeat. Rest your arms and hold still."
    PULSE = "This looks like an optical pulse or another slow wave, not an ECG. Use an ECG sensor or channel."
    HEART_RATE = "The heart rate is outside 30 to 200 a minute. Check the sample rate, or rest and try again."


def judge(beat: MeanBeat, found: int, heart_rate_bpm: float, qrs_energy: Floats) -> Problem | None:
    """What is wrong with the beats. `qrs_energy` is zero where there is no signal."""
    if beat.likeness < _MIN_LIKENESS or len(beat.beats) < _MIN_SHARE_OF_BEATS * found or beat.noise > _MAX_NOISE:
        return Problem.NOISE
    # A QRS both rises and falls within a few samples; a pulse wave falls slowly.
    slope = beat.shape[1:] - beat.shape[:-1]
    if min(slope.max(), -slope.min()) < _MIN_STEEPNESS * (beat.shape.max() - beat.shape.min()):
        return Problem.PULSE
    background = np.sort(qrs_energy[::8][qrs_energy[::8] > 0])
    if qrs_energy[beat.beats].sum() < _MIN_PROMINENCE * len(beat.beats) * background[len(background) // 3]:
        return Problem.NOISE
    if not _HEART_RATE_BPM[0] <= heart_rate_bpm <= _HEART_RATE_BPM[1]:
        return Problem.HEART_RATE
    return None


def explain_noise(samples: Floats, trace: Floats, hum_ratio: float, clipped_share: float) -> Problem:
    """The likeliest cause, for a signal in which no steady beat was found."""
    # A few steps of the converter and nothing else.
    if len(np.unique(samples)) <= 12 and clipped_share < 0.5:
        return Problem.FLAT
    if hum_ratio > 1.5:
        return Problem.HUM
    if clipped_share > 0.1:
        return Problem.CLIPPED
    if np.diff(trace).std() > 0.45 * trace.std():
        return Problem.MUSCLE
    return Problem.NOISE
