"""An office that was restored from a backup catches up with its doors.

A door refuses a list that lacks changes which it has, since one of them may be a revocation. It hands over its own
instead, under the signature of the office that made it, so that a stolen door can add nothing. Whatever only the door
knows is taken. Where both have changed a member, that member is suspended; where both have changed the rules, the site
is locked down.
"""

from dataclasses import replace

from edge_auth.audit.entry import Event, Note
from edge_auth.errors import DamagedMemberError
from edge_auth.members.following import follow
from edge_auth.members.member import Member
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import Rules
from edge_auth.members.shared_list import FORGOTTEN, RULES, Listed, Version
from edge_auth.rotation.estate import appointed
from edge_auth.site.state import Seal, held_seal, into_buckets, out_of_buckets


def own_list(members: MemberList) -> tuple[Seal | None, list[bytes]]:
    """What a door hands over."""
    with members.transaction(write=False):
        membership = members.membership
        assert membership
        return held_seal(members), list(into_buckets(membership.site_id, members.shared.records()).values())


def catch_up(members: MemberList, seal: Seal, buckets: list[bytes]) -> list[Note]:
    """Take a door's list if it is genuine and has news. Returns what is to be logged."""
    with members.transaction():
        known, mine = members.shared.version, members.shared.records()
        if known.includes(seal.version.stamp) or not _is_genuine(members, seal, buckets):
            return []
        members.shared.version = known.joined(*seal.stamps).advanced()
        notes = [Note(Event.SITE_CHANGED, detail="caught up with a door that had changes from after the backup")]
        names = {member_id: name for name, member_id in members.ids().items()}
        for key, theirs in out_of_buckets(buckets).items():
            own = mine.get(key)
            if known.includes(theirs.stamp) or (own and own.data == theirs.data):
                continue
            if theirs.is_gone or (own and own.is_gone):
                notes += _remove(members, key, names.get(key), theirs)
            else:
                notes.append(_settle(members, key, own, theirs, seal.version))
        return notes + _suspend_doubles(members)


def _is_genuine(members: MemberList, seal: Seal, buckets: list[bytes]) -> bool:
    membership = members.membership
    assert membership
    offices = (
        members.store.device_key.public.raw.hex(),
        *membership.former_offices,
        appointed(seal.appointment, membership.site_id, members.recovery_key),
    )
    return seal.office in offices and seal.covers(buckets) and seal.is_signed(membership.site_id)


def _settle(members: MemberList, key: str, own: Listed | None, theirs: Listed, their_version: Version) -> Note:
    is_disputed = own is not None and not their_version.includes(own.stamp)
    if key == RULES:
        rules = Rules.from_bytes(theirs.data)
        if is_disputed:
            members.rules = _both(members.rules, rules).locked_down(None, "the office", members.clock.now())
            return Note(Event.ALARM, detail="the rules were changed both before and after a restore: lockdown")
        members.rules = rules
        note = Note(Event.RULES_CHANGED, detail="as a door had them")
    else:
        member = Member.from_bytes(theirs.data)
        try:
            here = members.get(key)
        except DamagedMemberError:
            here, is_disputed = None, True
        if is_disputed:
            # A door's record names templates that this office does not have.
            return _suspend(members, here or member.without_ecg(), "changed both before and after a restore")
        member = replace(member, handed=here.handed, consent=here.consent) if here else replace(member, handed="")
        member = follow(members, member, {}, None)
        note = Note(Event.ACCESS_CHANGED, member.name, "as a door had them", member_id=key)
    if written := members.shared.get(key):
        # Not a change of this office's own, which a still later list would seem to dispute.
        members.shared.put(key, written._replace(stamp=theirs.stamp))
    return note


def _both(own: Rules, theirs: Rules) -> Rules:
    """This office's rules, and the doors of both. A door that either has removed stays removed."""
    doors = {door.id: door for door in (*theirs.doors, *own.doors)}
    removed = {door.key for door in theirs.doors if door.removed}
    return replace(
        own, doors=tuple(door._replace(removed=door.removed or door.key in removed) for door in doors.values())
    )


def _remove(members: MemberList, key: str, name: str | None, theirs: Listed) -> list[Note]:
    if name:
        members.remove(key, name, by_name_too=False)
    if theirs.data == FORGOTTEN:
        members.mark_forgotten(key)
    elif not members.shared.get(key):
        members.shared.put(key, theirs)
    return [Note(Event.DELETED, name, "as a door had it", member_id=key)] if name else []


def _suspend_doubles(members: MemberList) -> list[Note]:
    """Both offices may have given one name or badge to different people, such as a newcomer who was added again."""
    notes, names, badges = [], set[str](), set[str]()
    for member in sorted(members.everyone().members, key=lambda member: not member.visits):
        if member.name in names or not badges.isdisjoint(member.access.known_badges):
            access = member.access
            for badge in badges.intersection(access.known_badges):
                access = access.without_badge(badge)
            name = f"{member.name[:50]} ({member.id[:6]})" if member.name in names else member.name
            member = replace(member, name=name, access=access)
            notes.append(_suspend(members, member, "shared a name or badge with somebody after a restore"))
        names.add(member.name)
        badges.update(member.access.known_badges)
    if notes:
        members.reindex()
    return notes


def _suspend(members: MemberList, member: Member, why: str) -> Note:
    members.put(replace(member, access=replace(member.access, suspended=True)))
    return Note(Event.ALARM, member.name, f"{why}, and so suspended; check their settings", member_id=member.id)
