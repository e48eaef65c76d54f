"""Every error of the device. Each message names the cause and the next step, and `exit_code` is the command's."""

from edge_auth_bridge.errors import EdgeAuthError


class UsageError(EdgeAuthError):
    """The request cannot be met as given."""


class SettingError(UsageError):
    """It names the setting at fault, so that a form can show the message beside it."""

    def __init__(self, setting: str, message: str) -> None:
        super().__init__(message)
        self.setting = setting


class UnknownNameError(UsageError):
    """Nobody of that name is enrolled."""


class StoreExistsError(UsageError):
    """A new store would take the place of an existing one."""


class BundleError(EdgeAuthError):
    """A model bundle is missing, damaged or from a later release."""


class UnusableSignalError(EdgeAuthError):
    """A failure to acquire: there was no usable ECG, and trying again may work."""

    exit_code = 3


class LookalikeError(UnusableSignalError):
    """An enrolment passes for most of the other members, so the signal must be at fault."""


class LockedOutError(EdgeAuthError):
    """Too many failures in a row."""

    exit_code = 4


class StoreError(EdgeAuthError):
    """The store is damaged, full, read-only, busy or without its secret."""


class NoStoreError(StoreError):
    """There is no store yet."""


class RolledBackError(StoreError):
    """The store is older than its anchor says, or is another store. It stays closed until it is restored."""


class DamagedRecordError(StoreError):
    """One record was altered, removed or replaced by an earlier version. The others are unaffected."""


class DamagedMemberError(DamagedRecordError):
    """A member's record or template is damaged."""


class AuditError(EdgeAuthError):
    """The log cannot be read or written."""


class TamperedLogError(AuditError):
    """The log is not as this device left it."""


class KeyFileError(EdgeAuthError):
    """A recovery key or public key is mistyped or of the wrong kind."""


class RotationError(EdgeAuthError):
    """An export or an update is refused. Nothing has changed."""


class SiteError(EdgeAuthError):
    """A door or the broker cannot be reached, or a site's file is refused. Nothing has changed."""


class NotTheOfficeError(UsageError):
    """This door has joined a site, whose office alone can do that."""


class SpreadsheetError(UsageError):
    """A member list is refused as a whole. `rows` has what is wrong, by the number of its row."""

    def __init__(self, message: str, rows: "dict[int, str] | None" = None) -> None:
        super().__init__(message)
        self.rows = rows or {}


class ConfigError(EdgeAuthError):
    """The door file cannot be used."""


class DeviceError(EdgeAuthError):
    """A reader, relay or GPIO line cannot be used."""


class ServiceError(EdgeAuthError):
    """The door service cannot be started or installed."""


class OutputError(EdgeAuthError):
    """A command cannot print its result."""


def describe(error: BaseException) -> str:
    """One line for the log. An error that is not meant for users keeps its type's name."""
    return str(error) if isinstance(error, EdgeAuthError | OSError) else f"{type(error).__name__}: {error}"
