"""Overviews of members and their visits. They read every template, and so also find damage."""

from collections.abc import Collection
from dataclasses import dataclass

from edge_auth.members import lockout
from edge_auth.members.member import Member, Visit, VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.store.clock import DAY_S, Moment


@dataclass(frozen=True)
class Listing:
    """One member. `key_age_days` is that of their oldest key, and None without keys or with a clock that is behind."""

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
    taught_visits: int = 0
    id: str = ""
    tightened: bool = False  # they looked so like other members that their matches have to be closer


@dataclass(frozen=True)
class VisitListing:
    """One visit. `remove_visit` takes its `number`. `kind` is "enrolled", "learned", "taught" or "moved"."""

    number: int
    kind: str
    taken_unix_s: int
    model: str
    rotatable: bool
    expired: bool


def access_in_words(member: Listing) -> dict[str, str]:
    """Each of a member's access settings, as `edge-auth access` and the log show it."""
    return {
        "badge": member.badge or "none",
        "schedule": member.schedule or "always",
        "expires": member.expires.replace("T", " ") if member.expires else "never",
        "suspended": "yes" if member.suspended else "no",
        "pin": "set" if member.pin else "none",
    }


def list_members(members: MemberList) -> list[Listing]:
    """Everyone, in the order of their names."""
    now = members.clock.now()
    with members.transaction(write=False):
        (intact, damaged), templates = members.everyone(), members.intact_templates()
        listings = [_listing(members, member, templates, now) for member in intact]
    listings += [Listing(name, damaged=True, id=member_id) for name, member_id in damaged.items()]
    return sorted(listings, key=lambda listing: listing.name)


def list_member(members: MemberList, member: Member) -> Listing:
    """One member. Only their record is read, so damage to a template does not show."""
    with members.transaction(write=False):
        return _listing(members, member, {(member.id, visit.id) for visit in member.visits}, members.clock.now())


def list_visit(number: int, visit: Visit, now: Moment) -> VisitListing:
    """One visit, which is its member's `number`th."""
    return VisitListing(number, visit.kind, int(visit.taken.unix_s), visit.model, visit.sealed, visit.has_expired(now))


def _listing(members: MemberList, member: Member, intact: Collection[tuple[str, str]], now: Moment) -> Listing:
    if any((member.id, visit.id) not in intact for visit in member.visits):
        return Listing(member.name, damaged=True, id=member.id)
    ecg, pin = members.counter(lockout.ecg(member.id)), members.counter(lockout.pin(member.id))
    oldest_days = max(((now.unix_s - visit.keyed_at) / DAY_S for visit in member.visits), default=-1)
    kinds, access = [visit.kind for visit in member.current_visits(now)], member.access
    return Listing(
        member.name,
        visits=kinds.count(VisitKind.ENROLLED),
        learned_visits=kinds.count(VisitKind.LEARNED) + kinds.count(VisitKind.MOVED),
        taught_visits=kinds.count(VisitKind.TAUGHT),
        models=tuple(sorted({visit.model for visit in member.compared_visits(now)})),
        key_age_days=int(oldest_days) if oldest_days > -1 else None,
        rotatable=any(visit.sealed for visit in member.enrolled),
        badge=access.badge,
        pin=bool(access.pin_verifier),
        suspended=access.suspended,
        expires=access.expires,
        schedule=access.schedule,
        failures=ecg.failures,
        blocked=ecg.is_blocked(now),
        pin_blocked=pin.is_blocked(now),
        id=member.id,
        tightened=member.standing.margin > 0,
    )
