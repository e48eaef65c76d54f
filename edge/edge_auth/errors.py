"""Errors of the device, with the exit code of each."""

from edge_auth_bridge.errors import EdgeAuthError


class UsageError(EdgeAuthError):
    """The request cannot be met as given."""


class BundleError(EdgeAuthError):
    """A model bundle is missing, damaged or from a later release."""


class UnusableSignalError(EdgeAuthError):
    """No usable ECG; trying again may work."""

    exit_code = 3


class LockedOutError(EdgeAuthError):
    """Too many failures in a row."""

    exit_code = 4
