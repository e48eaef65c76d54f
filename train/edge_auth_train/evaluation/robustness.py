"""Error rates through worse sensors and faults, each at several strengths."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from edge_auth.model.bundle import Bundle
from edge_auth_bridge.recording import Recording
from edge_auth_train.evaluation import scoring
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.faults import artefacts, sensors
from edge_auth_train.faults.sensors import BUTTERWORTH_Q, Stage


class Fault(NamedTuple):
    sensor: Callable[[Recording], Recording]
    after_enrolment: bool = False  # otherwise it is there in enrolment and probes alike


def measure(bundle: Bundle, protocol: Protocol, fault: Fault) -> dict[str, float]:
    """Of live attempts, in percent. An FMR counts only claims on people who got enrolled: those are the open doors."""
    faulty = protocol.through(fault.sensor, probes_only=fault.after_enrolment)
    beat_sets = scoring.enrol(bundle, faulty)
    points = [scoring.decision_points(bundle, probe.read(), live=True) for probe in faulty.probes]
    enrolled, mated = np.array([bool(own) for own in beat_sets.values()]), protocol.mated
    site, alone = (
        scoring.replay_points(bundle, beat_sets, points, mated, alone=alone).scores(bundle.thresholds)
        for alone in (False, True)
    )
    strangers = ~mated & enrolled
    return {
        "enrolled": 100 * float(enrolled.mean()),
        "refused": 100 * float(np.mean([not own for own in points])),
        "fnmr": site.rates(mated)["fnmr"],
        "fmr": 100 * float(site.accepted[strangers].sum() / max(1, strangers.sum())),
        "fmr_first_member": 100 * float(alone.accepted[strangers].sum() / max(1, strangers.sum())),
    }


def faults(muscle: Recording) -> dict[str, Fault]:
    """`muscle` is a long recording of muscle noise alone."""
    rng = np.random.default_rng(0)
    changes = {
        **{f"gain times {gain:g} after enrolment": partial(_scaled, gain=gain) for gain in (0.5, 3, 1000)},
        "a 2 Hz high-pass after enrolment": partial(sensors.filtered, stages=[Stage(True, 2)]),
    }
    lasting = dict([*_converters(muscle, rng), *_filters(), *_wrong_rates(), *_artefacts(rng)])
    return {name: Fault(sensor) for name, sensor in lasting.items()} | {
        name: Fault(sensor, after_enrolment=True) for name, sensor in changes.items()
    }


_Rows = Iterator[tuple[str, Callable[[Recording], Recording]]]


def _converters(muscle: Recording, rng: np.random.Generator) -> _Rows:
    yield "as recorded", lambda recording: recording
    yield "electrodes swapped", partial(_scaled, gain=-1)
    yield "automatic gain", lambda recording: _scaled(recording, 1 / np.ptp(recording.samples))
    for rate_hz in (160, 125, 100):
        yield f"{rate_hz} Hz", partial(sensors.sampled, rate_hz=rate_hz)
    for bits in (6, 5, 4, 3):
        yield f"{bits} bits over the signal's range", partial(sensors.rounded, bits=bits)
    for share in (0.2, 0.3, 0.4, 0.5):
        yield f"top {share:.0%} of the range clipped", partial(sensors.clipped, share=share)
    for hz, ratio in ((50, 1), (50, 10), (60, 1), (60, 10)):
        yield f"{hz} Hz hum at {ratio} times the signal", partial(sensors.with_hum, hz=hz, ratio=ratio, rng=rng)
    for snr_db in (18, 12, 6, 0, -6):
        noisy = partial(sensors.with_noise, noise=muscle, snr_db=snr_db, rng=rng)
        yield f"muscle noise, {snr_db} dB under the signal", noisy


def _filters() -> _Rows:
    circuits = {
        "AD8232, cardiac monitor circuit": sensors.AD8232_MONITOR,
        **{f"one-pole high-pass at {hz} Hz": [Stage(True, hz)] for hz in (1, 2, 4, 7)},
        **{f"two-pole high-pass at {hz} Hz": [Stage(True, hz, BUTTERWORTH_Q)] for hz in (1, 2, 3, 4)},
        "two single poles at 2 Hz": [Stage(True, 2)] * 2,
        "AD8232, circuit for the hands": sensors.AD8232_HANDS,
        **{f"two-pole low-pass at {hz} Hz": [Stage(False, hz, BUTTERWORTH_Q)] for hz in (20, 15, 10)},
    }
    return ((name, partial(sensors.filtered, stages=stages)) for name, stages in circuits.items())


def _wrong_rates() -> _Rows:
    for factor in (0.5, 0.72, 0.8, 0.9, 1.1, 1.2, 1.44, 2):
        yield f"rate taken for {factor} times the true one", partial(sensors.mislabelled, factor=factor)


def _artefacts(rng: np.random.Generator) -> _Rows:
    shapes = {
        "1 Hz spike": (artefacts.spike(0.02), 1.0, 0.0),
        "1.3 Hz square wave": (artefacts.square(), 1.3, 0.0),
        "1 Hz sawtooth": (artefacts.sawtooth(), 0.977, 0.0),
        "1.5 Hz pulse": (artefacts.pulse(0.03), 1.5, 0.0),
        "1.2 Hz smooth pulse": (artefacts.bump(0.012), 1.2, 0.0),
        "tapping": (artefacts.tap(15, 0.04), 1.6, 0.05),
    }
    for name, (shape, hz, unsteadiness) in shapes.items():
        added = partial(artefacts.with_artefact, shape=shape, hz=hz, rng=rng, unsteadiness=unsteadiness)
        for ratio in (0.5, 1, 1.5, 3):
            yield f"{name} at {ratio} times the R wave", partial(added, ratio=ratio)
        yield f"{name} with nobody touching", partial(added, ratio=1000)
    for ratio in (1, 2, 5, 15):
        beat_like = partial(artefacts.with_artefact, shape=artefacts.beat_like, hz=1.15, ratio=ratio, rng=rng)
        yield f"1.15 Hz spike with a T wave at {ratio} times the R wave", beat_like


def _scaled(recording: Recording, gain: float) -> Recording:
    return Recording(gain * recording.samples, recording.rate_hz)
