"""The root of the error family. Every message names the cause and the next step."""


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
