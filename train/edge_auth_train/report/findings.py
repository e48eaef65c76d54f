"""Running every measure and attack on one bundle and one protocol."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from edge_auth.errors import UsageError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.template import KEY_BYTES, expand_keys, key_signs
from edge_auth.model.bundle import Bundle
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.polar import Features
from edge_auth.model.thresholds import DEFAULT_FMR, STRICT_FMR
from edge_auth_bridge.recording import Floats
from edge_auth_train.evaluation import metrics, scoring
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.protection import distances, information, intruders, inversion, linkability, linker, playback
from edge_auth_train.protection.rates import Comparisons, eer_interval, mean_interval
from edge_auth_train.protection.stored import unit
from edge_auth_train.protection.study import Study, prepare
from edge_auth_train.run import Trained

Figures = dict[str, Any]

FORMAT = 1

_STAGES = 6
_SAME_NETWORK = 0.9  # cosine of int8 and float features


@dataclass(frozen=True, eq=False)
class Findings:
    figures: Figures  # what report.json holds; rates are in percent
    study: Study
    device: Comparisons
    before_bits: dict[str, Comparisons]
    bits: distances.FourDistances
    outputs: distances.FourDistances
    linkers: dict[str, Comparisons]
    revoked: intruders.Revoked


def examine(bundle: Bundle, protocol: Protocol, trained: Trained | None = None, seed: int = 0) -> Findings:
    """`trained` is the float network that the bundle was exported from."""
    rng, study = np.random.default_rng(seed), prepare(bundle, protocol)
    before_bits = {"float": _float_cosines(study, trained)} if trained else {}
    with tqdm(total=_STAGES, desc="Measuring", unit=" stages", leave=False) as progress:
        owners = protocol.mated.argmax(axis=1)
        device = Comparisons.of_matrix(scoring.score(bundle, protocol, seed=seed).distance, owners)
        attempts = scoring.score(bundle, protocol, live=True, seed=seed).accepted
        progress.update()
        bits = distances.on_bits(study, rng)
        outputs, others = distances.on_outputs(study, rng)
        before_bits |= others | {"normalised": outputs.same_key}
        progress.update()
        linkers = linker.attack(study, rng)
        progress.update()
        pools = [playback.make_pool(study, rng, known) for known, _ in study.halves()]
        one_beat, revoked = intruders.one_beat(study, rng, pools), intruders.revoked(study, rng)
        progress.update()
        inverted = inversion.attack(study, rng, pools)
        progress.update()

        compared = {name: distances.with_refusals(study, each) for name, each in before_bits.items()}
        figures = {
            "format": FORMAT,
            "model": bundle.id,
            "protocol": protocol.name,
            "subjects": len(protocol.subjects),
            "probes": len(protocol.probes),
            **error_rates(device),
            "refused": 100 * float(np.isinf(device.genuine).mean()),
            "fmr": 100 * float(attempts[~protocol.mated].mean()),
            "fnmr": 100 - 100 * float(attempts[protocol.mated].mean()),
            "studied": {"people": study.people, "probes": len(study.probes)},
            **_cost(distances.with_refusals(study, bits.same_key), compared),
            **_linking(study, rng, bits, linkers),
            "outputs": error_rates(compared["normalised"]) | _across_keys(study, rng, outputs),
            "information": information.figures(study, rng),
            "inversion": {name: _inverted(outcome) for name, outcome in inverted.items()},
            "revoked": _revoked(revoked, study.hamming_threshold),
            "one_beat": {name: _mean(100 * shares) for name, shares in one_beat.items()},
            "tries": intruders.repeated_tries(attempts, owners),
            "losses": trained.losses if trained else [],
        }
    return Findings(figures, study, device, compared, bits, outputs, linkers, revoked)


def error_rates(comparisons: Comparisons) -> Figures:
    genuine, impostor = comparisons.genuine, comparisons.impostor
    return {
        "eer": comparisons.eer,
        "eer_interval": eer_interval(comparisons),
        "fnmr_at_fmr_1": 100 * metrics.fnmr_at(genuine, impostor, DEFAULT_FMR),
        "fnmr_at_fmr_0.1": 100 * metrics.fnmr_at(genuine, impostor, STRICT_FMR),
    }


def _cost(bits: Comparisons, before_bits: dict[str, Comparisons]) -> Figures:
    eers = {name: each.eer for name, each in (before_bits | {"bits": bits}).items()}
    baseline = "float" if "float" in eers else "cosine"
    return {"eer_by_measure": eers, "protection_cost": eers["bits"] - eers[baseline], "cost_baseline": baseline}


def _linking(study: Study, rng: Generator, bits: distances.FourDistances, linkers: dict[str, Comparisons]) -> Figures:
    rates = {name: {"eer": each.eer, "eer_interval": eer_interval(each)} for name, each in linkers.items()}
    return _across_keys(study, rng, bits) | {
        "d_sys_control": linkability.linkability(bits.same_key, study.owners).d_sys,
        "linker_eer": min(linkers["same_enrolment"].eer, linkers["later_visit"].eer),
        "linker": rates,
    }


def _across_keys(study: Study, rng: Generator, four: distances.FourDistances) -> Figures:
    spreads = {name: {"mean": float(d.mean()), "std": float(d.std())} for name, d in four.by_name(study.owners).items()}
    return {"distances": spreads} | linkability.figures(four.different_keys, study.owners, rng)


def _inverted(outcome: inversion.Outcome) -> Figures:
    measures = vars(outcome) | {"accepted": 100 * outcome.accepted}
    return {name: _mean(values[:, 0]) | {"chance": float(values[:, 1].mean())} for name, values in measures.items()}


def _revoked(revoked: intruders.Revoked, threshold: float) -> Figures:
    return {
        "tried": len(revoked.new_key),
        "accepted": int((revoked.new_key <= threshold).sum()),
        "nearest": float(revoked.new_key.min()),
        "threshold": threshold,
        "control": 100 * float((revoked.same_key <= threshold).mean()),
    }


def _mean(per_person: Floats) -> Figures:
    return {"mean": float(per_person.mean()), "interval": mean_interval(per_person)}


def _float_cosines(study: Study, trained: Trained) -> Floats:
    """With one key for everybody. Where the key only rotates, these are the unkeyed embedding's own distances."""
    bundle, key = study.bundle, [bytes(KEY_BYTES)]
    signs = np.where(key_signs(key, bundle.network.key_length), 1, -1).astype(np.float32)
    network_input = FRONT_ENDS[bundle.front_end].network_input

    def features(samples: list[BeatSet]) -> Features:
        inputs = np.array([network_input(row) for sample in samples for row in sample.rows], np.float32)
        rows = trained.features(inputs, signs.repeat(len(inputs), axis=0))
        return unit(np.add.reduceat(rows, np.cumsum([0] + [len(sample.rows) for sample in samples[:-1]])))

    shapes = [tuple(tensor.shape[1:]) for tensor in (*trained.network.inputs, trained.network.outputs[0])]
    rounded = unit(distances.unprojected(study).features(study.enrolled, expand_keys(bundle, key))[:, 0])
    fits = shapes == [network_input(study.probes[0].rows[0]).shape, signs.shape[1:], rounded.shape[1:]]
    if not fits or ((enrolled := features(study.enrolled)) * rounded).sum(axis=1).mean() < _SAME_NETWORK:
        raise UsageError(f"Model {bundle.id} was not exported from that run. Name its own run folder, or drop --run.")
    return np.asarray(1 - features(study.probes) @ enrolled.T, np.float64)
