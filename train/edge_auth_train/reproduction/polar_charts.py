"""Figures 1 to 4 of Chen and Veldhuis, with a panel for each set of features."""

from collections.abc import Mapping, Sequence

import numpy as np

from edge_auth.model.polar import Quantiser, magnitude_boundaries
from edge_auth_train.report.drawing import COLOURS, image, panels
from edge_auth_train.reproduction.polar import BY_BITS, QUANTISERS, TABULATED_SIZE, FeatureSet, scatters_by_radius

_RADIUS_GROUPS = 20


def draw(sets: Sequence[FeatureSet]) -> dict[str, str]:
    return {
        "radius": _by_radius(sets),
        "quantisers": _by_size(sets, QUANTISERS),
        "densities": _densities(sets),
        "bits": _by_size(sets, BY_BITS),
    }


def _by_radius(sets: Sequence[FeatureSet]) -> str:
    axes = panels("Phase bit", "Magnitude bit", x="Distance of the pair's mean from the origin", y="Scatter")
    for panel, code in zip(axes, ("phase", "magnitude"), strict=True):
        for features, colour in zip(sets, COLOURS, strict=False):
            rows = scatters_by_radius(features, code)
            groups = np.array_split(rows[rows[:, 0].argsort()], _RADIUS_GROUPS)
            radius, inter, intra = np.transpose([group.mean(axis=0) for group in groups])
            panel.plot(radius, inter, color=colour, label=f"Inter-class, {features.name}")
            panel.plot(radius, intra, "--", color=colour, label="Intra-class")
        panel.set_ylim(0, 0.7)
    axes[1].axvline(magnitude_boundaries(1)[0], color="black", linestyle=":")
    return image(axes)


def _by_size(sets: Sequence[FeatureSet], quantisers: Mapping[str, Quantiser]) -> str:
    axes = panels(*(features.name for features in sets), x="Features", y="EER (%)")
    for panel, features in zip(axes, sets, strict=True):
        for name, quantiser in quantisers.items():
            eers = [features.eer(quantiser, size) for size in features.sizes]
            style = "x--" if quantiser.code == "fixed" else ".-"
            panel.plot(features.sizes, eers, style, label=name if panel is axes[-1] else None)
        panel.set_ylim(0, 50)
    return image(axes)


def _densities(sets: Sequence[FeatureSet]) -> str:
    axes = panels(*(features.name for features in sets), x="Fractional Hamming distance", y="Density")
    for panel, features in zip(axes, sets, strict=True):
        for (name, quantiser), colour in zip(list(QUANTISERS.items())[:3], COLOURS, strict=False):
            comparisons = features.comparisons(quantiser, TABULATED_SIZE)
            for distances, style, label in ((comparisons.genuine, "-", name), (comparisons.impostor, "--", None)):
                # Every bin holds one value of the 25-bit codes and two of the 50-bit one.
                density, edges = np.histogram(distances, np.arange(-0.01, 1.05, 2 / TABULATED_SIZE), density=True)
                panel.plot((edges[1:] + edges[:-1]) / 2, density, style, color=colour, label=label)
    return image(axes)
