"""`ttyUSB0` and `event3` are handed out in the order of plugging in; udev keeps links that do not change."""

import re
from pathlib import Path

_NUMBERED = re.compile(r"/dev/(ttyUSB|ttyACM|input/event)\d+")


def is_unstable(port: str) -> bool:
    return _NUMBERED.fullmatch(port) is not None


def stable_name(port: str, dev: Path = Path("/dev")) -> str | None:
    """The link to the device that `port` names now, or None if it is not plugged in."""
    device = (dev / Path(port).relative_to("/dev")).resolve()
    # CH340 adapters have no serial number, so two of them would share one name by id.
    by_id = [link for link in dev.glob("*/by-id/*") if not link.name.startswith("usb-1a86_")]
    for link in [*sorted(by_id), *sorted(dev.glob("*/by-path/*"))]:
        if link.exists() and link.resolve() == device:
            return str("/dev" / link.relative_to(dev))
    return None
