"""Taking members from a list that another device owns: the office's, or that of an export. The source's list wins.

Nothing is merged. A door keeps only what can let nobody new in: its own refusals (a suspension, a withdrawn badge, a
removed visit), its counters, and what it has learned on top of an enrolment that still stands.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from edge_auth.errors import DamagedMemberError
from edge_auth.members import lockout
from edge_auth.members.member import Access, Member, Visit, VisitData, VisitKind
from edge_auth.members.member_list import MemberList


def follow(members: MemberList, theirs: Member, fresh: Mapping[str, VisitData], source: str | None) -> Member:
    """Make a member what `source` says. A visit counts if `fresh` has its template, or else if there is one here."""
    try:
        here = members.get(theirs.id)
    except DamagedMemberError:
        # The record may have held a suspension.
        here = Member(theirs.id, theirs.name, "", Access(suspended=True), unblocked=theirs.unblocked)
    member = replace(
        theirs, learned_at=None, taught_at=None, copied_from=source, suspended_by=source, withdrawn_here=()
    )
    is_same_ecg = here is not None and here.enrolment_id == theirs.enrolment_id
    own = here.without_visits(theirs.removed_visits).with_access(theirs.access) if here and is_same_ecg else None
    if here:
        member = _with_refusals_of(here, member, source)
        if here.unblocked != theirs.unblocked:
            members.clear_counters(lockout.ecg(here.id), lockout.pin(here.id))
        elif not is_same_ecg:
            members.clear_counters(lockout.ecg(here.id))
    if own:
        standing = theirs.standing.tightened(own.standing.margin)
        member = replace(
            member,
            removed_visits=own.removed_visits,
            learned_at=own.learned_at,
            taught_at=own.taught_at,
            standing=standing,
        )
    member = member.with_visits(_visits(members, own, theirs, fresh))
    members.put(member, fresh)
    return member


def make_room(members: MemberList, theirs: Member, listed: Collection[str]) -> list[str]:
    """Take a name and badges from those who are not `listed` by the source. Returns the names of those deleted."""
    for badge in theirs.access.known_badges:
        if (holder := members.badge_holder(badge)) and holder not in listed:
            with suppress(DamagedMemberError):
                if other := members.get(holder):
                    members.put(replace(other, access=other.access.without_badge(badge)))
    namesakes = {name: its_id for name, its_id in members.lookalikes(theirs.name).items() if its_id not in listed}
    for name, its_id in namesakes.items():
        members.remove(its_id, name)
    return list(namesakes)


def _with_refusals_of(here: Member, member: Member, source: str | None) -> Member:
    access = member.access
    # Only whoever suspended them can end it. A source that was set up from an old export does not know of it.
    if here.access.suspended and here.suspended_by != source:
        is_handed_over = access.suspended and here.suspended_by is not None
        member = replace(member, suspended_by=source if is_handed_over else here.suspended_by)
        access = replace(access, suspended=True)
    for badge in set(here.withdrawn_here) & set(access.badges):
        access = access.with_lost_badge(badge) if badge in here.access.lost_badges else access.without_badge(badge)
    return replace(member, access=access, withdrawn_here=here.withdrawn_here)


def _visits(members: MemberList, own: Member | None, theirs: Member, fresh: Mapping[str, VisitData]) -> list[Visit]:
    held = {visit.id: visit for visit in own.visits if members.has_template(own, visit)} if own else {}
    removed = own.removed_visits if own else ()
    # A visit that was removed here may have let in what the source has learned since. What a PIN taught stays there.
    trusted = not any(visit.id in removed for visit in theirs.enrolled)
    offered = [
        visit if visit.id in fresh else held[visit.id]
        for visit in theirs.visits
        if visit.id not in removed and (visit.id in fresh or visit.id in held)
        if visit.kind is VisitKind.ENROLLED or (trusted and visit.kind is not VisitKind.TAUGHT)
    ]
    if not any(visit.kind is VisitKind.ENROLLED for visit in offered):
        return []
    # What was learned here cannot get a new key, and needs every enrolled visit that may have let it in.
    offered_ids = {visit.id for visit in offered}
    stands = own is not None and all(
        visit.id in offered_ids
        and visit.id in held
        and (visit.id not in fresh or [fresh[visit.id].template] == members.templates(own, [visit]))
        for visit in own.enrolled
    )
    return offered + [visit for visit in held.values() if stands and visit.id not in offered_ids]
