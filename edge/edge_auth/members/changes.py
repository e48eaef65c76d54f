"""Changes to the member list. Each is one transaction, and a running door sees it at its next decision."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from edge_auth.errors import DamagedMemberError, SettingError, UsageError
from edge_auth.members import lockout
from edge_auth.members.credentials import as_seen, clean_name
from edge_auth.members.member import MAX_VISITS, Access, Member, Standing, Visit, VisitData, VisitKind, new_id
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import OFFICE
from edge_auth.members.schedule import first_moment, last_moment
from edge_auth.members.settings import AccessChanges, changed, with_new_code

if TYPE_CHECKING:
    from edge_auth.matching.beat_set import BeatSet
    from edge_auth.model.bundle import Bundle
    from edge_auth.store.keypairs import PublicKey

EnrolMode = Literal["new", "add", "replace"]
VISITORS = "visitors"  # the group that each is put in


class Enrollee(NamedTuple):
    """The record that an enrolment's visit will join, and whether it stands in for a damaged one."""

    member: Member
    was_damaged: bool = False


def check_enrolment(members: MemberList, name: str, badge: str | None, mode: EnrolMode) -> Enrollee:
    """Refuse what `enrol` would refuse, and write nothing."""
    name, was_damaged = clean_name(name), False
    members.require_office("Enrol from there, at this door's sensor: `edge-auth enroll NAME --door DOOR`.")
    if mode == "add":
        member = members.named(name)
        if len(member.enrolled) >= (most := MAX_VISITS[VisitKind.ENROLLED]):
            raise UsageError(
                f"{name} has {most} enrolled visits, which is the limit. "
                "Remove one with `edge-auth visits`, or start afresh with --replace."
            )
    elif mode == "replace":
        try:
            member = members.named(name).without_ecg()
        except DamagedMemberError:
            # The record may have held a suspension, an expiry or a schedule.
            member, was_damaged = Member(members.id_of(name), name, new_id(), Access(suspended=True)), True
    elif known := members.find(name):
        if known.visits:
            raise UsageError(f"{name} is already enrolled. Use --add for another visit, or --replace to start afresh.")
        member = known.without_ecg()
    else:
        member = newcomer(members, name)
    return Enrollee(changed(members, member, {} if badge is None else {"badge": badge}), was_damaged)


def enrol(
    members: MemberList,
    name: str,
    bundle: "Bundle",
    beat_set: "BeatSet",
    *,
    badge: str | None = None,
    mode: EnrolMode = "new",
    standing: Standing | None = None,
    consent: str | None = None,
) -> Enrollee:
    """Store a watched visit: a member's first (`new`), a further one (`add`), or one in place of all (`replace`)."""
    with members.transaction():
        member, was_damaged = check_enrolment(members, name, badge, mode)
        if mode != "add":
            members.clear_counters(lockout.ecg(member.id))
        member = replace(member, consent=consent or member.consent)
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
        if new or changes.keys() != {"suspended"}:
            members.require_office("A door can only suspend somebody. Make other changes on the office.")
        member = changed(members, newcomer(members, name) if new else members.named(name), changes)
        members.put(member)
    return member


def invite(
    members: MemberList,
    name: str,
    starts: date | str | None,
    expires: date | str | None,
    one_use: bool,
    doors: Iterable[str] | None,
) -> tuple[Member, str]:
    """Add a visitor, or give an earlier one a new code. Returns them, and the code."""
    with members.transaction():
        members.require_office()
        known = members.find(name)
        member = known or newcomer(members, name)
        has_more = member.visits or member.access.known_badges or member.access.pin_verifier
        if known and (has_more or known.access.suspended or VISITORS not in known.access.groups):
            raise UsageError(f"{member.name} is a member, or suspended. Give the visitor another name.")
        now = datetime.fromtimestamp(members.clock.now().unix_s, members.clock.zone).replace(tzinfo=None)
        if expires is None:
            expires = (now if starts is None else first_moment(starts)).date()
        if last_moment(expires) < now:
            raise SettingError("expires", f"That end, {expires}, lies in the past. Give a later one.")
        if one_use and not doors and not members.rules.remote_doors:
            doors = [members.rules.door_name(OFFICE)]
        dates: AccessChanges = {"starts": starts, "expires": expires}
        member = changed(members, member, {**dates, "doors": doors, "add_group": VISITORS, "code": None})
        member, code = with_new_code(members, member, one_use)
        members.put(member := changed(members, member, {}))
    return member, code


def rename(members: MemberList, name: str, new_name: str) -> Member:
    """Give a member another name. Their id, visits, counters and entries in the log stay theirs."""
    with members.transaction():
        members.require_office()
        member = members.named(name)
        member = replace(member, name=_free_name(members, new_name, member.id))
        members.put(member)
    return member


def delete(members: MemberList, name: str) -> str:
    """Erase a member for good, and return the id that they had."""
    with members.transaction():
        members.require_office("Delete them there, or suspend them at this door.")
        member_id = members.id_of(name)
        members.remove(member_id, clean_name(name))
        members.erase_unused_models()
    return member_id


def unblock(members: MemberList, name: str | None) -> str:
    """Clear a member's counters, or with None the door-wide ones. From an office, at every door. Returns their id."""
    with members.transaction():
        if name is None:
            members.clear_counters(lockout.IDENTIFY, lockout.CODES)
            if members.has_doors:
                members.rules = replace(members.rules, unblocked=members.rules.unblocked + 1)
            return ""
        member_id = members.id_of(name)
        members.clear_counters(lockout.ecg(member_id), lockout.pin(member_id))
        if members.has_doors:
            member = members.named(name)
            members.put(replace(member, unblocked=member.unblocked + 1))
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


def newcomer(members: MemberList, name: str) -> Member:
    return Member(new_id(), _free_name(members, name), new_id())


def _add_visit(members: MemberList, member: Member, bundle: "Bundle", beat_set: "BeatSet", kind: VisitKind) -> Member:
    from edge_auth.matching.template import make_template
    from edge_auth.members.handouts import make_handouts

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
    doors = members.rules.remote_doors if kind is VisitKind.ENROLLED else ()
    handouts = make_handouts(bundle, beat_set, member.id, visit.id, doors)
    members.put(member, {visit.id: VisitData(make_template(bundle, beat_set).to_bytes(), sealed, handouts)})
    return member
