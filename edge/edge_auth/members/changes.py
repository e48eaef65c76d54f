"""Changes to the member list. Each is one transaction, and a running door sees it at its next decision."""

from collections.abc import Sized
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

from edge_auth.errors import DamagedMemberError, UsageError
from edge_auth.members import lockout
from edge_auth.members.credentials import as_seen, clean_name, new_pin_verifier, normalise_badge
from edge_auth.members.member import MAX_VISITS, Access, Member, Standing, Visit, VisitData, VisitKind, new_id
from edge_auth.members.member_list import MemberList
from edge_auth.members.schedule import Schedule, last_moment

if TYPE_CHECKING:
    from edge_auth.matching.beat_set import BeatSet
    from edge_auth.model.bundle import Bundle
    from edge_auth.store.keypairs import PublicKey

EnrolMode = Literal["new", "add", "replace"]


class AccessChanges(TypedDict, total=False):
    """What is left out stays as it is, and None removes."""

    badge: str | int | None
    schedule: str | None
    expires: date | str | None
    suspended: bool
    pin: str | None


class Enrollee(NamedTuple):
    """The record that an enrolment's visit will join, and whether it stands in for a damaged one."""

    member: Member
    was_damaged: bool = False


def check_enrolment(members: MemberList, name: str, badge: str | None, mode: EnrolMode) -> Enrollee:
    """Refuse what `enrol` would refuse, and write nothing."""
    name, was_damaged = clean_name(name), False
    if mode == "add":
        member = members.named(name)
        if len(member.enrolled) >= (most := MAX_VISITS[VisitKind.ENROLLED]):
            raise UsageError(
                f"{name} has {most} enrolled visits, which is the limit. "
                "Remove one with `edge-auth visits`, or start afresh with --replace."
            )
    elif mode == "replace":
        try:
            access = members.named(name).access
        except DamagedMemberError:
            # The record may have held a suspension, an expiry or a schedule.
            access, was_damaged = Access(suspended=True), True
        member = Member(members.id_of(name), name, new_id(), access)
    elif known := members.find(name):
        if known.visits:
            raise UsageError(f"{name} is already enrolled. Use --add for another visit, or --replace to start afresh.")
        member = Member(known.id, name, new_id(), known.access)
    else:
        member = _newcomer(members, name)
    return Enrollee(_changed(members, member, {} if badge is None else {"badge": badge}), was_damaged)


def enrol(
    members: MemberList,
    name: str,
    bundle: "Bundle",
    beat_set: "BeatSet",
    *,
    badge: str | None = None,
    mode: EnrolMode = "new",
    standing: Standing | None = None,
) -> Enrollee:
    """Store a watched visit: a member's first (`new`), a further one (`add`), or one in place of all (`replace`)."""
    with members.transaction():
        member, was_damaged = check_enrolment(members, name, badge, mode)
        if mode != "add":
            members.clear_counters(lockout.ecg(member.id))
        if standing:
            member = replace(member, standing=standing.tightened(member.standing.margin))
        member = _add_visit(members, member, bundle, beat_set, VisitKind.ENROLLED)
        if mode == "replace":
            members.erase_unused_models()
    return Enrollee(member, was_damaged)


def learn(members: MemberList, matched: Member, beat_set: "BeatSet", kind: VisitKind) -> bool:
    """Add a learned or taught visit, and return whether it was added. A learned one may move the member to a new model.

    It is not if one of its kind was added within a day, or if what vouched for it has changed since `matched` was read.
    """
    with members.transaction():
        member, now = members.get(matched.id), members.clock.now()
        if not (member and member.enrolled and member.has_kept_ecg_of(matched) and member.may_learn(kind, now)):
            return False
        if kind is VisitKind.TAUGHT and member.access.pin_verifier != matched.access.pin_verifier:
            return False
        own = members.model(member.model or "")
        bundle = members.model_for(member) if kind is VisitKind.LEARNED else own
        bundle = bundle if bundle.front_end == beat_set.front_end else own
        if bundle.front_end != beat_set.front_end:
            return False
        member = replace(member, taught_at=now) if kind is VisitKind.TAUGHT else replace(member, learned_at=now)
        if kind is VisitKind.LEARNED and (bundle.id != own.id or member.is_moving):
            kind = VisitKind.MOVED
        # Marked as learned, a template never vouches for another. A moved one has to, in place of the enrolment.
        _add_visit(members, member, bundle, replace(beat_set, learned=kind is not VisitKind.MOVED), kind)
    return True


def remove_visit(members: MemberList, name: str, number: int) -> tuple[Member, list[Visit]]:
    """Revoke a member's visit, counted from 1. Returns the member, and all the visits that went."""
    with members.transaction():
        member = members.named(name)
        if type(number) is not int or not 1 <= number <= len(member.visits):
            raise UsageError(f"{member.name} has no visit {number!r}. `edge-auth visits` lists their numbers.")
        visit = member.visits[number - 1]
        if member.enrolled == (visit,):
            raise UsageError(
                f"That is the last enrolled visit of {member.name}. Add another first, or use `enroll --replace`."
            )
        rest = member.without_visits([visit.id])
        members.put(rest)
        members.erase_unused_models()
    return rest, [visit for visit in member.visits if visit not in rest.visits]


def change_access(members: MemberList, name: str, changes: AccessChanges, *, new: bool = False) -> Member:
    """Make all the changes or none. With `new`, add a member who has no ECG."""
    with members.transaction():
        member = _changed(members, _newcomer(members, name) if new else members.named(name), changes)
        members.put(member)
    return member


def rename(members: MemberList, name: str, new_name: str) -> Member:
    """Give a member another name. Their id, visits, counters and entries in the log stay theirs."""
    with members.transaction():
        member = members.named(name)
        member = replace(member, name=_free_name(members, new_name, member.id), copied_from=None)
        members.put(member)
    return member


def delete(members: MemberList, name: str) -> str:
    """Erase a member for good, and return the id that they had."""
    with members.transaction():
        member_id = members.id_of(name)
        members.remove(member_id, clean_name(name))
        members.erase_unused_models()
    return member_id


def reset_recovery_key(members: MemberList, key: "PublicKey | None") -> None:
    """Trust another recovery key, and erase all that was sealed to the old one."""
    with members.transaction():
        for member in members.everyone().members:
            unsealed = (replace(visit, sealed=False, sealed_name=None) for visit in member.visits)
            members.put(replace(member, visits=tuple(unsealed)))
        for left_by_a_damaged_member in members.store.intact_keys("beats"):
            members.store.erase("beats", left_by_a_damaged_member)
        members.recovery_key = key


def visible_name(text: str) -> str:
    """A clean name that is fit for a newcomer. Raises UsageError if nothing of it can be seen."""
    if not as_seen(name := clean_name(text)):
        raise UsageError(f"{name!a} cannot be a name, since nothing of it is visible. Use letters or digits.")
    return name


def _free_name(members: MemberList, text: str, own_id: str | None = None) -> str:
    name = visible_name(text)
    for known, member_id in members.lookalikes(name).items():
        if member_id == own_id:
            continue
        if known == name:
            raise UsageError(f"{name} is already in the store. Choose another name, or change the existing one.")
        raise UsageError(f"{name!a} differs from the member {known!a} only by invisible characters. Choose another.")
    return name


def _newcomer(members: MemberList, name: str) -> Member:
    return Member(new_id(), _free_name(members, name), new_id())


def _changed(members: MemberList, member: Member, changes: AccessChanges) -> Member:
    if unknown := changes.keys() - AccessChanges.__annotations__.keys():
        raise UsageError(f"There is no setting {min(unknown)}. Use {', '.join(AccessChanges.__annotations__)}.")
    access = member.access
    if "badge" in changes:
        badges = () if changes["badge"] is None else (normalise_badge(changes["badge"]),)
        for badge in badges:
            if (holder := members.badge_holder(badge)) and holder != member.id:
                owner = members.name_of(holder)
                raise UsageError(f"Badge {badge} belongs to {owner}. Take it from them first, or use another.")
        access = replace(access, badges=badges)
    if "schedule" in changes:
        hours = changes["schedule"]
        access = replace(access, schedule=None if hours is None else Schedule.parse(hours).text)
    if "expires" in changes:
        end = changes["expires"]
        access = replace(access, expires=None if end is None else last_moment(end).isoformat(timespec="seconds"))
    if "suspended" in changes:
        suspended: object = changes["suspended"]
        if isinstance(suspended, Sized):  # text such as "no" would be true
            raise UsageError(f"suspended is True or False, not {suspended!r}.")
        access = replace(access, suspended=bool(suspended))
    if "pin" in changes:
        pin = changes["pin"]
        access = replace(access, pin_verifier=None if pin is None else new_pin_verifier(pin))
        # At a keypad, a member's number names that member and is never tried as a PIN.
        if pin and members.badge_holder(normalise_badge(pin)):
            raise UsageError("That PIN is the number of a badge. Choose another.")
    return replace(member.with_access(access), copied_from=None)


def _add_visit(members: MemberList, member: Member, bundle: "Bundle", beat_set: "BeatSet", kind: VisitKind) -> Member:
    from edge_auth.matching.template import make_template

    recovery_key, now = members.recovery_key, members.clock.now()
    visit = Visit(
        new_id(),
        kind,
        bundle.id,
        now,
        round(now.unix_s),
        sealed=recovery_key is not None,
        seconds=round(beat_set.seconds, 1),
    )
    sealed = recovery_key.seal(beat_set.to_bytes(), visit.seal_context(member.id)) if recovery_key else b""
    member = member.with_visits([*member.current_visits(now), visit])
    members.put_model(bundle.id, bundle.to_bytes())
    members.put(member, {visit.id: VisitData(make_template(bundle, beat_set).to_bytes(), sealed)})
    return member
