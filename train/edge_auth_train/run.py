"""The folder in which `fit` keeps its state and leaves what `export` needs, whatever the recipe."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_auth.errors import UsageError
from edge_auth_bridge.errors import FileError
from edge_auth_train import quiet
from edge_auth_train.data.manifest import Entry, write_manifest

MANIFEST = "manifest.csv"


@dataclass(frozen=True, eq=False)
class Trained:
    network: Any  # a Keras model from [signal, key] to features, and perhaps to a cohort's cosines
    inputs: NDArray[np.float32]  # of training people, from which the int8 ranges are set
    front_end: str
    credit: str
    white: bool = True  # whether the features suit the polar quantiser without a projection
    losses: Sequence[tuple[float, float]] = ()  # training and validation, for each epoch

    def features(self, signals: NDArray[np.float32], keys: NDArray[np.float32]) -> NDArray[np.float32]:
        outputs = self.network([signals, keys], training=False)
        return np.asarray(outputs[0] if isinstance(outputs, list | tuple) else outputs)

    def save(self, folder: Path) -> None:
        # The last file to be written marks the training as finished.
        (folder / "trained.json").unlink(missing_ok=True)
        self.network.save(folder / "network.keras")
        np.save(folder / "inputs.npy", self.inputs)
        facts = {name: value for name, value in vars(self).items() if name not in ("network", "inputs")}
        (folder / "trained.json").write_text(json.dumps(facts))

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / "trained.json").exists()

    @classmethod
    def load(cls, folder: Path) -> "Trained":
        quiet.start_tensorflow()
        import keras

        try:
            facts = json.loads((folder / "trained.json").read_text())
            network = keras.saving.load_model(folder / "network.keras", compile=False)
            return cls(network, np.load(folder / "inputs.npy"), **facts)
        except (OSError, ValueError, EOFError) as error:
            raise UsageError(
                f"{folder} holds no finished training that can be read. "
                f"Run `edge-auth-train fit --out {folder}` to its end."
            ) from error


@contextmanager
def claimed(folder: Path, settings: dict[str, Any], entries: Sequence[Entry]) -> Iterator[None]:
    """Start a run, or resume one. Other settings would mix two runs, and are refused."""
    listing = repr([(entry.subject, entry.visit, entry.path.name, entry.rate_hz) for entry in entries])
    text = json.dumps(settings | {"recordings": hashlib.sha256(listing.encode()).hexdigest()}, indent=1, sort_keys=True)
    record = folder / "settings.json"
    with writing_in(folder):
        if record.exists() and record.read_text(errors="replace") != text:
            raise UsageError(f"{folder} holds a run with other settings or recordings. Choose another with --out.")
        if not record.exists() and (folder / MANIFEST).exists():
            raise UsageError(f"{folder} has a {MANIFEST} that the run would overwrite. Choose another with --out.")
        record.write_text(text)
        write_manifest(folder / MANIFEST, entries)
        yield


@contextmanager
def writing_in(folder: Path, option: str = "--out") -> Iterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # a run holds signal, which is health data
        tempfile.TemporaryFile(dir=folder).close()  # better to find out now than after minutes of work
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FileError(f"Cannot write in {folder}: {error.strerror}. Choose another folder with {option}.") from error
