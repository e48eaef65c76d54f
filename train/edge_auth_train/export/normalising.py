"""The settings by which a bundle turns Hamming distances into normalised ones."""

from dataclasses import replace

import numpy as np

from edge_auth.model.network import Network
from edge_auth.model.normalisation import Normalisation
from edge_auth.model.polar import Quantiser
from edge_auth_bridge.recording import Floats

_ANGLES = np.linspace(0, np.pi / 2, 33)
_DRAWS = 200
# Of the training beats that lie in the open. More would cost accuracy; fewer would trust a beat for its odd sensor.
_OPEN_SHARE = 0.45

_SETTINGS = Normalisation(
    hamming=(),
    angles=(),
    softness=0.1,
    # The network spreads out the people of finger sensors most. Nearness to those sets is in part only a sign of such a
    # sensor, and taken in full it would leave every other sensor with the looser threshold. The last set, of average
    # beats, is so dense that it would otherwise outweigh the people.
    set_offsets=(0.15, 0.0, 0.15, 0.2),
    open_angle=0.0,
    crowding_weight=0.3,
    height_weight=0.25,
    largest_height_gap=0.42,
    usual_height_gap=0.26,
    other_unit_gap=1.5,
)


def fit_normalisation(network: Network, quantiser: Quantiser, inputs: Floats) -> Normalisation | None:
    """From network inputs of training people. None for a network without a cohort."""
    key = network.quantise_keys(np.zeros((1, network.key_length), bool))
    cohorts = [network.run(signal, key)[1] for signal in inputs]
    angles = [_SETTINGS.cohort_angle(cosines) for cosines in cohorts if cosines is not None]
    if not angles:
        return None
    # Small angles flip no long feature at all. The widest of them stands for them, to be on the safe side.
    hamming, last = np.unique(_expected_hamming(quantiser, network.feature_count)[::-1], return_index=True)
    return replace(
        _SETTINGS,
        hamming=[*hamming.tolist(), 1.0],
        angles=[*_ANGLES[::-1][last].tolist(), np.pi],
        open_angle=float(np.quantile(angles, 1 - _OPEN_SHARE)),
    )


def _expected_hamming(quantiser: Quantiser, width: int) -> Floats:
    """At each of _ANGLES. After the key's rotation, features are as good as Gaussian."""
    differing = np.zeros(len(_ANGLES))
    for enrolled, other in quantiser.spread * np.random.default_rng(0).standard_normal((_DRAWS, 2, width)):
        pairs = quantiser.pair(enrolled)
        bits = quantiser.encode(enrolled, pairs)
        turned = (np.cos(angle) * enrolled + np.sin(angle) * other for angle in _ANGLES)
        differing += [(quantiser.encode(probe, pairs) != bits).mean() for probe in turned]
    return np.maximum.accumulate(np.round(differing / _DRAWS, 4))
