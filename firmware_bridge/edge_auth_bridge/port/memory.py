"""What each port spoke last time. It only decides what is tried first, so a changed sensor is still read correctly."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_cache_path

_MOST_PORTS = 32
_FASTEST_BAUD = 4_000_000


@dataclass(frozen=True)
class Remembered:
    protocol: str
    baud: int
    channel: int


def recall(port: str) -> Remembered | None:
    match _load().get(port):
        case {"protocol": str(protocol), "baud": int(baud), "channel": int(channel)} if 0 < baud <= _FASTEST_BAUD:
            return Remembered(protocol, baud, channel)
    return None


def remember(port: str, settings: Remembered) -> None:
    """Writes only on a change. A read-only home or a torn file costs nothing but a slower search."""
    ports = _load()
    if ports.pop(port, None) == asdict(settings):
        return
    recent = dict(list(ports.items())[1 - _MOST_PORTS :])
    with suppress(OSError):
        _path().parent.mkdir(parents=True, exist_ok=True)
        _path().write_text(json.dumps(recent | {port: asdict(settings)}, indent=1))


def _load() -> dict[str, object]:
    with suppress(OSError, ValueError):
        if isinstance(ports := json.loads(_path().read_text()), dict):
            return ports
    return {}


def _path() -> Path:
    return user_cache_path("edge-auth") / "ports-v1.json"
