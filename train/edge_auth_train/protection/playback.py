"""Making up heartbeats, and presenting them to templates as a signal generator at the sensor would."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.template import KEY_BYTES, make_template
from edge_auth.model.front_ends import BEAT_TIMES
from edge_auth.model.thresholds import DEFAULT_FMR
from edge_auth.signal.filters import RATE_HZ
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_train.data.beats import Integers
from edge_auth_train.evaluation import scoring
from edge_auth_train.protection.study import Study

_SECONDS = 6
_PERIOD = 0.8 * RATE_HZ  # the heart rate that beats are corrected to
_BEATS_AT = _PERIOD / 2 + _PERIOD * np.arange(8) + np.array([0, 4, 6, 3, -2, -5, -3, 1])
_NOISE = np.random.default_rng(0).normal(0, 0.08, _SECONDS * RATE_HZ)
_POOL = 800
_STRAY = 0.5  # how far a made-up beat strays from a real one, in differences between two people


@dataclass(frozen=True, eq=False)
class Pool:
    """What an attacker can make from other people's ECG: beats, and what the device sees when each is played."""

    beats: Floats
    samples: list[BeatSet]


def play(beat: Floats) -> Recording:
    """With a heart's small changes of pace and a little noise, so that the quality gate has no reason to doubt it."""
    times = np.arange(_SECONDS * RATE_HZ)
    nearest = _BEATS_AT[np.abs(times[:, None] - _BEATS_AT).argmin(axis=1)]
    return Recording(np.interp(times - nearest, BEAT_TIMES, beat, period=_PERIOD) + _NOISE, RATE_HZ)


def make_pool(study: Study, rng: Generator, known: Integers) -> Pool:
    real = np.concatenate([study.beats[person] for person in known])
    start, towards, away = rng.choice(real, (3, _POOL))
    beats, samples = [], []
    for beat in start + _STRAY * rng.random((_POOL, 1)) * (towards - away):
        if sample := scoring.last_beat_set(study.bundle, play(beat)):
            beats.append(beat)
            samples.append(sample)
    return Pool(np.array(beats), samples)


def present(study: Study, rng: Generator, beats: Iterable[Floats], people: Integers) -> scoring.Scores:
    """Each beat to each person under a new key, through the quality gate, the network and the default threshold."""
    bundle = study.bundle
    templates = [[make_template(bundle, study.enrolled[person], rng.bytes(KEY_BYTES))] for person in people]
    compared = list(scoring.compare(bundle, templates, (scoring.decision_points(bundle, play(beat)) for beat in beats)))
    return scoring.decide(bundle.thresholds, compared, np.zeros((len(compared), len(people))), DEFAULT_FMR)
