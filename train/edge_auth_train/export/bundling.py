"""From a run folder to a calibrated bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_auth.matching.polar import Quantiser
from edge_auth.model.bundle import Bundle
from edge_auth_train.data.manifest import read_manifest
from edge_auth_train.evaluation.protocol import Protocol
from edge_auth_train.export.calibration import UNCALIBRATED, calibrate
from edge_auth_train.export.int8 import convert
from edge_auth_train.export.projection import fit_projection, training_features
from edge_auth_train.run import MANIFEST, Trained


def make_bundle(
    folder: Path, protocols: Sequence[Protocol], quantiser: Quantiser, projection: str | None, size: int
) -> tuple[Bundle, float]:
    """With the cosine between its int8 and float features. With no projection named, features that need one get PCA."""
    trained = Trained.load(folder)
    flatbuffer, cosine = convert(trained)
    bundle = Bundle(flatbuffer, trained.front_end, quantiser, UNCALIBRATED, trained.credit)
    projection = projection or ("none" if trained.white else "pca")
    if projection == "none":
        bundle = replace(bundle, quantiser=replace(quantiser, spread=_spread(bundle, trained)))
    else:
        features, classes = training_features(bundle.network, bundle.front_end, read_manifest(folder / MANIFEST))
        bundle = replace(bundle, projection=fit_projection(features, classes if projection == "lda" else None, size))
    return replace(bundle, thresholds=calibrate(bundle, protocols)), cosine


def _spread(bundle: Bundle, trained: Trained) -> float:
    network, rng = bundle.network, np.random.default_rng(0)
    keys = network.quantise_keys(rng.random((4, network.key_length)) < 0.5)
    features = np.array([network.features(signal.astype(np.float64), keys) for signal in trained.inputs])
    return float(np.sqrt(np.mean(features**2)))
