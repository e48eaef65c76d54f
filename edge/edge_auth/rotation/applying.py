"""Taking a rotation bundle in: checks of signer, addressee and age, then one transaction."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from edge_auth.rotation import envelope
from edge_auth.rotation.errors import RotationError
from edge_auth.rotation.merging import Notice, follows, merge
from edge_auth.rotation.parcel import Entry, Parcel
from edge_auth.store.person import Person
from edge_auth.store.store import Store


@dataclass(frozen=True)
class Applied:
    """`not_rotated` are the people here who have kept all their keys."""

    rotated: tuple[str, ...]
    added: tuple[str, ...]
    not_rotated: tuple[str, ...]
    notices: tuple[tuple[str, Notice], ...]
    recovery_key_replaced: bool


def apply(store: Store, path: Path) -> Applied:
    received = envelope.read(path, envelope.Kind.ROTATION)
    _check_signer(store, received)
    parcel = Parcel.from_bytes(received.open(store.device_key))
    with store.changing_people():
        # Once more under the lock, as another bundle may just have replaced the recovery key.
        _check_signer(store, received)
        _count_as_applied(store, parcel, path)
        if parcel.new_recovery_key:
            _check_everyone_is_resealed(store, parcel, path)
            store.reset_recovery_key(parcel.new_recovery_key)
        for model, bundle in parcel.models.items():
            store.rows.put_model(model, bundle)
        return _Merger(store, parcel).run()


def _check_signer(store: Store, received: envelope.Envelope) -> None:
    trusted = store.recovery_key
    if trusted is None:
        raise RotationError("This store has no recovery key, so it trusts no bundle. See `edge-auth init --help`.")
    if received.signer != trusted.signing:
        raise RotationError(
            f"{received.path} was signed by another key than this store's recovery key ({trusted.fingerprint}). "
            "Rotate again with that key."
        )


def _count_as_applied(store: Store, parcel: Parcel, path: Path) -> None:
    """Age is told by the exporting device's revision, because no clock here can be trusted."""
    settings, source = store.rows.settings(), parcel.source.fingerprint
    if parcel.revision <= settings.applied.get(source, -1):
        raise RotationError(
            f"{path} is not newer than a bundle that was already applied. Export again, and rotate that export."
        )
    store.rows.put_settings(replace(settings, applied={**settings.applied, source: parcel.revision}))


def _check_everyone_is_resealed(store: Store, parcel: Parcel, path: Path) -> None:
    exported = {visit.id for entry in parcel.entries for visit in entry.person.visits}
    for person in store.rows.intact_people():
        if any(visit.sealed and visit.id not in exported for visit in person.supervised):
            raise RotationError(
                f"{path} replaces the recovery key, but lacks an enrolment of {person.name}, which could then never "
                "be rotated. Export this device again, and rotate that export."
            )


class _Merger:
    def __init__(self, store: Store, parcel: Parcel) -> None:
        self._rows = store.rows
        self._parcel = parcel
        self._source = parcel.source.fingerprint
        self._own = parcel.source == store.device_key.public
        self._here: Mapping[str, Person] = {person.name: person for person in store.rows.intact_people()}
        self._notices = [(name, Notice.DAMAGED_AT_SOURCE) for name in parcel.damaged]

    def run(self) -> Applied:
        taken = []
        for entry in self._parcel.entries:
            if obstacle := self._obstacle(entry):
                self._notices.append((entry.person.name, obstacle))
            else:
                taken.append(entry)
        for entry in taken:
            if follows(self._here.get(entry.person.name), self._source):
                self._rows.release_badge(entry.person.name)
        for entry in taken:
            self._put(entry)
        self._notice_departures()
        names = {entry.person.name for entry in taken}
        with_keys = {name for name, person in self._here.items() if person.visits}
        return Applied(
            rotated=tuple(sorted(names & with_keys)),
            added=tuple(sorted(names - self._here.keys())),
            not_rotated=tuple(sorted(with_keys - names)),
            notices=tuple(sorted(self._notices)),
            recovery_key_replaced=self._parcel.new_recovery_key is not None,
        )

    def _obstacle(self, entry: Entry) -> Notice | None:
        name = entry.person.name
        here = self._here.get(name)
        if here is None and self._rows.has(name):
            # The unreadable record may hold a suspension, which the bundle must not undo.
            return Notice.DAMAGED
        if here is None and (self._own or self._rows.was_deleted(name)):
            return Notice.DELETED
        if here and here.enrolment_id != entry.person.enrolment_id and not follows(here, self._source):
            return Notice.OTHER_ENROLMENT
        if not entry.complete or (entry.data and not merge(here, entry, self._source).supervised):
            return Notice.MUST_ENROL
        return None

    def _put(self, entry: Entry) -> None:
        name = entry.person.name
        person = merge(self._here.get(name), entry, self._source)
        if any(visit.id not in entry.data for visit in person.visits):
            self._notices.append((name, Notice.LATER_VISITS))
        if person.access != entry.person.access and not self._own:
            self._notices.append((name, Notice.OWN_ACCESS))
        if person.access.badge and self._rows.badge_holder(person.access.badge) not in (None, name):
            self._notices.append((name, Notice.BADGE_TAKEN))
            person = replace(person, access=replace(person.access, badge=None))
        self._rows.put(person, entry.data)

    def _notice_departures(self) -> None:
        if self._parcel.everyone:
            at_source = {entry.person.name for entry in self._parcel.entries} | set(self._parcel.damaged)
            gone = [person for name, person in self._here.items() if name not in at_source]
            self._notices += [(person.name, Notice.GONE_AT_SOURCE) for person in gone if follows(person, self._source)]
