"""The Python API. The commands only display what it returns.

What needs NumPy or the model is imported where it is used, so that `list` and `delete` start at once.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from edge_auth.access.badges import normalise_badge
from edge_auth.access.changes import Changes, change_access
from edge_auth.access.rules import refusal
from edge_auth.access.site import time_at_site
from edge_auth.audit.entry import Event
from edge_auth.audit.log import Contents, open_log
from edge_auth.errors import LockedOutError, UsageError
from edge_auth.results import Decision, Enrolled, Initialised, Listing
from edge_auth.store.creation import DEVICE_KEY_FILE, check_creatable, new_store
from edge_auth.store.errors import StoreExistsError
from edge_auth.store.keypairs import KeyKind, PrivateKey, PublicKey
from edge_auth.store.listing import list_people
from edge_auth.store.location import secret_file, store_folder
from edge_auth.store.person import Person, clean_name
from edge_auth.store.store import EnrolMode, Store, store_exists

if TYPE_CHECKING:
    from edge_auth.capture.enrolment import Progress
    from edge_auth.listening import Signal
    from edge_auth.matching.beat_set import BeatSet
    from edge_auth.model.bundle import Bundle
    from edge_auth.rotation.applying import Applied
    from edge_auth.rotation.exporting import Exported
    from edge_auth.store.trial import Outcome

NO_MATCH = "no match"


def _ignore(_: object) -> None:
    pass


class EdgeAuth:
    """One device's store. Each call opens it afresh, so an instance can be kept, and shared between threads."""

    def __init__(self, store: Path | str | None = None) -> None:
        self.folder = store_folder(store)

    def init(
        self,
        *,
        recovery_key_out: Path | str | None = None,
        recovery_public_key: Path | str | None = None,
        no_recovery: bool = False,
        reset_recovery: bool = False,
    ) -> Initialised:
        """Make a store. With `reset_recovery`, give an existing one another key and erase its sealed samples."""
        if sum(map(bool, (recovery_key_out, recovery_public_key, no_recovery))) > 1:
            raise UsageError("Choose one of recovery_key_out, recovery_public_key and no_recovery.")
        made = None if recovery_public_key or no_recovery else PrivateKey.generate()
        public = made.public if made else None
        if recovery_public_key:
            public = PublicKey(KeyKind.RECOVERY_PUBLIC.read(Path(recovery_public_key)))
        with self._resetting(public) if reset_recovery else new_store(self.folder, public) as store:
            # Before the store commits to the key, so that no store depends on a key that nobody has.
            if made and recovery_key_out:
                KeyKind.RECOVERY.write(Path(recovery_key_out), made.seed)
            device = store.device_key.public.fingerprint
        self._log(Event.RECOVERY_RESET if reset_recovery else Event.STORE_CREATED)
        shown = KeyKind.RECOVERY.spell(made.seed) if made and not recovery_key_out else None
        fingerprint = public.fingerprint if public else None
        return Initialised(
            self.folder, secret_file(self.folder), device, self.folder / DEVICE_KEY_FILE, fingerprint, shown
        )

    def enroll(
        self,
        name: str,
        signal: "Signal",
        *,
        badge: str | None = None,
        mode: EnrolMode = "new",
        model: Path | str | None = None,
        on_progress: "Callable[[Progress], None]" = _ignore,
    ) -> Enrolled:
        """Enrol a person, making the store if there is none. All that can be refused is refused before the capture."""
        from edge_auth.listening import take_sample

        name, badge = clean_name(name), None if badge is None else normalise_badge(badge)
        bundle = self._prepare_enrolment(name, badge, mode, model)
        sample = take_sample(signal, self.folder, bundle, on_progress)
        person, recovery_key = self._save(name, bundle, sample, badge, mode)
        self._log(Event.VISIT_ADDED if mode == "add" else Event.ENROLLED, name, "replaced" if mode == "replace" else "")
        return Enrolled(name, person.access.badge, len(person.supervised), bundle.id, recovery_key)

    def verify(
        self,
        name: str,
        signal: "Signal",
        *,
        strict: bool = False,
        learn: bool = True,
        on_hint: Callable[[str | None], None] = _ignore,
    ) -> Decision:
        """Is this the named person? Raises UnusableSignalError or LockedOutError where nothing was compared."""
        from edge_auth.listening import decide
        from edge_auth.store.trial import Trial

        name = clean_name(name)
        with Store.open(self.folder) as store, self._logging_lockouts(name):
            if reason := self._refusal(store.person(name)):
                return Decision(False, name, reason)
            trial = Trial.verify(store, name, strict=strict, learn=learn)
            return self._conclude(name, decide(signal, self.folder, trial, on_hint))

    def identify(
        self, signal: "Signal", *, strict: bool = False, on_hint: Callable[[str | None], None] = _ignore
    ) -> Decision:
        """Who is this? Raises UsageError if the group is too large for the false-match rate."""
        from edge_auth.listening import decide
        from edge_auth.store.trial import Trial

        with Store.open(self.folder) as store, self._logging_lockouts(None):
            trial = Trial.identify(store, strict=strict)
            return replace(self._conclude(None, decide(signal, self.folder, trial, on_hint)), damaged=trial.damaged)

    def people(self) -> list[Listing]:
        if not store_exists(self.folder):
            return []
        with Store.open(self.folder) as store:
            return list_people(store)

    def delete(self, name: str) -> None:
        with Store.open(self.folder) as store:
            store.delete(name)
        self._log(Event.DELETED, clean_name(name))

    def unblock(self, name: str | None) -> None:
        """Clear a person's failures, or with None those of `identify`."""
        with Store.open(self.folder) as store:
            store.unblock(name)
        self._log(Event.UNBLOCKED, name and clean_name(name), "" if name else "identify")

    def access(self, name: str, *, new: bool = False, **changes: Unpack[Changes]) -> None:
        """Set badge, schedule, expires, suspended or pin; None removes. With `new`, add a person without an ECG."""
        change_access(self.folder, name, new=new, **changes)

    def log(self) -> Contents:
        return open_log(self.folder).read()

    def export(self, out: Path | str) -> "Exported":
        from edge_auth.rotation.exporting import export

        with Store.open(self.folder) as store:
            exported = export(store, Path(out))
        self._log(Event.EXPORTED, detail=f"people: {exported.people}")
        return exported

    def apply(self, bundle: Path | str) -> "Applied":
        from edge_auth.rotation.applying import apply

        with Store.open(self.folder) as store:
            applied = apply(store, Path(bundle))
        replaced = ", new recovery key" if applied.recovery_key_replaced else ""
        self._log(Event.APPLIED, detail=f"rotated: {len(applied.rotated)}, added: {len(applied.added)}{replaced}")
        return applied

    @contextmanager
    def _resetting(self, key: PublicKey | None) -> Iterator[Store]:
        with Store.open(self.folder) as store, store.transaction():
            store.reset_recovery_key(key)
            yield store

    def _prepare_enrolment(self, name: str, badge: str | None, mode: EnrolMode, model: Path | str | None) -> "Bundle":
        from edge_auth.model.bundle import Bundle, default_bundle
        from edge_auth.store.models import stored_model

        if mode == "new" and not store_exists(self.folder):
            check_creatable(self.folder)
        else:
            with Store.open(self.folder) as store:
                earlier = store.check_enrolment(name, badge, mode).supervised
                store.check_writable()
                if earlier and not model:
                    return stored_model(store, earlier[-1].model)
        return Bundle.load(Path(model)) if model else default_bundle()

    def _save(
        self, name: str, bundle: "Bundle", sample: "BeatSet", badge: str | None, mode: EnrolMode
    ) -> tuple[Person, str | None]:
        if not store_exists(self.folder):
            key = PrivateKey.generate()
            with suppress(StoreExistsError):  # another first enrolment was quicker
                with new_store(self.folder, key.public) as store:
                    person = store.enrol(name, bundle, sample, badge=badge, mode=mode)
                self._log(Event.STORE_CREATED)
                return person, KeyKind.RECOVERY.spell(key.seed)
        with Store.open(self.folder) as store:
            return store.enrol(name, bundle, sample, badge=badge, mode=mode), None

    def _conclude(self, claimed: str | None, outcome: "Outcome") -> Decision:
        command, contact_s = "verify" if claimed else "identify", round(outcome.contact_s, 1)
        if person := outcome.person:
            if reason := self._refusal(person):
                return Decision(False, person.name, reason, contact_s)
            self._log(Event.ACCEPTED, person.name, command)
            return Decision(True, person.name, None, contact_s, learned=outcome.learned)
        self._log(Event.REJECTED, claimed, command)
        failures = outcome.lockout.failures
        if outcome.alarm:
            self._log(Event.ALARM, claimed, f"{failures} failures in a row")
        return Decision(False, claimed, NO_MATCH, contact_s, failures, outcome.lockout.wait_s, outcome.alarm)

    def _refusal(self, person: Person) -> str | None:
        if reason := refusal(person, time_at_site(self.folder)):
            self._log(Event.REFUSED, person.name, reason.value)
            return reason.value
        return None

    @contextmanager
    def _logging_lockouts(self, name: str | None) -> Iterator[None]:
        try:
            yield
        except LockedOutError:
            self._log(Event.LOCKED_OUT, name)
            raise

    def _log(self, event: Event, name: str | None = None, detail: str = "") -> None:
        open_log(self.folder).note(event, name, detail)
