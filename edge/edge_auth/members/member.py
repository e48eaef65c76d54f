"""A member as a value: all that is known of a person, apart from the templates and beat sets themselves."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from edge_auth.errors import StoreError
from edge_auth.members.schedule import Holidays, Schedule
from edge_auth.results import Reason
from edge_auth.store.clock import DAY_S, Moment

LEARN_EVERY_S = DAY_S
TAUGHT_LIFE_S = 90 * DAY_S
EARLIER_SHIPPED_MODELS = ("e2ba576d43e4aceb",)
MOVED_AFTER_S = 10.0  # of signal under a new model: as much as the shortest enrolment


class VisitKind(StrEnum):
    """Who vouched for a visit."""

    ENROLLED = "enrolled"  # an administrator, who watched
    LEARNED = "learned"  # a strong match with an enrolled visit
    TAUGHT = "taught"  # the right PIN, straight after a near miss
    MOVED = "moved"  # a strong match, kept under the store's default model in place of an enrolment with it


MAX_VISITS = {VisitKind.ENROLLED: 5, VisitKind.LEARNED: 3, VisitKind.TAUGHT: 2, VisitKind.MOVED: 6}


@dataclass(frozen=True)
class Access:
    """How and when a member may come in. `starts` and `expires` are wall times in ISO form, and `schedule` a
    Schedule's text. With `doors`, which are ids, all others are shut to them. `code` is the hash of a visitor's."""

    badges: tuple[str, ...] = ()
    suspended: bool = False
    expires: str | None = None
    schedule: str | None = None
    pin_verifier: str | None = field(default=None, repr=False)
    lost_badges: tuple[str, ...] = ()
    starts: str | None = None
    groups: tuple[str, ...] = ()
    doors: tuple[str, ...] = ()
    code: str | None = field(default=None, repr=False)
    one_use: bool = False

    @property
    def badge(self) -> str | None:
        """The badge that lists show."""
        return self.badges[0] if self.badges else None

    @property
    def known_badges(self) -> tuple[str, ...]:
        """All that name this member, whether they open or raise an alarm."""
        return self.badges + self.lost_badges

    def without_badge(self, badge: str) -> "Access":
        badges, lost = (tuple(each for each in own if each != badge) for own in (self.badges, self.lost_badges))
        return replace(self, badges=badges, lost_badges=lost)

    def with_lost_badge(self, badge: str) -> "Access":
        rest = self.without_badge(badge)
        return replace(rest, lost_badges=(*rest.lost_badges, badge))

    def has_expired(self, wall_time: datetime | None) -> bool:
        """For certain."""
        return bool(self.expires and wall_time and wall_time > datetime.fromisoformat(self.expires))

    def denial(self, wall_time: datetime | None, holidays: Holidays = ()) -> Reason | None:
        """The setting that keeps the member out now, whatever their ECG or PIN says. None is an unknown time."""
        if self.suspended:
            return Reason.SUSPENDED
        if wall_time is None:
            return Reason.CLOCK_UNSYNCHRONISED if self.starts or self.expires or self.schedule else None
        if self.starts and wall_time < datetime.fromisoformat(self.starts):
            return Reason.NOT_STARTED
        if self.has_expired(wall_time):
            return Reason.EXPIRED
        if self.schedule and not Schedule.parse(self.schedule).allows(wall_time, holidays):
            return Reason.OUTSIDE_SCHEDULE
        return None


@dataclass(frozen=True)
class Visit:
    """One time at the sensor, which gave one template. A rotation changes `keyed_at`, and perhaps `model`.

    `sealed` says whether its beat set is kept, sealed to the recovery key. Format 1 bound that to the member's name,
    and the device cannot seal it anew, so `sealed_name` keeps the name of that time until the next rotation.
    """

    id: str
    kind: VisitKind
    model: str
    taken: Moment
    keyed_at: float
    sealed: bool
    sealed_name: str | None = None
    seconds: float = 0.0  # of clean signal, unless it was enrolled

    def has_expired(self, now: Moment) -> bool:
        """Only taught visits expire, and in doubt they have."""
        return self.kind is VisitKind.TAUGHT and now.at_most_since(self.taken) >= TAUGHT_LIFE_S

    def seal_context(self, member_id: str) -> bytes:
        """What the sealed beat set is bound to, so that it opens for no other member or visit."""
        if self.sealed_name is None:
            return f"edge-auth 2 beats {self.id} {member_id}".encode()
        return f"edge-auth 1 sample {self.id} {self.sealed_name}".encode()


class VisitData(NamedTuple):
    """A visit's template, its beat set as sealed to the recovery key, and at an office the doors' handouts.

    Each is empty where there is none.
    """

    template: bytes = b""
    sealed_beats: bytes = b""
    handouts: bytes = b""

    def __repr__(self) -> str:
        return "VisitData()"


class Standing(NamedTuple):
    """What comparing a member's enrolment with the other members showed. `matching.peers` explains the figures."""

    compared: int = 0
    near: int = 0
    margin: float = 0.0  # the share of the threshold by which this member's matches have to be closer
    sensor: str = ""

    def tightened(self, margin: float) -> "Standing":
        return self._replace(margin=max(self.margin, margin))


@dataclass(frozen=True)
class Member:
    """`id` lasts for good and is the same at every door. `enrolment_id` changes when the ECG is enrolled afresh."""

    id: str
    name: str
    enrolment_id: str
    access: Access = Access()
    visits: tuple[Visit, ...] = ()
    # The ids of visits that were revoked, which no update brings back.
    removed_visits: tuple[str, ...] = ()
    learned_at: Moment | None = None
    taught_at: Moment | None = None
    # The device or office whose list this record came from, and the one on whose word they are suspended. None is here.
    copied_from: str | None = None
    suspended_by: str | None = None
    withdrawn_here: tuple[str, ...] = ()  # badges of a copied member that were taken from them at this door
    standing: Standing = field(default_factory=Standing)
    consent: str | None = None  # when it was given, and who recorded it
    unblocked: int = 0  # rises when every door is to clear their counters
    handed: str = ""  # changes when the office has new templates of them for the doors

    @property
    def enrolled(self) -> tuple[Visit, ...]:
        """The visits that an administrator watched, oldest first."""
        return self.visits_of(VisitKind.ENROLLED)

    @property
    def models(self) -> list[str]:
        return sorted({visit.model for visit in self.visits})

    @property
    def model(self) -> str | None:
        """That of the latest visit that was enrolled or moved."""
        return next((v.model for v in reversed(self.visits) if v.kind in (VisitKind.ENROLLED, VisitKind.MOVED)), None)

    @property
    def is_moving(self) -> bool:
        """Whether there is too little signal under their new model, so that they still need the one before."""
        own = [visit for visit in self.visits if visit.model == self.model]
        moved_s = sum(visit.seconds for visit in own if visit.kind is VisitKind.MOVED)
        return bool(own) and moved_s < MOVED_AFTER_S and not any(visit.kind is VisitKind.ENROLLED for visit in own)

    def visits_of(self, kind: VisitKind) -> tuple[Visit, ...]:
        return tuple(visit for visit in self.visits if visit.kind is kind)

    def current_visits(self, now: Moment) -> tuple[Visit, ...]:
        return tuple(visit for visit in self.visits if not visit.has_expired(now))

    def compared_visits(self, now: Moment, *, identifying: bool = False) -> tuple[Visit, ...]:
        """Those that a probe is compared with. Visits under a model that the member has left wait for a rotation.

        Each model is another chance for an impostor, which an identification cannot spare.
        """
        visits, model = self.current_visits(now), self.model
        if self.is_moving:
            return tuple(visit for visit in visits if not (identifying and visit.model == model))
        has_moved = any(visit.kind is VisitKind.MOVED for visit in visits)
        return tuple(v for v in visits if v.model == model or not (has_moved or v.model in EARLIER_SHIPPED_MODELS))

    def may_learn(self, kind: VisitKind, now: Moment) -> bool:
        """Whether a day has passed since the last visit of that kind was added."""
        last = self.taught_at if kind is VisitKind.TAUGHT else self.learned_at
        if last is None or now.surely_since(last) >= LEARN_EVERY_S:
            return True
        # A computer that is switched off every night never has a day of uptime.
        return now.boot_id != last.boot_id and abs(now.unix_s - last.unix_s) >= LEARN_EVERY_S

    def has_kept_ecg_of(self, earlier: "Member") -> bool:
        """Whether a match with the templates of `earlier` still says something about this member."""
        return (self.enrolment_id, self.removed_visits) == (earlier.enrolment_id, earlier.removed_visits)

    def with_visits(self, visits: Sequence[Visit]) -> "Member":
        """With these visits, less the oldest unwatched ones that exceed MAX_VISITS."""
        surplus = [
            visit
            for kind in (VisitKind.LEARNED, VisitKind.TAUGHT, VisitKind.MOVED)
            for visit in [each for each in visits if each.kind is kind][: -MAX_VISITS[kind]]
        ]
        return replace(self, visits=tuple(visit for visit in visits if visit not in surplus))

    def without_visits(self, ids: Collection[str]) -> "Member":
        """With these visits revoked. An enrolled one takes along all that are not, since it may have let them in."""
        gone = set(ids)
        if any(visit.id in gone for visit in self.enrolled):
            gone |= {visit.id for visit in self.visits if visit.kind is not VisitKind.ENROLLED}
        visits = tuple(visit for visit in self.visits if visit.id not in gone)
        return replace(self, visits=visits, removed_visits=tuple(sorted(gone.union(self.removed_visits))))

    def without_ecg(self) -> "Member":
        """Ready to be enrolled afresh."""
        fresh = Member(self.id, self.name, new_id())
        kept = ("access", "copied_from", "suspended_by", "withdrawn_here", "consent", "unblocked")
        return replace(fresh, **{name: getattr(self, name) for name in kept})

    def with_access(self, access: Access) -> "Member":
        """What a PIN has taught goes when that PIN does."""
        same_pin = access.pin_verifier == self.access.pin_verifier
        taught = [] if same_pin else [visit.id for visit in self.visits_of(VisitKind.TAUGHT)]
        return replace(self.without_visits(taught), access=access)

    def as_shared(self) -> "Member":
        """What an office tells its doors: nothing that it has learned, sealed or been told for itself."""
        visits = tuple(replace(visit, sealed=False, sealed_name=None) for visit in self.enrolled)
        own = dict.fromkeys(("learned_at", "taught_at", "copied_from", "suspended_by", "consent"))
        return replace(self, visits=visits, withdrawn_here=(), **own)  # type: ignore[arg-type]

    def to_bytes(self) -> bytes:
        return json.dumps(self, default=vars, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Member":
        """A field that this release does not know may be a rule that it would not keep, so it raises StoreError."""
        fields = json.loads(data)
        try:
            fields["access"] = Access(**_with_tuples(fields["access"]))
            fields["visits"] = tuple(
                Visit(**visit | {"kind": VisitKind(visit["kind"]), "taken": Moment(*visit["taken"])})
                for visit in fields["visits"]
            )
            fields["standing"] = Standing(*fields.get("standing", ()))
            for key in ("learned_at", "taught_at"):
                fields[key] = fields[key] and Moment(*fields[key])
            return cls(**_with_tuples(fields))
        except (TypeError, ValueError) as error:
            raise StoreError("A member's record was written by a later release. Upgrade edge-auth.") from error


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if type(value) is list else value for key, value in fields.items()}


def new_id() -> str:
    """For a member, an enrolment or a visit."""
    return os.urandom(12).hex()
