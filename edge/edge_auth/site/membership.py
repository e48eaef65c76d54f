"""Doors joining and leaving a site, and its state and reports as files."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge_auth.audit.entry import Event, Note
from edge_auth.device import Device
from edge_auth.errors import SiteError, UsageError
from edge_auth.members.changes import visible_name
from edge_auth.members.handouts import door_key
from edge_auth.members.member import new_id
from edge_auth.members.member_list import MemberList, Membership
from edge_auth.members.rules import Door
from edge_auth.results import Taken
from edge_auth.site import messages, succession
from edge_auth.site.messages import Message, Peer
from edge_auth.site.reports import Condition, Contacts, condition_of, count_without_ecg, entries_after
from edge_auth.site.state import Arrival, Seal, Snapshot, accept_office, out_of_buckets
from edge_auth.store.keypairs import PublicKey
from edge_auth.store.packing import unpack

MAX_DOORS = 64


def free_door_name(members: MemberList, text: str, own: Door | None = None) -> str:
    name = visible_name(text)
    if "," in name or ";" in name or name.casefold() == "all":
        raise UsageError(f"{name!r} cannot be a door's name. Use a word such as workshop, with no comma or semicolon.")
    if any(door.name.casefold() == name.casefold() and door != own for door in members.rules.doors):
        raise UsageError(f"There is already a door {name}. Choose another name, or remove that door first.")
    return name


def add_door(members: MemberList, name: str, key: PublicKey) -> Door:
    """The first one makes this device an office. A door that takes a removed one's name gets its rules too."""
    with members.transaction():
        members.require_office()
        rules = members.rules
        if key == members.store.device_key.public:
            raise UsageError("That is this device's own key. Give the device.pub from the store of the new door.")
        if twin := next((door for door in rules.remote_doors if door_key(door) == key), None):
            if twin.name.casefold() == visible_name(name).casefold():
                return twin
            raise UsageError(f"That device is the door {twin.name} already. Give the new door's device.pub.")
        if len(rules.active_doors) >= MAX_DOORS:
            raise UsageError(f"A site has at most {MAX_DOORS} doors. Remove one first.")
        folded = visible_name(name).casefold()
        earlier = next((door for door in rules.doors if door.removed and door.name.casefold() == folded), None)
        door = (earlier or Door(new_id()[:8], free_door_name(members, name)))._replace(key=key.raw.hex(), removed=False)
        # Under its old name, the same device must not go on being told that it was removed.
        others = (each._replace(key="") if each.key == door.key else each for each in rules.doors if each != earlier)
        if not members.membership:
            members.membership = Membership(new_id())
            members.share_all()
            for member_id in members.forgotten():
                members.mark_forgotten(member_id)
        members.rules = replace(rules, doors=(*others, door))
    return door


def write_state(members: MemberList, door: Door, path: Path, broker: dict[str, Any] | None) -> int:
    """All that a door should hold. It serves as an invitation too, and tells the door of the `broker`.

    Returns how many members have an ECG, but no template for this door.
    """
    with members.transaction(write=False):
        snapshot, recovery_key = Snapshot(members), members.recovery_key
        names = snapshot.names(snapshot.records, snapshot.models)
        parts = {name: content for name in names for _, content in snapshot.part(members, name, [door]) if content}
    fields = snapshot.head(door) | {
        "parts": list(parts),
        "made": members.clock.now(),
        "broker": broker,
        "recovery_key": recovery_key and recovery_key.raw.hex(),
    }
    Peer(members.store.device_key, door_key(door)).write(path, "head", fields, parts.values())
    with_templates = sum(len(list(unpack(part))) > 1 for name, part in parts.items() if name.startswith("keys/"))
    return sum(record.has_ecg for record in snapshot.records.values()) - with_templates


def join(device: Device, path: Path, *, replace_members: bool) -> Taken:
    """Obey the office that made this file. Whoever runs this vouches for it."""
    with device.members() as members, members.transaction():
        head = _read(members, path, "head")
        seal, earlier = Seal(*head.fields["seal"]), members.membership
        if not (seal.digests and head.is_from(seal.office)):
            raise SiteError(f"{path} is no invitation. Make one on the office with `edge-auth site add-door`.")
        if not replace_members:
            _require_nothing_lost(members, head, seal)
        if not (earlier and earlier.office == seal.office) or replace_members:
            members.store.put_setting("seal", None)
        members.membership = Membership(head.fields["site"], head.fields["door"], seal.office, seal.appointment)
        recovery_key = head.fields["recovery_key"]
        members.recovery_key = recovery_key and PublicKey(bytes.fromhex(recovery_key))
        members.store.put_setting("broker", head.fields["broker"])
        taken, forgotten = _take(members, head)
    device.erase_forgotten(forgotten)
    device.note(Note(Event.SITE_CHANGED, detail=f"joined as {taken.door}"))
    return taken


def apply_file(device: Device, path: Path) -> Taken:
    """At a door, the office's list. At the office, a door's report."""
    with device.members() as members:
        if members.has_doors:
            return _take_report(device, members, path)
        head = _read(members, path, "head")
        accept_office(members, head)  # stands even if the list is refused, so that the report goes to the new office
        with members.transaction():
            if head.fields["broker"] and not members.store.setting("broker"):
                members.store.put_setting("broker", head.fields["broker"])
            taken, forgotten = _take(members, head)
    device.erase_forgotten(forgotten)
    device.note(Note(Event.APPLIED, detail=f"the office's list; people: {taken.people}"))
    return taken


def write_report(device: Device, path: Path) -> int:
    """A door's whole log and list, since it cannot know what the office has. Returns the number of entries."""
    with device.members() as members:
        if not (membership := members.membership) or not membership.office:
            raise UsageError("Only a door that has joined a site makes a report. See `edge-auth site --help`.")
        condition, (seal, buckets) = condition_of(members, count_without_ecg(members)), succession.own_list(members)
        peer = Peer(members.store.device_key, PublicKey(bytes.fromhex(membership.office)))
    entries = [vars(entry) for entry in entries_after(device.log(), None)]
    peer.write(path, "report", {"condition": vars(condition), "entries": entries, "seal": seal}, buckets)
    return len(entries)


def _read(members: MemberList, path: Path, type: str) -> Message:
    message = messages.read(path, members.store.device_key)
    if message.type != type:
        raise SiteError(f"{path} is meant for {'a door' if type == 'report' else 'the office'}. Apply it there.")
    return message


def _require_nothing_lost(members: MemberList, head: Message, seal: Seal) -> None:
    if (earlier := members.membership) and earlier.office != seal.office:
        role = "has joined another office" if earlier.office else "is itself the office of a site"
        raise SiteError(f"This device {role}. If it is to obey this invitation instead, add --replace.")
    if earlier or not (ids := members.ids()):
        return
    parts = _parts(head)
    listed = out_of_buckets(zlib.decompress(parts[name]) for name in seal.digests)
    if own := sorted(name for name, its_id in ids.items() if its_id not in listed):
        raise SiteError(
            f"The office does not have {len(own)} of this device's members, such as {', '.join(own[:5])}. Joining "
            "would erase them. Enrol them on the office first, or add --replace."
        )


def _parts(head: Message) -> dict[str, bytes]:
    return dict(zip(head.fields["parts"], head.parts, strict=True))


def _take(members: MemberList, head: Message) -> tuple[Taken, list[str]]:
    arrival = Arrival(members, head, _parts(head), in_full=True)
    arrival.plan(members)
    forgotten = arrival.take(members)
    members.store.put_setting("news", head.fields["made"])
    name = members.rules.door_name(head.fields["door"])
    return Taken(name, len(members.ids()), count_without_ecg(members)), forgotten


def _take_report(device: Device, members: MemberList, path: Path) -> Taken:
    report = _read(members, path, "report")
    if not (door := next((door for door in members.rules.remote_doors if report.is_from(door.key)), None)):
        raise SiteError(f"{path} is not from a door of this site. See `edge-auth site doors`.")
    try:
        condition = Condition.received(report.fields["condition"])
        notes = succession.catch_up(members, Seal(*report.fields["seal"]), report.parts)
        added = Contacts(device).receive(door, condition, report.fields["entries"])
    except messages.NONSENSE as error:
        raise SiteError(f"{path} is from the door {door.name}, but is no report. Make a new one.") from error
    device.note(*notes)
    device.erase_forgotten()
    return Taken(door.name, len(members.ids()), condition.without_ecg, log_entries=added)
