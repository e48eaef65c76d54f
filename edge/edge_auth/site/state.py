"""What a door should hold, cut into parts so that a change sends little and a door fetches only what it lacks.

| Part       | Content                                                                       |
|------------|-------------------------------------------------------------------------------|
| The head   | The list's version, and the digest of each bucket under the office's signature |
| `list/N`   | One bucket of the shared list. Every door gets the same records               |
| `keys/TAG` | One member's templates for this door                                          |
| `model/ID` | A model bundle                                                                |

The office makes a Snapshot. A door collects an Arrival, and takes it in one transaction or not at all.
"""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag

from edge_auth.errors import SiteError
from edge_auth.members.following import follow
from edge_auth.members.handouts import door_key, open_handout, split_handouts
from edge_auth.members.member import Member, VisitData
from edge_auth.members.member_list import MemberList, Membership
from edge_auth.members.rules import OFFICE, Door, Rules
from edge_auth.members.shared_list import FORGOTTEN, RULES, Listed, Version
from edge_auth.rotation import estate
from edge_auth.site.messages import Message
from edge_auth.store.keypairs import PublicKey
from edge_auth.store.packing import pack, unpack

BUCKETS = 128
_SETTLED = 200

Records = dict[str, Listed]


class Seal(NamedTuple):
    """An office's word for one whole list. A door keeps it, and so can prove its list to a later office."""

    office: str
    appointment: dict[str, Any] | None
    stamps: list[int]
    digests: dict[str, str]  # of the buckets that are not empty
    signature: str = ""

    @property
    def version(self) -> Version:
        return Version(tuple(self.stamps))

    def text(self, site_id: str) -> bytes:
        return json.dumps(["edge-auth 2 list", site_id, self.stamps, self.digests], sort_keys=True).encode()

    def covers(self, buckets: Iterable[bytes]) -> bool:
        """Whether these are the whole list."""
        return sorted(map(_digest, buckets)) == sorted(self.digests.values())

    def is_signed(self, site_id: str) -> bool:
        return PublicKey(bytes.fromhex(self.office)).has_signed(self.text(site_id), bytes.fromhex(self.signature))


def held_seal(members: MemberList) -> Seal | None:
    """Of the list that a door holds."""
    fields = members.store.setting("seal")
    return Seal(*fields) if fields else None


def bucket_of(site_id: str, key: str) -> str:
    return f"list/{_tag(site_id, key)[0] % BUCKETS}"


def keys_of(site_id: str, member_id: str) -> str:
    return f"keys/{_tag(site_id, member_id)[1:11].hex()}"


def into_buckets(site_id: str, records: Records) -> dict[str, bytes]:
    buckets: dict[str, list[bytes]] = {}
    for key in sorted(records):
        buckets.setdefault(bucket_of(site_id, key), []).extend((key.encode(), records[key].to_bytes()))
    return {name: pack(parts) for name, parts in buckets.items()}


def out_of_buckets(buckets: Iterable[bytes]) -> Records:
    return {key.decode(): Listed.from_bytes(next(parts)) for parts in map(unpack, buckets) for key in parts}


def _digest(bucket: bytes) -> str:
    return hashlib.sha256(bucket).hexdigest()[:32]


class Snapshot:
    """The office's list at one moment. Templates are read only when their part is asked for."""

    def __init__(self, members: MemberList) -> None:
        key = members.store.device_key
        with members.transaction(write=False):
            membership = members.membership
            assert membership
            self.membership, self.rules, self.version = membership, members.rules, members.shared.version
            self.records = members.shared.records()
            self.models = {*members.store.intact_keys("model"), members.default_model().id}
        self._buckets = into_buckets(membership.site_id, self.records)
        digests = {name: _digest(bucket) for name, bucket in self._buckets.items()}
        seal = Seal(key.public.raw.hex(), membership.appointment, list(self.version.stamps), digests)
        self._seal = seal._replace(signature=key.sign(seal.text(membership.site_id)).hex())
        self._owners: dict[str, str] = {}

    def head(self, door: Door) -> dict[str, Any]:
        """A door that was removed learns only that."""
        seal = self._seal._replace(digests={}, signature="") if door.removed else self._seal
        site_id, endorsements = self.membership.site_id, self.membership.endorsements
        return {"site": site_id, "door": door.id, "seal": seal, "models": [*self.models], "endorsements": endorsements}

    def names(self, keys: Iterable[str], models: Iterable[str] = ()) -> list[str]:
        """The parts that hold these records and models."""
        site_id, changed = self.membership.site_id, list(keys)
        owners = {keys_of(site_id, key): key for key in changed if key != RULES}
        self._owners |= owners
        return [*(f"model/{model}" for model in models), *owners, *{bucket_of(site_id, key) for key in changed}]

    def part(self, members: MemberList, name: str, doors: Iterable[Door]) -> Iterator[tuple[Door, bytes | None]]:
        """Its content for each door. None where there is none, or none any longer."""
        kind, _, rest = name.partition("/")
        if kind == "keys":
            if name not in self._owners and len(self._owners) < len(self.records) - 1:
                self.names(self.records)
            return self._keys(members, self.records.get(self._owners.get(name, "")), doors)
        content = zlib.compress(self._buckets[name]) if name in self._buckets else None
        if kind == "model" and rest in self.models:
            content = members.model_bytes(rest) or members.model(rest).to_bytes()
        return ((door, content) for door in doors)

    def _keys(
        self, members: MemberList, record: Listed | None, doors: Iterable[Door]
    ) -> Iterator[tuple[Door, bytes | None]]:
        member = Member.from_bytes(record.data) if record and not record.is_gone else None
        visits = {v.id: split_handouts(members.handouts(member.id, v)) for v in member.visits} if member else {}
        for door in doors:
            to = door_key(door).fingerprint
            own = (part for visit, sealed in visits.items() if to in sealed for part in (visit.encode(), sealed[to]))
            yield door, pack([member.handed.encode(), *own]) if member and member.handed else None


def accept_office(members: MemberList, head: Message) -> Membership:
    """Raises SiteError unless the head is from this door's office, or from one that was appointed after it."""
    membership, seal = members.membership, Seal(*head.fields["seal"])
    if not (membership and membership.office):
        raise SiteError("This device has joined no site. Run `edge-auth site join` with its invitation first.")
    recovery_key = estate.latest_recovery_key(members.recovery_key, head.fields["endorsements"])
    if not head.is_from(membership.office):
        office = estate.appointed(seal.appointment, membership.site_id, recovery_key)
        epoch, earlier = ((each or {"epoch": 0})["epoch"] for each in (seal.appointment, membership.appointment))
        if not (head.is_from(office) and epoch > earlier):
            raise SiteError(
                "That is not from this door's office, nor from a later one that the recovery key appointed."
            )
        members.membership = membership = membership._replace(office=office, appointment=seal.appointment)
    if recovery_key != members.recovery_key:
        members.recovery_key = recovery_key
    return membership


class Arrival:
    """One version of the list, on its way into a door. Offer it the parts that are `wanted`, until there are none.

    `parts` may hold some from before, and gets those that are offered. With `in_full`, nothing that the door holds is
    relied on. Raises SiteError for a head that the door must not take.
    """

    def __init__(self, members: MemberList, head: Message, parts: dict[str, bytes], *, in_full: bool = False) -> None:
        self._membership = accept_office(members, head)._replace(door_id=head.fields["door"])
        self._seal, self._held = Seal(*head.fields["seal"]), held_seal(members)
        if self._held and not self._seal.version.includes(self._held.version.stamp):
            raise SiteError(
                "This door has changes which that list lacks, so it may lack a revocation. Make a new file. If the "
                "office was restored from a backup, first take it this door's `edge-auth site report`."
            )
        self._models = set(head.fields["models"])
        self._parts = parts
        self._in_full = in_full or self._held is None or not self._seal.digests
        held = self._held.digests if self._held and not self._in_full else {}
        self._buckets = {
            name for name in {*held, *self._seal.digests} if held.get(name) != self._seal.digests.get(name)
        }
        self._changed: Records | None = None
        self._absent: set[str] = set()
        self._members: list[Member] = []
        self._held_count = 0
        self.lacks_templates = False  # whether it has left a member without their ECG here
        # How each part that is needed must begin, or for a bucket its digest.
        self._needed = {name: self._seal.digests[name] for name in self._buckets & self._seal.digests.keys()}
        self.wanted = {name for name in self._needed if not self._fits(name)}

    @property
    def is_news(self) -> bool:
        return self._in_full or self._seal != self._held

    def offer(self, name: str, content: bytes) -> None:
        if name in self.wanted:
            self._parts[name] = content
            if self._fits(name):
                self.wanted.remove(name)

    def plan(self, members: MemberList) -> None:
        """Once the buckets are there, want the templates and models that they call for."""
        if self.wanted or self._changed is not None:
            return
        site_id = self._membership.site_id
        arrived = out_of_buckets(zlib.decompress(self._parts[name]) for name in self._needed)
        with members.transaction(write=False):
            mine = members.shared.records()
            self._held_count = len(mine)
            self._changed = {key: each for key, each in arrived.items() if self._in_full or mine.get(key) != each}
            others = {*mine, *(members.ids().values() if self._in_full else ())} - arrived.keys()
            self._absent = {key for key in others if self._in_full or bucket_of(site_id, key) in self._buckets}
            listed = (each for key, each in self._changed.items() if key != RULES and not each.is_gone)
            self._members = [Member.from_bytes(each.data) for each in listed]
            for member in self._members:
                earlier = None if self._in_full else mine.get(member.id)
                handed = Member.from_bytes(earlier.data).handed if earlier and not earlier.is_gone else ""
                if member.handed not in ("", handed):
                    self._needed[keys_of(site_id, member.id)] = member.handed
            self._models &= {model for member in self._members for model in member.models}
            self._needed |= {f"model/{model}": "" for model in self._models if not members.has_model(model)}
        self.wanted = {name for name in self._needed if not self._fits(name)}

    def take(self, members: MemberList) -> list[str]:
        """Once nothing is wanted after `plan`. Returns the names of members who are to be forgotten."""
        assert self._changed is not None and not self.wanted
        with members.transaction():
            if held_seal(members) != self._held or (members.membership or self._membership).office != self._seal.office:
                raise SiteError("Another list arrived at the same time. Try again.")
            members.membership = self._membership
            for model in self._models:
                members.put_model(model, self._parts.get(f"model/{model}") or members.model(model).to_bytes())
            forgotten = self._remove(members, self._changed)
            if RULES in self._changed or RULES in self._absent:
                members.rules = (
                    Rules.from_bytes(self._changed[RULES].data) if RULES in self._changed else Rules(doors=())
                )
            fresh = [self._follow(members, member) for member in self._members]
            for key in (*self._changed, *self._absent):
                members.shared.put(key, self._changed.get(key))
            members.store.put_setting("seal", self._seal)
            # It reads every template, and in a large site one more member changes nothing.
            if any(fresh) and self._held_count < _SETTLED * sum(fresh):
                from edge_auth.members.likeness import note_heights  # late, so that `status` needs no NumPy

                note_heights(members)
            if self._in_full or len(members.store.intact_keys("model")) > 1:
                members.erase_unused_models()
        return forgotten

    def _remove(self, members: MemberList, changed: Mapping[str, Listed]) -> list[str]:
        gone = self._absent | {key for key, record in changed.items() if record.is_gone}
        names = {its_id: name for name, its_id in members.ids().items() if its_id in gone} if gone else {}
        for member_id, name in names.items():
            members.remove(member_id, name, by_name_too=False)
        forgotten = [key for key, record in changed.items() if record.data == FORGOTTEN]
        for member_id in forgotten:
            members.mark_forgotten(member_id)
        return [names[key] for key in forgotten if key in names]

    def _follow(self, members: MemberList, member: Member) -> bool:
        fresh = {}
        if (name := keys_of(self._membership.site_id, member.id)) in self._needed:
            _, *parts = unpack(self._parts[name])
            for visit_id, sealed in zip(map(bytes.decode, parts[::2]), parts[1::2], strict=True):
                # One bad template must not hold up everybody's revocations.
                with suppress(InvalidTag):
                    fresh[visit_id] = VisitData(open_handout(sealed, member.id, visit_id, members.store.device_key))
        self.lacks_templates |= bool(member.visits) > bool(follow(members, member, fresh, OFFICE).visits)
        return bool(fresh)

    def _fits(self, name: str) -> bool:
        if (content := self._parts.get(name)) is None:
            return False
        if name.startswith("list/"):
            return _digest(zlib.decompress(content)) == self._needed[name]
        return name.startswith("model/") or next(unpack(content)).decode() == self._needed[name]


def _tag(site_id: str, key: str) -> bytes:
    """The site's id is secret from the broker, which so cannot find a member by a guessed id."""
    return hashlib.sha256(f"{site_id} {key}".encode()).digest()
