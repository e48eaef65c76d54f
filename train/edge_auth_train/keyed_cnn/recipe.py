"""The settings of the shipped recipe."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    steps: int = 8000
    pairs_per_batch: int = 256
    learning_rate: float = 4e-3
    weight_decay: float = 0.03
    temperature: float = 0.05
