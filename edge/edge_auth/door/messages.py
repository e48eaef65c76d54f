"""All that the state machine is told (inputs), and all that it can ask for (actions)."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from edge_auth.audit.entry import Event


class Part(StrEnum):
    """Named after the tables of the door file."""

    SENSOR = "sensor"
    READER = "reader"
    KEYPAD = "keypad"
    LOCK = "lock"
    EXIT_BUTTON = "exit_button"
    CONTACT = "contact"
    INDICATOR = "indicator"
    MQTT = "mqtt"
    OSDP = "osdp"


class Cue(Enum):
    IDLE = auto()
    HOLD_STILL = auto()
    TRY_AGAIN = auto()
    WELCOME = auto()
    NO = auto()
    ALARM = auto()


# Inputs


@dataclass(frozen=True)
class BadgeShown:
    text: str


@dataclass(frozen=True)
class DigitsTyped:
    """A PIN after a badge; otherwise a person's number."""

    digits: str = field(repr=False)


@dataclass(frozen=True)
class Touched:
    """The sensor sees a heartbeat, and no claim is open."""


@dataclass(frozen=True)
class ExitPressed:
    pass


@dataclass(frozen=True)
class RemoteCommand:
    unlock: bool


@dataclass(frozen=True)
class DoorMoved:
    is_open: bool


@dataclass(frozen=True)
class Health:
    part: Part
    problem: str | None = None


@dataclass(frozen=True)
class Granted:
    claim: int
    name: str
    badge: str | None
    proof: str


@dataclass(frozen=True)
class Denied:
    claim: int
    event: Event
    name: str | None = None
    detail: str = ""


@dataclass(frozen=True)
class TimePassed:
    pass


Input = (
    BadgeShown
    | DigitsTyped
    | Touched
    | ExitPressed
    | RemoteCommand
    | DoorMoved
    | Health
    | Granted
    | Denied
    | TimePassed
)


# Actions


@dataclass(frozen=True)
class SetLock:
    released: bool


@dataclass(frozen=True)
class PassBadge:
    badge: str


@dataclass(frozen=True)
class Show:
    cue: Cue


@dataclass(frozen=True)
class Note:
    event: Event
    name: str | None = None
    detail: str = ""


@dataclass(frozen=True)
class OpenClaim:
    """Start deciding, and drop any claim that is still open. Without a badge, identify whoever touches."""

    claim: int
    badge: str | None = field(repr=False)
    typed: bool = False  # a typed number may be a PIN by mistake, and is never logged


@dataclass(frozen=True)
class CheckPin:
    claim: int
    pin: str = field(repr=False)


@dataclass(frozen=True)
class DropClaim:
    reason: str


@dataclass(frozen=True)
class Status:
    """The door as others see it. None means not known."""

    released: bool | None
    is_open: bool | None
    alarm: bool
    sensor_ok: bool | None


Action = SetLock | PassBadge | Show | Note | OpenClaim | CheckPin | DropClaim | Status
