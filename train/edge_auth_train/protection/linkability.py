"""D(s) and D_sys of Gomez-Barrero et al., in the 2016 form that the first paper uses and in that of 2018."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge_auth_bridge.recording import Floats
from edge_auth_train.data.beats import Integers
from edge_auth_train.protection.rates import Comparisons

_SHUFFLES = 10


@dataclass(frozen=True, eq=False)
class Linkability:
    """Histograms of the distances between templates under different keys, as shares that sum to 1."""

    edges: Floats
    mated: Floats
    non_mated: Floats

    @classmethod
    def of(cls, mated: Floats, non_mated: Floats, edges: Floats | None = None) -> "Linkability":
        if edges is None:
            edges = np.histogram_bin_edges(np.concatenate([mated, non_mated]), max(1, min(len(mated) // 10, 100)))
        return cls(edges, *(np.histogram(scores, edges)[0] / len(scores) for scores in (mated, non_mated)))

    @property
    def local(self) -> Floats:
        """max(0, 2 LR / (1 + LR) - 1), written without the division by an empty bin."""
        return np.asarray((self.mated - self.non_mated).clip(0) / (self.mated + self.non_mated + 1e-300))

    @property
    def local_2016(self) -> Floats:
        """Eq. 6, since 2 sigmoid(x) - 1 is tanh(x / 2)."""
        return np.asarray(np.tanh((self.mated / (self.non_mated + 1e-300) - 1).clip(0) / 2))

    @property
    def d_sys(self) -> float:
        return float(self.local @ self.mated)  # Eq. 7

    @property
    def d_sys_2016(self) -> float:
        return float(self.local_2016 @ self.mated)


def linkability(distances: Floats, owners: Integers) -> Linkability:
    """Of (key draw, probe, claimed person)."""
    comparisons = Comparisons.of_matrix(distances, owners)
    return Linkability.of(comparisons.genuine, comparisons.impostor)


def figures(distances: Floats, owners: Integers, rng: Generator) -> dict[str, float]:
    """Both forms are biased upward, so each comes with its floor: what it gives with the probes' labels shuffled."""
    real = linkability(distances, owners)
    shuffled = [linkability(np.array([rng.permutation(draw) for draw in distances]), owners) for _ in range(_SHUFFLES)]
    return {
        "d_sys": real.d_sys,
        "d_sys_shuffled": float(np.mean([each.d_sys for each in shuffled])),
        "d_sys_2016": real.d_sys_2016,
        "d_sys_2016_shuffled": float(np.mean([each.d_sys_2016 for each in shuffled])),
    }
