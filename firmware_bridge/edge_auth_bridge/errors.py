"""The root of the error family. Every message names the cause and the next step."""

from collections.abc import Iterator
from contextlib import contextmanager


class EdgeAuthError(Exception):
    """Something the user can put right; shown without a traceback."""

    exit_code = 2


class ArgumentError(EdgeAuthError):
    """The command line is wrong."""


class FileError(EdgeAuthError):
    """A file cannot be read or written."""


class SensorError(EdgeAuthError):
    """A port cannot be opened, was unplugged, or does not speak a known protocol."""


class MissingExtraError(EdgeAuthError):
    """An optional library is not installed."""


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that a missing library names the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f'This needs the "{name}" extra ({error}). In the edge-auth checkout, run: pip install ".[{name}]"'
        ) from error
