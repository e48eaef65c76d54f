"""Why a signal is not worth comparing, in words for the person at the sensor."""

from enum import Enum
from math import log

import numpy as np

from edge_auth.signal.gate import Kind, Opinion
from edge_auth_bridge.recording import Floats

MIN_SECONDS = 2.0
MAX_LOST_HEIGHT = 0.32  # past this, restored peaks look alike and the FMR climbs over 1%

SURE_ODDS = 2.0  # from here up, the gate has no doubt

_HEART_RATE_BPM = (30, 200)
# The log of the odds of a heart, under which a window is refused. docs/accuracy.md has what gets through.
_LEAST_ODDS = -1.0
_LARGEST_RATE_ERROR = 0.25  # as a logarithm; beyond it, the margin for that impairment would let nobody in anyway


class Problem(Enum):
    """The value names the likely cause and the next step."""

    TOO_SHORT = "The signal is too short. Keep your fingers on the electrodes for longer."
    NO_CONTACT = "There is no contact. Rest a finger of each hand on the electrodes."
    FLAT = "The signal is a flat line. Rest a finger of each hand on the electrodes, and check their leads."
    HUM = "Mains hum drowns the heartbeat. Moisten your fingertips, and move the sensor away from power cables."
    FOLDED_HUM = (
        "Under 100 Hz, this much mains hum cannot be told from the heartbeat. Shorten the sketch's delay to 2 ms, or "
        "move the sensor away from power cables."
    )
    CLIPPED = "The signal keeps hitting the sensor's limits. Hold still and press more lightly."
    NOISE = "No heartbeat stands out from the noise. Rest your arms, relax your hands and hold still."
    MUSCLE = "This looks like muscle activity or electrical noise, not a heartbeat. Rest your arms and hold still."
    PULSE = "This looks like an optical pulse or another slow wave, not an ECG. Use an ECG sensor or channel."
    HEART_RATE = "The heart rate is outside 30 to 200 a minute. Check the sample rate, or rest and try again."
    INTERFERENCE = (
        "What repeats in this signal is not a heartbeat. Look for a blinking LED, a radio or a motor on the sensor's "
        "supply, for tapping, and for a wrong channel."
    )
    HIDDEN_HEART = (
        "Something stronger repeats on top of the heartbeat. Look for a test signal that is switched on, or for a "
        "blinking LED, a radio or a motor on the sensor's supply."
    )
    WRONG_RATE = (
        "Give the true sample rate with --rate. If the rate is right, this heartbeat is too unusual: use a PIN."
    )
    NARROW_BAND = (
        "The sensor's own filter leaves too little of the heartbeat's shape, as on boards made only to count beats. "
        "Use a board that passes about 0.5 to 40 Hz."
    )

    @property
    def lasts(self) -> bool:
        """Whether it lies with the equipment, so that it is still there in a window that happens to look better."""
        return self in (Problem.INTERFERENCE, Problem.HIDDEN_HEART, Problem.WRONG_RATE, Problem.NARROW_BAND)


_PROBLEMS = {
    Kind.NOISE: Problem.NOISE,
    Kind.MACHINE: Problem.INTERFERENCE,
    Kind.PULSE: Problem.PULSE,
    Kind.WRONG_RATE: Problem.WRONG_RATE,
    Kind.NARROW_BAND: Problem.NARROW_BAND,
}


def problem_of(opinion: Opinion, heart_rate_bpm: float) -> Problem | None:
    if opinion.heart < _LEAST_ODDS:
        return _PROBLEMS[opinion.fault]
    if abs(log(opinion.rate_factor)) > _LARGEST_RATE_ERROR:
        return Problem.WRONG_RATE
    return None if _HEART_RATE_BPM[0] <= heart_rate_bpm <= _HEART_RATE_BPM[1] else Problem.HEART_RATE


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
