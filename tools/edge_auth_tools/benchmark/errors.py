"""Errors of the benchmark."""

from edge_auth_bridge.errors import EdgeAuthError


class NoDataError(EdgeAuthError):
    """A row needs recordings that were not given."""


class CommandFailedError(EdgeAuthError):
    """A command that was to be timed failed, so its time says nothing."""
