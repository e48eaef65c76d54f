"""Recordings on disk."""

from edge_auth_bridge.files.reading import read_recording
from edge_auth_bridge.files.writing import write_recording

__all__ = ["read_recording", "write_recording"]
