"""Errors of the store."""

from edge_auth.errors import UsageError
from edge_auth_bridge.errors import EdgeAuthError


class StoreError(EdgeAuthError):
    """The store is damaged, full, read-only, busy or without its secret."""


class NoStoreError(StoreError):
    """There is no store yet."""


class DamagedPersonError(StoreError):
    """One person's rows fail their check. Everybody else is unaffected."""


class UnknownNameError(UsageError):
    """Nobody of that name is enrolled."""


class KeyFileError(EdgeAuthError):
    """A recovery key or public key is mistyped or of the wrong kind."""


class StoreExistsError(UsageError):
    """A new store would take the place of an existing one."""
