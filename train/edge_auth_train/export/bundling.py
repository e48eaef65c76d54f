"""From a run folder to a calibrated bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_auth.capture.one_person import disagreement
from edge_auth.model.bundle import Bundle
from edge_auth.model.network import Network
from edge_auth_train.data.manifest import read_manifest
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.evaluation.scoring import enrol
from edge_auth_train.export.calibration import UNCALIBRATED, calibrate
from edge_auth_train.export.encoding import Encoding
from edge_auth_train.export.int8 import convert
from edge_auth_train.export.projection import fit_projection, training_features
from edge_auth_train.run import MANIFEST, Trained

_ENROLLED_SHARE = 0.95


def make_bundle(folder: Path, protocols: Sequence[Protocol], encoding: Encoding) -> tuple[Bundle, float]:
    """With the cosine between its int8 and float features."""
    trained = Trained.load(folder)
    flatbuffer, cosine = convert(trained)
    network, kind = Network(flatbuffer), encoding.projection_for(white=trained.white)
    if kind == "none":
        projection, quantiser = None, encoding.quantiser(_spread(network, trained), projected=False)
    else:
        features, people = training_features(network, trained.front_end, read_manifest(folder / MANIFEST))
        projection = fit_projection(features, people if kind == "lda" else None, encoding.features)
        quantiser = encoding.quantiser(1.0, projected=True)
    bundle = Bundle(flatbuffer, trained.front_end, quantiser, UNCALIBRATED, trained.credit, projection)
    thresholds = calibrate(bundle, protocols)
    same_capture = max(thresholds.same_capture, _usual_disagreement(bundle, protocols))
    return replace(bundle, thresholds=replace(thresholds, same_capture=same_capture)), cosine


def _usual_disagreement(bundle: Bundle, protocols: Sequence[Protocol]) -> float:
    """A weak model would otherwise take a third of good enrolments for two people."""
    samples = [sample for protocol in protocols for own in enrol(bundle, protocol).values() for sample in own]
    return float(np.quantile([disagreement(bundle, sample) for sample in samples], _ENROLLED_SHARE, method="higher"))


def _spread(network: Network, trained: Trained) -> float:
    keys = network.quantise_keys(np.random.default_rng(0).random((4, network.key_length)) < 0.5)
    features = np.array([network.features(signal.astype(np.float64), keys) for signal in trained.inputs])
    return float(np.sqrt(np.mean(features**2)))
