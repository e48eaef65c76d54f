"""Taking an update in: checks of signer, addressee and age, then one transaction.

The owner's later decisions on this device always stand. A member who was copied from another device and not changed
here *follows* that source: they take its name, enrolment and access. All others only get new keys.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from edge_auth.errors import RotationError
from edge_auth.members.changes import reset_recovery_key
from edge_auth.members.likeness import note_heights
from edge_auth.members.member import Member, VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth.rotation import envelope
from edge_auth.rotation.payload import Entry, Payload


class Notice(StrEnum):
    """Why someone did not simply get new keys, and what to do about it."""

    MUST_ENROL = "not rotated, as there is no usable sealed beat set; enrol them again"
    DELETED = "stays deleted; enrol them here to bring them back"
    OTHER_ENROLMENT = "not rotated, as this device has another enrolment of them; rotate a new export of this device"
    DAMAGED = "not rotated, as their record here is damaged; enrol them again with --replace"
    DAMAGED_AT_SOURCE = "left out of the export, as their record was damaged; enrol them again"
    LATER_VISITS = "visits that were not in the export keep their keys"
    OWN_ACCESS = "keeps this device's badge, PIN and rules, which differ from the export's"
    BADGE_TAKEN = "has no badge here, as theirs belongs to someone else; set one with `edge-auth access`"
    NAME_TAKEN = "was left out, as someone here has a name that looks the same; give one of them another"
    GONE_AT_SOURCE = "is still here, but was deleted on the exporting device; run `edge-auth delete` if they have left"


@dataclass(frozen=True)
class Applied:
    """Names, by what the update did. `not_rotated` are the members here who have kept all their keys.

    `moved` lists, by the id of their new model, those whose model changed. If that was everybody's, it is now the
    store's `default_model`.
    """

    rotated: tuple[str, ...]
    added: tuple[str, ...]
    not_rotated: tuple[str, ...]
    notices: tuple[tuple[str, Notice], ...]
    recovery_key_replaced: bool
    moved: Mapping[str, tuple[str, ...]]
    default_model: str | None = None


def apply(members: MemberList, path: Path) -> Applied:
    """Raises RotationError, and changes nothing, unless the update is genuine, for this device and new."""
    received = envelope.read(path, envelope.Kind.UPDATE)
    _check_signer(members, received)
    payload = Payload.unseal(received, members.store.device_key)
    with members.transaction():
        # Once more under the lock, as another update may just have replaced the recovery key.
        _check_signer(members, received)
        _count_as_applied(members, payload, path)
        if payload.new_recovery_key:
            _check_everyone_is_resealed(members, payload, path)
            reset_recovery_key(members, payload.new_recovery_key)
        for model, bundle in payload.models.items():
            members.put_model(model, bundle)
        applied = _Merger(members, payload).run()
        if payload.everyone and len(payload.models) == len(applied.moved) == 1:
            applied = replace(applied, default_model=_make_default(members, *applied.moved))
        note_heights(members)
        members.erase_unused_models()
    return applied


def _make_default(members: MemberList, model: str) -> str:
    members.choose_model(None if model == default_bundle().id else members.model(model))
    return model


def _check_signer(members: MemberList, received: envelope.Envelope) -> None:
    trusted = members.recovery_key
    if trusted is None:
        raise RotationError("This store has no recovery key, so it trusts no update. See `edge-auth init --help`.")
    if received.signer != trusted.signing:
        raise RotationError(
            f"{received.path} was signed by another key than this store's recovery key ({trusted.fingerprint}). "
            "Rotate again with that key."
        )


def _count_as_applied(members: MemberList, payload: Payload, path: Path) -> None:
    """Age is told by the exporting device's revision, because no clock here can be trusted."""
    applied, source = members.store.setting("applied", {}), payload.source.fingerprint
    if payload.revision <= applied.get(source, -1):
        raise RotationError(
            f"{path} is not newer than an update that was already applied. Export again, and rotate that export."
        )
    members.store.put_setting("applied", applied | {source: payload.revision})


def _check_everyone_is_resealed(members: MemberList, payload: Payload, path: Path) -> None:
    exported = {visit.id for entry in payload.entries for visit in entry.member.visits}
    for member in members.everyone().members:
        if any(visit.sealed and visit.id not in exported for visit in member.enrolled):
            raise RotationError(
                f"{path} replaces the recovery key, but lacks an enrolment of {member.name}, which could then never "
                "be rotated. Export this device again, and rotate that export."
            )


class _Merger:
    def __init__(self, members: MemberList, payload: Payload) -> None:
        self._members = members
        self._payload = payload
        self._source = payload.source.fingerprint
        self._own = payload.source == members.store.device_key.public
        everyone, self._damaged = members.everyone()
        self._by_id = {member.id: member for member in everyone}
        self._by_name = {member.name: member for member in everyone}
        self._ids_at_source = {entry.member.id for entry in payload.entries}
        self._notices = [(name, Notice.DAMAGED_AT_SOURCE) for name in payload.damaged]

    def run(self) -> Applied:
        taken: list[tuple[Member | None, Entry]] = []
        for entry in self._payload.entries:
            here = self._counterpart(entry.member)
            if obstacle := self._obstacle(here, entry):
                self._notices.append((entry.member.name, obstacle))
            else:
                taken.append((here, entry))
        # Followers give up their badges first, so that two of them can swap.
        for here, entry in taken:
            if here and self._follows(here) and here.access.badges != entry.member.access.badges:
                self._members.put(replace(here, access=replace(here.access, badges=())))
        written = [(here, member) for here, entry in taken if (member := self._put(here, entry))]
        self._notice_departures()
        rekeyed = {here.id for here, _ in written if here}
        moved: dict[str, tuple[str, ...]] = {}
        for here, member in written:
            if here and member.model and any(visit.model != member.model for visit in here.visits):
                moved[member.model] = (*moved.get(member.model, ()), member.name)
        return Applied(
            rotated=tuple(sorted(member.name for here, member in written if here and here.visits)),
            added=tuple(sorted(member.name for here, member in written if here is None)),
            not_rotated=tuple(sorted(m.name for m in self._by_id.values() if m.visits and m.id not in rekeyed)),
            notices=tuple(sorted(self._notices)),
            recovery_key_replaced=self._payload.new_recovery_key is not None,
            moved=moved,
        )

    def _counterpart(self, theirs: Member) -> Member | None:
        """The same member here, or else one of that name whom the source does not know under another."""
        here = self._by_id.get(theirs.id)
        if here is None and (namesake := self._by_name.get(theirs.name)) and namesake.id not in self._ids_at_source:
            here = namesake
        if here and here.enrolment_id == theirs.enrolment_id and set(theirs.removed_visits) - set(here.removed_visits):
            # A revocation counts whatever becomes of the rest of the entry.
            here = here.without_visits(theirs.removed_visits)
            self._members.put(here)
        return here

    def _follows(self, here: Member) -> bool:
        return here.copied_from == self._source

    def _obstacle(self, here: Member | None, entry: Entry) -> Notice | None:
        theirs = entry.member
        if here is None and (theirs.name in self._damaged or theirs.id in self._damaged.values()):
            # The unreadable record may hold a suspension, which the update must not undo.
            return Notice.DAMAGED
        if here is None and (self._own or self._members.was_deleted(theirs)):
            return Notice.DELETED
        if here and here.enrolment_id != theirs.enrolment_id and not self._follows(here):
            return Notice.OTHER_ENROLMENT
        if not entry.complete or (entry.data and not self._merge(here, entry).enrolled):
            return Notice.MUST_ENROL
        return None

    def _merge(self, here: Member | None, entry: Entry) -> Member:
        """Visits that the export had get their new keys, or go if they could not be re-keyed. Later ones stay."""
        theirs = entry.member
        exported = {visit.id for visit in theirs.visits}
        rekeyed = {visit.id: visit for visit in theirs.visits if visit.id in entry.data}
        # What a PIN taught at one door stays at that door.
        offered = [visit for visit in rekeyed.values() if visit.kind is not VisitKind.TAUGHT]
        if here is None or here.enrolment_id != theirs.enrolment_id:
            return replace(theirs, visits=tuple(offered), learned_at=None, taught_at=None, copied_from=self._source)
        # What made one door distrust these templates holds at every door.
        moves = any(rekeyed.get(visit.id, visit).model != visit.model for visit in here.enrolled)
        standing = (theirs if moves else here).standing
        here = replace(here, standing=standing.tightened(max(here.standing.margin, theirs.standing.margin)))
        kept = [rekeyed.get(v.id, v) for v in here.visits if v.id in rekeyed or v.id not in exported]
        if not self._follows(here):
            return replace(here, visits=tuple(kept))
        # A visit that was removed here may have let in some that the source has learned since.
        distrusted = any(visit.id in here.removed_visits for visit in theirs.enrolled)
        known = {*(visit.id for visit in kept), *here.removed_visits}
        new = [v for v in offered if v.id not in known and (v.kind is VisitKind.ENROLLED or not distrusted)]
        return replace(here.with_visits([*kept, *new]).with_access(theirs.access), name=theirs.name)

    def _put(self, here: Member | None, entry: Entry) -> Member | None:
        member, members = self._merge(here, entry), self._members
        own_ids = {member.id, here.id if here else None}
        if (here is None or here.name != member.name) and self._name_is_taken(member.name, own_ids):
            if here is None:
                self._notices.append((member.name, Notice.NAME_TAKEN))
                return None
            member = replace(member, name=here.name)
        if any(visit.id not in entry.data for visit in member.visits):
            self._notices.append((member.name, Notice.LATER_VISITS))
        if member.access != entry.member.access and not self._own:
            self._notices.append((member.name, Notice.OWN_ACCESS))
        free = tuple(badge for badge in member.access.badges if members.badge_holder(badge) in (None, *own_ids))
        if free != member.access.badges:
            self._notices.append((member.name, Notice.BADGE_TAKEN))
            member = replace(member, access=replace(member.access, badges=free))
        if here and here.id != member.id:  # the source deleted them, and enrolled someone under the same name
            members.remove(here.id, here.name)
        members.put(member, entry.data)
        return member

    def _name_is_taken(self, name: str, own_ids: set[str | None]) -> bool:
        # Format 1 allowed names that look the same, and a pair of those from the source is taken as it is.
        return any(
            member_id not in own_ids and (known == name or member_id not in self._ids_at_source)
            for known, member_id in self._members.lookalikes(name).items()
        )

    def _notice_departures(self) -> None:
        if self._payload.everyone:
            names = {entry.member.name for entry in self._payload.entries} | set(self._payload.damaged)
            for member in self._by_id.values():
                if self._follows(member) and member.id not in self._ids_at_source and member.name not in names:
                    self._notices.append((member.name, Notice.GONE_AT_SOURCE))
