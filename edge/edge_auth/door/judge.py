"""Decides claims. All that touches the store or the model is here, in a worker that nothing else waits for.

Each claim is answered once, with Granted or Denied. Any error is a denial.
"""

from collections.abc import Callable
from dataclasses import dataclass

from edge_auth.access import rules
from edge_auth.access.badges import MAX_BADGE_LENGTH
from edge_auth.access.clock import site_time
from edge_auth.audit.entry import Event
from edge_auth.audit.log import AuditLog
from edge_auth.capture.pre_trigger import ClaimSignal, PreTriggerBuffer, has_heartbeat
from edge_auth.door import wiegand
from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.messages import CheckPin, Denied, DropClaim, Granted, OpenClaim, Touched
from edge_auth.door.threads import Post, describe
from edge_auth.errors import LockedOutError, UnusableSignalError
from edge_auth.store import lockout
from edge_auth.store.person import Person
from edge_auth.store.store import Store
from edge_auth.store.trial import Trial
from edge_auth_bridge.recording import Recording

Job = Recording | OpenClaim | CheckPin | DropClaim

TOUCH_CHECK_S = 1.0


@dataclass
class _Case:
    claim: int
    signal: ClaimSignal
    store: Store | None = None
    person: Person | None = None  # None while identifying
    trial: Trial | None = None  # None while only a PIN can help
    may_use_pin: bool = False

    @property
    def name(self) -> str | None:
        return self.person.name if self.person else None

    @property
    def ecg_counter(self) -> lockout.Counter:
        return lockout.ecg(self.name) if self.name else lockout.IDENTIFY


class Judge:
    def __init__(
        self, config: DoorConfig, open_store: Callable[[], Store], open_log: Callable[[], AuditLog], post: Post
    ) -> None:
        self._config = config
        self._open_store = open_store
        self._open_log = open_log
        self._post = post
        self._recent = PreTriggerBuffer()
        self._unchecked_s = 0.0
        self._case: _Case | None = None

    def handle(self, job: Job) -> None:
        if isinstance(job, OpenClaim):
            self.handle(DropClaim("another claim followed"))
        try:
            match job, self._case:
                case OpenClaim() as claim, _:
                    self._open(claim)
                case Recording() as chunk, None:
                    self._watch(chunk)
                case Recording() as chunk, _Case() as case:
                    self._listen(case, chunk)
                case CheckPin(claim, pin), _Case() as case if claim == case.claim:
                    self._check_pin(case, pin)
                case DropClaim(reason), _Case() as case:
                    self._drop(case, reason)
        except LockedOutError as error:
            self._deny(Event.LOCKED_OUT, str(error))
        except Exception as error:  # in doubt, the door stays locked
            self._deny(Event.FAULT, describe(error))

    def _watch(self, chunk: Recording) -> None:
        self._recent.add(chunk)
        self._unchecked_s += chunk.seconds
        if self._config.door.touch_only and self._unchecked_s >= TOUCH_CHECK_S:
            self._unchecked_s = 0.0
            if (touch := self._recent.current_touch()) and has_heartbeat(touch):
                self._post(Touched())

    def _open(self, claim: OpenClaim) -> None:
        # Signal serves one claim at most, so nobody gets in on what is left of the last person's attempt.
        case = self._case = _Case(claim.claim, ClaimSignal(self._recent.current_touch()))
        self._recent = PreTriggerBuffer()
        # Opened afresh each time, so that a change from the command line applies at once.
        store = case.store = self._open_store()
        strict = self._config.door.strict
        if claim.badge is None:
            case.trial = Trial.identify(store, strict=strict)
        elif not (person := store.by_badge(claim.badge)):
            unknown = "unknown number typed" if claim.typed else f"unknown badge {claim.badge[:MAX_BADGE_LENGTH]}"
            self._deny(Event.REFUSED, unknown)
        elif not self._refuse(person):
            case.person = person
            # A typed number is no badge: with a PIN it would be two things to know and none to have.
            case.may_use_pin = bool(person.access.pin_verifier) and self._config.has_keys and not claim.typed
            has_ecg = person.visits and not store.lockouts.status(case.ecg_counter).blocked
            if has_ecg or not case.may_use_pin:
                case.trial = Trial.verify(store, person.name, strict=strict)

    def _listen(self, case: _Case, chunk: Recording) -> None:
        if not (case.trial and (signal := case.signal.admit(chunk))):
            return
        try:
            outcome = case.trial.feed(signal)
        except UnusableSignalError as error:
            case.trial = None
            if not case.may_use_pin:
                self._deny(Event.TRY_AGAIN, str(error))
            return
        if outcome and outcome.accepted and outcome.person:
            self._grant(case, outcome.person, "ECG")
        elif outcome:
            self._reject(case, "ECG", case.ecg_counter)

    def _check_pin(self, case: _Case, pin: str) -> None:
        if not (case.may_use_pin and case.store and case.person):
            return
        if case.store.check_pin(case.person.name, pin):
            self._grant(case, case.store.person(case.person.name), "PIN")
        else:
            self._reject(case, "PIN", lockout.pin(case.person.name))

    def _grant(self, case: _Case, person: Person, proof: str) -> None:
        """`person` is as the store has them now, which may not be as it had them at the badge."""
        if case.person and case.person.access.badge != person.access.badge:
            self._deny(Event.REFUSED, "the badge was withdrawn")
        elif not self._refuse(person):
            case.person = person
            # No entry goes unrecorded: if this fails, so does the claim.
            self._open_log().append(Event.ACCEPTED, person.name, proof)
            self._answer(Granted(case.claim, person.name, person.access.badge, proof))

    def _refuse(self, person: Person) -> bool:
        door, osdp = self._config.door, self._config.osdp
        reason: str | None = rules.refusal(person, site_time(door.timezone, trust_clock=door.trust_clock))
        if not reason and osdp and not wiegand.encode_card(person.access.badge, osdp.card_bits):
            reason = f"the badge is not a number that fits the panel's {osdp.card_bits} bits"
        if reason and self._case:
            self._answer(Denied(self._case.claim, Event.REFUSED, person.name, reason))
        return bool(reason)

    def _reject(self, case: _Case, detail: str, counter: lockout.Counter) -> None:
        is_alarm = case.store and case.store.lockouts.status(counter).until_unblocked
        self._deny(Event.REJECTED, detail)
        if is_alarm:
            self._post(Denied(case.claim, Event.ALARM, case.name, "blocked until `edge-auth unblock`"))

    def _drop(self, case: _Case, reason: str) -> None:
        if case.trial and case.trial.compared:
            self._reject(case, f"ECG; {reason}", case.ecg_counter)
        else:
            self._deny(Event.TRY_AGAIN, reason)

    def _deny(self, event: Event, detail: str) -> None:
        if case := self._case:
            self._answer(Denied(case.claim, event, case.name, detail))

    def _answer(self, answer: Granted | Denied) -> None:
        case, self._case = self._case, None
        if case and case.store:
            case.store.close()
        self._post(answer)
