"""What a door tells its office: which list it holds, how it is, and its log.

The office remembers the last entry that it has from each door, its *cursor*, and the door goes on from there. If the
door no longer has that very entry, as when its card was restored, it starts from its oldest. Each entry has a random
id, by which the office takes it only once. So neither end can lose or double one, whichever of them went back in time.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, get_type_hints

from edge_auth.audit import erasure
from edge_auth.audit.entry import Entry
from edge_auth.audit.log import MAX_DETAIL_LENGTH, AuditLog
from edge_auth.device import Device
from edge_auth.errors import AuditError, DamagedMemberError
from edge_auth.members import lockout
from edge_auth.members.handouts import door_key
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import Door, Mode
from edge_auth.results import Reason
from edge_auth.site.state import held_seal

_MOST_LISTED = 100
_ENTRY_TYPES = get_type_hints(Entry)

Cursor = Sequence[Any]  # the number and the uid of an entry in the door's log


@dataclass(frozen=True)
class Condition:
    """How a door is. `state` is `lease.door_state`, and `blocked` has the keys of counters that need an unblock."""

    stamp: int = 0
    state: dict[str, Any] | None = None
    clock_trusted: bool = True
    blocked: list[str] = field(default_factory=list)
    without_ecg: int = 0  # members who have an ECG at the office, but no template here
    locked_down_by: str | None = None  # at the door itself
    is_stale: bool = False
    suspended: list[str] = field(default_factory=list)  # the ids of those whom the door itself has suspended

    @classmethod
    def received(cls, fields: Mapping[str, Any]) -> "Condition":
        """Forced into shape, since a stolen door can send anything."""
        state = fields["state"] and {
            **{key: _flag(fields["state"][key]) for key in ("released", "is_open", "alarm", "sensor_ok")},
            "faults": [_text(fault) for fault in fields["state"]["faults"][:_MOST_LISTED]],
        }
        return cls(
            int(fields["stamp"]),
            state or None,
            bool(fields["clock_trusted"]),
            [_text(key) for key in fields["blocked"][:_MOST_LISTED]],
            int(fields["without_ecg"]),
            _text(fields["locked_down_by"] or "") or None,
            bool(fields["is_stale"]),
            [_text(member_id) for member_id in fields.get("suspended", [])[:_MOST_LISTED]],
        )


def condition_of(members: MemberList, without_ecg: int = 0) -> Condition:
    """Of this device's own door, without its live state."""
    now = members.clock.now()
    with members.transaction(write=False):
        seal, door = held_seal(members), members.door_rules(now)
        blocked = [key for key, counter in members.counters().items() if counter.failures >= lockout.ALARM_AT]
        by = members.store.setting("lockdown_by") if door.regime.mode is Mode.LOCKDOWN else None
        suspended = members.suspended_here()[:_MOST_LISTED]
    stamp, blocked = seal.version.stamp if seal else 0, sorted(blocked)[:_MOST_LISTED]
    return Condition(stamp, None, now.trusted, blocked, without_ecg, by, door.is_stale, suspended)


def count_without_ecg(members: MemberList) -> int:
    with members.transaction(write=False):
        have = {member_id for member_id, _ in members.intact_templates()}
        return sum(each.has_ecg and key not in have for key, each in members.shared.records().items())


def entries_after(log: AuditLog, cursor: Cursor | None, most: int | None = None) -> list[Entry]:
    """On a door: what the office lacks. A log that cannot be read must not keep it from hearing of the door."""
    try:
        last = next(log.oldest_first(cursor[0] - 1), None) if cursor else None
        after = last.number if last and cursor and [last.number, last.uid] == list(cursor) else 0
        return list(islice(log.oldest_first(after), most))
    except AuditError:
        return []


class Contacts:
    """What the office has heard from each door, by its key's fingerprint. It is kept in the log's file."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._unsaved: dict[str, Any] = {}

    def last(self, door: Door) -> tuple[float | None, Condition]:
        """When the door was last heard, and how it was."""
        key = f"contact {door_key(door).fingerprint}"
        unix_s, fields = self._unsaved.get(key) or self._device.log().kept(key, (None, {}))
        return unix_s, Condition(**fields)

    def cursor(self, door: Door) -> Cursor | None:
        cursor: Cursor | None = self._device.log().kept(f"cursor {door_key(door).fingerprint}")
        return cursor

    def receive(self, door: Door, condition: Condition, entries: Sequence[Mapping[str, Any]]) -> int:
        """Take a report that is known to be fresh. Returns how many of its entries were new."""
        is_news, fingerprint = self.last(door)[1] != condition, door_key(door).fingerprint
        self._unsaved[f"contact {fingerprint}"] = (time.time(), vars(condition))
        if not entries:
            if is_news:
                self.save()
            return 0
        with self._device.members() as members:
            forgotten, doors = members.forgotten(), len(members.rules.active_doors)
            read = [_entry(fields, door) for fields in entries]
            shown = [erasure.anonymous(entry) if entry.member_id in forgotten else entry for entry in read]
            cursor = {f"cursor {fingerprint}": (read[-1].number, read[-1].uid), "doors": doors}
            added = self._device.log().receive(shown, self._unsaved | cursor)
            self._unsaved = {}
            for entry in added:
                if entry.reason_code == Reason.RIGHT_CODE:
                    _withdraw_used_code(members, entry.member_id, door)
        return len(added)

    def save(self) -> None:
        """A report that says nothing new is not written at once, to spare the card."""
        if self._unsaved:
            self._device.log().keep(self._unsaved)
            self._unsaved = {}


def _withdraw_used_code(members: MemberList, member_id: str, door: Door) -> None:
    """The door refuses it by itself, but a new card for that door would not."""
    with members.transaction(), suppress(DamagedMemberError):
        if (visitor := members.get(member_id)) and visitor.access.one_use and door.id in visitor.access.doors:
            members.put(replace(visitor, access=replace(visitor.access, code=None)))


def _entry(fields: Mapping[str, Any], door: Door) -> Entry:
    known = {key: value for key, value in fields.items() if key in _ENTRY_TYPES}
    if not all(isinstance(value, _ENTRY_TYPES[key]) for key, value in known.items()):
        raise TypeError("not an entry")
    entry = Entry(**{key: _text(value) if isinstance(value, str) else value for key, value in known.items()})  # type: ignore[arg-type]
    quality = None if entry.quality is None else min(max(entry.quality, 0), 100)
    return replace(entry, unix_s=min(max(entry.unix_s, 0), 2**33), door=door.name, quality=quality)


def _text(value: object) -> str:
    return str(value)[:MAX_DETAIL_LENGTH].encode(errors="replace").decode()


def _flag(value: object) -> bool | None:
    return None if value is None else bool(value)
