"""Setting a bundle's thresholds from people who were not trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edge_auth.capture.one_person import disagreement
from edge_auth.errors import UsageError
from edge_auth.model.bundle import Bundle
from edge_auth.model.thresholds import Thresholds
from edge_auth_bridge.recording import Floats
from edge_auth_train.evaluation import scoring
from edge_auth_train.evaluation.protocol import Protocol

FMRS = (0.0005, 0.001, 0.002, 0.005, 0.01)
UNCALIBRATED = Thresholds(FMRS, [0.0] * len(FMRS), [0.0], [0.0], [1.0], same_capture=1.0)

# Margins are in standard deviations of the impostor distances, so that they suit any network and quantiser.
_CONTACT_S = (2.5, 3.5, 5.0, 8.0, 15.0)
_ACCEPT_MARGINS = (0.2, 0.17, 0.12, 0.06, 0.0)
_GIVE_UP_MARGINS = (2.2, 1.8, 1.4, 1.0, 0.6)
_SAME_CAPTURE_FMR = 0.03
_ENROLLED_SHARE = 0.95  # a weak model would otherwise take a third of good enrolments for two people
# Another group of people has another FMR. The threshold holds for this share of groups like the one measured.
_CONFIDENCE = 0.9
_GROUPS = 400


def calibrate(bundle: Bundle, protocols: Sequence[Protocol]) -> Thresholds:
    """The highest thresholds that keep each false-match rate on every protocol, over all the looks of an attempt."""
    bundle = replace(bundle, thresholds=UNCALIBRATED)
    replays, disagreements = [], []
    for protocol in protocols:
        enrolled = scoring.enrol(bundle, protocol)
        disagreements += [disagreement(bundle, sample) for own in enrolled.values() for sample in own]
        people = scoring.bind(bundle, enrolled)
        probes = (scoring.looks_at(probe.read(), live=True) for probe in protocol.probes)
        replays.append((list(scoring.compare(bundle, people, probes)), protocol.mated))

    last = [
        looks[-1].distances[~own]
        for probes, mated in replays
        for looks, own in zip(probes, mated, strict=True)
        if looks
    ]
    impostor = np.concatenate([np.empty(0), *last])
    impostor = impostor[np.isfinite(impostor)]
    if len(impostor) < 1 / FMRS[-1]:
        raise UsageError(
            f"The protocols give {len(impostor)} usable impostor comparisons, too few to set a false-match rate of "
            f"{FMRS[-1]:.0%}. Add people or probes."
        )
    spread = float(impostor.std())
    thresholds = replace(
        UNCALIBRATED,
        contact_s=_CONTACT_S,
        accept_margins=[margin * spread for margin in _ACCEPT_MARGINS],
        give_up_margins=[margin * spread for margin in _GIVE_UP_MARGINS],
        same_capture=float(
            max(np.quantile(impostor, _SAME_CAPTURE_FMR), np.quantile(disagreements, _ENROLLED_SHARE, method="higher"))
        ),
    )
    limits = [_limits(_lowest_accepting(thresholds, probes, mated.shape[1]), mated) for probes, mated in replays]
    return replace(thresholds, distances=np.min(limits, axis=0).tolist())


def _lowest_accepting(thresholds: Thresholds, probes: Sequence[list[scoring.Compared]], subjects: int) -> Floats:
    """For each claim, the lowest threshold at which some look accepts it. Giving up early only lowers the FMR."""
    lowest = np.full((len(probes), subjects), np.inf)
    for row, looks in zip(lowest, probes, strict=True):
        for each in looks:
            accept, _ = each.look.margins(thresholds)
            np.minimum(row, each.distances - accept, out=row)
    return lowest


def _limits(lowest: Floats, mated: NDArray[np.bool_]) -> list[float]:
    """A bootstrap over people, since their comparisons are far from independent."""
    probes, claimed = np.nonzero(~mated)
    order = np.argsort(lowest[probes, claimed])
    distances, owners, claimed = lowest[probes, claimed][order], mated.argmax(axis=1)[probes][order], claimed[order]
    people = mated.shape[1]
    limits = []
    for drawn in np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), _GROUPS):
        matches = np.cumsum(drawn[owners] * drawn[claimed])
        if len(matches) and matches[-1]:
            limits.append(distances[np.searchsorted(matches, np.multiply(FMRS, matches[-1]), "right")])
    if not limits:
        return [1.0] * len(FMRS)
    # Just under the first distance that would be one false match too many.
    return list((np.quantile(np.minimum(limits, 1.0), 1 - _CONFIDENCE, axis=0, method="lower") - 1e-9).tolist())
