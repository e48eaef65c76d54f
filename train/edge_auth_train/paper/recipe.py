"""The paper's settings."""

from collections.abc import Sequence
from dataclasses import dataclass

LOSSES = ("triplet", "secure", "secure-random", "secure-statistics", "secure-kl")
DISTANCES = ("euclidean", "normalised")
KEY_BITS = 100


@dataclass(frozen=True)
class PaperRecipe:
    seed: int = 0
    loss: str = "secure"
    distance: str = "euclidean"
    epochs: int = 500
    patience: int = 20
    triplets: int = 90_000
    batch: int = 32
    learning_rate: float = 1e-4
    margin: float = 1.0
    dropout: float = 0.5  # not in the paper; the authors' code has it for the unkeyed network

    @property
    def validation_triplets(self) -> int:
        return max(self.batch, self.triplets // 9)

    @property
    def keyed(self) -> bool:
        return self.loss != "triplet"

    def is_finished(self, losses: Sequence[tuple[float, float]]) -> bool:
        """Given each epoch's training and validation loss so far."""
        best = min(range(len(losses)), key=lambda epoch: losses[epoch][1], default=0)
        return len(losses) >= self.epochs or len(losses) - 1 - best >= self.patience
