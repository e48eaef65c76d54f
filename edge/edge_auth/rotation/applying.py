"""Taking an update in: checks of signer, addressee and age, then one transaction.

An update from this device's own export only brings new keys, and all that was changed since stands. One from another
device's export brings that device's list, which wins (see `members.following`). At a door of a site, the list is the
office's, and an update only brings templates for it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from edge_auth.audit.log import AuditLog
from edge_auth.errors import RotationError
from edge_auth.members.changes import reset_recovery_key
from edge_auth.members.following import follow, make_room
from edge_auth.members.likeness import note_heights
from edge_auth.members.member import Member, VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.members.rules import OFFICE, Rules
from edge_auth.model.bundle import default_bundle
from edge_auth.rotation import envelope, estate
from edge_auth.rotation.payload import Entry, Payload


class Notice(StrEnum):
    """Why someone did not simply get new keys, and what to do about it."""

    MUST_ENROL = "not rotated, as there is no usable sealed beat set; enrol them again"
    DELETED = "stays deleted; enrol them here to bring them back"
    OTHER_ENROLMENT = "not rotated, as this device has another enrolment of them; rotate a new export of this device"
    DAMAGED = "not rotated, as their record here is damaged; enrol them again with --replace"
    DAMAGED_AT_SOURCE = "left out of the export, as their record was damaged; enrol them again"
    LATER_VISITS = "visits that were not in the export keep their keys"
    STAYS_SUSPENDED = "stays suspended here, though not in the export; `edge-auth access NAME --resume` ends that"
    GONE_AT_SOURCE = "was deleted, as the exporting device no longer has them"
    NOT_AT_SOURCE = "is suspended, as the export does not have them; enrol them on the exporting device"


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


def apply(members: MemberList, path: Path, log: AuditLog | None = None) -> Applied:
    """Raises RotationError, and changes nothing, unless the update is genuine, for this device and new.

    `log` gets the entries of a backup that is restored.
    """
    received = envelope.read(path, envelope.Kind.UPDATE)
    _check_signer(members, received)
    payload = Payload.unseal(received, members.store.device_key)
    with members.transaction():
        # Once more under the lock, as another update may just have replaced the recovery key.
        _check_signer(members, received)
        _count_as_applied(members, payload, path)
        intake = _Intake(members, payload, path)
        if payload.new_recovery_key:
            _check_everyone_is_resealed(members, payload, path)
            reset_recovery_key(members, payload.new_recovery_key)
            if (membership := members.membership) and payload.endorsement:
                members.membership = membership._replace(endorsements=[*membership.endorsements, payload.endorsement])
        for model, bundle in payload.models.items():
            members.put_model(model, bundle)
        applied = intake.run()
        if payload.everyone and len(payload.models) == len(applied.moved) == 1:
            applied = replace(applied, default_model=_make_default(members, *applied.moved))
        if payload.estate is not None:
            estate.inherit(members, payload.estate, payload.source, log)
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


class _Intake:
    def __init__(self, members: MemberList, payload: Payload, path: Path) -> None:
        self._members = members
        self._payload = payload
        self._is_own = payload.source == members.store.device_key.public
        if members.membership and (payload.estate is not None or (members.has_doors and not self._is_own)):
            raise RotationError(
                f"{path} would replace the member list of a site that this device is part of. "
                "Rotate an export of the office for the office, or restore a backup into a new store."
            )
        everyone, self._damaged = members.everyone()
        self._before = {member.id: member for member in everyone}
        self._listed = {entry.member.id for entry in payload.entries}
        self._notices = {(name, Notice.DAMAGED_AT_SOURCE) for name in payload.damaged}

    def run(self) -> Applied:
        members = self._members
        take = self._rekey if self._is_own else self._add_templates if members.has_joined else self._follow
        written = [member for entry in self._payload.entries if (member := take(entry))]
        if take == self._follow:
            self._take_rules()
            if self._payload.everyone:
                self._shut_out_the_rest()
        data = {entry.member.id: entry.data for entry in self._payload.entries}
        rekeyed = [(self._before[each.id], each) for each in written if each.id in self._before and data[each.id]]
        moved: dict[str, tuple[str, ...]] = {}
        for before, member in rekeyed:
            if member.model and any(visit.model != member.model for visit in before.visits):
                moved[member.model] = (*moved.get(member.model, ()), member.name)
        rotated = {member.id for _, member in rekeyed}
        unrotated = (members.get(each.id) for each in self._before.values() if each.id not in rotated)
        return Applied(
            rotated=tuple(sorted(member.name for _, member in rekeyed)),
            added=tuple(sorted(member.name for member in written if member.id not in self._before)),
            not_rotated=tuple(sorted(member.name for member in unrotated if member and member.visits)),
            notices=tuple(sorted(self._notices)),
            recovery_key_replaced=self._payload.new_recovery_key is not None,
            moved=moved,
        )

    def _notice(self, member: Member, notice: Notice) -> None:
        self._notices.add((member.name, notice))

    def _is_damaged_here(self, theirs: Member) -> bool:
        return theirs.name in self._damaged or theirs.id in self._damaged.values()

    def _rekey(self, entry: Entry) -> Member | None:
        """Visits that the export had get their new keys, or go if they could not be re-keyed. Later ones stay."""
        theirs = entry.member
        if theirs.id not in self._before or (here := self._members.get(theirs.id)) is None:
            is_back = self._members.lookalikes(theirs.name)
            gone = Notice.OTHER_ENROLMENT if is_back else Notice.DELETED
            self._notice(theirs, Notice.DAMAGED if self._is_damaged_here(theirs) else gone)
            return None
        exported = {visit.id for visit in theirs.visits}
        rekeyed = {visit.id: visit for visit in theirs.visits if visit.id in entry.data}
        kept = tuple(rekeyed.get(v.id, v) for v in here.visits if v.id in rekeyed or v.id not in exported)
        if here.enrolment_id != theirs.enrolment_id:
            self._notice(theirs, Notice.OTHER_ENROLMENT)
            return None
        if not entry.complete or (entry.data and not any(visit.kind is VisitKind.ENROLLED for visit in kept)):
            self._notice(theirs, Notice.MUST_ENROL)
            return None
        moves = any(rekeyed.get(visit.id, visit).model != visit.model for visit in here.enrolled)
        standing = (theirs if moves else here).standing.tightened(max(here.standing.margin, theirs.standing.margin))
        member = replace(here, visits=kept, standing=standing)
        if any(visit.id not in entry.data for visit in kept):
            self._notice(member, Notice.LATER_VISITS)
        self._members.put(member, entry.data)
        return member

    def _add_templates(self, entry: Entry) -> Member | None:
        listed = self._members.shared.get(entry.member.id)
        if not listed or listed.is_gone:
            return None
        theirs, rekeyed = Member.from_bytes(listed.data), {v.id: v for v in entry.member.visits if v.id in entry.data}
        visits = tuple(rekeyed.get(visit.id, visit) for visit in theirs.visits)
        return follow(self._members, replace(theirs, visits=visits), entry.data, OFFICE)

    def _follow(self, entry: Entry) -> Member | None:
        """Access is taken whatever becomes of the templates."""
        members, theirs = self._members, entry.member
        if theirs.id not in self._before and (self._is_damaged_here(theirs) or members.was_deleted(theirs)):
            # An unreadable record may hold a suspension, which the update must not undo.
            self._notice(theirs, Notice.DAMAGED if self._is_damaged_here(theirs) else Notice.DELETED)
            return None
        self._notices |= {(name, Notice.GONE_AT_SOURCE) for name in make_room(members, theirs, self._listed)}
        # A device that takes the place of the source owns the list from now on.
        source = self._payload.source.fingerprint if self._payload.estate is None else None
        unsealed = (v if v.id in entry.data else replace(v, sealed=False) for v in theirs.visits)
        member = follow(members, replace(theirs, visits=tuple(unsealed)), entry.data, source)
        if not entry.complete:
            self._notice(member, Notice.MUST_ENROL)
        if member.access.suspended and not theirs.access.suspended:
            self._notice(member, Notice.STAYS_SUSPENDED)
        return member

    def _shut_out_the_rest(self) -> None:
        """Whoever may have been enrolled on this device alone is not deleted, since no other has their ECG."""
        for member in map(self._members.get, self._before.keys() - self._listed):
            if member and member.copied_from and member.name not in self._payload.damaged:
                self._members.remove(member.id, member.name, by_name_too=False)
                self._notice(member, Notice.GONE_AT_SOURCE)
            elif member:
                by = member.suspended_by if member.access.suspended else self._payload.source.fingerprint
                self._members.put(replace(member, access=replace(member.access, suspended=True), suspended_by=by))
                self._notice(member, Notice.NOT_AT_SOURCE)

    def _take_rules(self) -> None:
        """What opens a door, and rules that were made here, belong to one door and are not copied."""
        members, text = self._members, self._payload.rules
        theirs, own = Rules.from_bytes(text.encode()) if text else Rules(), members.rules
        if self._payload.estate is not None:
            members.rules = theirs
            return
        if list(map(list, own.rules)) == members.store.setting("copied_rules", []):
            own = replace(own, rules=tuple(theirs.rules_for(OFFICE)))
            members.store.put_setting("copied_rules", own.rules)
        holidays = tuple(sorted({*own.holidays, *theirs.holidays}))
        members.rules = replace(own, holidays=holidays, code_salt=theirs.code_salt or own.code_salt)
