"""A trained attacker who sees two templates, bits and pairing but no keys, and says whether they are one person's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge

from edge_auth.matching.beat_set import BeatSet
from edge_auth.model.polar import Features, Quantiser
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.protection.rates import Comparisons
from edge_auth_train.protection.stored import read_back, store, unit
from edge_auth_train.protection.study import Study

_TEMPLATES = 2000  # on each side of the pairs, for each half of the people
_PAIRS = 8000  # mated, and as many that are not


@dataclass(frozen=True, eq=False)
class _Seen:
    """All that the linker makes of some templates."""

    people: Integers
    guesses: Features  # (template, 2, feature), from read_back
    bits: Features
    habits: Features  # statistics of a single template that might follow a person from key to key

    @property
    def flat(self) -> Features:
        return self.guesses.reshape(len(self.guesses), -1)


Bind = Callable[[list[BeatSet], int], Features]  # samples and a number of draws, to (sample, draw, feature)


def attack(study: Study, rng: Generator) -> dict[str, Comparisons]:
    """Rotation binds one enrolment again; enrolling elsewhere binds a later visit. The control reuses a key."""
    one_key = study.draw_keys(rng, 1)

    def fresh(samples: list[BeatSet], draws: int) -> Features:
        return study.fresh_features(rng, samples, draws)

    def reused(samples: list[BeatSet], draws: int) -> Features:
        return study.features(samples, one_key)

    return {
        "same_enrolment": _cross_validated(study, rng, fresh, later=False),
        "later_visit": _cross_validated(study, rng, fresh, later=True),
        "control": _cross_validated(study, rng, reused, later=True),
    }


def _cross_validated(study: Study, rng: Generator, bind: Bind, *, later: bool) -> Comparisons:
    def see(people: Integers, probes: bool) -> _Seen:
        chosen = np.flatnonzero(np.isin(study.owners, people)) if probes else people
        samples = [(study.probes if probes else study.enrolled)[index] for index in chosen]
        features = bind(samples, -(-_TEMPLATES // len(samples)))
        owners = np.repeat(study.owners[chosen] if probes else chosen, features.shape[1])
        return _see(study.bundle.quantiser, features.reshape(len(owners), -1), owners)

    # The discriminant has seen the known people, so a classifier may trust it too much: one goes without it.
    folds: dict[int, list[tuple[Floats, Integers, Integers]]] = {0: [], 1: []}
    for known, victims in study.halves():
        likeness = _fit_likeness(see(known, True), see(known, False))
        lessons, answers, _ = _pairs(rng, see(known, False), see(known, later), likeness)
        clues, mated, people = _pairs(rng, see(victims, False), see(victims, later), likeness)
        for skipped, results in folds.items():
            classifier = HistGradientBoostingClassifier(max_iter=60, max_depth=3, early_stopping=False, random_state=0)
            classifier.fit(lessons[:, skipped:], answers)
            results.append((-classifier.decision_function(clues[:, skipped:]), mated, people))
    linkers = [Comparisons(*map(np.concatenate, zip(*results, strict=True))) for results in folds.values()]
    return min(linkers, key=lambda linker: linker.eer)


def _see(quantiser: Quantiser, features: Features, people: Integers) -> _Seen:
    templates = [store(quantiser, row) for row in features]
    guesses = np.array([read_back(quantiser, template, features.shape[1]) for template in templates])
    pairs, bits = (np.array(field) for field in zip(*templates, strict=True))
    # A plain sort would leave equal features in the order of their indices, and show how many there are.
    rising = (np.diff(pairs.astype(np.intp)) > 0).mean(axis=-1)
    habits = np.column_stack([bits.mean(axis=1), rising[:, 0] - rising[:, 1], rising.sum(axis=1)])
    return _Seen(people, unit(guesses - guesses.mean(axis=-1, keepdims=True)), 2 * bits.astype(np.float32) - 1, habits)


def _fit_likeness(*seen: _Seen) -> Callable[[_Seen], Features]:
    """How much a template resembles each known person, whatever its key: a linear discriminant."""
    people = np.concatenate([each.people for each in seen])
    ridge = Ridge().fit(np.concatenate([each.flat for each in seen]), people[:, None] == np.unique(people))
    average = (people[:, None] == np.unique(people)).mean(axis=0)
    return lambda each: unit(ridge.predict(each.flat) - average)


def _pairs(
    rng: Generator, first: _Seen, second: _Seen, likeness: Callable[[_Seen], Features]
) -> tuple[Floats, Integers, Integers]:
    """The clues of each pair, whether it is mated, and whose its second template is."""
    same = first.people[:, None] == second.people
    chosen = np.concatenate([rng.choice(np.flatnonzero(kind), _PAIRS) for kind in (same, ~same)])
    a, b = np.unravel_index(chosen, same.shape)
    views = [
        (likeness(first), likeness(second)),
        (first.guesses[:, 0], second.guesses[:, 0]),
        (first.guesses[:, 1], second.guesses[:, 1]),
        (first.bits, second.bits),
    ]
    alike = [(left @ right.T)[a, b] for left, right in views]
    return np.column_stack([*alike, np.abs(first.habits[a] - second.habits[b])]), same[a, b], second.people[b]
