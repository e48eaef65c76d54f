"""One call from a recording to its beats, its mean beat and the gate's verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import log, nan

import numpy as np

from edge_auth.errors import UsageError
from edge_auth.signal import contact, quality
from edge_auth.signal.average import MeanBeat, mean_beat
from edge_auth.signal.beats import Indices, find_beats, usual_interval
from edge_auth.signal.clipping import restore_peaks
from edge_auth.signal.filters import FOLDING_RATE_HZ, RATE_HZ, band_pass
from edge_auth.signal.gate import Opinion, describe, shipped_gate
from edge_auth.signal.hidden_heart import hides_a_heart
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import FASTEST_RATE_HZ, Floats, Recording

LOWEST_RATE_HZ = 90

_RATE_TOLERANCE = 0.99  # a sensor may measure a little under its rate
_AUDIBLE_HUM = 0.05
_MOST_FOLDED_HUM = 1.5  # what is left of more makes people alike, unless it is perfectly steady
_ALL_HUM = 10.0  # what the notch leaves of it can repeat like a machine


@dataclass(frozen=True, eq=False)
class Analysis:
    problem: Problem | None
    contact_share: float
    trace: Floats  # band-passed, at 200 Hz
    beats: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))  # indices into the trace
    mean_beat: MeanBeat | None = None  # present when there is no problem
    heart_rate_bpm: float | None = None
    clean_s: float = 0.0
    hum_hz: int | None = None
    hum_ratio: float = 0.0  # RMS of the hum over that of the trace
    clipped_share: float = 0.0
    opinion: Opinion | None = None  # present when beats repeat
    rate_hz: float = nan  # as the recording gave it

    @property
    def message(self) -> str | None:
        """The problem in words, with its likely cause and the next step."""
        if self.problem is Problem.WRONG_RATE and self.opinion:
            likely_hz = round(self.rate_hz * self.opinion.rate_factor, -1)
            return (
                f"The heartbeat fits a rate of about {likely_hz:.0f} Hz, not {self.rate_hz:.4g}. {self.problem.value}"
            )
        return self.problem and self.problem.value

    @property
    def impairments(self) -> dict[str, float]:
        """Of a usable signal: how far it has each fault that makes people look alike."""
        assert self.mean_beat and self.opinion
        return {
            "muscle": self.mean_beat.muscle,
            "doubt": quality.SURE_ODDS - self.opinion.heart,
            "rate_error": abs(log(self.opinion.rate_factor)),
            "high_pass_hz": self.opinion.high_pass_hz,
            "blur_s": self.opinion.blur_s,
        }

    @property
    def height(self) -> float:
        """Of a usable signal's mean beat, as the logarithm of the sensor's unit."""
        assert self.mean_beat
        return log(self.mean_beat.shape.max() - self.mean_beat.shape.min())


def check_rate(rate_hz: float) -> None:
    if not rate_hz >= LOWEST_RATE_HZ * _RATE_TOLERANCE:
        raise UsageError(
            f"The sample rate of {rate_hz:.4g} Hz is too low to show the shape of a heartbeat. "
            f"It takes {LOWEST_RATE_HZ} Hz or more: shorten the sketch's delay to 2 ms and print at 115200 baud, "
            "or choose a faster setting on the device. If you gave --rate, check it."
        )
    if rate_hz > FASTEST_RATE_HZ:
        raise UsageError(f"The sample rate of {rate_hz:g} Hz is over the limit of {FASTEST_RATE_HZ} Hz. Check --rate.")


def analyse(recording: Recording, gate: Callable[[Floats], Opinion] | None = None) -> Analysis:
    """A poor signal is reported in `problem`, never raised. With `gate`, that alone says what is a heartbeat."""
    check_rate(recording.rate_hz)
    gaps = contact.find_gaps(recording)
    contact_share = 1 - np.count_nonzero(gaps) / max(1, len(gaps))
    contact_s = contact_share * recording.seconds
    if contact_s < 0.5:
        blank = np.zeros(round(recording.seconds * RATE_HZ))
        return Analysis(_why_so_little(recording, contact_share), contact_share, blank)

    samples = contact.fill_gaps(recording.samples.astype(np.float64, copy=False), gaps)  # a long file holds singles
    unclipped = restore_peaks(samples, recording.rate_hz)
    filtered = band_pass(unclipped.samples, recording.rate_hz)
    trace = filtered.trace
    usable = contact.usable_samples(gaps, recording.rate_hz, len(trace))
    qrs_energy = filtered.qrs_energy * usable
    beats = find_beats(qrs_energy)
    hum_hz = max(filtered.hum_rms, key=filtered.hum_rms.__getitem__)
    hum_ratio = filtered.hum_rms[hum_hz] / (float(trace @ trace / len(trace)) ** 0.5 + 1e-300)

    problem: Problem | None = Problem.NOISE
    heart_rate_bpm, clean_s = None, 0.0
    beat, opinion = None, None
    if contact_s < quality.MIN_SECONDS:
        problem = _why_so_little(recording, contact_share)
    elif beat := mean_beat(filtered, beats, usable):
        interval_s = usual_interval(beat.beats.tolist()) / RATE_HZ
        opinion = (gate or shipped_gate().judge)(describe(beat, len(beats), qrs_energy))
        problem = quality.problem_of(opinion, 60 / interval_s)
        if problem is None and unclipped.lost_height > quality.MAX_LOST_HEIGHT:
            problem = Problem.CLIPPED
        if problem is None and recording.rate_hz < FOLDING_RATE_HZ and hum_ratio > _MOST_FOLDED_HUM:
            problem = Problem.FOLDED_HUM
        if problem is None and not gate and hides_a_heart(trace, beat):
            problem = Problem.HIDDEN_HEART
        if problem is None:
            heart_rate_bpm, clean_s = 60 / interval_s, min(contact_s, (len(beat.beats) + 1) * interval_s)
    if problem is Problem.NOISE or (problem is Problem.INTERFERENCE and hum_ratio > _ALL_HUM):
        problem = quality.explain_noise(samples[~gaps], trace, hum_ratio, unclipped.share)
    return Analysis(
        problem=problem,
        contact_share=contact_share,
        trace=trace,
        beats=beats,
        mean_beat=None if problem else beat,
        heart_rate_bpm=heart_rate_bpm,
        clean_s=clean_s,
        hum_hz=hum_hz if hum_ratio > _AUDIBLE_HUM else None,
        hum_ratio=hum_ratio,
        clipped_share=unclipped.share,
        opinion=opinion,
        rate_hz=recording.rate_hz,
    )


def _why_so_little(recording: Recording, contact_share: float) -> Problem:
    if contact_share > 0.7:
        return Problem.TOO_SHORT
    return Problem.NO_CONTACT if np.isnan(recording.samples).mean() > 0.25 else Problem.FLAT
