"""What the store knows of a person, apart from the templates themselves."""

import json
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from edge_auth.errors import UsageError
from edge_auth.store.clock import Moment
from edge_auth.text import printable

MAX_NAME_LENGTH = 64
MAX_SUPERVISED_VISITS = 5
MAX_LEARNED_VISITS = 3
LEARN_EVERY_S = 24 * 3600.0


@dataclass(frozen=True)
class Access:
    """How and when a person may come in. `edge_auth.access` gives the fields their meaning."""

    badge: str | None = None
    suspended: bool = False
    expires: str | None = None
    schedule: str | None = None
    pin_verifier: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Visit:
    """One time at the sensor. `id` lasts for good; `key_id` and `keyed_at` change at each rotation."""

    id: str
    key_id: str
    model: str
    learned: bool
    sealed: bool
    taken_at: float
    keyed_at: float


@dataclass(frozen=True)
class VisitData:
    """A visit's template, and its sample as sealed to the recovery key. Empty where there is none."""

    template: bytes = field(repr=False)
    sealed_sample: bytes = field(repr=False)


@dataclass(frozen=True)
class Person:
    name: str
    enrolment_id: str
    access: Access
    visits: tuple[Visit, ...]
    learned_at: Moment | None = None
    # The device that this record came from, until the owner changes the person here.
    copied_from: str | None = None

    @property
    def supervised(self) -> tuple[Visit, ...]:
        return tuple(visit for visit in self.visits if not visit.learned)

    @property
    def models(self) -> list[str]:
        return sorted({visit.model for visit in self.visits})

    def may_learn(self, now: Moment) -> bool:
        last = self.learned_at
        if last is None or now.surely_since(last) >= LEARN_EVERY_S:
            return True
        # A computer that is switched off every night never has a day of uptime.
        return now.boot_id != last.boot_id and abs(now.unix_s - last.unix_s) >= LEARN_EVERY_S

    def to_bytes(self) -> bytes:
        return json.dumps(self, default=vars, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Person":
        fields = json.loads(data)
        fields["access"] = Access(**fields["access"])
        fields["visits"] = tuple(Visit(**visit) for visit in fields["visits"])
        fields["learned_at"] = fields["learned_at"] and Moment(**fields["learned_at"])
        return cls(**fields)


def new_id() -> str:
    return os.urandom(12).hex()


def sample_context(name: str, visit_id: str) -> bytes:
    """What a sealed sample is bound to, so that it opens for no other person or visit."""
    return f"edge-auth 1 sample {visit_id} {name}".encode()


def within_bounds(visits: Sequence[Visit]) -> tuple[Visit, ...]:
    """Every supervised visit, and the latest learned ones."""
    surplus = [visit for visit in visits if visit.learned][:-MAX_LEARNED_VISITS]
    return tuple(visit for visit in visits if visit not in surplus)


def clean_name(text: str) -> str:
    """One spelling for names that look the same, whichever keyboard typed the accents."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (0 < len(name) <= MAX_NAME_LENGTH and printable(name) == name):
        raise UsageError(f"{text[:80]!r} cannot be a name. Use 1 to {MAX_NAME_LENGTH} printable characters.")
    return name
