"""An attempt together with its lockout: the one way in which stored templates are compared with a signal."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from shlex import quote
from typing import Self

from edge_auth.capture.attempt import Attempt, Verdict
from edge_auth.errors import UsageError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.template import Template
from edge_auth.store import lockout
from edge_auth.store.errors import DamagedPersonError, StoreError
from edge_auth.store.lockout import Counter, Lockout
from edge_auth.store.models import stored_model
from edge_auth.store.person import Person
from edge_auth.store.store import Store
from edge_auth_bridge.recording import Recording


@dataclass(frozen=True)
class Outcome:
    """`person` is who was accepted, as the store has them now. Their access rules are for the caller to check."""

    accepted: bool
    person: Person | None
    contact_s: float
    lockout: Lockout
    learned: bool = False

    @property
    def alarm(self) -> bool:
        return self.lockout.until_unblocked


class Trial:
    """The failure is on the disk before the first look and is cleared by acceptance, so giving up gains nothing."""

    def __init__(
        self, store: Store, counter: Counter, people: dict[Person, list[bytes]], *, strict: bool, learn: bool
    ) -> None:
        store.lockouts.check(counter)
        self._store = store
        self._counter = counter
        self._learn = learn
        self._people = {person.name: person for person in people}
        models = {visit.model for person in people for visit in person.visits}
        self._bundles = {model: stored_model(store, model) for model in models}
        templates = {person.name: [Template.from_bytes(data) for data in people[person]] for person in people}
        self._attempt = Attempt(Gallery(templates, self._bundles, strict=strict))
        self._charged = False
        self._outcome: Outcome | None = None
        self.damaged: tuple[str, ...] = ()

    @classmethod
    def verify(cls, store: Store, name: str, *, strict: bool = False, learn: bool = True) -> Self:
        with store.transaction(write=False):
            person = store.person(name)
            if not person.visits:
                raise UsageError(f"{person.name} has no ECG enrolled. Run `edge-auth enroll {quote(person.name)}`.")
            return cls(store, lockout.ecg(person.name), {person: store.templates(person)}, strict=strict, learn=learn)

    @classmethod
    def identify(cls, store: Store, names: Sequence[str] | None = None, *, strict: bool = False) -> Self:
        """Among `names`, or everyone. People whose rows are damaged are left out, and named in `damaged`."""
        people, damaged = {}, []
        with store.transaction(write=False):
            for name in store.names() if names is None else names:
                try:
                    if (person := store.rows.person(name)) and person.visits:
                        people[person] = store.templates(person)
                except DamagedPersonError:
                    damaged.append(name)
            if not people:
                raise UsageError("There is nobody to identify. See `edge-auth list`, or run `edge-auth enroll`.")
            trial = cls(store, lockout.IDENTIFY, people, strict=strict, learn=False)
        trial.damaged = tuple(damaged)
        return trial

    @property
    def hint(self) -> str | None:
        return self._attempt.hint

    @property
    def compared(self) -> bool:
        return self._attempt.compared

    def feed(self, chunk: Recording) -> Outcome | None:
        if self._outcome is None:
            verdict = self._attempt.feed(chunk)
            self._charge()
            self._outcome = self._settle(verdict) if verdict else None
        return self._outcome

    def finish(self) -> Outcome:
        if self._outcome is None:
            verdict = self._attempt.finish()
            self._charge()
            self._outcome = self._settle(verdict)
        return self._outcome

    def _charge(self) -> None:
        if self._attempt.compared and not self._charged:
            self._store.lockouts.charge(self._counter)
            self._charged = True

    def _settle(self, verdict: Verdict) -> Outcome:
        with self._store.transaction():
            person = self._still_enrolled(verdict.name) if verdict.accepted and verdict.name else None
            if person is None:
                return Outcome(False, None, verdict.contact_s, self._store.lockouts.confirm(self._counter))
            self._store.lockouts.clear(self._counter)
        learned = self._learn and verdict.visit is not None and self._add_visit(person, verdict.visit)
        return Outcome(True, person, verdict.contact_s, Lockout(), learned)

    def _still_enrolled(self, name: str) -> Person | None:
        person = self._store.rows.person(name)
        if person is None or person.enrolment_id != self._people[name].enrolment_id:
            return None
        # Identification must not be a way around a name's own block.
        if self._counter == lockout.IDENTIFY and self._store.lockouts.status(lockout.ecg(name)).blocked:
            return None
        return person

    def _add_visit(self, person: Person, sample: BeatSet) -> bool:
        # A rotation during the attempt may have moved the person to a model that was not loaded.
        bundle = self._bundles.get(person.supervised[-1].model)
        if bundle and bundle.front_end == sample.front_end:
            # The person has been recognised, whether or not the disk has room for one more visit.
            with suppress(StoreError):
                return self._store.learn(person, bundle, sample)
        return False
