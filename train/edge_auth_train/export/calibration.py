"""Setting a bundle's thresholds from people who were not trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_auth.capture.enrolment import disagreement, row_features
from edge_auth.errors import UsageError
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import DEFAULT_FMR, Thresholds
from edge_auth_bridge.recording import Floats
from edge_auth_train.evaluation import scoring
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.evaluation.scoring import Mask, Replay

# Those above the default tell a site how far its own people are from the calibration's.
FMRS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6)
UNCALIBRATED = Thresholds(
    FMRS, [0.0] * len(FMRS), [0.0], [0.0], [1.0], same_capture=1.0, same_person=1.0, near_miss=0.0
)

# Margins are in standard deviations of the impostor distances, so that they suit any network and quantiser.
_CONTACT_S = (2.5, 3.5, 5.0, 8.0, 15.0)
_ACCEPT_MARGINS = (0.25, 0.21, 0.15, 0.07, 0.0)
_GIVE_UP_MARGINS = (2.2, 1.8, 1.4, 1.0, 0.6)
# Set so that each row of `robustness` keeps its false-match rate for a store's first member.
_IMPAIRMENTS = {
    "muscle": (0.6, 0.45),
    "doubt": (0.0, 0.15),
    "rate_error": (0.03, 5.3),
    "high_pass_hz": (2.0, 0.12),
    "blur_s": (0.005, 70.0),
}

_SAME_CAPTURE_FMR = 0.03
_ENROLLED_SHARE = 0.95  # a weak model would otherwise take a third of good enrolments for two people
_SAME_PERSON_FMR = 0.15
_NEAR_MISS_FMR = 0.6
# Another group of people has another FMR. The threshold holds for this share of groups like the one measured.
_CONFIDENCE = 0.8
_GROUPS = 400


def calibrate(bundle: Bundle, protocols: Sequence[Protocol]) -> Thresholds:
    """The highest thresholds that keep each false-match rate on every protocol, over all of an attempt.

    They hold for a store's first member, so before a site knows anything of its sensor.
    """
    bundle = replace(bundle, thresholds=UNCALIBRATED)
    replays = [scoring.replay(bundle, protocol, live=True, alone=True) for protocol in protocols]
    last = [
        points[-1].distances[~own]
        for replay in replays
        for points, own in zip(replay.probes, replay.mated, strict=True)
        if points
    ]
    impostor = np.concatenate([np.empty(0), *last])
    impostor = impostor[np.isfinite(impostor)]
    if len(impostor) < 1 / DEFAULT_FMR:
        raise UsageError(
            f"The protocols give {len(impostor)} usable impostor comparisons, too few to set a false-match rate of "
            f"{DEFAULT_FMR:.0%}. Add people or probes."
        )
    spread = float(impostor.std())
    thresholds = replace(
        UNCALIBRATED,
        contact_s=_CONTACT_S,
        accept_margins=[margin * spread for margin in _ACCEPT_MARGINS],
        give_up_margins=[margin * spread for margin in _GIVE_UP_MARGINS],
        impairments={name: (start, slope * spread) for name, (start, slope) in _IMPAIRMENTS.items()},
        same_capture=_same_capture(bundle, protocols),
    )
    thresholds = with_distances(thresholds, replays, [np.ones(len(replay.people), bool) for replay in replays])
    return replace(thresholds, same_person=thresholds.at(_SAME_PERSON_FMR), near_miss=thresholds.at(_NEAR_MISS_FMR))


def with_distances(thresholds: Thresholds, replays: Sequence[Replay], people: Sequence[Mask]) -> Thresholds:
    """The threshold of each false-match rate, from the claims among the chosen people of each replay."""
    limits = []
    for replay, chosen in zip(replays, people, strict=True):
        theirs = replay.mated[:, chosen].any(axis=1)
        lowest = lowest_accepting(thresholds, replay)
        limits.append(_limits(lowest[theirs][:, chosen], replay.mated[theirs][:, chosen]))
    return replace(thresholds, distances=np.min(limits, axis=0).tolist())


def lowest_accepting(thresholds: Thresholds, replay: Replay) -> Floats:
    """For each claim, the lowest threshold at which some point accepts it. Giving up early only lowers the FMR."""
    lowest = np.full(replay.mated.shape, np.inf)
    for row, points in zip(lowest, replay.probes, strict=True):
        for each in points:
            np.minimum(row, each.distances - each.point.margins(thresholds)[0], out=row)
    return lowest


def _same_capture(bundle: Bundle, protocols: Sequence[Protocol]) -> float:
    """In bits, since the parts of one capture share their crowding and their sensor."""
    within, between = [], []
    for protocol in protocols:
        features = [row_features(bundle, own[0]) for own in scoring.enrol(bundle, protocol).values() if own]
        within += [disagreement(bundle, own) for own in features]
        means = np.array([own.mean(axis=0) for own in features[:60]])
        between += [disagreement(bundle, means[[one, other]]) for one in range(len(means)) for other in range(one)]
    return float(max(np.quantile(between, _SAME_CAPTURE_FMR), np.quantile(within, _ENROLLED_SHARE, method="higher")))


def _limits(lowest: Floats, mated: Mask) -> list[float]:
    """A bootstrap over people, since their comparisons are far from independent."""
    probes, claimed = np.nonzero(~mated & np.isfinite(lowest))
    order = np.argsort(lowest[probes, claimed])
    distances, owners, claimed = lowest[probes, claimed][order], mated.argmax(axis=1)[probes][order], claimed[order]
    people = mated.shape[1]
    limits = []
    for drawn in np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), _GROUPS):
        matches = np.cumsum(drawn[owners] * drawn[claimed])
        if len(matches) and matches[-1]:
            limits.append(distances[np.searchsorted(matches, np.multiply(FMRS, matches[-1]), "right")])
    if not limits:
        return [np.inf] * len(FMRS)
    # Just under the first distance that would be one false match too many.
    return list((np.quantile(limits, 1 - _CONFIDENCE, axis=0, method="lower") - 1e-9).tolist())
