"""Tell a file's format from its content and read one channel of it."""

import csv
import math
import stat
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.files.formats import (
    apple,
    biosppy,
    capture,
    delimited,
    edf,
    heartprint,
    kardia,
    monitor,
    opensignals,
    own,
    sparkfun,
    wfdb,
)
from edge_auth_bridge.recording import Recording

# The first that knows the file reads it: the binary formats, then text with a header of its own, then bare numbers.
FORMATS: tuple[Callable[[Contents, Options], Recording | None], ...] = (
    wfdb.read,
    edf.read,
    kardia.read,
    capture.read,
    own.read,
    opensignals.read,
    biosppy.read,
    apple.read,
    monitor.read,
    sparkfun.read,
    heartprint.read,
)


def read_recording(
    path: str | PathLike[str],
    *,
    rate_hz: float | None = None,
    channel: int | str | None = None,
    sensor: str | None = None,
) -> Recording:
    """Read one channel of a file, or raise FileError with the cause and the next step.

    `rate_hz` is for a file that holds no rate. `channel` is a name, or a number from 1 (from 0 in WFDB).
    `sensor` names the protocol of a saved stream.
    """
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise FileError(f"The sample rate must be a positive number of hertz, not {rate_hz}.")
    options = Options(rate_hz, channel, sensor)
    try:
        contents = _load(Path(path))
        for read in FORMATS:
            if (recording := read(contents, options)) is not None:
                return recording
        return delimited.read(contents, options)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    except csv.Error as error:
        raise FileError(f"Cannot read {path}: a cell is far too long. Save it as CSV, one sample a row.") from error
    except FileError as error:
        raise FileError(f"Cannot read {path}: {error}") from error


def _load(path: Path) -> Contents:
    # WFDB's own tools name a record without a suffix.
    if not path.exists() and (header := Path(f"{path}.hea")).exists():
        path = header
    status = path.stat()
    if stat.S_ISCHR(status.st_mode):
        raise FileError("it is a device, not a file. For a sensor, use --port.")
    limits.check_bytes(status.st_size)
    with path.open("rb") as file:
        # A pipe has no size until it has been read.
        data = file.read((status.st_size or limits.MAX_BYTES) + 1)
    limits.check_bytes(len(data))
    if not data:
        raise FileError("it is empty. Record or export it again.")
    return Contents(path, data)
