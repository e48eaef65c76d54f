"""All that the door's state machine is told (inputs), and all that it can ask for (actions)."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from edge_auth.audit.entry import Note as Note
from edge_auth.members.rules import Mode
from edge_auth.results import Reason

# Whoever caused an input that is older than this may have left, and somebody else may stand at the door.
MAX_INPUT_AGE_S = 5.0
# The one problem of a part that is no fault.
LEASED = "leased to another edge-auth command"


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
    """What the lights and the buzzer tell the person."""

    IDLE = auto()
    HOLD_STILL = auto()
    TRY_AGAIN = auto()
    WELCOME = auto()
    NO = auto()
    ALARM = auto()


# Inputs


@dataclass(frozen=True)
class Perishable:
    """An input that can lead to a release. `at_s` is the earliest monotonic time of its cause; None is just now."""

    at_s: float | None = field(default=None, kw_only=True, compare=False)


@dataclass(frozen=True)
class BadgeShown(Perishable):
    """What the reader sent, which may be a badge or noise, and how else that badge may have been stored."""

    text: str = field(repr=False)
    other_spellings: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class DigitsTyped(Perishable):
    """A PIN or a member's number; the access decision tells which."""

    digits: str = field(repr=False)


@dataclass(frozen=True)
class Touched(Perishable):
    """The sensor sees a heartbeat, and no claim is open."""


@dataclass(frozen=True)
class ExitPressed(Perishable):
    """The exit button went down."""


@dataclass(frozen=True)
class RemoteCommand(Perishable):
    """UNLOCK or LOCK, from the broker."""

    unlock: bool


@dataclass(frozen=True)
class UnlockOrdered(Perishable):
    """An administrator's "unlock now"."""

    by: str


@dataclass(frozen=True)
class ModeIs(Perishable):
    """The mode that the store gives. None while it cannot be read. OPEN lasts only as long as it is said again."""

    mode: Mode | None
    by: str = ""


@dataclass(frozen=True)
class Granted(Perishable):
    """The answer to a `Decide`. It is as old as the signal or the PIN that earned it."""

    request: int
    name: str
    badge: str | None
    proof: str
    member_id: str = ""


@dataclass(frozen=True)
class Denied:
    """The other answer, which is logged already."""

    request: int
    reason: Reason


@dataclass(frozen=True)
class DoorMoved:
    """The contact's state, at its start and at each change."""

    is_open: bool


@dataclass(frozen=True)
class Health:
    """A part has connected, or has this problem."""

    part: Part
    problem: str | None = None


@dataclass(frozen=True)
class Unreadable:
    """A reader or keypad sent something that is no entry. `why` tells nothing of its content."""

    part: Part
    why: str


@dataclass(frozen=True)
class TimePassed:
    """A deadline has come, and nothing else."""


Input = Perishable | Denied | DoorMoved | Health | Unreadable | TimePassed


# Actions


@dataclass(frozen=True)
class SetLock:
    """Switch the relay."""

    released: bool


@dataclass(frozen=True)
class PassBadge:
    """Offer this badge to the access panel."""

    badge: str


@dataclass(frozen=True)
class Show:
    """Change the lights and the buzzer."""

    cue: Cue


@dataclass(frozen=True)
class Decide:
    """Pass an entry to the access decision, which answers with this request's number."""

    request: int
    entry: BadgeShown | DigitsTyped | Touched


@dataclass(frozen=True)
class DropClaim:
    """End the open authentication, which logs why."""

    why: str


@dataclass(frozen=True)
class Status:
    """The door as others see it. None means not known."""

    released: bool | None
    is_open: bool | None
    alarm: bool
    sensor_ok: bool | None


Action = SetLock | PassBadge | Show | Note | Decide | DropClaim | Status
