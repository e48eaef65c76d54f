"""Where a signal comes from: files, a live sensor, or the caller's own samples."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from edge_auth.errors import UsageError

if TYPE_CHECKING:
    from edge_auth_bridge.port import Description
    from edge_auth_bridge.recording import Recording

_LONGEST_CHUNK = 1_000_000


class LiveSensor(Protocol):
    """What a sensor offers whether it is opened directly or leased from the door service."""

    @property
    def description(self) -> "Description": ...

    def read(self, timeout_s: float) -> "Recording": ...


@dataclass(frozen=True)
class Source:
    """A serial `port` or `files`; with neither, the one sensor that is plugged in.

    `sensor` (a protocol's name), `baud`, `rate_hz` and `channel` are found out where they are left out.
    `recording` counts from 1, in a file that holds several.
    """

    port: str | None = None
    files: tuple[Path, ...] = ()
    sensor: str | None = None
    baud: int | None = None
    rate_hz: float | None = None
    channel: str | None = None
    recording: int | None = None

    def __post_init__(self) -> None:
        # Programs give text for a path, a path for text, and one file for several.
        files: object = self.files
        listed = files if isinstance(files, Sequence) and not isinstance(files, str | bytes) else [files]
        object.__setattr__(self, "files", tuple(as_path(file) for file in listed if file is not None))
        if self.port is not None and not isinstance(self.port, str):
            object.__setattr__(self, "port", str(as_path(self.port)))
        if self.channel is not None:
            object.__setattr__(self, "channel", str(self.channel))
        for key, kind in (("sensor", str), ("baud", Integral), ("rate_hz", Real), ("recording", Integral)):
            if not isinstance(value := getattr(self, key), kind | None):
                raise UsageError(f"{value!r} cannot be the {key} of a Source. Leave it out to have it found.")

    def recordings(self) -> "list[Recording]":
        """Read the files."""
        from edge_auth_bridge.files import read_recording

        return [
            read_recording(
                path, rate_hz=self.rate_hz, channel=self.channel, sensor=self.sensor, recording=self.recording
            )
            for path in self.files
        ]

    @contextmanager
    def open(self, store_folder: Path) -> Iterator[LiveSensor]:
        """Open the live sensor. If the door service has it, lease it, with the door's settings for those left out."""
        from edge_auth.lease import lease_sensor
        from edge_auth_bridge.port import open_sensor

        baud, rate_hz = self.baud and int(self.baud), self.rate_hz and float(self.rate_hz)
        settings = {"sensor": self.sensor, "baud": baud, "rate_hz": rate_hz, "channel": self.channel}
        with lease_sensor(store_folder, self.port, settings) as leased:
            if leased:
                yield leased
                return
        with open_sensor(self.port, sensor=self.sensor, baud=baud, rate_hz=rate_hz, channel=self.channel) as sensor:
            yield sensor


def as_path(path: object) -> Path:
    """A caller's file name. Raises UsageError for anything else."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise UsageError(f"{repr(path)[:80]} is not a path. Give text or a Path.")
    return Path(os.fsdecode(path))


def as_recording(signal: object) -> "Recording":
    """A caller's Recording, with a list, whole numbers, or a single row or column turned into a vector of floats."""
    import numpy as np

    from edge_auth_bridge.recording import Recording

    if not isinstance(signal, Recording):
        raise UsageError(
            "Give a Recording(samples, rate_hz), or a Source such as Source(port=...) or Source(files=(Path(...),))."
        )
    rate_hz: object = signal.rate_hz
    if not (isinstance(rate_hz, Real) and 0 < float(rate_hz) < math.inf):
        raise UsageError(f"A Recording's rate_hz is a number of samples a second, not {rate_hz!r}.")
    try:
        samples = np.asarray(signal.samples)
    except ValueError:  # rows of different lengths
        samples = np.empty((), object)
    if samples.dtype.kind not in "iuf" or not (samples.ndim == 1 or (samples.ndim == 2 and 1 in samples.shape)):
        raise UsageError("A Recording's samples are the numbers of one channel, with NaN for no contact.")
    samples = samples.reshape(-1)
    # The caller may use its buffer again, so chunks are copied. A long recording is too large to copy for nothing.
    extremes = np.fmin.reduce(samples, initial=0), np.fmax.reduce(samples, initial=0)
    if len(samples) <= _LONGEST_CHUNK or samples.dtype.kind != "f" or np.isinf(extremes).any():
        samples = np.where(np.isinf(samples), np.nan, samples.astype(np.float64, copy=False))
    return replace(signal, samples=samples, rate_hz=float(rate_hz))
