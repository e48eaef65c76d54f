"""Error rates, as pure functions of genuine and impostor distances. A distance at the threshold is accepted."""

import numpy as np

from edge_auth_bridge.recording import Floats


def det_curve(genuine: Floats, impostor: Floats) -> tuple[Floats, Floats]:
    """FMR and FNMR at each threshold, from accepting nothing upwards. An infinite distance is never accepted."""
    distances = np.concatenate([genuine, impostor])
    thresholds = np.unique(np.append(distances[np.isfinite(distances)], -np.inf))
    return share_within(impostor, thresholds), 1 - share_within(genuine, thresholds)


def share_within(distances: Floats, thresholds: Floats) -> Floats:
    return np.asarray(np.searchsorted(np.sort(distances), thresholds, "right") / len(distances))


def eer(genuine: Floats, impostor: Floats) -> float:
    fmr, fnmr = det_curve(genuine, impostor)
    return float(np.interp(0, fmr - fnmr, fnmr))


def fnmr_at(genuine: Floats, impostor: Floats, fmr: float) -> float:
    fmrs, fnmrs = det_curve(genuine, impostor)
    return float(fnmrs[fmrs <= fmr].min())
