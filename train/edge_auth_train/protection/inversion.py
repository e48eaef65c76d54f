"""Inverting templates to an embedding and to a beat, then presenting that beat after the keys were changed.

The attacker has the model and other people's ECG. They make templates of made-up beats, under the victim's keys if they
have them, and fit a kernel regression from those templates back to the beats.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.kernel_ridge import KernelRidge

from edge_auth.model.polar import Features
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.protection.playback import Pool, present
from edge_auth_train.protection.stored import read_back, store, unit
from edge_auth_train.protection.study import Study

SEVERAL = 4  # revoked templates of one person

_KEYLESS_LESSONS = 3  # sets of templates of each made-up beat
_KEYLESS_TRIES = 10  # sets of templates of each victim


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each is (victim, 2): the result against its victim, and against the other victims, which is what chance gives."""

    embedding_cosine: Floats
    beat_correlation: Floats
    accepted: Floats


def attack(study: Study, rng: Generator, pools: list[Pool]) -> dict[str, Outcome]:
    """`pools` go with the study's halves. The victim's own beat is the most that playing a beat can do."""
    folds = defaultdict(list)
    for (_, victims), pool in zip(study.halves(), pools, strict=True):
        enrolled = [study.enrolled[person] for person in victims]
        # The output under any one key stands for the embedding.
        reference = study.draw_keys(rng, 1)
        known = np.hstack([pool.beats, study.features(pool.samples, reference)[:, 0]])
        beats = [study.beats[person].mean(axis=0) for person in victims]
        truth = np.hstack([beats, study.features(enrolled, reference)[:, 0]])
        guesses = _without_keys(study, rng, pool, known, victims) | _with_keys(study, rng, pool, known, victims)
        for name, guess in (guesses | {"own_beat": truth[:, None]}).items():
            folds[name].append(_judge(study, rng, guess, truth, victims))
    return {name: Outcome(*np.concatenate(results, axis=1)) for name, results in folds.items()}


def _without_keys(study: Study, rng: Generator, pool: Pool, known: Floats, victims: Integers) -> dict[str, Floats]:
    """Guesses as (victim, try, beat and embedding)."""
    enrolled = [study.enrolled[person] for person in victims]
    lessons, stolen = (
        _views(study, study.fresh_features(rng, samples, sets * SEVERAL)).reshape(len(samples) * sets, SEVERAL, -1)
        for samples, sets in ((pool.samples, _KEYLESS_LESSONS), (enrolled, _KEYLESS_TRIES))
    )
    guesses = _invert(lessons, np.repeat(known, _KEYLESS_LESSONS, axis=0), stolen)
    names = ("without_key", "several_without_keys")
    return dict(zip(names, guesses.reshape(2, len(victims), _KEYLESS_TRIES, -1), strict=True))


def _with_keys(study: Study, rng: Generator, pool: Pool, known: Floats, victims: Integers) -> dict[str, Floats]:
    """A known key is as good as any other, so one set of keys serves for all the victims."""
    keys = study.draw_keys(rng, SEVERAL)
    enrolled = [study.enrolled[person] for person in victims]
    lessons, stolen = (_views(study, study.features(samples, keys)) for samples in (pool.samples, enrolled))
    return dict(zip(("with_key", "several_with_keys"), _invert(lessons, known, stolen)[:, :, None], strict=True))


def _views(study: Study, features: Features) -> Features:
    quantiser, width = study.bundle.quantiser, features.shape[-1]
    guesses = [read_back(quantiser, store(quantiser, row), width) for row in features.reshape(-1, width)]
    return np.reshape(guesses, (*features.shape[:-1], -1))


def _invert(lessons: Features, known: Floats, stolen: Features) -> Floats:
    """From the first template of each set, then from the mean of them all."""
    guesses, average = [], known.mean(axis=0)
    for count in (1, SEVERAL):
        x, asked = (views[:, :count].mean(axis=1) for views in (lessons, stolen))
        centre = x.mean(axis=0)
        regression = KernelRidge(alpha=0.05, kernel="rbf", gamma=0.5).fit(unit(x - centre), known - average)
        guesses.append(average + regression.predict(unit(asked - centre)))
    return np.array(guesses)


def _judge(study: Study, rng: Generator, guesses: Floats, truth: Floats, victims: Integers) -> Floats:
    """(measure, victim, own or others). All hearts look alike, so likeness counts what differs from the average."""
    length = study.beats[0].shape[1]
    ours, theirs = guesses - guesses.mean(axis=(0, 1)), truth - truth.mean(axis=0)
    likeness = [unit(ours[..., part]) @ unit(theirs[:, part]).T for part in (slice(length, None), slice(length))]
    accepted = present(study, rng, guesses[..., :length].reshape(-1, length), victims).accepted
    measures = np.array([*likeness, accepted.reshape(likeness[0].shape)]).mean(axis=2)
    own = np.diagonal(measures, axis1=1, axis2=2)
    return np.stack([own, (measures.sum(axis=2) - own) / (len(victims) - 1)], axis=-1)
