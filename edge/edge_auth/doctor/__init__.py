"""Look at a signal before trusting it: what `edge-auth doctor` and `edge-auth record` do."""

from edge_auth.doctor.checkup import Checkup, examine
from edge_auth.doctor.jobs import diagnose, record

__all__ = ["Checkup", "diagnose", "examine", "record"]
