"""A model bundle: the int8 network with all that turns its output into a decision. docs/formats.md has the layout."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from edge_auth.errors import BundleError
from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.model.network import Network
from edge_auth.model.normalisation import Normalisation
from edge_auth.model.polar import Projection, Quantiser
from edge_auth.model.thresholds import Thresholds

FORMAT = 2
SHIPPED = Path(__file__).with_name("shipped.bundle")
DECISION_POINTS_S = (2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 12, 15)  # those of a new bundle, and of every one of format 1

_MAX_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Bundle:
    flatbuffer: bytes
    front_end: str
    quantiser: Quantiser
    thresholds: Thresholds
    credit: str  # whose recordings the weights were trained on
    projection: Projection | None = None
    normalisation: Normalisation | None = None
    decision_points_s: Sequence[float] = DECISION_POINTS_S  # of contact; the thresholds hold for these together

    @cached_property
    def id(self) -> str:
        """From the bytes as they were stored, so that no setting of a later release can change it."""
        return hashlib.sha256(self._settings + self.flatbuffer).hexdigest()[:16]

    @cached_property
    def network(self) -> Network:
        try:
            return Network(self.flatbuffer)
        except (ValueError, RuntimeError) as error:
            raise BundleError(f"The network in model {self.id} cannot be run ({error}). Export it again.") from error

    def checked(self) -> "Bundle":
        """The bundle itself. Raises BundleError now, and not at the door, if its network cannot be run."""
        assert self.network
        return self

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo("settings.json"), self._settings)
            archive.writestr(zipfile.ZipInfo("model.tflite"), self.flatbuffer)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The model") -> "Bundle":
        """Raises BundleError, which calls the bundle by `name`."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                    raise ValueError("too large")
                stored, flatbuffer = archive.read("settings.json"), archive.read("model.tflite")
            settings = json.loads(stored)
            if settings["format"] > FORMAT or settings["front_end"] not in FRONT_ENDS:
                raise BundleError(f"{name} was made by a later release. Upgrade edge-auth.")
            if settings["format"] == 1:
                settings = _from_format_1(settings)
            if settings["signal"] != FRONT_ENDS[settings["front_end"]].settings:
                raise BundleError(
                    f"{name} was trained with other signal settings than this release has. "
                    "Upgrade edge-auth, or export the model again."
                )
            points_s = tuple(map(float, settings["decision_points_s"]))
            if not (0 < points_s[0] <= points_s[-1] <= 60 and list(points_s) == sorted(points_s)):
                raise ValueError("decision points")
            bundle = cls(
                flatbuffer,
                settings["front_end"],
                Quantiser(**settings["quantiser"]),
                Thresholds(**settings["thresholds"]),
                settings["credit"],
                settings["projection"] and Projection(**settings["projection"]),
                settings["normalisation"] and Normalisation(**settings["normalisation"]),
                points_s,
            )
        except (zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, NotImplementedError) as error:
            raise BundleError(
                f"{name} is damaged or is not a model bundle. Use a file written by `edge-auth-train export`."
            ) from error
        vars(bundle)["_settings"] = stored
        return bundle

    @classmethod
    def load(cls, path: Path | str) -> "Bundle":
        try:
            with Path(path).open("rb") as file:
                return cls.from_bytes(file.read(_MAX_BYTES), str(path))
        except OSError as error:
            raise BundleError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error

    @cached_property
    def _settings(self) -> bytes:
        settings = {
            "format": FORMAT,
            "front_end": self.front_end,
            "signal": FRONT_ENDS[self.front_end].settings,
            "decision_points_s": list(self.decision_points_s),
            "quantiser": asdict(self.quantiser),
            "thresholds": asdict(self.thresholds),
            "credit": self.credit,
            "projection": self.projection and vars(self.projection),
            "normalisation": self.normalisation and asdict(self.normalisation),
        }
        return json.dumps(settings, sort_keys=True).encode()


@cache
def default_bundle() -> Bundle:
    return Bundle.load(SHIPPED)


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """What it lacks, in proportions that were measured on the one model released in it.

    Such a network never saw a sensor's high-pass or a wrong rate, and takes people for each other through them.
    """
    thresholds = settings["thresholds"]
    widest = thresholds["distances"][-1]
    added = {
        "same_person": 1.5 * thresholds["same_capture"],
        "near_miss": 2 * thresholds["same_capture"],
        "impairments": {
            "muscle": [0.5, 1.5 * widest],
            "doubt": [0.0, 0.25 * widest],
            "rate_error": [0.05, 4.5 * widest],
            "high_pass_hz": [0.8, 0.27 * widest],
            "blur_s": [0.005, 90 * widest],
        },
    }
    return settings | {
        "signal": FRONT_ENDS[settings["front_end"]].settings,
        "decision_points_s": DECISION_POINTS_S,
        "normalisation": None,
        "thresholds": thresholds | added,
    }
