from edge_auth_bridge.errors import EdgeAuthError


class AuditError(EdgeAuthError):
    """The log cannot be read or written."""


class TamperedLogError(AuditError):
    """The log is not as this device left it."""
