"""Three ways in that need no inversion: a revoked template, one heartbeat for everybody, and trying again."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from edge_auth.members.lockout import ALARM_AT, FIRST_BLOCK_AT
from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.protection.playback import Pool, present
from edge_auth_train.protection.stored import hamming, store
from edge_auth_train.protection.study import Study

_KEYS_EACH = 16
_PRESENTATIONS = 5


@dataclass(frozen=True, eq=False)
class Revoked:
    """Distances to a template of the same enrolment."""

    new_key: Floats
    same_key: Floats  # the control: the template was not revoked


def revoked(study: Study, rng: Generator) -> Revoked:
    """The thief injects the old bits or, better off than any thief, the features behind them. The nearer one counts."""
    quantiser, distances = study.bundle.quantiser, []
    for features in study.fresh_features(rng, study.enrolled, _KEYS_EACH):
        templates = [store(quantiser, row) for row in features]
        old_bits = np.array([template.bits for template in templates])
        distances.append(
            [np.minimum(hamming(quantiser, new, features), (old_bits != new.bits).mean(axis=1)) for new in templates]
        )
    unchanged = np.eye(_KEYS_EACH, dtype=bool)
    return Revoked(np.array(distances)[:, ~unchanged].ravel(), np.array(distances)[:, unchanged].ravel())


def one_beat(study: Study, rng: Generator, pools: list[Pool]) -> dict[str, Floats]:
    """For each victim, the share of key draws under which made-up beats get in. The attacker has no template of theirs.

    Beside single beats, there are as many different ones as the lockout lets a thief play.
    """
    folds = defaultdict(list)
    for (known, victims), pool in zip(study.halves(), pools, strict=True):
        candidates = np.vstack([pool.beats.mean(axis=0), pool.beats])
        distance = present(study, rng, candidates, np.concatenate([known, victims])).distance
        # A near miss on a known person hints at a hit on an unknown one.
        closeness = expit((study.threshold - distance) / (0.25 * distance[np.isfinite(distance)].std()))
        to_known, to_victims = np.split(closeness, [len(known)], axis=1)
        played = candidates[[0, *_covering(to_victims, 1), *_covering(to_known, ALARM_AT)]]
        accepted = np.array([present(study, rng, played, victims).accepted for _ in range(_PRESENTATIONS)])
        average, hindsight, *in_turn = accepted.swapaxes(0, 1)
        results = {
            "average": average,
            "best_on_the_victims": hindsight,
            "best_on_others": in_turn[0],
            "until_the_first_block": np.any(in_turn[:FIRST_BLOCK_AT], axis=0),
            "until_the_alarm": np.any(in_turn, axis=0),
        }
        for name, inside in results.items():
            folds[name].append(inside.mean(axis=0))
    return {name: np.concatenate(shares) for name, shares in folds.items()}


def _covering(closeness: Floats, count: int) -> list[int]:
    """Of (beat, person): each next beat is the one that does most for those whom the earlier ones miss."""
    chosen, missed = [], np.ones(closeness.shape[1])
    for _ in range(count):
        chosen.append(int((closeness @ missed).argmax()))
        missed *= 1 - closeness[chosen[-1]] / (closeness.max(axis=0) + 1e-12)
    return chosen


def repeated_tries(accepted: NDArray[np.bool_], owners: Integers) -> dict[str, list[float]]:
    """The percentage who are in after each try up to the first lockout, from attempts as (probe, claimed person).

    Whoever has fewer probes than tries stops early.
    """
    people = np.unique(owners)
    tries = np.zeros((FIRST_BLOCK_AT, len(people), accepted.shape[1]), bool)
    for row, person in enumerate(people):
        own = accepted[owners == person][:FIRST_BLOCK_AT]
        tries[: len(own), row] = own
    inside, mated = np.logical_or.accumulate(tries), people[:, None] == np.arange(accepted.shape[1])
    # For each victim, the chance that a random attempt by somebody else fails.
    others = owners[:, None] != np.arange(accepted.shape[1])
    fails = 1 - (accepted & others).sum(axis=0) / others.sum(axis=0)
    return {
        "one_impostor": (100 * inside[:, ~mated].mean(axis=1)).tolist(),
        "a_new_impostor_each_time": [float(100 - 100 * (fails**n).mean()) for n in range(1, FIRST_BLOCK_AT + 1)],
        "owner": (100 * inside[:, mated].mean(axis=1)).tolist(),
    }
