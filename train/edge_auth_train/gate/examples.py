"""Labelled windows, each taken through the device's own signal path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log, nan
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_auth.signal.analysis import analyse
from edge_auth.signal.gate import BLUR_UNIT_S, CHANNELS, FIGURES, STEPS, Kind, Opinion
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_train.data import public
from edge_auth_train.data.manifest import Entry
from edge_auth_train.faults import artefacts, sensors

# The publisher's folds of PTB-XL that are kept from the gate, so that rare rhythms have enough unseen patients.
HELD_OUT_FOLDS = (9, 10)
UNSURE = -1  # neither plainly usable nor plainly a fault: such a window teaches the estimates only

_LENGTHS_S = (2.5, 3, 3.5, 4, 5, 5, 5, 6, 8, 10, 10, 15)
# Correlations of a disturbed mean beat with the undisturbed one. What repeats is the same for everybody, so less of it
# is put up with than of noise.
_KEPT_UNDER_NOISE, _LOST_TO_NOISE = 0.85, 0.65
_KEPT_UNDER_ARTEFACT, _LOST_TO_ARTEFACT = 0.99, 0.975


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: NDArray[np.float16]
    kinds: NDArray[np.int8]
    estimates: NDArray[np.float32]  # as the network gives them; NaN where they are not known


@dataclass(frozen=True, eq=False)
class Sources:
    """Real hearts by data set, and real noise."""

    hearts: Sequence[Sequence[Recording]]
    shares: Sequence[float]
    noises: Sequence[Recording]

    @classmethod
    def read(cls, data: Path) -> "Sources":
        records = {record.path: record for record in public.clinical_records(data)}
        clinic = [entry for entry in public.ptb_xl(data) if records[entry.path].fold not in HELD_OUT_FOLDS]
        hearts = {entry: _compact(entry) for entry in clinic}
        paced, irregular = (
            [hearts[entry] for entry in clinic if records[entry.path].rhythm in rhythms]
            for rhythms in (["pacemaker"], ["atrial fibrillation", "other"])
        )
        fingers = [list(map(_compact, entries)) for entries in (public.heartprint(data), public.cinc(data))]
        noises = [public.noise(data, name, training=True) for name in public.NOISES]
        return cls([*fingers, list(hearts.values()), paced, irregular], [0.17, 0.27, 0.41, 0.05, 0.1], noises)


def draw_examples(sources: Sources, seed: Sequence[int], count: int) -> Examples:
    drawing, drawn = _Drawing(sources, np.random.default_rng(seed)), list[_Example]()
    while len(drawn) < count:
        if example := drawing.draw():
            drawn.append(example)
    inputs, kinds, estimates = zip(*drawn, strict=True)
    return Examples(
        np.array(inputs, np.float16).reshape(-1, STEPS * CHANNELS + FIGURES),
        np.array(kinds, np.int8),
        np.array(estimates, np.float32),
    )


@dataclass(frozen=True, eq=False)
class _Seen:
    description: Floats
    shape: Floats


_T = TypeVar("_T")
_Example = tuple[Floats, int, tuple[float, float, float]]


class _Drawing:
    def __init__(self, sources: Sources, rng: Generator) -> None:
        self._sources, self._rng = sources, rng
        self._makers: dict[Callable[[], _Example | None], float] = {
            self._heart: 0.29,
            self._wrong_rate: 0.1,
            self._narrow_band: 0.1,
            self._noisy_heart: 0.05,
            self._noise: 0.09,
            self._heart_under_artefact: 0.22,
            self._machine: 0.135,
            self._pulse: 0.015,
        }

    def draw(self) -> _Example | None:
        """None where the signal shows no beats at all, which needs no network."""
        return list(self._makers)[self._rng.choice(len(self._makers), p=list(self._makers.values()))]()

    def _heart(self) -> _Example | None:
        return self._real(Kind.HEART, self._usable_filter(), np.exp(self._rng.normal(0, 0.03)))

    def _wrong_rate(self) -> _Example | None:
        rng = self._rng
        factor = np.exp(rng.choice([-1, 1]) * rng.uniform(0.12, rng.choice([0.8, 1.2])))
        kind = Kind.HEART if abs(log(factor)) < 0.23 else Kind.WRONG_RATE if abs(log(factor)) > 0.31 else UNSURE
        return self._real(kind, self._usable_filter(), factor)

    def _narrow_band(self) -> _Example | None:
        rng = self._rng
        if rng.random() < 0.45:
            stages = self._usable_filter() + sensors.draw_low_pass(rng, 5, 25)
            blur_s = sensors.blur_s(stages)
            return self._real(
                Kind.NARROW_BAND if blur_s > 0.02 else Kind.HEART if blur_s < 0.012 else UNSURE, stages, 1
            )
        stages = sensors.draw_high_pass(rng, 2.4, 11) + sensors.draw_low_pass(rng, 15, 80)
        return self._real(Kind.NARROW_BAND if sensors.high_pass_hz(stages) > 7.5 else UNSURE, stages, 1)

    def _real(self, kind: int, stages: Sequence[sensors.Stage], factor: float) -> _Example | None:
        whole = self._whole_heart()
        window = self._window(whole, factor)
        # Real recordings hold stretches of nothing but noise too.
        if whole.seconds > 10.5 and _likeness(_see(window), _see(whole)) < _KEPT_UNDER_NOISE:
            return None
        sensed = self._converted(sensors.filtered(window, stages) if stages else window)
        seen = _see(Recording(sensed.samples, sensed.rate_hz * factor))
        estimates = -log(factor), log(1 + sensors.high_pass_hz(stages)), log(1 + sensors.blur_s(stages) / BLUR_UNIT_S)
        return (seen.description, kind, estimates) if seen else None

    def _noisy_heart(self) -> _Example | None:
        rng, window = self._rng, self._window(self._whole_heart())
        noisy = sensors.with_noise(window, self._one_of(self._sources.noises), rng.uniform(-18, 8), rng)
        return self._disturbed(window, noisy, Kind.NOISE, _KEPT_UNDER_NOISE, _LOST_TO_NOISE)

    def _heart_under_artefact(self) -> _Example | None:
        rng, window = self._rng, self._window(self._whole_heart())
        ratio = rng.choice([-1, 1]) * np.exp(rng.normal(log(1.5), 0.6))
        covered = artefacts.with_artefact(
            window, artefacts.draw_shape(rng), self._hz(), ratio, rng, self._unsteadiness()
        )
        return self._disturbed(window, covered, Kind.MACHINE, _KEPT_UNDER_ARTEFACT, _LOST_TO_ARTEFACT)

    def _disturbed(self, clean: Recording, other: Recording, fault: Kind, kept: float, lost: float) -> _Example | None:
        stages = self._usable_filter()
        before, seen = (_see(sensors.filtered(each, stages) if stages else each) for each in (clean, other))
        if not (before and seen) or lost < (likeness := _likeness(before, seen)) < kept:
            return None
        return seen.description, Kind.HEART if likeness >= kept else fault, (nan, nan, nan)

    def _noise(self) -> _Example | None:
        rng = self._rng
        window = self._window(self._one_of(self._sources.noises))
        if rng.random() < 0.3:
            # Bursts of hiss, as from a loose lead or a muscle that twitches.
            bursts = artefacts.train(artefacts.draw_shape(rng), window, self._hz(), rng, rng.uniform(0, 0.5))
            hiss = sensors.filtered(self._hiss(window), sensors.draw_low_pass(rng, 5, 80))
            window = Recording(hiss.samples * (np.abs(bursts) + rng.uniform(0, 0.3)), window.rate_hz)
        return self._artificial(sensors.mislabelled(window, np.exp(rng.uniform(-0.4, 0.8))), Kind.NOISE)

    def _machine(self) -> _Example | None:
        return self._events(artefacts.draw_shape(self._rng), self._hz(), self._unsteadiness(), Kind.MACHINE)

    def _pulse(self) -> _Example | None:
        rng = self._rng
        return self._events(artefacts.draw_pulse_wave(rng), rng.uniform(0.8, 1.9), rng.uniform(0.01, 0.06), Kind.PULSE)

    def _events(self, shape: artefacts.Shape, hz: float, unsteadiness: float, kind: Kind) -> _Example | None:
        rng, rate_hz = self._rng, self._one_of([100, 125, 200, 250, 250, 360, 500])
        like = Recording(np.empty(round(self._one_of(_LENGTHS_S) * rate_hz)), rate_hz)
        events = Recording(rng.choice([-1, 1]) * artefacts.train(shape, like, hz, rng, unsteadiness), rate_hz)
        if rng.random() < 0.6:
            noise = self._one_of([*self._sources.noises, self._hiss(self._sources.noises[0].cut(0, 17))])
            events = sensors.with_noise(events, noise, rng.uniform(-3, 35), rng)
        return self._artificial(events, kind)

    def _artificial(self, recording: Recording, kind: Kind) -> _Example | None:
        rng = self._rng
        stages = self._usable_filter() if rng.random() < 0.9 else sensors.draw_high_pass(rng, 2, 8)
        seen = recording.samples.std() > 0 and _see(
            self._converted(sensors.filtered(recording, stages) if stages else recording)
        )
        return (seen.description, kind, (nan, nan, nan)) if seen else None

    def _whole_heart(self) -> Recording:
        whole = self._one_of(self._sources.hearts[self._rng.choice(len(self._sources.hearts), p=self._sources.shares)])
        return Recording(self._rng.choice([-1, 1]) * whole.samples.astype(np.float64), whole.rate_hz)

    def _window(self, whole: Recording, factor: float = 1) -> Recording:
        seconds = min(self._one_of(_LENGTHS_S) * factor, whole.seconds)
        return whole.cut(self._rng.uniform(0, whole.seconds - seconds), seconds)

    def _usable_filter(self) -> list[sensors.Stage]:
        rng = self._rng
        if rng.random() < 0.55:
            return []
        return sensors.draw_high_pass(rng, 0.05, 2.2) + (
            sensors.draw_low_pass(rng, 20, 150) if rng.random() < 0.7 else []
        )

    def _converted(self, recording: Recording) -> Recording:
        """With what a cheap converter adds."""
        rng = self._rng
        if rng.random() < 0.25:
            recording = sensors.mixed(recording, self._hiss(recording).samples, rng.uniform(0, 0.3))
        if rng.random() < 0.05:
            recording = sensors.with_hum(recording, rng.choice([50, 60]), np.exp(rng.uniform(-1, 2.3)), rng)
        if rng.random() < 0.03:
            recording = sensors.clipped(recording, rng.uniform(0, 0.25))
        return sensors.rounded(recording, rng.uniform(4, 8)) if rng.random() < 0.08 else recording

    def _hiss(self, like: Recording) -> Recording:
        return Recording(self._rng.standard_normal(len(like.samples)), like.rate_hz)

    def _hz(self) -> float:
        return float(np.exp(self._rng.uniform(log(0.5), log(3.3))))

    def _unsteadiness(self) -> float:
        return 0.0 if self._rng.random() < 0.55 else self._rng.uniform(0, 0.12)

    def _one_of(self, choices: Sequence[_T]) -> _T:
        return choices[int(self._rng.integers(len(choices)))]


def _compact(entry: Entry) -> Recording:
    recording = entry.read()
    return Recording(recording.samples.astype(np.float32), recording.rate_hz)


def _see(recording: Recording) -> _Seen | None:
    """What the gate would be shown."""
    if recording.rate_hz < 100:
        recording = sensors.sampled(recording, 125)
    shown = []

    def approve(description: Floats) -> Opinion:
        shown.append(description)
        return Opinion(np.inf, Kind.NOISE, 1, 0, 0)

    beat = analyse(recording, approve).mean_beat
    return _Seen(shown[0], beat.shape) if beat else None


def _likeness(first: _Seen | None, second: _Seen | None) -> float:
    """The correlation of two mean beats, whichever way up, and a few samples apart at most."""
    if not (first and second):
        return 0.0
    a, b = (seen.shape[16:152] - seen.shape[16:152].mean() for seen in (first, second))
    return float(np.abs(np.correlate(a, b[6:-6])).max() / (np.linalg.norm(a) * np.linalg.norm(b)))
