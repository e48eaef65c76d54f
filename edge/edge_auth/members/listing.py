"""Overviews of members and their visits. They read every template, and so also find damage."""

from collections.abc import Collection

from edge_auth.members import lockout
from edge_auth.members.member import Member, Visit, VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.results import Listing, VisitListing
from edge_auth.store.clock import DAY_S, Moment


def list_members(members: MemberList) -> list[Listing]:
    """Everyone, in the order of their names."""
    now = members.clock.now()
    with members.transaction(write=False):
        (intact, damaged), templates = members.everyone(), members.all_templates()
        listings = [_listing(members, member, templates.get(member.id, ()), now) for member in intact]
    listings += [Listing(name, damaged=True, id=member_id) for name, member_id in damaged.items()]
    return sorted(listings, key=lambda listing: listing.name)


def list_member(members: MemberList, member: Member) -> Listing:
    """One member. Only their record is read, so damage to a template does not show."""
    with members.transaction(write=False):
        return _listing(members, member, [visit.id for visit in member.visits], members.clock.now())


def list_visit(number: int, visit: Visit, now: Moment) -> VisitListing:
    return VisitListing(number, visit.kind, int(visit.taken.unix_s), visit.model, visit.sealed, visit.has_expired(now))


def _listing(members: MemberList, member: Member, intact_visits: Collection[str], now: Moment) -> Listing:
    if any(visit.id not in intact_visits for visit in member.visits):
        return Listing(member.name, damaged=True, id=member.id)
    ecg, pin = members.counter(lockout.ecg(member.id)), members.counter(lockout.pin(member.id))
    oldest_days = max(((now.unix_s - visit.keyed_at) / DAY_S for visit in member.visits), default=-1)
    kinds, access = [visit.kind for visit in member.current_visits(now)], member.access
    return Listing(
        member.name,
        visits=kinds.count(VisitKind.ENROLLED),
        learned_visits=kinds.count(VisitKind.LEARNED),
        taught_visits=kinds.count(VisitKind.TAUGHT),
        models=tuple(member.models),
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
    )
