"""What the API returns. Under --json, the commands print these same fields."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Initialised:
    """`recovery_key` is set only if it was made now and written nowhere. It cannot be had again."""

    store: Path
    secret_file: Path
    device: str
    device_key_file: Path
    recovery_fingerprint: str | None
    recovery_key: str | None = field(repr=False)


@dataclass(frozen=True)
class Enrolled:
    """`recovery_key` is set only if this enrolment made the store. It cannot be had again."""

    name: str
    badge: str | None
    visits: int
    model: str
    recovery_key: str | None = field(repr=False)


@dataclass(frozen=True)
class Decision:
    """True only if accepted. It holds no distance, since a distance lets an attacker climb."""

    accepted: bool
    name: str | None
    reason: str | None = None
    contact_s: float = 0.0
    failures: int = 0
    blocked_s: float = 0.0
    alarm: bool = False
    learned: bool = False
    damaged: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Listing:
    """One person. `key_age_days` is that of their oldest key, and None without keys or with a clock that is behind."""

    name: str
    damaged: bool = False
    visits: int = 0
    learned_visits: int = 0
    models: tuple[str, ...] = ()
    key_age_days: int | None = None
    rotatable: bool = False
    badge: str | None = None
    pin: bool = False
    suspended: bool = False
    expires: str | None = None
    schedule: str | None = None
    failures: int = 0
    blocked: bool = False
    pin_blocked: bool = False
