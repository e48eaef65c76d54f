from edge_auth_bridge.errors import EdgeAuthError


class ConfigError(EdgeAuthError):
    """The door file cannot be used."""


class DeviceError(EdgeAuthError):
    """A reader, relay or GPIO line cannot be used."""


class ServiceError(EdgeAuthError):
    """The service cannot be started or installed."""
