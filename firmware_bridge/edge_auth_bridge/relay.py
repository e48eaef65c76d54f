"""Which port is a door's relay. The search for a sensor's protocol sends bytes, which could switch it.

This stands outside `port`, which needs NumPy: the door's way out must work without.
"""

import os
from pathlib import Path

RELAY_LINK = Path("/dev/edge-auth-relay")  # a door's set-up makes it


def is_relay(port: str) -> bool:
    return os.path.realpath(port) == os.path.realpath(RELAY_LINK)
