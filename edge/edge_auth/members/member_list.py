"""The member list, as records of the store.

| Kind        | Key                      | Value                                                       |
|-------------|--------------------------|-------------------------------------------------------------|
| `member`    | Member id                | The Member                                                  |
| `name`      | The name as it is seen   | The id of each exact name; only format 1 allowed several    |
| `badge`     | The badge, lost or not   | Its holder's id                                             |
| `code`      | The hash of a code       | Its visitor's id                                            |
| `template`  | Member id / visit id     | The template                                                |
| `beats`     | Member id / visit id     | The sealed beat set                                         |
| `handouts`  | Member id / visit id     | The other doors' templates, each sealed to its door         |
| `counter`   | See `lockout`            | The Counter                                                 |
| `model`     | Model id                 | The bundle, so that a release with another locks nobody out |
| `deleted`   | Keyed hash of id or name | Nothing; it keeps an update from bringing the member back   |
| `forgotten` | Member id                | Nothing; it keeps their name out of the log                 |
| `listed`    | See `shared_list`        | What the office shares with its doors                       |
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from edge_auth.errors import (
    DamagedMemberError,
    DamagedRecordError,
    NotTheOfficeError,
    StoreError,
    UnknownNameError,
    UsageError,
)
from edge_auth.members import lockout
from edge_auth.members.credentials import as_seen, clean_name, code_hash, could_be_code, normalise_badge
from edge_auth.members.lockout import Counter
from edge_auth.members.member import EARLIER_SHIPPED_MODELS, Member, Standing, Visit, VisitData, new_id
from edge_auth.members.rules import OFFICE, DoorRules, Mode, Regime, Rules
from edge_auth.members.shared_list import DELETED, FORGOTTEN, RULES, Listed, SharedList
from edge_auth.store.clock import Moment, SiteClock
from edge_auth.store.store import Store, new_store

# What needs NumPy or key pairs is imported where it is used, so that `list` and `verify` start sooner.
if TYPE_CHECKING:
    from edge_auth.matching.peers import SiteCalibration
    from edge_auth.model.bundle import Bundle
    from edge_auth.store.keypairs import PublicKey


class Everyone(NamedTuple):
    """The members in the order of their names, and the id of each name whose record is damaged."""

    members: list[Member]
    damaged: dict[str, str]


class Membership(NamedTuple):
    """A device's place in a site. `office` is the public key in hex whose word counts, and None at the office.

    `appointment` is the recovery key's word for that office, unless it founded the site. `endorsements` are each old
    recovery key's word for the next, and `former_offices` the keys of the offices before this one.
    """

    site_id: str
    door_id: str = OFFICE
    office: str | None = None
    appointment: dict[str, Any] | None = None
    endorsements: Sequence[dict[str, str]] = ()
    former_offices: Sequence[str] = ()


class MemberList:
    """Finds and writes members; `changes` has the rules for changing them. Use it as a context manager.

    Reads that must agree with each other, such as a member and their templates, belong in one `transaction`.
    """

    def __init__(self, store: Store, clock: SiteClock | None = None) -> None:
        self.store = store
        self.clock = clock or SiteClock()
        self.shared = SharedList(store)

    @classmethod
    def open(
        cls,
        folder: Path,
        clock: SiteClock | None = None,
        *,
        before_migration: Callable[[], None] = lambda: None,
        as_found: bool = False,
    ) -> Self:
        """Open a store of any released format. `as_found` is that of `Store.open`."""

        def migrate(store: Store, settings: dict[str, Any]) -> None:
            from edge_auth.members.format_1 import migrate_tables

            before_migration()
            migrate_tables(cls(store), settings)

        return cls(Store.open(folder, migrate, as_found=as_found), clock)

    @classmethod
    @contextmanager
    def create(cls, folder: Path, recovery_key: "PublicKey | None", clock: SiteClock | None = None) -> Iterator[Self]:
        """Yield the empty list of a new store, which comes into being only if the block succeeds."""
        with new_store(folder) as store:
            members = cls(store, clock)
            members.recovery_key = recovery_key
            yield members

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        """See `Store.transaction`."""
        return self.store.transaction(write=write)

    @property
    def recovery_key(self) -> "PublicKey | None":
        """The key to which beat sets and exports are sealed, and whose updates are trusted."""
        from edge_auth.store.keypairs import PublicKey

        stored = self.store.setting("recovery_key")
        return PublicKey(bytes.fromhex(stored)) if stored else None

    @recovery_key.setter
    def recovery_key(self, key: "PublicKey | None") -> None:
        self.store.put_setting("recovery_key", key.raw.hex() if key else None)

    # The site

    @property
    def membership(self) -> Membership | None:
        """None for a single door."""
        fields = self.store.setting("membership")
        return Membership(**fields) if fields else None

    @membership.setter
    def membership(self, membership: Membership) -> None:
        self.store.put_setting("membership", membership._asdict())

    @property
    def has_joined(self) -> bool:
        """Whether another device owns the list."""
        return bool((membership := self.membership) and membership.office)

    @property
    def door_id(self) -> str:
        """Of this device's own door."""
        return membership.door_id if (membership := self.membership) else OFFICE

    @property
    def has_doors(self) -> bool:
        """Whether this is the office of other doors."""
        return bool((membership := self.membership) and not membership.office)

    def require_office(self, instead: str = "Do that on the office, and it arrives here by itself.") -> None:
        if self.has_joined:
            raise NotTheOfficeError(f"This door belongs to a site, whose office owns the member list. {instead}")

    @property
    def rules(self) -> Rules:
        data = self.store.get("setting", RULES)
        return Rules.from_bytes(data) if data else Rules()

    @rules.setter
    def rules(self, rules: Rules) -> None:
        with self.transaction():
            earlier = self.store.intact("setting", RULES)
            if rules.unblocked != (Rules.from_bytes(earlier).unblocked if earlier else 0):
                self.clear_counters(lockout.IDENTIFY, lockout.CODES)
            self.store.put("setting", RULES, rules.to_bytes())
            self._share(RULES, rules.to_bytes)

    def mend_rules(self, by: str) -> None:
        """For a damaged record. What is missing may have kept somebody out, so a person must look before it opens."""
        listed = self.store.intact("listed", RULES)
        rules = Rules.from_bytes(Listed.from_bytes(listed).data) if listed else Rules()
        self.rules = rules if listed and self.has_joined else rules.locked_down(None, by, self.clock.now())

    def as_listed(self) -> dict[str, bytes]:
        """The rules and every intact member, as an office shares them."""
        return {RULES: self.rules.to_bytes()} | {m.id: m.as_shared().to_bytes() for m in self.everyone().members}

    def share_all(self) -> None:
        """At an office: bring the shared list in line with the rules and the members."""
        with self.transaction():
            for key, data in self.as_listed().items():
                self.shared.write(key, data)

    def door_rules(self, now: Moment) -> DoorRules:
        """The rules as they apply at this device's own door."""
        with self.transaction(write=False):
            rules, door_id, is_stale = self.rules, self.door_id, False
            if ended := [Moment(*since) for since in self.store.setting("ended_holds", ())]:  # by this door's lockdown
                orders = (order for order in rules.orders if not (order.is_hold and order.since in ended))
                rules = replace(rules, orders=tuple(orders))
            regime = rules.regime(door_id, now, self.clock.wall_time(now))
            if self.has_joined:
                door, news = rules.door(door_id), self.store.setting("news")
                if door and door.news_limit_s and (not news or now.since_elsewhere(Moment(*news)) > door.news_limit_s):
                    is_stale, regime = True, regime if regime.mode is Mode.LOCKDOWN else Regime()
                if by := "the office" if not door or door.removed else self.store.setting("lockdown_by"):
                    regime = Regime(Mode.LOCKDOWN, by)
        return DoorRules(rules, door_id, regime, is_stale)

    # Finding members

    def get(self, member_id: str) -> Member | None:
        """The member with this id, or None. Raises DamagedMemberError, as all that return a member do."""
        try:
            data = self.store.get("member", member_id)
        except DamagedRecordError:
            raise _damaged(self.name_of(member_id)) from None
        return Member.from_bytes(data) if data else None

    def find(self, name: str) -> Member | None:
        """The member with this name, or None."""
        with self.transaction(write=False):
            if (member_id := self.lookalikes(name).get(clean_name(name))) is None:
                return None
            if member := self.get(member_id):
                return member
        raise _damaged(name)

    def named(self, name: str) -> Member:
        """As `find`, but raises UnknownNameError."""
        if member := self.find(name):
            return member
        raise _unknown(name)

    def id_of(self, name: str) -> str:
        """A member's id, even if their record is damaged. Raises UnknownNameError."""
        if member_id := self.lookalikes(name).get(clean_name(name)):
            return member_id
        raise _unknown(name)

    def name_of(self, member_id: str) -> str:
        """For messages about a member whose record may be damaged. It reads every name."""
        return next((name for name, known in self.ids().items() if known == member_id), "a member")

    def lookalikes(self, name: str) -> dict[str, str]:
        """The id of each name that differs from this one at most by invisible characters."""
        return self._names_seen_as(as_seen(clean_name(name)))

    def badge_holder(self, badge: str) -> str | None:
        """The id of whoever has this normalised badge."""
        try:
            holder = self.store.get("badge", badge)
        except DamagedRecordError:
            return next((each.id for each in self.everyone().members if badge in each.access.known_badges), None)
        return holder.decode() if holder else None

    def by_badge(self, text: str) -> Member | None:
        """The holder of what a reader sent, which may be any noise."""
        try:
            badge = normalise_badge(text)
        except UsageError:
            return None
        with self.transaction(write=False):
            holder = self.badge_holder(badge)
            return self.get(holder) if holder else None

    def by_code(self, digits: str) -> Member | None:
        """The visitor whose code this is. Slow, like the check of a PIN."""
        with self.transaction(write=False):
            if not (could_be_code(digits) and (salt := self.rules.code_salt)):
                return None
            holder = self.store.get("code", hashed := code_hash(digits, salt))
            member = self.get(holder.decode()) if holder else None
        return member if member and member.access.code == hashed else None

    def visitors(self) -> list[Member]:
        """Those who have a code, expired or not."""
        with self.transaction(write=False):
            records = (self.store.intact("member", holder.decode()) for holder in self.store.scan("code").values())
            return [Member.from_bytes(record) for record in records if record]

    def ids(self) -> dict[str, str]:
        """By name, without reading any member's record."""
        return {name: its_id for ids in self.store.scan("name").values() for name, its_id in json.loads(ids).items()}

    def everyone(self) -> Everyone:
        with self.transaction(write=False):
            records, ids = self.store.scan("member"), self.ids()
        members = sorted(map(Member.from_bytes, records.values()), key=lambda member: member.name)
        return Everyone(members, {name: ids[name] for name in sorted(ids) if ids[name] not in records})

    def was_deleted(self, member: Member) -> bool:
        """Whether someone with this id or this name was deleted here."""
        try:
            return any(self.store.get("deleted", key) is not None for key in self._tombstones(member.id, member.name))
        except DamagedRecordError:
            return True

    # Their visits

    def templates(self, member: Member, visits: Sequence[Visit] | None = None) -> list[bytes]:
        """The template of each of `visits`, by default of all."""
        chosen = member.visits if visits is None else visits
        return [self._visit_record("template", member, visit) for visit in chosen]

    def has_template(self, member: Member, visit: Visit) -> bool:
        return bool(self.store.intact("template", f"{member.id}/{visit.id}"))

    def handouts(self, member_id: str, visit: Visit) -> bytes:
        """Empty if there are none."""
        return self.store.intact("handouts", f"{member_id}/{visit.id}") or b""

    def all_templates(self) -> dict[str, dict[str, bytes]]:
        """Every intact template, by member id and visit id, in one quick read that parses no member's record."""
        templates: dict[str, dict[str, bytes]] = {}
        for key, template in self.store.scan("template").items():
            member_id, _, visit_id = key.partition("/")
            templates.setdefault(member_id, {})[visit_id] = template
        return templates

    def intact_templates(self) -> set[tuple[str, str]]:
        """The member id and visit id of each, without holding them all in memory."""
        return {(key.partition("/")[0], key.partition("/")[2]) for key in self.store.intact_keys("template")}

    def sealed_beats(self, member: Member, visit: Visit) -> bytes:
        """The beat set of a visit that is `sealed`, as sealed to the recovery key."""
        return self._visit_record("beats", member, visit)

    # Writing members

    def put(self, member: Member, fresh: Mapping[str, VisitData] | None = None) -> None:
        """Write a member and their `fresh` visits, by visit id, and erase what their record no longer lists."""
        fresh = fresh or {}
        if any(data.handouts for data in fresh.values()):
            member = replace(member, handed=new_id())
        with self.transaction():
            try:
                earlier = self.get(member.id)
            except DamagedMemberError:
                earlier = None
                self._erase_leftovers(member.id)
            if earlier:
                self._erase_parts(earlier, kept=member)
            self._count_in_site(member.standing, instead_of=earlier)
            if member.copied_from == OFFICE:
                self._note_suspension(member.id, member.access.suspended and member.suspended_by != OFFICE)
            self.store.put("member", member.id, member.to_bytes())
            if earlier is None or earlier.name != member.name:
                self.put_name(member.name, member.id)
            for badge in set(member.access.known_badges) - set(earlier.access.known_badges if earlier else ()):
                self.store.put("badge", badge, member.id.encode())
            if (code := member.access.code) and not (earlier and earlier.access.code == code):
                self.store.put("code", code, member.id.encode())
                # Slips from long ago must not block the next visitor.
                self.clear_counters(lockout.CODES, lockout.uses(member.id))
            for visit in member.visits:
                template, beats, handouts = fresh.get(visit.id, VisitData())
                for kind, data in (("template", template), ("beats", visit.sealed and beats), ("handouts", handouts)):
                    if data:
                        self.store.put(kind, f"{member.id}/{visit.id}", data)
            self._share(member.id, lambda: member.as_shared().to_bytes())

    def reindex(self) -> None:
        """List every intact member's name and badges again, after two of them had the same."""
        for member in self.everyone().members:
            self.put_name(member.name, member.id)
            for badge in member.access.known_badges:
                self.store.put("badge", badge, member.id.encode())

    def put_name(self, name: str, member_id: str | None) -> None:
        """List a name, or with None strike it. A name that is listed without a record counts as damaged."""
        seen = as_seen(name)
        ids = {known: its_id for known, its_id in (self._names_seen_as(seen) | {name: member_id}).items() if its_id}
        if ids:
            self.store.put("name", seen, json.dumps(ids).encode())
        else:
            self.store.erase("name", seen)

    def remove(self, member_id: str, name: str, *, by_name_too: bool = True) -> None:
        """Erase a member with their visits, badges and counters, whether or not their record is intact.

        No update brings back a member with this id, nor, `by_name_too`, one with this name.
        """
        with self.transaction():
            member = None
            with suppress(DamagedMemberError):
                member = self.get(member_id)
            if member:
                self._erase_parts(member, kept=Member(member_id, name, ""))
            else:
                self._erase_leftovers(member_id)
            self._count_in_site(Standing(), instead_of=member)
            self._note_suspension(member_id, False)
            self.store.erase("member", member_id)
            self._strike_name(name, member_id)
            self.clear_counters(lockout.ecg(member_id), lockout.pin(member_id), lockout.uses(member_id))
            for key in self._tombstones(member_id, name)[: 1 + by_name_too]:
                self.store.put("deleted", key, b"")
            self._share(member_id, lambda: DELETED)

    def mark_forgotten(self, member_id: str, *names: str) -> None:
        """For a member who is removed already. Not even a hash of their names stays."""
        with self.transaction():
            for name in names:
                self.store.erase("deleted", self._tombstones(member_id, name)[1])
            self.store.put("forgotten", member_id, b"")
            self._share(member_id, lambda: FORGOTTEN)

    def forgotten(self) -> set[str]:
        """The ids of those whose name is to stay out of the log."""
        return set(self.store.intact_keys("forgotten"))

    def suspended_here(self) -> list[str]:
        """At a door of a site: the ids of those whom it has suspended on its own word."""
        return list(json.loads(self.store.intact("setting", "suspended_here") or "[]"))

    def site(self) -> "SiteCalibration":
        """What the members' enrolments show about this site's sensors."""
        from edge_auth.matching.peers import SiteCalibration

        return SiteCalibration(**self.store.setting("site", {}))

    # Counters

    def counter(self, key: str) -> Counter:
        """A counter that was tampered with blocks until it is cleared."""
        try:
            data = self.store.get("counter", key)
        except DamagedRecordError:
            return Counter(lockout.ALARM_AT)
        return _counter(data) if data else Counter()

    def counters(self) -> dict[str, Counter]:
        """All that are intact, by key."""
        return {key: _counter(data) for key, data in self.store.scan("counter").items()}

    def put_counter(self, key: str, counter: Counter) -> None:
        # Even a count of zero is written, at one length, so that the file does not show who has failed, and a nearly
        # full disk cannot take a success where it would refuse a failure.
        self.store.put("counter", key, json.dumps(counter).encode().ljust(128))

    def clear_counters(self, *keys: str) -> None:
        with self.transaction():
            for key in keys:
                self.store.erase("counter", key)

    # Models

    def model_bytes(self, model_id: str) -> bytes | None:
        """The store's copy of a bundle, or None if it is absent or damaged."""
        return self.store.intact("model", model_id)

    def model(self, model_id: str) -> "Bundle":
        """The bundle that templates with this model id were made with."""
        from edge_auth.model.bundle import default_bundle

        if data := self.model_bytes(model_id):
            return _parse_bundle(data)
        if (shipped := default_bundle()).id == model_id:
            return shipped
        raise StoreError(
            f"The store's copy of model {model_id} is damaged. "
            "Apply a rotation made from an earlier export, or enrol its people again with --replace."
        )

    def has_model(self, model_id: str) -> bool:
        """Whether `model` would find it."""
        with suppress(StoreError):
            return bool(self.model(model_id))
        return False

    @property
    def chosen_model(self) -> str | None:
        """The id of the store's default model, unless that is whichever the release ships."""
        chosen: str | None = self.store.setting("default_model")
        return chosen

    def choose_model(self, bundle: "Bundle | None") -> None:
        with self.transaction():
            if bundle:
                self.put_model(bundle.id, bundle.to_bytes())
            self.store.put_setting("default_model", bundle and bundle.id)
            self.erase_unused_models()

    def default_model(self) -> "Bundle":
        from edge_auth.model.bundle import default_bundle

        return self.model(chosen) if (chosen := self.chosen_model) else default_bundle()

    def model_for(self, member: Member) -> "Bundle":
        """For a further visit. A model that was given for this member alone stays, unless the store has chosen one."""
        stays = member.model and member.model not in EARLIER_SHIPPED_MODELS and not self.chosen_model
        return self.model(member.model) if member.model and stays else self.default_model()

    def put_model(self, model_id: str, bundle: bytes) -> None:
        """Keep a bundle, unless an intact copy is there."""
        if self.model_bytes(model_id) is None:
            self.store.put("model", model_id, bundle)

    def erase_unused_models(self) -> None:
        """This reads every member's record, so call it once after a change that took visits away."""
        with self.transaction():
            records = self.store.scan("member")
            if records.keys() >= set(self.ids().values()):  # a damaged record may yet be restored
                for model_id in set(self.store.intact_keys("model")) - {self.chosen_model}:
                    if not any(f'"model":"{model_id}"'.encode() in record for record in records.values()):
                        self.store.erase("model", model_id)

    def _count_in_site(self, standing: Standing, instead_of: Member | None) -> None:
        """The site's sums are kept apart from the members' own figures, so that a decision reads one record."""
        earlier = instead_of.standing if instead_of else Standing()
        if standing._replace(margin=0) != earlier._replace(margin=0):
            site = self.store.setting("site", {})
            pairs = site.get("pairs", {})
            for sign, each in ((1, standing), (-1, earlier)):
                compared, near = pairs.get(each.sensor, (0, 0))
                pairs[each.sensor] = compared + sign * each.compared, near + sign * each.near
            self.store.put_setting("site", site | {"pairs": {key: sums for key, sums in pairs.items() if any(sums)}})

    def _note_suspension(self, member_id: str, is_own: bool) -> None:
        """Kept apart from the members, so that a report to the office need not read them all."""
        if (member_id in (ids := set(self.suspended_here()))) != is_own:
            self.store.put_setting("suspended_here", sorted(ids ^ {member_id}))

    def _share(self, key: str, data: Callable[[], bytes]) -> None:
        if self.has_doors:
            self.shared.write(key, data())

    def _names_seen_as(self, seen: str) -> dict[str, str]:
        try:
            return dict(json.loads(self.store.get("name", seen) or "{}"))
        except DamagedRecordError:
            return {member.name: member.id for member in self.everyone().members if as_seen(member.name) == seen}

    def _visit_record(self, kind: str, member: Member, visit: Visit) -> bytes:
        if data := self.store.intact(kind, f"{member.id}/{visit.id}"):
            return data
        raise _damaged(member.name)

    def _strike_name(self, name: str, member_id: str) -> None:
        if self._names_seen_as(as_seen(name)).get(name) in (member_id, None):
            self.put_name(name, None)

    def _erase_parts(self, earlier: Member, kept: Member) -> None:
        """Within one update, a name or a badge may have gone to its next holder already."""
        if earlier.name != kept.name:
            self._strike_name(earlier.name, earlier.id)
        if earlier.access.code not in (None, kept.access.code):
            self.store.erase("code", earlier.access.code or "")
        for badge in set(earlier.access.known_badges) - set(kept.access.known_badges):
            if self.badge_holder(badge) in (earlier.id, None):
                self.store.erase("badge", badge)
        sealed = {visit.id: visit.sealed for visit in kept.visits}
        for visit in earlier.visits:
            if visit.id not in sealed:
                self.store.erase("template", f"{earlier.id}/{visit.id}")
                self.store.erase("handouts", f"{earlier.id}/{visit.id}")
            if not sealed.get(visit.id):
                self.store.erase("beats", f"{earlier.id}/{visit.id}")

    def _erase_leftovers(self, member_id: str) -> None:
        """The parts of a member whose record cannot say which they are."""
        for kind in ("badge", "code"):
            for key, holder in self.store.scan(kind).items():
                if holder == member_id.encode():
                    self.store.erase(kind, key)
        for kind in ("template", "beats", "handouts"):
            for key in self.store.intact_keys(kind):
                if key.startswith(f"{member_id}/"):
                    self.store.erase(kind, key)

    def _tombstones(self, member_id: str, name: str) -> list[str]:
        return [self.store.keyed_hash("deleted id", member_id).hex(), self.store.keyed_hash("deleted", name).hex()]


# The store is opened afresh for each attempt, which should not start an interpreter each time.
@lru_cache(maxsize=4)
def _parse_bundle(data: bytes) -> "Bundle":
    from edge_auth.model.bundle import Bundle

    return Bundle.from_bytes(data)


def _counter(data: bytes) -> Counter:
    failures, since, alarmed = json.loads(data)
    return Counter(failures, Moment(*since), alarmed)


def _damaged(name: str) -> DamagedMemberError:
    return DamagedMemberError(
        f"The stored record of {name} is damaged or was tampered with; nobody else is affected. "
        f"Run `edge-auth enroll {quote(name)} --replace`."
    )


def _unknown(name: str) -> UnknownNameError:
    return UnknownNameError(
        f"Nobody named {name} is enrolled. See `edge-auth list`, or run `edge-auth enroll {quote(name)}`."
    )
