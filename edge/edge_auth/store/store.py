"""The people of one device. Every change is one transaction."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Any, Literal, Self

from edge_auth.access.badges import normalise_badge
from edge_auth.errors import UsageError
from edge_auth.store import lockout, pins
from edge_auth.store.clock import Moment
from edge_auth.store.database import FILE_NAME, NO_ACCESS, Database
from edge_auth.store.errors import DamagedPersonError, NoStoreError, StoreError, UnknownNameError
from edge_auth.store.keypairs import PrivateKey, PublicKey
from edge_auth.store.person import (
    MAX_SUPERVISED_VISITS,
    Access,
    Person,
    Visit,
    VisitData,
    clean_name,
    new_id,
    sample_context,
    within_bounds,
)
from edge_auth.store.rows import Rows, damaged_person
from edge_auth.store.secret import read_secret

# The modules that need NumPy are imported where they are used, so that `list` and `delete` start at once.
if TYPE_CHECKING:
    from edge_auth.matching.beat_set import BeatSet
    from edge_auth.model.bundle import Bundle

EnrolMode = Literal["new", "add", "replace"]


def store_exists(folder: Path) -> bool:
    try:
        (folder / FILE_NAME).lstat()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise StoreError(f"Cannot open the store {folder}: {error.strerror}. {NO_ACCESS}") from error
    return True


class Store:
    """Cheap to open, and for one thread. Any number of threads and programs may each have their own."""

    def __init__(self, database: Database, secret: bytes, clock: Callable[[], Moment] = Moment.now) -> None:
        self._database = database
        self.folder = database.folder
        self.clock = clock
        self.rows = Rows(database, secret)
        self.lockouts = lockout.Lockouts(database, clock)

    @classmethod
    def open(cls, folder: Path, *, clock: Callable[[], Moment] = Moment.now) -> Self:
        if not store_exists(folder):
            raise NoStoreError(f"There is no store in {folder}, so nobody is enrolled. Run `edge-auth enroll` first.")
        secret = read_secret(folder)
        database = Database(folder / FILE_NAME)
        try:
            database.check_format()
            return cls(database, secret, clock)
        except StoreError:
            database.close()
            raise

    @classmethod
    def create(cls, folder: Path, recovery: PublicKey | None) -> Self:
        from edge_auth.store.creation import new_store

        with new_store(folder, recovery):
            pass
        return cls.open(folder)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def transaction(self, *, write: bool = True) -> AbstractContextManager[None]:
        """Make several calls one atomic step, or with `write=False` one consistent view."""
        return self._database.transaction(write=write)

    @contextmanager
    def changing_people(self) -> Iterator[None]:
        with self.transaction():
            yield
            self.rows.erase_unused_models()
            settings = self.rows.settings()
            self.rows.put_settings(replace(settings, revision=settings.revision + 1))

    @property
    def device_key(self) -> PrivateKey:
        return PrivateKey(self.rows.device_seed)

    @property
    def recovery_key(self) -> PublicKey | None:
        stored = self.rows.settings().recovery_key
        return PublicKey(bytes.fromhex(stored)) if stored else None

    def reset_recovery_key(self, key: PublicKey | None) -> None:
        """Trust another recovery key, and erase all that was sealed to the old one."""
        with self.changing_people():
            self.rows.erase_samples()
            self.rows.put_settings(replace(self.rows.settings(), recovery_key=key.raw.hex() if key else None))

    def names(self) -> list[str]:
        return self.rows.names()

    def person(self, name: str) -> Person:
        person = self.rows.person(clean_name(name))
        if person is None:
            raise _unknown(name)
        return person

    def by_badge(self, text: str) -> Person | None:
        try:
            badge = normalise_badge(text)
        except UsageError:
            return None
        with self.transaction(write=False):
            name = self.rows.badge_holder(badge)
            person = None if name is None else self.rows.person(name)
        # The index is not authenticated, but the record is.
        if person and person.access.badge != badge:
            raise damaged_person(person.name)
        return person

    def templates(self, person: Person) -> list[bytes]:
        """One for each visit. Read the person in the same transaction, or a rotation may come between."""
        return [self.rows.template(person.name, visit) for visit in person.visits]

    def check_enrolment(self, name: str, badge: str | None, mode: EnrolMode) -> Person:
        """Refuse what `enrol` would refuse, writing nothing. Returns the record that the new visit would join."""
        name = clean_name(name)
        person = Person(name, new_id(), Access(), ())
        if mode == "add":
            person = self.person(name)
            if len(person.supervised) >= MAX_SUPERVISED_VISITS:
                raise UsageError(
                    f"{name} has {MAX_SUPERVISED_VISITS} enrolled visits, which is the limit. "
                    "Start afresh with --replace."
                )
        elif mode == "replace":
            with suppress(DamagedPersonError):
                person = replace(person, access=self.person(name).access)
        elif mode != "new":
            raise UsageError(f"The mode of an enrolment is new, add or replace, not {mode!r}.")
        elif known := self.rows.person(name):
            if known.visits:
                raise UsageError(
                    f"{name} is already enrolled. Use --add for another visit, or --replace to start afresh."
                )
            person = replace(person, access=known.access)
        return person if badge is None else self._with_access(person, badge=badge)

    def check_writable(self) -> None:
        """Try a write and take it back, so that a bad disk shows before the capture and not after it."""
        self._database.try_write()

    def enrol(
        self, name: str, bundle: "Bundle", sample: "BeatSet", *, badge: str | None = None, mode: EnrolMode = "new"
    ) -> Person:
        with self.changing_people():
            person = replace(self.check_enrolment(name, badge, mode), copied_from=None)
            if mode != "add":
                self.lockouts.clear(lockout.ecg(person.name))
            return self._add_visit(person, bundle, sample, learned=False)

    def add_person(self, name: str, **fields: Any) -> Person:
        """Someone without an ECG, with any of the fields of `Access`."""
        with self.changing_people():
            name = clean_name(name)
            if self.rows.has(name):
                raise UsageError(f"{name} is already in the store. Choose another name, or change the existing one.")
            person = self._with_access(Person(name, new_id(), Access(), ()), **fields)
            self.rows.put(person, {})
        return person

    def learn(self, person: Person, bundle: "Bundle", sample: "BeatSet") -> bool:
        """Add a visit from a strong match, at most once a day. Returns whether it was added."""
        with self.transaction():
            current, now = self.rows.person(person.name), self.clock()
            if current is None or current.enrolment_id != person.enrolment_id or not current.may_learn(now):
                return False
            with self.changing_people():
                self._add_visit(replace(current, learned_at=now), bundle, sample, learned=True)
        return True

    def delete(self, name: str) -> None:
        with self.changing_people():
            name = self._enrolled(name)
            self.rows.remove(name)
            self.lockouts.clear(lockout.ecg(name), lockout.pin(name))

    def change_access(self, name: str, **fields: Any) -> Person:
        """Set any of the fields of `Access`."""
        with self.changing_people():
            person = self._with_access(self.person(name), **fields)
            self.rows.put(person, {})
        return person

    def check_pin(self, name: str, pin: str) -> bool:
        person = self.person(name)
        if not person.access.pin_verifier:
            return False
        counter = lockout.pin(person.name)
        self.lockouts.charge(counter)
        if right := pins.matches(person.access.pin_verifier, pin):
            self.lockouts.clear(counter)
        return right

    def unblock(self, name: str | None) -> None:
        """Clear a person's ECG and PIN counts, or with None the count of `identify`."""
        if name is None:
            self.lockouts.clear(lockout.IDENTIFY)
        else:
            name = self._enrolled(name)
            self.lockouts.clear(lockout.ecg(name), lockout.pin(name))

    def _enrolled(self, name: str) -> str:
        """The name as stored, whether or not its record is damaged."""
        name = clean_name(name)
        if not self.rows.has(name):
            raise _unknown(name)
        return name

    def _with_access(self, person: Person, **fields: Any) -> Person:
        if fields.get("badge") is not None:
            badge = fields["badge"] = normalise_badge(fields["badge"])
            if (holder := self.rows.badge_holder(badge)) not in (None, person.name):
                raise UsageError(f"Badge {badge} belongs to {holder}. Take it from them first, or use another.")
        return replace(person, access=replace(person.access, **fields), copied_from=None)

    def _add_visit(self, person: Person, bundle: "Bundle", sample: "BeatSet", *, learned: bool) -> Person:
        from edge_auth.matching.template import make_template

        recovery, now_s = self.recovery_key, round(self.clock().unix_s)
        visit = Visit(new_id(), new_id(), bundle.id, learned, recovery is not None, taken_at=now_s, keyed_at=now_s)
        sealed = recovery.seal(sample.to_bytes(), sample_context(person.name, visit.id)) if recovery else b""
        person = replace(person, visits=within_bounds([*person.visits, visit]))
        self.rows.put_model(bundle.id, bundle.to_bytes())
        self.rows.put(person, {visit.id: VisitData(make_template(bundle, sample).to_bytes(), sealed)})
        return person


def _unknown(name: str) -> UnknownNameError:
    return UnknownNameError(
        f"Nobody named {name} is enrolled. See `edge-auth list`, or run `edge-auth enroll {quote(name)}`."
    )
