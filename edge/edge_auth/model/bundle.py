"""A model bundle: the int8 network with all that turns its output into a decision."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path

from edge_auth.errors import BundleError
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.network import Network
from edge_auth.model.polar import Projection, Quantiser
from edge_auth.model.thresholds import Thresholds

FORMAT = 1
SHIPPED = Path(__file__).with_name("shipped.bundle")

_MAX_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Bundle:
    flatbuffer: bytes
    front_end: str
    quantiser: Quantiser
    thresholds: Thresholds
    credit: str  # whose recordings the weights were trained on
    projection: Projection | None = None

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self._settings() + self.flatbuffer).hexdigest()[:16]

    @cached_property
    def network(self) -> Network:
        try:
            return Network(self.flatbuffer)
        except (ValueError, RuntimeError) as error:
            raise BundleError(f"The network in model {self.id} cannot be run ({error}). Export it again.") from error

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo("settings.json"), self._settings())
            archive.writestr(zipfile.ZipInfo("model.tflite"), self.flatbuffer)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The model") -> "Bundle":
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                    raise ValueError("too large")
                settings, flatbuffer = json.loads(archive.read("settings.json")), archive.read("model.tflite")
            if settings["format"] > FORMAT or settings["front_end"] not in FRONT_ENDS:
                raise BundleError(f"{name} was made by a later release. Upgrade edge-auth.")
            return cls(
                flatbuffer,
                settings["front_end"],
                Quantiser(**settings["quantiser"]),
                Thresholds(**settings["thresholds"]),
                settings["credit"],
                settings["projection"] and Projection(**settings["projection"]),
            )
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, NotImplementedError) as error:
            raise BundleError(
                f"{name} is damaged or is not a model bundle. Use a file written by `edge-auth-train export`."
            ) from error

    @classmethod
    def load(cls, path: Path | str) -> "Bundle":
        try:
            with Path(path).open("rb") as file:
                return cls.from_bytes(file.read(_MAX_BYTES), str(path))
        except OSError as error:
            raise BundleError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error

    def _settings(self) -> bytes:
        settings = {
            "format": FORMAT,
            "front_end": self.front_end,
            "quantiser": asdict(self.quantiser),
            "thresholds": asdict(self.thresholds),
            "credit": self.credit,
            "projection": self.projection and vars(self.projection),
        }
        return json.dumps(settings, sort_keys=True).encode()


@cache
def default_bundle() -> Bundle:
    return Bundle.load(SHIPPED)
