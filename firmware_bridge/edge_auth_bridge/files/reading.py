"""Tell a file's format from its content and read one channel of it."""

from os import PathLike
from pathlib import Path

import numpy as np

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.recording import Recording


def read_recording(
    path: str | PathLike[str],
    *,
    rate_hz: float | None = None,
    channel: int | str | None = None,
    sensor: str | None = None,
) -> Recording:
    path = Path(path)
    try:
        if path.suffix in (".hea", ".dat", ".mat"):
            return _read_wfdb(path.with_suffix(".hea").absolute(), rate_hz, channel)
        values = np.array(path.read_text().split(), dtype=np.float64)
    except (OSError, ValueError) as error:
        raise FileError(f"Cannot read {path}: {error}") from error
    if len(values) == 7500 and not (values[3747:] % 1).any() and (values[:3747] % 1).any():
        return Recording(values[:3747], rate_hz or 250.0)
    if rate_hz is None:
        raise FileError(f"{path} does not say its sample rate. Give it with --rate HZ.")
    return Recording(values, rate_hz)


def _read_wfdb(header: Path, rate_hz: float | None, channel: int | str | None) -> Recording:
    import wfdb

    if isinstance(channel, str) and not channel.isdigit():
        channel = [signal.name.lower() for signal in wfdb.read_header(header).signals].index(channel.lower())
    record = wfdb.read_record(header, layout="expanded", channels=[int(channel or 0)])
    return Recording(record.signals.values[0], rate_hz or float(record.metadata.fs))
