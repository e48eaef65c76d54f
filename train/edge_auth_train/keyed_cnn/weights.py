"""The shipped network's float weights, from which others can fine-tune. The bundle holds only their int8 rounding."""

from pathlib import Path
from typing import Any

import numpy as np

SHIPPED = Path(__file__).with_name("shipped-weights.npz")


def save_weights(trunk: Any, path: Path) -> None:
    np.savez_compressed(path, *(array.astype(np.float16) for array in trunk.get_weights()))


def load_shipped_weights(trunk: Any) -> None:
    with np.load(SHIPPED) as arrays:
        trunk.set_weights(list(arrays.values()))
