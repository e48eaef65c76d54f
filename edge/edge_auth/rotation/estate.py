"""What a new device inherits when a backup is restored, and the recovery key's word that makes the doors obey it."""

import json
import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from typing import Any

from edge_auth.audit.entry import Entry
from edge_auth.audit.log import AuditLog
from edge_auth.members.member_list import MemberList, Membership
from edge_auth.members.shared_list import Listed, Version
from edge_auth.store.keypairs import PrivateKey, PublicKey


def estate_of(members: MemberList) -> dict[str, Any]:
    """All that an export has beside members, rules and the log."""
    listed = members.shared.records()
    return {
        "forgotten": sorted(members.forgotten()),
        "broker": members.store.setting("broker"),
        "membership": members.membership and members.membership._asdict(),
        "version": members.shared.version.stamps,
        "stamps": {key: record.stamp for key, record in listed.items()},
        "gone": {key: record.data.decode() for key, record in listed.items() if record.is_gone},
    }


def pack_log(entries: Iterable[Entry]) -> str:
    """Lines of JSON, compressed as they come, so that a backup never holds the whole log in memory."""
    packer = zlib.compressobj()
    packed = b"".join(packer.compress(f"{json.dumps(vars(entry))}\n".encode()) for entry in entries)
    return b64encode(packed + packer.flush()).decode()


def bequeath(estate: Mapping[str, Any], recovery_key: PrivateKey, heir: PublicKey) -> dict[str, Any]:
    """On the key tool: appoint `heir` as the office. Of two appointments, a door obeys the one of the higher epoch."""
    if not (membership := estate.get("membership")):
        return dict(estate)
    epoch = max(int(time.time()), (membership["appointment"] or {"epoch": 0})["epoch"] + 1)
    signature = recovery_key.sign(_appointing(membership["site_id"], heir.raw.hex(), epoch))
    appointment = {"office": heir.raw.hex(), "epoch": epoch, "signature": signature.hex()}
    return {**estate, "membership": membership | {"appointment": appointment}}


def inherit(members: MemberList, estate: Mapping[str, Any], source: PublicKey, log: AuditLog | None) -> None:
    """On the new device, once it has the members and the rules."""
    for member_id in estate.get("forgotten", ()):
        members.mark_forgotten(member_id)
    if estate.get("membership"):
        membership = Membership(**estate["membership"])
        members.membership = membership._replace(former_offices=[*membership.former_offices, source.raw.hex()])
        members.store.put_setting("broker", estate["broker"])
        members.shared.version = version = Version(tuple(estate["version"])).advanced(new_era=True)
        records = members.as_listed() | {key: data.encode() for key, data in estate["gone"].items()}
        # New keys are no change of access. With their old stamps, a door's later list can still overrule these.
        for key, data in records.items():
            members.shared.put(key, Listed(estate["stamps"].get(key, version.stamp), data))
    if log and "log" in estate:
        lines = zlib.decompress(b64decode(estate["log"])).splitlines()
        log.receive([Entry(**json.loads(line)) for line in lines], {"doors": len(members.rules.active_doors)})


def appointed(appointment: Mapping[str, Any] | None, site_id: str, recovery_key: PublicKey | None) -> str | None:
    """The public key, in hex, of the office that this recovery key has appointed."""
    if not (appointment and recovery_key):
        return None
    text = _appointing(site_id, appointment["office"], appointment["epoch"])
    return appointment["office"] if recovery_key.has_signed(text, bytes.fromhex(appointment["signature"])) else None


def endorse(old: PrivateKey, new: PublicKey) -> dict[str, str]:
    return {"key": new.raw.hex(), "signature": old.sign(_endorsing(new.raw.hex())).hex()}


def latest_recovery_key(key: PublicKey | None, endorsements: Iterable[Mapping[str, str]]) -> PublicKey | None:
    """Follow the handovers from `key`. An office alone cannot change it, or a stolen one could never be replaced."""
    for each in endorsements:
        if key and key.has_signed(_endorsing(each["key"]), bytes.fromhex(each["signature"])):
            key = PublicKey(bytes.fromhex(each["key"]))
    return key


def _appointing(site_id: str, office: str, epoch: int) -> bytes:
    return f"edge-auth 2 appointment {site_id} {office} {epoch}".encode()


def _endorsing(key: str) -> bytes:
    return f"edge-auth 2 next recovery key {key}".encode()
