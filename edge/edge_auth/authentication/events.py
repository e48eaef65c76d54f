"""All that the access decision is told (events), and all that it asks its caller to do (effects)."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from edge_auth.audit.entry import Note
from edge_auth.members.lockout import Counter
from edge_auth.members.member import Member, VisitKind
from edge_auth.members.rules import DoorRules

if TYPE_CHECKING:
    from edge_auth.capture.attempt import Attempt
    from edge_auth.matching.beat_set import BeatSet
    from edge_auth_bridge.recording import Recording


class Claim(NamedTuple):
    """Who the person says they are: a member by id, or a number from a reader. With neither, they are identified.

    A `typed` number is no badge, so no PIN follows it: that would be two things to know and none to have. A number that
    is typed, or that `may_be_pin`, is not kept if it belongs to nobody. A typed number may be a visitor's code.
    `other_spellings` are tried if the number is nobody's.
    """

    member_id: str | None = None
    number: str | None = None
    typed: bool = False
    may_be_pin: bool = False
    other_spellings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "Claim()"


class Policy(NamedTuple):
    """What differs between the places that ask for a decision.

    `pin` says whether a PIN can be entered, and `ecg_detail` is what the log calls a comparison. `badge_problem` says
    why a member's badge is of no use here, or returns None.
    """

    strict: bool = False
    learn: bool = True
    pin: bool = True
    ecg_detail: str = "ECG"
    badge_problem: Callable[[str | None], str | None] = lambda _: None


# Events


class CodeCounters(NamedTuple):
    """The door's count of wrong codes, and the visitor's count of uses."""

    wrong: Counter
    uses: Counter


class Facts(NamedTuple):
    """The store as it is now. It opens a claim and answers `Consult`, which is how a change of rules gets in.

    `member` is None if there is no such member, and `wall_time` if the date cannot be believed. `number` is the
    spelling that found them. `code` is set if the claim is to be taken as a visitor's code, whether right or wrong.
    """

    member: Member | None
    ecg: Counter
    pin: Counter
    identify: Counter
    wall_time: datetime | None
    door: DoorRules = DoorRules()
    number: str | None = None
    code: CodeCounters | None = None


class Ready(NamedTuple):
    """Answers `LoadTemplates`: the comparison, the members that it has templates of by id, and the names left out."""

    attempt: "Attempt"
    compared: Mapping[str, Member]
    damaged: tuple[str, ...] = ()


class Samples(NamedTuple):
    """The next piece of signal."""

    chunk: "Recording"


class EndOfSignal(NamedTuple):
    """Decide on the signal so far."""


class Pin(NamedTuple):
    """A try at the claimed member's PIN."""

    digits: str

    def __repr__(self) -> str:
        return "Pin()"


class TimePassed(NamedTuple):
    """Nothing but the time, which may end a wait."""


class Cancel(NamedTuple):
    """End now; `why` goes into the log."""

    why: str


class Fault(NamedTuple):
    """An effect could not be carried out. It overrides any result, even an acceptance."""

    problem: str


AnyEvent = Facts | Ready | Samples | EndOfSignal | Pin | TimePassed | Cancel | Fault


# Effects


class Consult(NamedTuple):
    """Answer with `Facts`, and write the counters that follow from them in the same transaction."""

    member_id: str | None


class LoadTemplates(NamedTuple):
    """Answer with `Ready`, for one member or with None for all."""

    member_id: str | None


class WriteCounter(NamedTuple):
    """Store this under a key of `lockout`, before anything shows of the result."""

    key: str
    counter: Counter


class Log(NamedTuple):
    """If a `required` note cannot be put on the disk, answer with `Fault`."""

    note: Note
    required: bool = False


class Learn(NamedTuple):
    """Add a visit. Failing to is no fault."""

    member: Member
    beat_set: "BeatSet"
    kind: VisitKind


Effect = Consult | LoadTemplates | WriteCounter | Log | Learn
