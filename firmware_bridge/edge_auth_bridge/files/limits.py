"""How much one file may hold. An hour at 2 kHz with a time column fits."""

from edge_auth_bridge.errors import FileError

MAX_BYTES = 200_000_000
MAX_SAMPLES = 10_000_000

_ADVICE = "Cut it down: a minute of signal is enough."


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise FileError(f"it is larger than the limit of {MAX_BYTES // 1_000_000} MB. {_ADVICE}")


def check_samples(count: float) -> None:
    if count > MAX_SAMPLES:
        raise FileError(f"it is longer than the limit of {MAX_SAMPLES // 1_000_000} million samples. {_ADVICE}")
