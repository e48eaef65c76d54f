"""From a run folder to a calibrated bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_auth.model.bundle import Bundle
from edge_auth.model.network import Network
from edge_auth_train.data.manifest import read_manifest
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.export.calibration import UNCALIBRATED, calibrate
from edge_auth_train.export.encoding import Encoding
from edge_auth_train.export.int8 import convert
from edge_auth_train.export.normalising import fit_normalisation
from edge_auth_train.export.overlap import refuse_overlap
from edge_auth_train.export.projection import fit_projection, training_features
from edge_auth_train.run import MANIFEST, Trained


def make_bundle(folder: Path, protocols: Sequence[Protocol], encoding: Encoding) -> tuple[Bundle, float]:
    """With the cosine between its int8 and float features."""
    trained, training = Trained.load(folder), read_manifest(folder / MANIFEST)
    refuse_overlap(training, protocols)
    flatbuffer, cosine = convert(trained)
    network, kind = Network(flatbuffer), encoding.projection_for(white=trained.white)
    if kind == "none":
        projection, quantiser = None, encoding.quantiser(_spread(network, trained), projected=False)
    else:
        features, people = training_features(network, trained.front_end, training)
        projection = fit_projection(features, people if kind == "lda" else None, encoding.features)
        quantiser = encoding.quantiser(1.0, projected=True)
    normalisation = None if projection else fit_normalisation(network, quantiser, trained.inputs.astype(np.float64))
    bundle = Bundle(flatbuffer, trained.front_end, quantiser, UNCALIBRATED, trained.credit, projection, normalisation)
    return replace(bundle, thresholds=calibrate(bundle, protocols)), cosine


def _spread(network: Network, trained: Trained) -> float:
    keys = network.quantise_keys(np.random.default_rng(0).random((4, network.key_length)) < 0.5)
    features = np.array([network.features(signal.astype(np.float64), keys) for signal in trained.inputs])
    return float(np.sqrt(np.mean(features**2)))
