"""Writing out all that the key tool needs, for the recovery key's eyes only."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from edge_auth.audit.entry import Entry as LogEntry
from edge_auth.errors import DamagedMemberError, UsageError
from edge_auth.members.member import Member, VisitData
from edge_auth.members.member_list import MemberList
from edge_auth.members.settings import without_used_code
from edge_auth.rotation import envelope
from edge_auth.rotation.estate import estate_of, pack_log
from edge_auth.rotation.payload import Entry, Payload
from edge_auth.store.keypairs import PublicKey


@dataclass(frozen=True)
class Exported:
    """`must_enrol` have an ECG enrolled but no sealed beat set of it; `damaged` were left out altogether."""

    device: str
    people: int
    must_enrol: tuple[str, ...]
    damaged: tuple[str, ...]


def export(members: MemberList, path: Path, log: Iterable[LogEntry] = ()) -> Exported:
    """Only reads the store, so it still works on an SD card that has turned read-only. With `log`, it is a backup."""
    members.require_office("Its export or backup covers this door too.")
    payload, recovery_key, exported = _packed(members, pack_log(log))
    envelope.write(path, envelope.Kind.EXPORT, payload, members.store.device_key, recovery_key)
    return exported


def _packed(members: MemberList, packed_log: str) -> tuple[BytesIO, PublicKey, Exported]:
    device, must_enrol = members.store.device_key.public, []

    def entry_of(member: Member) -> Entry:
        entry = Entry(without_used_code(members, member), _sealed_beats(members, member))
        if not entry.complete:
            must_enrol.append(member.name)
        return entry

    with members.transaction(write=False):
        rules, estate = members.rules.to_bytes().decode(), estate_of(members) | {"log": packed_log}
        recovery_key, revision, now_s = members.recovery_key, members.store.generation, members.clock.now().unix_s
        if recovery_key is None:
            raise UsageError(
                "This store has no recovery key, so it keeps nothing to export. "
                "Run `edge-auth init --reset-recovery`, then enrol people again with --replace."
            )
        intact, damaged = members.everyone()
        in_use = sorted({model for member in intact for model in member.models})
        models = {model: bundle for model in in_use if (bundle := members.model_bytes(model))}
        payload = Payload(device, revision, now_s, (), models, list(damaged), rules=rules, estate=estate)
        packed = payload.packed(map(entry_of, intact))
    return packed, recovery_key, Exported(device.fingerprint, len(intact), tuple(must_enrol), tuple(damaged))


def _sealed_beats(members: MemberList, member: Member) -> dict[str, VisitData]:
    data = {}
    for visit in member.visits:
        if visit.sealed:
            with suppress(DamagedMemberError):
                data[visit.id] = VisitData(sealed_beats=members.sealed_beats(member, visit))
    return data
