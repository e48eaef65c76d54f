"""A member's access as a keeper sets it: each setting is read, checked against the other members, and applied."""

import os
import secrets
from collections.abc import Callable, Iterable, Sized
from dataclasses import replace
from datetime import date
from typing import Any, TypedDict

from edge_auth.errors import SettingError, UsageError
from edge_auth.members import lockout
from edge_auth.members.credentials import CODE_DIGITS, clean_group, code_hash, new_pin_verifier, normalise_badge
from edge_auth.members.member import Access, Member
from edge_auth.members.member_list import MemberList
from edge_auth.members.schedule import Schedule, first_moment, last_moment

MAX_BADGES = 10  # lost ones too
MAX_GROUPS = 50
# With the lockout's 20 tries, guessing then finds one of them about once in 45,000 times.
MAX_CODES = 100

Badge = str | int


class AccessChanges(TypedDict, total=False):
    """What is left out stays as it is, and None removes. `badge`, `badges`, `groups` and `doors` replace all."""

    badge: Badge | None
    badges: Iterable[Badge] | None
    add_badge: Badge
    remove_badge: Badge
    lost_badge: Badge
    groups: Iterable[str] | None
    add_group: str | Iterable[str]
    remove_group: str | Iterable[str]
    doors: Iterable[str] | None
    schedule: str | None
    starts: date | str | None
    expires: date | str | None
    suspended: bool
    pin: str | None
    code: None


def changed(members: MemberList, member: Member, changes: AccessChanges) -> Member:
    """The member with all these changes. It writes nothing, and raises UsageError for any that cannot be made."""
    given: dict[str, Any] = dict(changes)
    if unknown := given.keys() - AccessChanges.__annotations__.keys():
        raise UsageError(f"There is no setting {min(unknown)}. Use {', '.join(AccessChanges.__annotations__)}.")
    if "doors" in given:
        member = without_used_code(members, member)
    access = _with_limits(members, _with_groups(_with_badges(members, member, given), given), given)
    if "suspended" in given:
        if isinstance(suspended := given["suspended"], Sized):  # text such as "no" would be true
            raise UsageError(f"suspended is True or False, not {suspended!r}.")
        listed = members.shared.get(member.id) if members.has_joined and not suspended else None
        if listed and Member.from_bytes(listed.data).access.suspended:
            members.require_office(f"It has suspended {member.name}, so resume them there first.")
        access, member = replace(access, suspended=bool(suspended)), replace(member, suspended_by=None)
    if "pin" in given:
        pin = given["pin"]
        access = replace(access, pin_verifier=None if pin is None else new_pin_verifier(pin))
        # At a keypad, a member's number or a visitor's code names them, and is never tried as a PIN.
        if pin and (members.badge_holder(normalise_badge(pin)) or members.by_code(pin)):
            raise UsageError("That PIN is the number of a badge, or a visitor's code. Choose another.")
    if "code" in given:
        if given["code"] is not None:
            raise UsageError("A code cannot be chosen. `edge-auth visitor` makes one, and None withdraws it.")
        access = replace(access, code=None, one_use=False)
    if (access.expires or "") > (member.access.expires or ""):
        # A guest who joins must not keep a year of entry with no badge and no ECG, nor an old code come back to life.
        access = replace(access, code=None, one_use=False)
    if access.one_use and access.code and len(access.doors) != 1 and members.has_doors:
        raise SettingError(
            "doors", "A code for one use is for one door, since doors decide without asking each other. Choose one."
        )
    if access.code and not access.expires:
        raise SettingError("expires", "A visitor's code needs an end. Give one, or withdraw the code.")
    withdrawn = {*member.withdrawn_here, *member.access.badges} - {*access.badges} if member.copied_from else ()
    return replace(member.with_access(access), withdrawn_here=tuple(sorted(withdrawn)))


def with_new_code(members: MemberList, member: Member, one_use: bool) -> tuple[Member, str]:
    """The member with a random code, and that code, which is not kept."""
    wall_time = members.clock.wall_time(members.clock.now())
    if sum(not each.access.has_expired(wall_time) and each.id != member.id for each in members.visitors()) >= MAX_CODES:
        raise UsageError(f"{MAX_CODES} visitors have a code, and more would be too easy to guess. Withdraw one first.")
    if not members.rules.code_salt:
        members.rules = replace(members.rules, code_salt=os.urandom(16).hex())
    lowest = 10 ** (CODE_DIGITS - 1)
    while members.badge_holder(code := str(lowest + secrets.randbelow(9 * lowest))) or members.by_code(code):
        pass
    access = replace(member.access, code=code_hash(code, members.rules.code_salt), one_use=one_use)
    return replace(member, access=access), code


def without_used_code(members: MemberList, member: Member) -> Member:
    """Only this door's counter knows of the use, so another door or device would take the code once more."""
    is_used = member.access.one_use and members.counter(lockout.uses(member.id)).failures
    return replace(member, access=replace(member.access, code=None)) if is_used else member


def _with_badges(members: MemberList, member: Member, given: dict[str, Any]) -> Access:
    access, wanted = member.access, []
    if "badge" in given or "badges" in given:
        one = [] if given.get("badge") is None else [normalise_badge(given["badge"])]
        access, wanted = replace(access, badges=()), one + _each(given.get("badges"), normalise_badge)
    for badge in (*wanted, *_each(given.get("add_badge"), normalise_badge)):
        if (holder := members.badge_holder(badge)) and holder != member.id:
            owner = members.name_of(holder)
            raise SettingError("badge", f"Badge {badge} belongs to {owner}. Take it from them first, or use another.")
        if badge in access.lost_badges and badge in wanted:
            raise UsageError(f"Badge {badge} was reported lost. If it was found, give it back with --add-badge.")
        if badge not in access.badges:
            access = replace(access.without_badge(badge), badges=(*access.badges, badge))
    for key, change in (("remove_badge", Access.without_badge), ("lost_badge", Access.with_lost_badge)):
        for badge in _each(given.get(key), normalise_badge):
            if badge not in (*access.known_badges, *member.access.badges):
                raise UsageError(f"{member.name} has no badge {badge}. Theirs: {', '.join(access.badges) or 'none'}.")
            access = change(access, badge)
    if len(access.known_badges) > MAX_BADGES:
        raise UsageError(f"A member has at most {MAX_BADGES} badges, lost ones included. Remove one first.")
    return access


def _with_groups(access: Access, given: dict[str, Any]) -> Access:
    groups = set(_each(given["groups"], clean_group) if "groups" in given else access.groups)
    groups |= set(_each(given.get("add_group"), clean_group))
    groups -= set(_each(given.get("remove_group"), clean_group))
    if len(groups) > MAX_GROUPS:
        raise UsageError(f"A member is in at most {MAX_GROUPS} groups. Take them out of one first.")
    return replace(access, groups=tuple(sorted(groups)))


def _with_limits(members: MemberList, access: Access, given: dict[str, Any]) -> Access:
    if "doors" in given:
        rules = members.rules
        own = {rules.door_name(door_id): door_id for door_id in access.doors}  # which may have been removed since
        ids = _each(given["doors"], lambda name: own.get(str(name)) or rules.door_named(name).id)
        access = replace(access, doors=tuple(ids))
    if "schedule" in given:
        hours = given["schedule"]
        access = replace(access, schedule=None if hours is None else Schedule.parse(hours).text)
    if "starts" in given:
        start = given["starts"]
        access = replace(access, starts=None if start is None else first_moment(start).isoformat(timespec="seconds"))
    if "expires" in given:
        end = given["expires"]
        access = replace(access, expires=None if end is None else last_moment(end).isoformat(timespec="seconds"))
    if given.keys() & {"starts", "expires"} and access.starts and access.expires and access.expires < access.starts:
        raise SettingError(
            "expires", f"The end, {access.expires}, lies before the start, {access.starts}. Change one of them."
        )
    return access


def _each(value: Any, read: Callable[[Any], str]) -> list[str]:
    """None, one value or several, each read and without repeats."""
    is_one = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    return list(dict.fromkeys(map(read, [] if value is None else [value] if is_one else value)))
