"""What counts as a PIN."""

from itertools import pairwise

from edge_auth.errors import UsageError

MIN_PIN_DIGITS = 6
MAX_PIN_DIGITS = 12


def require_good_pin(pin: str) -> None:
    if not (pin.isascii() and pin.isdigit() and MIN_PIN_DIGITS <= len(pin) <= MAX_PIN_DIGITS):
        raise UsageError(f"A PIN is {MIN_PIN_DIGITS} to {MAX_PIN_DIGITS} digits. Choose another.")
    steps = {(int(later) - int(earlier)) % 10 for earlier, later in pairwise(pin)}
    if steps in ({0}, {1}, {9}):
        raise UsageError("One repeated digit or a run such as 123456 is the first thing a thief tries. Choose another.")
