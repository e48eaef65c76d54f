"""Recognise a person from a finger ECG, offline.

The names below are imported on first use, so that importing any one part of the package costs only that part.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge_auth.api import EdgeAuth as EdgeAuth
    from edge_auth.authentication.authenticator import Authenticator as Authenticator
    from edge_auth.errors import AuditError as AuditError
    from edge_auth.errors import LockedOutError as LockedOutError
    from edge_auth.errors import RolledBackError as RolledBackError
    from edge_auth.errors import SiteError as SiteError
    from edge_auth.errors import SpreadsheetError as SpreadsheetError
    from edge_auth.errors import StoreError as StoreError
    from edge_auth.errors import UnknownNameError as UnknownNameError
    from edge_auth.errors import UnusableSignalError as UnusableSignalError
    from edge_auth.errors import UsageError as UsageError
    from edge_auth.members.listing import Listing as Listing
    from edge_auth.results import Decision as Decision
    from edge_auth.results import Reason as Reason
    from edge_auth.source import Source as Source
    from edge_auth_bridge.errors import EdgeAuthError as EdgeAuthError
    from edge_auth_bridge.recording import Recording as Recording

_HOMES = {
    "AuditError": "edge_auth.errors",
    "Authenticator": "edge_auth.authentication.authenticator",
    "Decision": "edge_auth.results",
    "EdgeAuth": "edge_auth.api",
    "EdgeAuthError": "edge_auth_bridge.errors",
    "Listing": "edge_auth.members.listing",
    "LockedOutError": "edge_auth.errors",
    "Reason": "edge_auth.results",
    "Recording": "edge_auth_bridge.recording",
    "RolledBackError": "edge_auth.errors",
    "Source": "edge_auth.source",
    "SiteError": "edge_auth.errors",
    "SpreadsheetError": "edge_auth.errors",
    "StoreError": "edge_auth.errors",
    "UnknownNameError": "edge_auth.errors",
    "UnusableSignalError": "edge_auth.errors",
    "UsageError": "edge_auth.errors",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'edge_auth' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
