"""Tell a file's format from its content and read one channel of it."""

import math
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from os import SEEK_END, PathLike
from pathlib import Path
from typing import IO

from edge_auth_bridge.errors import FileError
from edge_auth_bridge.files import limits
from edge_auth_bridge.files.contents import Contents, Options
from edge_auth_bridge.recording import Recording

# Modules of `formats/`, imported as they are tried. The first that knows the file reads it, and the last knows any.
_SINGLE_FORMATS = ("wfdb", "edf", "kardia", "matlab", "capture", "own", "heartprint")
FORMATS = (*_SINGLE_FORMATS, "opensignals", "apple", "long_rows", "delimited")
_SPOOL_BYTES = 4_000_000


def read_recording(
    path: str | PathLike[str],
    *,
    rate_hz: float | None = None,
    channel: int | str | None = None,
    sensor: str | None = None,
    recording: int | None = None,
) -> Recording:
    """Read one channel of a file, or raise FileError with the cause and the next step.

    `rate_hz` is for a file that holds no rate. `channel` is a name, or a number from 1 (from 0 in WFDB).
    `sensor` names the protocol of a saved stream. `recording` counts from 1, in a file that holds several.
    """
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise FileError(f"The sample rate must be a positive number of hertz, not {rate_hz}.")
    options = Options(rate_hz, channel, sensor, recording)
    try:
        with _opened(Path(path)) as contents:
            for name in FORMATS:
                found: Recording | None = import_module(f"{__package__}.formats.{name}").read(contents, options)
                if found is not None:
                    break
        if name in _SINGLE_FORMATS:
            options.choose_recording(1)
        assert found
        return found
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    except FileError as error:
        raise FileError(f"Cannot read {path}: {error}") from error


@contextmanager
def _opened(path: Path) -> Iterator[Contents]:
    # WFDB's own tools name a record without a suffix.
    if not path.exists() and (header := Path(f"{path}.hea")).exists():
        path = header
    status = path.stat()
    if stat.S_ISCHR(status.st_mode):
        raise FileError("it is a device, not a file. For a sensor, use --port.")
    limits.check_bytes(status.st_size)
    with path.open("rb") as opened, nullcontext(opened) if opened.seekable() else _spooled(opened) as file:
        if not (size := file.seek(0, SEEK_END)):
            raise FileError("it is empty. Record or export it again.")
        yield Contents(path, file, size)


@contextmanager
def _spooled(pipe: IO[bytes]) -> Iterator[IO[bytes]]:
    """A pipe can be read only once. A long one goes to a private file that has no name."""
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(_SPOOL_BYTES) as file:
        while piece := pipe.read(_SPOOL_BYTES // 8):
            file.write(piece)
            limits.check_bytes(file.tell())
        yield file
