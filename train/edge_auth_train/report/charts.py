"""The report's charts. None shows a name or a heartbeat, so the page can be passed on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.polar import Features
from edge_auth_train.evaluation.metrics import det_curve
from edge_auth_train.protection.distances import unprojected
from edge_auth_train.protection.linkability import Linkability
from edge_auth_train.protection.rates import Comparisons
from edge_auth_train.protection.stored import store
from edge_auth_train.report import labels
from edge_auth_train.report.drawing import COLOURS, bin_edges, densities, image, panels
from edge_auth_train.report.findings import Figures, Findings

_DET_TICKS = np.array([0.1, 1, 5, 20, 50, 80])
_CURVE_POINTS = 300
_SCATTERED_PEOPLE = 6


def draw(findings: Findings) -> dict[str, str]:
    charts = (det, four_distances, linking, linker, scatter, key_shift, inversion, revoked, one_beat, tries)
    return {chart.__name__: image(chart(findings)) for chart in charts}


def det(findings: Findings) -> list[Any]:
    curves = {"Device: int8 and bits": findings.device}
    curves |= {labels.MEASURES[name]: each for name, each in findings.before_bits.items() if name != "euclidean"}
    return det_and_roc(curves)


def det_and_roc(curves: Mapping[str, Comparisons]) -> list[Any]:
    det_panel, roc_panel = panels("DET", "ROC", x="False matches (%)", y="False non-matches (%)")
    _det_curves(det_panel, curves)
    for comparisons in curves.values():
        fmr, fnmr = _curve(comparisons)
        roc_panel.plot(100 * fmr, 100 - 100 * fnmr)
    roc_panel.set(ylabel="True matches (%)", xlim=(-1, 100), ylim=(0, 101))
    return [det_panel, roc_panel]


def four_distances(findings: Findings) -> list[Any]:
    study = findings.study
    bits, outputs = axes = panels("Bits", "Network outputs", x="Fractional Hamming distance", y="Density")
    for panel, four, step in ((bits, findings.bits, _bit_step(findings)), (outputs, findings.outputs, None)):
        densities(panel, {labels.DISTANCES[name]: each for name, each in four.by_name(study.owners).items()}, step)
    bits.axvline(study.hamming_threshold, color="black", linestyle=":", label="Threshold")
    outputs.set_xlabel("Normalised Euclidean distance")
    return axes


def linking(findings: Findings) -> list[Any]:
    axes = panels("Bits", "Network outputs", x="Distance under different keys", y="Density / its peak, and D(s)")
    for panel, four, step in zip(axes, (findings.bits, findings.outputs), (_bit_step(findings), None), strict=True):
        named = four.by_name(findings.study.owners)
        found = Linkability.of(named["dDP"], named["dDN"], bin_edges([four.different_keys], step))
        shown = found.mated + found.non_mated > 2e-3  # the far tails hold noise
        middles = ((found.edges[1:] + found.edges[:-1]) / 2)[shown]
        peak = max(found.mated.max(), found.non_mated.max())
        panel.plot(middles, found.mated[shown] / peak, label="One person")
        panel.plot(middles, found.non_mated[shown] / peak, label="Two people")
        panel.plot(middles, found.local[shown], label="D(s), 2018")
        panel.plot(middles, found.local_2016[shown], "--", label="D(s), 2016")
    return axes


def linker(findings: Findings) -> list[Any]:
    axes = panels("Trained linker", x="Two people taken for one (%)", y="Links missed (%)")
    _det_curves(axes[0], {labels.LINKERS[name]: each for name, each in findings.linkers.items()})
    return axes


def scatter(findings: Findings) -> list[Any]:
    """The paper's Figure 5."""
    study, rng = unprojected(findings.study), np.random.default_rng(0)
    chosen = _scattered(findings)
    probes = [study.probes[index] for index in chosen]
    network_input = FRONT_ENDS[study.bundle.front_end].network_input
    clouds = {
        "Inputs": np.array([network_input(probe.rows[0]).ravel() for probe in probes]),
        "Outputs under one key": study.features(probes, study.draw_keys(rng, 1))[:, 0],
        "Outputs, each under its own key": study.fresh_features(rng, probes, 1)[:, 0],
    }
    axes = panels(*clouds, x="First singular direction", y="")
    axes[0].set_ylabel("Second singular direction")
    for panel, cloud in zip(axes, clouds.values(), strict=True):
        panel.scatter(*_flattened(cloud), s=18, color=_colours(study.owners[chosen]))
    return axes


def key_shift(findings: Findings) -> list[Any]:
    """The paper's Figure 6."""
    study, chosen = unprojected(findings.study), _scattered(findings)
    outputs = study.features([study.probes[index] for index in chosen], study.draw_keys(np.random.default_rng(0), 2))
    points = _flattened(outputs.reshape(-1, outputs.shape[-1]))
    axes = panels("The same probes under two keys", x="First singular direction", y="Second singular direction")
    for key, marker in enumerate("ox"):
        axes[0].scatter(
            *points[:, key::2], s=18, marker=marker, color=_colours(study.owners[chosen]), label=f"Key {key + 1}"
        )
    return axes


def inversion(findings: Findings) -> list[Any]:
    outcomes = findings.figures["inversion"]
    axes = panels("Embedding", "Beat", "Presented", x="", y="")
    units = {"embedding_cosine": "Cosine", "beat_correlation": "Correlation", "accepted": "Accepted (%)"}
    for panel, (measure, unit) in zip(axes, units.items(), strict=True):
        results = {labels.INVERSIONS[name]: each[measure] for name, each in outcomes.items()}
        _bars(panel, results)
        panel.plot([each["chance"] for each in results.values()], list(results), "|", color=COLOURS[1], ms=16, mew=2)
        panel.set_xlabel(unit)
        panel.tick_params(labelleft=panel is axes[0])
    return axes


def revoked(findings: Findings) -> list[Any]:
    axes = panels("Revoked templates", x="Fractional Hamming distance to the new template", y="Density")
    densities(axes[0], {"Revoked": findings.revoked.new_key}, _bit_step(findings))
    axes[0].axvline(findings.study.hamming_threshold, color="black", linestyle=":", label="Threshold")
    return axes


def one_beat(findings: Findings) -> list[Any]:
    axes = panels("Made-up beats against everybody", x="Accepted (%)", y="")
    _bars(axes[0], {labels.ONE_BEAT[name]: each for name, each in findings.figures["one_beat"].items()})
    axes[0].axvline(findings.figures["fmr"], color="black", linestyle=":", label="Real impostors")
    return axes


def tries(findings: Findings) -> list[Any]:
    axes = panels("Tries until the first lockout", x="Tries", y="Impostors let in (%)")
    for name, shares in findings.figures["tries"].items():
        if name != "owner":
            axes[0].plot(range(1, len(shares) + 1), shares, "o-", label=labels.TRIES[name])
            axes[0].set_xticks(range(1, len(shares) + 1))
    axes[0].set_ylim(bottom=0)
    return axes


def loss_curves(runs: Mapping[str, Sequence[Sequence[float]]]) -> str:
    """The paper's Figure 3, from each epoch's training and validation loss."""
    axes = panels("Training loss", "Validation loss", x="Epoch", y="Loss")
    for column, panel in enumerate(axes):
        for name, losses in runs.items():
            panel.plot(range(1, len(losses) + 1), [epoch[column] for epoch in losses], ".-", label=name)
        panel.locator_params(axis="x", integer=True)
        panel.set_ylim(bottom=0)
    return image(axes)


def _curve(comparisons: Comparisons) -> Features:
    """Thinned evenly along a normal deviate scale, which keeps the page small and the tails exact."""
    fmr, fnmr = det_curve(comparisons.genuine, comparisons.impostor)
    along = _deviates(fmr) - _deviates(fnmr)
    kept = np.searchsorted(along, np.linspace(along[0], along[-1], _CURVE_POINTS)).clip(max=len(along) - 1)
    return np.array([fmr[kept], fnmr[kept]])


def _det_curves(panel: Any, curves: Mapping[str, Comparisons]) -> None:
    for label, comparisons in curves.items():
        panel.plot(*_deviates(_curve(comparisons)), label=label)
    ticks, names = _deviates(_DET_TICKS / 100), [f"{tick:g}" for tick in _DET_TICKS]
    limits = ticks[0] - 0.2, ticks[-1] + 0.4
    panel.set(xticks=ticks, xticklabels=names, yticks=ticks, yticklabels=names, xlim=limits, ylim=limits)


def _deviates(shares: Features) -> Features:
    return np.asarray(ndtri(shares.clip(1e-5, 1 - 1e-5)))


def _bars(panel: Any, results: Mapping[str, Figures]) -> None:
    panel.barh(list(results), [each["mean"] for each in results.values()], height=0.6)
    panel.hlines(list(results), *np.transpose([each["interval"] for each in results.values()]), color="black")
    panel.invert_yaxis()
    panel.tick_params(axis="y", labelsize=9)


def _bit_step(findings: Findings) -> float:
    study = findings.study
    features = study.fresh_features(np.random.default_rng(0), study.enrolled[:1], 1)
    return 1 / len(store(study.bundle.quantiser, features[0, 0]).bits)


def _scattered(findings: Findings) -> list[int]:
    owners = findings.study.owners
    return list(np.flatnonzero(np.isin(owners, np.unique(owners)[:_SCATTERED_PEOPLE])).tolist())


def _colours(owners: Any) -> list[str]:
    return [COLOURS[index] for index in np.unique(owners, return_inverse=True)[1]]


def _flattened(points: Features) -> Features:
    """(2, point), by singular value decomposition."""
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return np.asarray((left[:, :2] * sizes[:2]).T)
