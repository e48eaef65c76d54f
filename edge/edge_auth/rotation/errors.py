"""Errors of key rotation."""

from edge_auth_bridge.errors import EdgeAuthError


class RotationError(EdgeAuthError):
    """An export or a rotation bundle is refused. Nothing has changed."""
