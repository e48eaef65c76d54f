"""Overviews of members and their visits. They read every template, and so also find damage."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_auth.errors import DamagedMemberError, UsageError
from edge_auth.members import lockout
from edge_auth.members.credentials import normalise_badge
from edge_auth.members.member import Member, Visit, VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import Rules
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
    badges: tuple[str, ...] = ()
    lost_badges: tuple[str, ...] = ()
    starts: str | None = None
    groups: tuple[str, ...] = ()
    doors: tuple[str, ...] = ()  # by name; with none, every door that the rules allow
    code: str | None = None  # of a visitor: "any number of uses", "one use" or "used"
    consent: str | None = None


class Found(NamedTuple):
    """One page of a search, and how many members match in all."""

    people: list[Listing]
    total: int


@dataclass(frozen=True)
class Visitor:
    """A visitor with their new code, and the doors at which the rules admit them."""

    person: Listing
    code: str = field(repr=False)
    doors: tuple[str, ...]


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
        "badge": ", ".join(member.badges) or "none",
        "lost badges": ", ".join(member.lost_badges) or "none",
        "groups": ", ".join(member.groups) or "none",
        "doors": ", ".join(member.doors) or "all",
        "starts": member.starts.replace("T", " ") if member.starts else "any time",
        "schedule": member.schedule or "always",
        "expires": member.expires.replace("T", " ") if member.expires else "never",
        "suspended": "yes" if member.suspended else "no",
        "pin": "set" if member.pin else "none",
        "code": member.code or "none",
    }


def differences(before: Listing, after: Listing) -> str:
    """What has changed, in words."""
    was, now = ({"name": each.name} | access_in_words(each) for each in (before, after))
    return "; ".join(f"{key}: {text}" for key, text in now.items() if text != was[key])


def list_members(members: MemberList) -> list[Listing]:
    """Everyone, in the order of their names."""
    now = members.clock.now()
    with members.transaction(write=False):
        (intact, damaged), templates, rules = members.everyone(), members.intact_templates(), members.rules
        listings = [_listing(members, rules, member, templates, now) for member in intact]
    listings += [Listing(name, damaged=True, id=member_id) for name, member_id in damaged.items()]
    return sorted(listings, key=lambda listing: listing.name)


def list_member(members: MemberList, member: Member) -> Listing:
    """One member. Only their record is read, so damage to a template does not show."""
    with members.transaction(write=False):
        own = {(member.id, visit.id) for visit in member.visits}
        return _listing(members, members.rules, member, own, members.clock.now())


def search_members(members: MemberList, text: str, group: str | None, first: int, count: int) -> Found:
    """Those with `text` in their name or as a badge, by name. Only the `count` from place `first` are read in full."""
    with members.transaction(write=False):
        folded, ids, holder = text.strip().casefold(), members.ids(), None
        if folded:
            with suppress(UsageError):
                holder = members.badge_holder(normalise_badge(text))
        names = sorted((n for n, its_id in ids.items() if folded in n.casefold() or its_id == holder), key=str.casefold)
        if group is not None:
            inside = {member_id for member_id, groups in groups_by_member(members).items() if group in groups}
            names = [name for name in names if ids[name] in inside]
        return Found([list_by_id(members, name, ids[name]) for name in names[first : first + count]], len(names))


def groups_by_member(members: MemberList) -> dict[str, list[str]]:
    """By member id. It is several times as quick as making a Member of each record."""
    return {key: json.loads(data)["access"].get("groups", []) for key, data in members.store.scan("member").items()}


def list_by_id(members: MemberList, name: str, member_id: str) -> Listing:
    """One member, marked if their record or a template is damaged."""
    with suppress(DamagedMemberError):
        if (member := members.get(member_id)) and all(members.has_template(member, each) for each in member.visits):
            return list_member(members, member)
    return Listing(name, damaged=True, id=member_id)


def describe_holdings(members: MemberList, member: Member) -> dict[str, object]:
    """All that the store has on a member, in words where it is a secret."""
    now, others = members.clock.now(), [door.name for door in members.rules.remote_doors]
    return {
        "member": vars(list_member(members, member)),
        "pin_failures": members.counter(lockout.pin(member.id)).failures,
        "visits": [vars(list_visit(number, visit, now)) for number, visit in enumerate(member.visits, 1)],
        "kept_of_each_visit": "An encrypted template of the heartbeat. If the visit is rotatable, also a few mean "
        "beats, which only the offline recovery key opens. No recording is kept.",
        "also_held_at": others,
    }


def list_visit(number: int, visit: Visit, now: Moment) -> VisitListing:
    """One visit, which is its member's `number`th."""
    return VisitListing(number, visit.kind, int(visit.taken.unix_s), visit.model, visit.sealed, visit.has_expired(now))


def _listing(
    members: MemberList, rules: Rules, member: Member, intact: Collection[tuple[str, str]], now: Moment
) -> Listing:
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
        badges=access.badges,
        lost_badges=access.lost_badges,
        starts=access.starts,
        groups=access.groups,
        doors=tuple(map(rules.door_name, access.doors)),
        code=_code_in_words(members, member),
        consent=member.consent,
    )


def _code_in_words(members: MemberList, member: Member) -> str | None:
    if not member.access.one_use:
        return member.access.code and "any number of uses"
    return "one use" if member.access.code and not members.counter(lockout.uses(member.id)).failures else "used"
