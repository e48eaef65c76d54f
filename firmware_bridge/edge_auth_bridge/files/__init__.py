"""Recordings on disk."""

from edge_auth_bridge.files.reading import read_recording

__all__ = ["read_recording"]
