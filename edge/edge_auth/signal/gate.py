"""The quality gate's network: is this a human heartbeat, at the stated rate, through a sensor that keeps its shape?

It sees the mean beat, how single beats differ from it, and a few figures of rhythm and noise. It was trained on real
hearts and on faults made from them (`edge-auth-train gate`), so that no single rule, such as "too regular", has to hold
for every heart: a paced one is as regular as a clock, and one in fibrillation has no rhythm at all.
"""

import threading
from enum import IntEnum
from functools import cache
from itertools import pairwise
from math import exp, hypot, log
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_auth.signal.average import OFFSETS, QRS, MeanBeat
from edge_auth.signal.beats import usual_interval
from edge_auth.signal.filters import RATE_HZ
from edge_auth.signal.int8 import quantise, start_interpreter
from edge_auth_bridge.recording import Floats

SHIPPED = Path(__file__).with_name("gate.tflite")

# The input is the beat at 100 Hz, which holds all of its band, in four channels; then the figures.
STEPS, CHANNELS, FIGURES = len(OFFSETS) // 2, 4, 17
# The estimates that follow the kinds in the output are logarithms, scaled up to make use of its 8 bits.
ESTIMATES, ESTIMATE_SCALE = 3, 8.0
BLUR_UNIT_S = 0.01

_ENERGY_QUANTILES = (0.33, 0.6, 0.75, 0.85, 0.99)


class Kind(IntEnum):
    """What a signal with repeating beats can be."""

    HEART = 0
    NOISE = 1  # jolts or bursts that look alike by chance
    MACHINE = 2  # spikes, edges or taps, alone or over a heartbeat
    PULSE = 3  # an optical pulse wave
    WRONG_RATE = 4
    NARROW_BAND = 5  # a heart, through a filter that leaves too little of its shape


class Opinion(NamedTuple):
    """What the network makes of one window."""

    heart: float  # the log of the odds that it is a usable heartbeat
    fault: Kind  # what else it most likely is
    rate_factor: float  # the true sample rate over the stated one
    high_pass_hz: float  # the sum of the corners of the sensor's high-pass poles
    blur_s: float  # the time constant of its low-pass: 11 ms for two poles at 20 Hz


class Gate:
    """One `.tflite` graph from `describe`'s values to a score for each `Kind` and the estimates."""

    def __init__(self, flatbuffer: bytes) -> None:
        self._lock = threading.Lock()
        self._interpreter = start_interpreter(flatbuffer)
        (self._input,), (self._output,) = self._interpreter.get_input_details(), self._interpreter.get_output_details()

    def judge(self, description: Floats) -> Opinion:
        quantised = quantise(description, self._input)[None]
        with self._lock:
            self._interpreter.set_tensor(self._input["index"], quantised)
            self._interpreter.invoke()
            output = self._interpreter.get_tensor(self._output["index"])[0].tolist()
        scale, zero_point = self._output["quantization"]
        heart, *faults, rate, high_pass, blur = [(value - zero_point) * scale for value in output]
        return Opinion(
            heart - log(sum(map(exp, faults))),
            Kind(1 + faults.index(max(faults))),
            exp(rate / ESTIMATE_SCALE),
            exp(high_pass / ESTIMATE_SCALE) - 1,
            (exp(blur / ESTIMATE_SCALE) - 1) * BLUR_UNIT_S,
        )


@cache
def shipped_gate() -> Gate:
    return Gate(SHIPPED.read_bytes())


def describe(beat: MeanBeat, found: int, qrs_energy: Floats) -> Floats:
    """The network's input, free of the sensor's unit, and all within -4 to 4.

    `found` counts the beats that the detector marked, alike or not. `qrs_energy` is zero where there is no signal.
    """
    level = beat.shape - beat.shape.sum() / len(OFFSETS)
    size = (float(level @ level) / len(OFFSETS)) ** 0.5
    values = np.empty(STEPS * CHANNELS + FIGURES)
    values[0:-FIGURES:CHANNELS] = level[::2] / size
    values[1:-FIGURES:CHANNELS] = (level[1::2] - level[::2]) * (4 / size)
    residuals = beat.residuals[:, ::2] * (4 / size / len(beat.beats) ** 0.5)
    values[2:-FIGURES:CHANNELS] = np.sqrt((residuals * residuals).sum(axis=0))
    # Where a machine's pulses were taken for beats, the beats fall in two groups, and only one has P and T waves.
    complexes = beat.residuals[:, QRS] / size
    likeness = complexes @ complexes.T
    grouping = likeness @ likeness[likeness.diagonal().argmax()]
    grouping /= hypot(*grouping.tolist()) + 1e-300
    contrast = grouping @ residuals
    values[3:-FIGURES:CHANNELS] = contrast if contrast @ level[::2] > 0 else -contrast
    np.arcsinh(values[:-FIGURES], out=values[:-FIGURES])
    evenness = sum(map(abs, grouping.tolist())) / len(grouping) ** 0.5
    values[-FIGURES:] = [*_figures(beat, found, qrs_energy), 8 * evenness - 6]
    return np.minimum(np.maximum(values, -4.0, out=values), 4.0, out=values)


def _figures(beat: MeanBeat, found: int, qrs_energy: Floats) -> list[float]:
    beats, peaks = beat.beats.tolist(), qrs_energy[beat.beats].tolist()
    usual, peak = usual_interval(beats), sum(peaks) / len(peaks)
    # Twice the usual interval is in step too: a beat was lost.
    slips = sorted(min(abs(b - a - usual), abs(b - a - 2 * usual)) / usual for a, b in pairwise(beats))
    background = np.sort(qrs_energy[::4])
    background = background[background.searchsorted(0.0, "right") :]
    levels = [background.item(int(share * len(background))) for share in _ENERGY_QUANTILES]
    return [
        3 * log(usual / (0.8 * RATE_HZ)),
        log(slips[len(slips) // 2] + 0.004) + 3,
        log(slips[-1] + 0.004) + 3,
        2 * log(len(beats) / 6),
        2 * log(len(background) * 4 / (5 * RATE_HZ)),
        4 * len(beats) / found - 2,
        3 * log(len(beats) * usual / (4 * len(background))),
        log(1.001 - beat.likeness) + 3,
        log(beat.noise + 0.003) + 2,
        log(beat.muscle + 0.01) + 1,
        log((max(peaks) - min(peaks)) / peak + 0.01) + 1,
        *(0.7 * log(level / peak + 1e-4) + 2 for level in levels),
    ]
