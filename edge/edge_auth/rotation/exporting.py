"""Writing out all that the key tool needs, for the recovery key's eyes only."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge_auth.errors import UsageError
from edge_auth.rotation import envelope
from edge_auth.rotation.parcel import Entry, Parcel
from edge_auth.store.errors import DamagedPersonError
from edge_auth.store.person import Person, VisitData
from edge_auth.store.store import Store


@dataclass(frozen=True)
class Exported:
    """`must_enrol` have an ECG enrolled but no sealed sample of it; `damaged` were left out altogether."""

    device: str
    people: int
    must_enrol: tuple[str, ...]
    damaged: tuple[str, ...]


def export(store: Store, path: Path) -> Exported:
    """Only reads the store, so it still works on an SD card that has turned read-only."""
    with store.transaction(write=False):
        recovery_key, revision = store.recovery_key, store.rows.settings().revision
        if recovery_key is None:
            raise UsageError(
                "This store has no recovery key, so it keeps nothing to export. "
                "Run `edge-auth init --reset-recovery`, then enrol people again with --replace."
            )
        entries = [_entry(store, person) for person in store.rows.intact_people()]
        damaged = sorted(set(store.names()) - {entry.person.name for entry in entries})
        in_use = sorted({visit.model for entry in entries for visit in entry.person.visits})
        models = {model: bundle for model in in_use if (bundle := store.rows.model(model))}
    device = store.device_key
    parcel = Parcel(device.public, revision, store.clock().unix_s, entries, models, damaged)
    envelope.write(path, envelope.Kind.EXPORT, parcel.to_bytes(), device, recovery_key)
    must_enrol = tuple(entry.person.name for entry in entries if not entry.complete)
    return Exported(device.public.fingerprint, len(entries), must_enrol, tuple(damaged))


def _entry(store: Store, person: Person) -> Entry:
    data = {}
    for visit in person.visits:
        if visit.sealed:
            with suppress(DamagedPersonError):
                data[visit.id] = VisitData(b"", store.rows.sealed_sample(person.name, visit))
    return Entry(person, data)
