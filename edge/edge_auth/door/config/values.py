"""What a key of the door file may hold. Each function returns the value to use, or raises ValueError with the fix."""

import re
from collections.abc import Callable
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

Converter = Callable[[object], object]

_OSDP_DEFAULT_KEY = bytes(range(0x30, 0x40))


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false, without quotes")
    return value


def text(value: object) -> str:
    if not (isinstance(value, str) and value.strip() and value.isprintable()):
        raise ValueError("must be one line of text, in quotes")
    return value


def path(value: object) -> str:
    # The service's working folder is not the owner's.
    if not text(value).startswith("/"):
        raise ValueError("must be a whole path that starts with /")
    return text(value)


def sensor_name(value: object) -> object:
    # Imported late, so that relocking needs no NumPy.
    from edge_auth_bridge.protocols.table import PROTOCOLS

    return one_of(*PROTOCOLS)(value)


def rate(value: object) -> object:
    from edge_auth.signal.analysis import LOWEST_RATE_HZ  # late, as above

    return number(LOWEST_RATE_HZ, 2000)(value)


def channel(value: object) -> str:
    return str(value) if type(value) is int else text(value)


def identifier(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text(value)):
        raise ValueError('may hold only letters, digits, _ and -, as in "front-door"')
    return text(value)


def time_zone(value: object) -> ZoneInfo:
    try:
        return ZoneInfo(text(value))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError('must be a zone such as "Europe/Berlin"; `timedatectl list-timezones` lists them') from None


def osdp_key(value: object) -> bytes:
    if not re.fullmatch(r"[0-9A-Fa-f]{32}", text(value)):
        raise ValueError("must be 32 hexadecimal digits; `openssl rand -hex 16` makes one")
    key = bytes.fromhex(text(value))
    if len(set(key)) == 1 or key == _OSDP_DEFAULT_KEY:
        raise ValueError("is one that everybody knows; `openssl rand -hex 16` makes a secret one")
    return key


def number(lowest: float, highest: float) -> Converter:
    def convert(value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not lowest <= value <= highest:
            raise ValueError(f"must be a number from {lowest:g} to {highest:g}, without quotes")
        return float(value)

    return convert


def whole_number(lowest: int, highest: int) -> Converter:
    def convert(value: object) -> int:
        if type(value) is not int or not lowest <= value <= highest:
            raise ValueError(f"must be a whole number from {lowest} to {highest}, without quotes")
        return value

    return convert


def one_of(*choices: str | int) -> Converter:
    def convert(value: object) -> object:
        if not any(type(value) is type(choice) and value == choice for choice in choices):
            spelled = [f'"{choice}"' if isinstance(choice, str) else str(choice) for choice in choices]
            raise ValueError(f"must be {', '.join(spelled[:-1])} or {spelled[-1]}")
        return value

    return convert
