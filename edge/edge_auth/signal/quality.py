"""The quality gate: is this an ECG that is worth comparing, and if not, why?"""

from enum import Enum
from itertools import pairwise

import numpy as np

from edge_auth.signal.average import QRS, MeanBeat
from edge_auth.signal.beats import usual_interval
from edge_auth_bridge.recording import Floats

MIN_SECONDS = 2.0
MAX_LOST_HEIGHT = 0.32  # past this, restored peaks look alike and the FMR climbs over 1%

# docs/accuracy.md has the table of error against sensor quality behind these.
_MIN_LIKENESS = 0.78
_MAX_NOISE = 0.46
_MAX_NOISE_WITHOUT_RHYTHM = 0.25
_BLUNT, _MIN_LIKENESS_OF_BLUNT = 0.17, 0.985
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
    # A QRS both rises and falls within a few samples; a pulse wave falls slowly.
    slope = beat.shape[1:] - beat.shape[:-1]
    steepest = min(slope.max(), -slope.min())
    qrs = beat.shape[QRS]
    least_likeness, most_noise = _MIN_LIKENESS, _MAX_NOISE
    if not _is_steady(beat.beats.tolist()):
        # With no rhythm to vouch for them, a few bursts of noise or jolts of an electrode can look alike by chance.
        most_noise = _MAX_NOISE_WITHOUT_RHYTHM
        if steepest < _BLUNT * (qrs.max() - qrs.min()):
            least_likeness = _MIN_LIKENESS_OF_BLUNT
    if beat.likeness < least_likeness or beat.noise > most_noise or len(beat.beats) < _MIN_SHARE_OF_BEATS * found:
        return Problem.NOISE
    if steepest < _MIN_STEEPNESS * (beat.shape.max() - beat.shape.min()):
        return Problem.PULSE
    background = np.sort(qrs_energy[::8][qrs_energy[::8] > 0])
    if qrs_energy[beat.beats].sum() < _MIN_PROMINENCE * len(beat.beats) * background[len(background) // 3]:
        return Problem.NOISE
    if not _HEART_RATE_BPM[0] <= heart_rate_bpm <= _HEART_RATE_BPM[1]:
        return Problem.HEART_RATE
    return None


def _is_steady(beats: list[int]) -> bool:
    """Most intervals are the usual one, or twice it where a beat was lost."""
    usual = usual_interval(beats)
    ratios = [(later - earlier) / usual for earlier, later in pairwise(beats)]
    regular = sum(abs(ratio - 1) < 0.15 or abs(ratio - 2) < 0.15 for ratio in ratios)
    return regular >= max(4, 0.8 * len(ratios))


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
