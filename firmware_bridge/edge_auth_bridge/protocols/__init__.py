"""Wire protocols, free of I/O: one module each, listed in `table`."""

from edge_auth_bridge.protocols.capture import decode_capture

__all__ = ["decode_capture"]
