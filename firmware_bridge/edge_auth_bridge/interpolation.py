"""Reading a signal between its samples."""

from edge_auth_bridge.recording import Floats


def cubic(a: Floats, b: Floats, c: Floats, d: Floats, t: Floats) -> Floats:
    """Catmull-Rom, at the share `t` of the way from `b` to `c`. Straight lines would blunt the QRS."""
    return b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
