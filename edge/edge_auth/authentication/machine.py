"""The access decision for one claim, as a state machine with no I/O.

Events and the time go in, effects come out, and `decision` holds the result. `_TRANSITIONS`, at the end of the class,
lists what each state responds to; it ignores all else.

    NEW --Facts--> LOADING --Ready--> LISTENING --rejected, or no signal--> WAITING_FOR_PIN
     |                                    |          (if a PIN can help)          |
     +--denied, locked out--> ENDED <-----+--match, PIN, cancel, time-------------+
        code, badge only

Nothing is decided on what the store said earlier. Each step that matters goes through CONSULTING: the machine asks for
fresh Facts, and the caller reads them and writes the resulting counters in one transaction. So attempts side by side
get no more tries than attempts in turn, and a suspension applies to an attempt that is under way.

An ECG is charged as a failure when it is first compared, before anything shows of the result, so that lifted fingers
or a power cut gain no try. Every ending settles that charge in one of three ways:

- cleared, with all earlier failures, by a match that is accepted;
- taken back, by the right PIN or by a match that a rule denies;
- confirmed and logged as a rejection, by a mismatch, a wrong PIN or a cancel.

A claim whose program dies, or meets a fault, settles nothing. Its charge stands, and `open_charges.py` has it logged.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from shlex import quote
from typing import TYPE_CHECKING, Any, ClassVar

from edge_auth.audit.entry import POOR_QUALITY, Event, Note
from edge_auth.authentication import events as e
from edge_auth.authentication.presence import Presence
from edge_auth.errors import UnusableSignalError, UsageError
from edge_auth.members import lockout
from edge_auth.members.credentials import could_be_pin, normalise_badge, pin_matches
from edge_auth.members.lockout import Counter
from edge_auth.members.member import Member, VisitKind
from edge_auth.members.rules import Mode
from edge_auth.results import Decision, Reason
from edge_auth.store.clock import Moment

if TYPE_CHECKING:
    from edge_auth.capture.attempt import Verdict
    from edge_auth.matching.beat_set import BeatSet

PIN_AFTER_ECG_S = 15.0
CLAIM_S = 120.0  # for a caller that stops feeding and does not say so

_IN_WORDS = {
    Reason.NO_MATCH: "no match",
    Reason.WRONG_PIN: "wrong PIN",
    Reason.SUSPENDED: "suspended",
    Reason.WRONG_CODE: "wrong visitor's code",
    Reason.NOT_STARTED: "not valid yet",
    Reason.EXPIRED: "expired",
    Reason.NOT_THIS_DOOR: "not allowed at this door",
    Reason.LOCKDOWN: "the door is in lockdown",
    Reason.NO_NEWS: "the door has been too long without news from the office",
    Reason.OUTSIDE_SCHEDULE: "outside the schedule",
    Reason.CLOCK_UNSYNCHRONISED: "time-limited, and the clock is not synchronised",
}


class State(Enum):
    """LOADING and CONSULTING last only until the caller has answered the request that led to them."""

    NEW = auto()
    LOADING = auto()
    LISTENING = auto()
    WAITING_FOR_PIN = auto()
    CONSULTING = auto()
    ENDED = auto()


class Authentication:
    """One claim, from its first Facts to its result.

    `decision` may be shown only once the effects that came with it are carried out. After a rejected ECG it is set
    while the state is WAITING_FOR_PIN, and a PIN then replaces it. `member` is who was named or identified.
    """

    def __init__(self, claim: e.Claim, policy: e.Policy) -> None:
        self.state = State.NEW
        self.decision: Decision | None = None
        self.member: Member | None = None
        self.badge: str | None = None
        self._claim = claim
        self._policy = policy
        self._identifies = claim.member_id is None and claim.number is None
        self._may_use_pin = False
        self._now = self._since = Moment("", 0.0)
        self._limit_s = CLAIM_S
        self._effects: list[e.Effect] = []
        self._with_facts: Callable[[e.Facts], None] = self._open
        self._ready: e.Ready | None = None
        # The ECG counter before and after this claim's charge, and whether that charge is yet to be settled.
        self._charge: tuple[Counter, Counter] | None = None
        self._unsettled = False
        self._presence = Presence()
        self._contact_s = 0.0
        self._near_miss: BeatSet | None = None
        self._no_signal: str | None = None

    @property
    def hint(self) -> str | None:
        """Advice for the person at the sensor."""
        return self._ready.attempt.hint if self._ready and self.state is State.LISTENING else None

    @property
    def takes_pin(self) -> bool:
        return self._may_use_pin and self.state in (State.LISTENING, State.WAITING_FOR_PIN)

    @property
    def open_charge(self) -> tuple[str, Moment] | None:
        """Whom this claim has charged and when, while that is not settled. The id is empty for an identification."""
        return (self._claimed_id or "", self._charge[1].since) if self._charge and self._unsettled else None

    def is_pin(self, digits: str, holder_id: str | None) -> bool:
        """Whether digits on a keypad are meant for this claim, given whose number they are. If not, they are a new one.

        Otherwise the next person's number would be tried as the PIN of someone who has walked off.
        """
        return self.takes_pin and could_be_pin(digits) and holder_id in (None, self._claimed_id)

    def handle(self, event: e.AnyEvent, now: Moment) -> list[e.Effect]:
        """Take one event, and return what the caller must do, in order. A request comes last."""
        self._now, self._effects = now, []
        is_waiting = self.state in (State.LISTENING, State.WAITING_FOR_PIN)
        if isinstance(event, e.Fault):
            self._on_fault(event)
        elif is_waiting and now.at_most_since(self._since) > self._limit_s:
            self._on_cancel(e.Cancel("no decision in time"))
        elif transition := self._TRANSITIONS.get((self.state, type(event))):
            transition(self, event)
        return self._effects

    # The claim

    def _on_facts(self, facts: e.Facts) -> None:
        self._with_facts(facts)

    def _open(self, facts: e.Facts) -> None:
        self._since, self.member = self._now, facts.member
        if facts.code:
            return self._check_code(facts, facts.code)
        if member := facts.member:
            if self._claim.number is not None:
                self.badge = normalise_badge(facts.number or self._claim.number)
                self._may_use_pin = bool(self._policy.pin and member.access.pin_verifier and not self._claim.typed)
            if denial := self._denial(member, facts):
                return self._deny(*denial)
        elif not self._identifies:
            return self._deny_unknown()
        blocked = self._ecg_counter(facts).is_blocked(self._now)
        # A badge that is blocked may be in a thief's hands, and a typed number is no badge.
        has_sound_badge = self.badge and not (self._claim.typed or blocked or facts.pin.is_blocked(self._now))
        if has_sound_badge and facts.door.regime.mode is Mode.BADGE_ONLY:
            self._accept(Reason.BADGE_ONLY, "badge only")
        elif not blocked and (member is None or member.visits):
            self.state = State.LOADING
            self._effects.append(e.LoadTemplates(self._claimed_id))
        elif self._may_use_pin and not facts.pin.is_blocked(self._now):
            self.state = State.WAITING_FOR_PIN
        elif blocked:
            self._lock_out(self._ecg_key, self._ecg_counter(facts))
        elif self._may_use_pin:
            self._lock_out(self._pin_key, facts.pin)
        else:
            name = self._name or ""
            self._deny(Reason.NOT_ENROLLED, f"{name} has no ECG enrolled. Run `edge-auth enroll {quote(name)}`.")
        return None

    def _on_ready(self, ready: e.Ready) -> None:
        self._ready, self.state = ready, State.LISTENING

    def _deny_unknown(self) -> None:
        claim = self._claim
        kept = None
        if claim.number is not None and not (claim.typed or claim.may_be_pin):
            with suppress(UsageError):  # line noise
                kept = normalise_badge(claim.number)
        detail = "unknown badge" if kept else "unknown number typed" if claim.typed else "unknown number"
        self._effects.append(e.Log(Note(Event.REFUSED, None, detail, Reason.UNKNOWN_BADGE, unknown_badge=kept)))
        self._end(Reason.UNKNOWN_BADGE, detail)

    def _denial(self, member: Member, facts: e.Facts) -> tuple[Reason, str] | None:
        if self.badge in member.access.lost_badges:
            return Reason.BADGE_LOST, f"badge {self.badge} was reported lost"
        if self.badge is not None and self.badge not in member.access.badges:
            return Reason.BADGE_WITHDRAWN, "the badge was withdrawn"
        if reason := facts.door.denial(member.access, facts.wall_time):
            return reason, _IN_WORDS[reason]
        if problem := self._policy.badge_problem(self.badge or member.access.badge):
            return Reason.BADGE_UNFIT, problem
        return None

    # The ECG

    def _on_signal(self, event: e.Samples | e.EndOfSignal) -> None:
        assert self._ready
        attempt = self._ready.attempt
        try:
            verdict = attempt.feed(event.chunk) if isinstance(event, e.Samples) else attempt.finish()
            # Or the attempt would run on to its last decision point, and accept somebody who left long before.
            if not verdict and self._charge and isinstance(event, e.Samples) and self._presence.has_left(event.chunk):
                verdict = attempt.finish()
        except UnusableSignalError as error:
            self._no_signal = str(error)
            return self._wait_for_pin() if self._may_use_pin else self._give_up(self._no_signal)
        if verdict or (attempt.compared and self._charge is None):
            identified = verdict.name if verdict and verdict.accepted else None
            self._consult(partial(self._weigh, verdict), self._claimed_id or identified)
        return None

    def _weigh(self, verdict: "Verdict | None", facts: e.Facts) -> None:
        counter = self._ecg_counter(facts)
        if self._charge is None:
            if counter.is_blocked(self._now):  # by attempts that began at the same time
                return self._lock_out(self._ecg_key, counter)
            charged = Counter(counter.failures + 1, self._now)
            self._charge, self._unsettled, counter = (counter, charged), True, charged
        if verdict is None:
            self._effects.append(e.WriteCounter(self._ecg_key, counter))
            self.state = State.LISTENING
            return None
        self._contact_s = round(verdict.contact_s, 1)
        if not (verdict.accepted and facts.member and self._match_stands(facts.member, facts)):
            self._near_miss = None if verdict.accepted else verdict.near_miss
            self._reject_ecg(counter)
            return self._wait_for_pin() if self._may_use_pin else None
        self.member = member = facts.member
        if denial := self._denial(member, facts):
            self._take_back_charge(counter)
            return self._deny(*denial)
        self._unsettled = False
        self._effects.append(e.WriteCounter(self._ecg_key, Counter()))
        self._accept(Reason.MATCH, self._policy.ecg_detail)
        return None if self._identifies else self._learn(member, verdict.visit, VisitKind.LEARNED)

    def _match_stands(self, member: Member, facts: e.Facts) -> bool:
        # Identification must not be a way around a member's own block.
        return self._has_kept_ecg(member) and not (self._identifies and facts.ecg.is_blocked(self._now))

    def _has_kept_ecg(self, member: Member) -> bool:
        compared = self._ready.compared.get(member.id) if self._ready else None
        return compared is not None and member.has_kept_ecg_of(compared)

    def _reject_ecg(self, counter: Counter, why: str | None = None) -> None:
        self._unsettled = False
        self._reject(Reason.NO_MATCH, "; ".join(filter(None, (self._policy.ecg_detail, why))), self._ecg_key, counter)

    def _take_back_charge(self, counter: Counter) -> None:
        """Earlier failures stay: they may be a thief's."""
        if self._charge:
            before, charged = self._charge
            untouched = counter.failures == charged.failures
            self._unsettled = False
            restored = before if untouched else counter._replace(failures=max(0, counter.failures - 1))
            self._effects.append(e.WriteCounter(self._ecg_key, restored))

    # The PIN

    def _wait_for_pin(self) -> None:
        self.state, self._since, self._limit_s = State.WAITING_FOR_PIN, self._now, PIN_AFTER_ECG_S

    def _on_pin(self, pin: e.Pin) -> None:
        if self._may_use_pin:
            self._consult(partial(self._check_pin, pin.digits), self._claimed_id)

    def _check_pin(self, digits: str, facts: e.Facts) -> None:
        member = facts.member
        denial = self._denial(member, facts) if member else (Reason.BADGE_WITHDRAWN, "the member was deleted")
        verifier = member.access.pin_verifier if member else None
        blocked = facts.pin.is_blocked(self._now)
        if member and verifier and not (denial or blocked) and pin_matches(verifier, digits):
            self.member, undecided = member, self._unsettled
            self._effects.append(e.WriteCounter(self._pin_key, Counter()))
            self._take_back_charge(facts.ecg)
            self._accept(Reason.RIGHT_PIN, "PIN, with the ECG compared but undecided" if undecided else "PIN")
            # A PIN that was found by trying must not leave its finder's ECG behind.
            if facts.pin.failures == 0 and self._has_kept_ecg(member):
                self._learn(member, self._near_miss, VisitKind.TAUGHT)
            return
        if self._unsettled:
            self._reject_ecg(facts.ecg, "a PIN ended the claim")
        if denial:
            self._deny(*denial)
        elif blocked:
            self._lock_out(self._pin_key, facts.pin)
        else:
            self._reject(Reason.WRONG_PIN, "PIN", self._pin_key, Counter(facts.pin.failures + 1))

    # A visitor's code

    def _check_code(self, facts: e.Facts, counters: e.CodeCounters) -> None:
        if counters.wrong.is_blocked(self._now):
            self.member = None  # the answer must not tell a right code from a wrong one
            return self._lock_out(lockout.CODES, counters.wrong)
        if (visitor := facts.member) is None:
            return self._reject(Reason.WRONG_CODE, "code", lockout.CODES, Counter(counters.wrong.failures + 1))
        if denial := self._denial(visitor, facts):
            return self._deny(*denial)
        if visitor.access.one_use and counters.uses.failures:
            return self._deny(Reason.CODE_USED, "the code was for one use")
        self._effects.append(e.WriteCounter(lockout.CODES, Counter()))
        if visitor.access.one_use:
            self._effects.append(e.WriteCounter(lockout.uses(visitor.id), Counter(1)))
        return self._accept(Reason.RIGHT_CODE, "code")

    # Endings

    def _on_cancel(self, cancel: e.Cancel) -> None:
        if self._unsettled:
            self._consult(lambda facts: self._reject_ecg(self._ecg_counter(facts), cancel.why), self._claimed_id)
        elif self.decision is not None:  # the ECG was rejected, and no PIN came
            self.state = State.ENDED
        else:
            self._give_up(cancel.why)

    def _on_fault(self, fault: e.Fault) -> None:
        # The store may be what failed, so a charge is left open. If it was the last, the next claim has the alarm.
        self._log(Event.FAULT, Reason.FAULT, fault.problem)
        self._end(Reason.FAULT, fault.problem)

    def _accept(self, reason: Reason, detail: str) -> None:
        self._log(Event.ACCEPTED, reason, detail, required=True)
        self._end(reason, None, accepted=True)

    def _reject(self, reason: Reason, detail: str, key: str, counter: Counter) -> None:
        """`counter` includes this failure. Its block runs from now, not from when the attempt began."""
        counter = counter._replace(since=self._now)
        self._log(Event.REJECTED, reason, detail)
        self._effects.append(e.WriteCounter(key, self._raise_alarm(counter)))
        self._end_after(counter, reason, _IN_WORDS[reason])

    def _lock_out(self, key: str, counter: Counter) -> None:
        name = self._name
        door_wide = "Entry by a visitor's code" if key == lockout.CODES else "Identification"
        subject = door_wide if name is None else f"The PIN of {name}" if key == self._pin_key else name
        unblock = f"`edge-auth unblock {'--identify' if name is None else quote(name)}`"
        wait = "Run" if counter.until_unblocked else f"Wait {math.ceil(counter.wait_s(self._now))} s, or run"
        message = f"{subject} is blocked after {counter.failures} failures in a row. {wait} {unblock}."
        self._log(Event.LOCKED_OUT, Reason.LOCKED_OUT, message)
        if (alarmed := self._raise_alarm(counter)) != counter:
            self._effects.append(e.WriteCounter(key, alarmed))
        self._end_after(counter, Reason.LOCKED_OUT, message)

    def _raise_alarm(self, counter: Counter) -> Counter:
        if counter.until_unblocked and not counter.alarmed:
            detail = f"{counter.failures} failures in a row; blocked until `edge-auth unblock`"
            self._log(Event.ALARM, Reason.LOCKED_OUT, detail)
        return counter._replace(alarmed=counter.until_unblocked)

    def _deny(self, reason: Reason, words: str) -> None:
        self._log(Event.REFUSED, reason, words)
        if reason is Reason.BADGE_LOST:
            self._log(Event.ALARM, reason, words)
        self._end(reason, words)

    def _give_up(self, why: str) -> None:
        reason = Reason.FAILURE_TO_ACQUIRE if self._no_signal else Reason.CANCELLED
        self._log(Event.TRY_AGAIN, reason, self._no_signal or why)
        self._end(reason, self._no_signal or why)

    def _end_after(self, counter: Counter, reason: Reason, words: str) -> None:
        wait_s = counter.wait_s(self._now)
        self._end(reason, words, failures=counter.failures, blocked_s=wait_s, alarm=counter.until_unblocked)

    def _end(self, reason: Reason, words: str | None, *, accepted: bool = False, **counts: Any) -> None:
        damaged = self._ready.damaged if self._ready else ()
        self.state = State.ENDED
        self.decision = Decision(
            accepted, self._name, words, self._contact_s, damaged=damaged, reason_code=reason, **counts
        )

    # Effects

    def _consult(self, then: Callable[[e.Facts], None], member_id: str | None) -> None:
        self.state, self._with_facts = State.CONSULTING, then
        self._effects.append(e.Consult(member_id))

    def _learn(self, member: Member, beat_set: "BeatSet | None", kind: VisitKind) -> None:
        if beat_set is not None and self._policy.learn and member.may_learn(kind, self._now):
            self._effects.append(e.Learn(member, beat_set, kind))

    def _log(self, event: Event, reason: Reason, detail: str, *, required: bool = False) -> None:
        member_id = self.member.id if self.member else ""
        is_about_ecg = reason in (Reason.MATCH, Reason.NO_MATCH, Reason.FAILURE_TO_ACQUIRE)
        quality = self._ready.attempt.quality if self._ready and is_about_ecg else None
        if event is Event.REJECTED and quality is not None and quality < POOR_QUALITY:
            detail += "; poor signal"
        self._effects.append(e.Log(Note(event, self._name, detail, reason, member_id, quality=quality), required))

    def _ecg_counter(self, facts: e.Facts) -> Counter:
        return facts.identify if self._identifies else facts.ecg

    @property
    def _name(self) -> str | None:
        return self.member.name if self.member else None

    @property
    def _claimed_id(self) -> str | None:
        return self.member.id if self.member and not self._identifies else None

    @property
    def _ecg_key(self) -> str:
        return lockout.ecg(self._claimed_id) if self._claimed_id else lockout.IDENTIFY

    @property
    def _pin_key(self) -> str:
        return lockout.pin(self._claimed_id or "")

    # A Fault, and the end of the time, are taken in `handle`.
    _TRANSITIONS: ClassVar[Mapping[tuple[State, type], Callable[["Authentication", Any], None]]] = {
        (State.NEW, e.Facts): _on_facts,
        (State.LOADING, e.Ready): _on_ready,
        (State.LISTENING, e.Samples): _on_signal,
        (State.LISTENING, e.EndOfSignal): _on_signal,
        (State.LISTENING, e.Pin): _on_pin,
        (State.LISTENING, e.Cancel): _on_cancel,
        (State.WAITING_FOR_PIN, e.Pin): _on_pin,
        (State.WAITING_FOR_PIN, e.Cancel): _on_cancel,
        (State.CONSULTING, e.Facts): _on_facts,
    }
