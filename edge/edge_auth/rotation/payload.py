"""What is inside an export or an update."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from typing import Any

from edge_auth.members.format_1 import read_person
from edge_auth.members.member import Member, VisitData
from edge_auth.rotation.envelope import Envelope
from edge_auth.store.keypairs import PrivateKey, PublicKey
from edge_auth.store.packing import pack, unpack


@dataclass(frozen=True)
class Entry:
    """`data` is by visit id. An export has no templates, and an update has data only for the visits it re-keyed."""

    member: Member
    data: Mapping[str, VisitData]

    @property
    def complete(self) -> bool:
        """Whether the member can do without the sensor. Learned visits alone are no enrolment."""
        return not self.member.visits or any(visit.id in self.data for visit in self.member.enrolled)

    def to_bytes(self) -> bytes:
        visits = [self.data.get(visit.id, VisitData()) for visit in self.member.visits]
        pairs = (part for visit in visits for part in (visit.template, visit.sealed_beats))
        return pack([self.member.to_bytes(), *pairs, *(visit.handouts for visit in visits)])

    @classmethod
    def from_bytes(cls, packed: bytes, read_member: Callable[[bytes], Member]) -> "Entry":
        parts = unpack(packed)
        member = read_member(next(parts))
        pairs = {visit.id: (next(parts), next(parts)) for visit in member.visits}
        data = {visit_id: VisitData(*pair, next(parts, b"")) for visit_id, pair in pairs.items()}
        return cls(member, {visit_id: visit for visit_id, visit in data.items() if any(visit)})


@dataclass(frozen=True)
class Payload:
    """The members of device `source` at `revision`. `damaged` names those whose records could not be read there."""

    source: PublicKey
    revision: int
    exported_at: float
    entries: Sequence[Entry]
    models: Mapping[str, bytes]
    damaged: Sequence[str]
    # False if only some members were chosen, so that absence says nothing.
    everyone: bool = True
    new_recovery_key: PublicKey | None = None
    # The old recovery key's word for the new one, for the other doors of a site.
    endorsement: dict[str, str] | None = None
    rules: str | None = None
    # In an export, and in an update that restores it: what else a device needs to take the place of the source.
    estate: dict[str, Any] | None = None

    def packed(self, further: Iterable[Entry] = ()) -> BytesIO:
        """`further` entries are packed as they come, and so need not be in memory together."""
        manifest = {
            "source": self.source.raw.hex(),
            "revision": self.revision,
            "exported_at": self.exported_at,
            "models": list(self.models),
            "damaged": list(self.damaged),
            "everyone": self.everyone,
            "new_recovery_key": self.new_recovery_key and self.new_recovery_key.raw.hex(),
            "endorsement": self.endorsement,
            "rules": self.rules,
            "estate": self.estate,
        }
        packed = BytesIO()
        packed.write(pack([json.dumps(manifest).encode(), *self.models.values()]))
        packed.writelines(pack([entry.to_bytes()]) for entry in chain(self.entries, further))
        return packed

    @classmethod
    def unseal(cls, received: Envelope, key: PrivateKey) -> "Payload":
        """Open a file of any released version. They differ only in a member's record."""
        parts = unpack(received.open(key))
        fields = json.loads(next(parts))
        fields["models"] = {model: next(parts) for model in fields["models"]}
        for name in ("source", "new_recovery_key"):
            fields[name] = fields[name] and PublicKey(bytes.fromhex(fields[name]))
        read_member = read_person if received.version == 1 else Member.from_bytes
        return cls(entries=[Entry.from_bytes(part, read_member) for part in parts], **fields)
