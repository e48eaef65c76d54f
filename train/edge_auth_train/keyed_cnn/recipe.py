"""The settings of the shipped recipe."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    steps: int = 20_000
    pairs_per_batch: int = 256
    learning_rate: float = 4e-3
    weight_decay: float = 0.03
    temperature: float = 0.05
    fine_tune: bool = False  # start from the shipped weights


# Short and gentle, so that a few dozen people adjust the network and do not replace what it knows.
FINE_TUNING = Recipe(steps=600, learning_rate=1e-4, weight_decay=0.0, fine_tune=True)
