"""What is inside an export or a rotation bundle."""

import json
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from edge_auth.store.keypairs import PublicKey
from edge_auth.store.person import Person, VisitData

LENGTH = struct.Struct(">I")
NOTHING = VisitData(b"", b"")


@dataclass(frozen=True)
class Entry:
    """`data` is by visit id. An export has no templates, and a rotation has data only for the visits it re-keyed."""

    person: Person
    data: Mapping[str, VisitData]

    @property
    def complete(self) -> bool:
        """Whether the person can do without the sensor. Learned visits alone are no enrolment."""
        return not self.person.visits or any(visit.id in self.data for visit in self.person.supervised)

    def to_bytes(self) -> bytes:
        visits = [self.data.get(visit.id, NOTHING) for visit in self.person.visits]
        return _pack([self.person.to_bytes(), *chain(*((data.template, data.sealed_sample) for data in visits))])

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Entry":
        parts = _unpack(packed)
        person = Person.from_bytes(next(parts))
        data = {visit.id: VisitData(next(parts), next(parts)) for visit in person.visits}
        return cls(person, {visit_id: visit for visit_id, visit in data.items() if visit != NOTHING})


@dataclass(frozen=True)
class Parcel:
    """The people of device `source` at `revision`. `damaged` names those whose records could not be read there."""

    source: PublicKey
    revision: int
    exported_at: float
    entries: Sequence[Entry]
    models: Mapping[str, bytes]
    damaged: Sequence[str]
    # False if only some people were chosen, so that absence says nothing.
    everyone: bool = True
    new_recovery_key: PublicKey | None = None

    def to_bytes(self) -> bytes:
        manifest = {
            "source": self.source.raw.hex(),
            "revision": self.revision,
            "exported_at": self.exported_at,
            "models": list(self.models),
            "damaged": list(self.damaged),
            "everyone": self.everyone,
            "new_recovery_key": self.new_recovery_key and self.new_recovery_key.raw.hex(),
        }
        return _pack(chain([json.dumps(manifest).encode()], self.models.values(), map(Entry.to_bytes, self.entries)))

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Parcel":
        parts = _unpack(packed)
        fields = json.loads(next(parts))
        fields["models"] = {model: next(parts) for model in fields["models"]}
        for key in ("source", "new_recovery_key"):
            fields[key] = fields[key] and PublicKey(bytes.fromhex(fields[key]))
        return cls(entries=[Entry.from_bytes(part) for part in parts], **fields)


def _pack(parts: Iterable[bytes]) -> bytes:
    return b"".join(piece for part in parts for piece in (LENGTH.pack(len(part)), part))


def _unpack(packed: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(packed):
        start = end + LENGTH.size
        end = start + LENGTH.unpack_from(packed, end)[0]
        yield packed[start:end]
