"""Writing out all that the key tool needs, for the recovery key's eyes only."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge_auth.audit.entry import Entry as LogEntry
from edge_auth.errors import DamagedMemberError, UsageError
from edge_auth.members import lockout
from edge_auth.members.member import Member, VisitData
from edge_auth.members.member_list import MemberList
from edge_auth.rotation import envelope
from edge_auth.rotation.estate import estate_of, pack_log
from edge_auth.rotation.payload import Entry, Payload


@dataclass(frozen=True)
class Exported:
    """`must_enrol` have an ECG enrolled but no sealed beat set of it; `damaged` were left out altogether."""

    device: str
    people: int
    must_enrol: tuple[str, ...]
    damaged: tuple[str, ...]


def export(members: MemberList, path: Path, log: Iterable[LogEntry] = ()) -> Exported:
    """Only reads the store, so it still works on an SD card that has turned read-only. With `log`, it is a backup."""
    packed_log = pack_log(log)
    with members.transaction(write=False):
        members.require_office("Its export or backup covers this door too.")
        rules, estate = members.rules.to_bytes().decode(), estate_of(members) | {"log": packed_log}
        recovery_key, revision = members.recovery_key, members.store.generation
        if recovery_key is None:
            raise UsageError(
                "This store has no recovery key, so it keeps nothing to export. "
                "Run `edge-auth init --reset-recovery`, then enrol people again with --replace."
            )
        intact, damaged = members.everyone()
        entries = [Entry(_without_used_code(members, member), _sealed_beats(members, member)) for member in intact]
        in_use = sorted({model for member in intact for model in member.models})
        models = {model: bundle for model in in_use if (bundle := members.model_bytes(model))}
    device = members.store.device_key
    now_s = members.clock.now().unix_s
    payload = Payload(device.public, revision, now_s, entries, models, list(damaged), rules=rules, estate=estate)
    envelope.write(path, envelope.Kind.EXPORT, payload.to_bytes(), device, recovery_key)
    must_enrol = tuple(entry.member.name for entry in entries if not entry.complete)
    return Exported(device.public.fingerprint, len(entries), must_enrol, tuple(damaged))


def _without_used_code(members: MemberList, member: Member) -> Member:
    """Counters stay behind, so another device would take it once more."""
    is_used = member.access.one_use and members.counter(lockout.uses(member.id)).failures
    return replace(member, access=replace(member.access, code=None)) if is_used else member


def _sealed_beats(members: MemberList, member: Member) -> dict[str, VisitData]:
    data = {}
    for visit in member.visits:
        if visit.sealed:
            with suppress(DamagedMemberError):
                data[visit.id] = VisitData(sealed_beats=members.sealed_beats(member, visit))
    return data
