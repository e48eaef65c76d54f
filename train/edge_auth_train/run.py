"""The folder in which `fit` keeps its state and leaves what `export` needs, whatever the recipe."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from edge_auth.errors import UsageError


@dataclass(frozen=True, eq=False)
class Trained:
    network: Any  # a Keras model from [signal, key] to features; one signal broadcasts over many keys
    inputs: NDArray[np.float32]  # of training people, from which the int8 ranges are set
    front_end: str
    credit: str

    def save(self, folder: Path) -> None:
        self.network.save(folder / "network.keras")
        np.save(folder / "inputs.npy", self.inputs)
        (folder / "trained.json").write_text(json.dumps({"front_end": self.front_end, "credit": self.credit}))

    @classmethod
    def load(cls, folder: Path) -> "Trained":
        if not (folder / "trained.json").exists():
            raise UsageError(
                f"{folder} holds no finished training. Run `edge-auth-train fit --out {folder}` to its end."
            )
        network = keras.saving.load_model(folder / "network.keras", compile=False)
        return cls(network, np.load(folder / "inputs.npy"), **json.loads((folder / "trained.json").read_text()))


def claim_folder(folder: Path, settings: dict[str, Any]) -> None:
    """Start a run, or resume one. Other settings would mix two runs, and are refused."""
    record, text = folder / "settings.json", json.dumps(settings, indent=1, sort_keys=True)
    # Beats are health data.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if record.exists() and record.read_text() != text:
        raise UsageError(f"{folder} holds a run with other settings or recordings. Choose another folder with --out.")
    record.write_text(text)
