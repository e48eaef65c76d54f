"""Drives the access decision: answers its requests from the store, and carries out its effects."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import Self

from edge_auth.audit.entry import Event, Note
from edge_auth.authentication import events as e
from edge_auth.authentication.machine import Authentication, State
from edge_auth.authentication.open_charges import replace_charge, take_abandoned
from edge_auth.capture.attempt import Attempt
from edge_auth.errors import DamagedMemberError, StoreError, UsageError, describe
from edge_auth.matching.gallery import Gallery
from edge_auth.matching.template import Template
from edge_auth.members import changes, lockout
from edge_auth.members.credentials import could_be_code, could_be_pin
from edge_auth.members.lockout import Counter
from edge_auth.members.member import Member, VisitKind
from edge_auth.members.member_list import Everyone, MemberList
from edge_auth.results import Decision
from edge_auth.source import as_recording
from edge_auth.store.clock import SiteClock
from edge_auth_bridge.errors import EdgeAuthError
from edge_auth_bridge.recording import Recording


class Authenticator:
    """One authentication, step by step, under the rules, the lockout and the log. `EdgeAuth.begin` makes one.

    Every ending is a Decision, be it a denial, a lockout or a failure to acquire. Only a fault raises: if the store or
    the log cannot be used, nobody is accepted. Use it as a context manager, which cancels what is left undecided.
    It holds nothing open between calls, and is for one thread at a time.
    """

    def __init__(
        self,
        claim: e.Claim,
        policy: e.Policy,
        *,
        open_members: Callable[[], MemberList],
        append: Callable[[Note], None],
        note: Callable[[Note], None],
        clock: SiteClock,
        earlier: Recording | None = None,
    ) -> None:
        """`append` returns once a note is on the disk, or raises. `note` gets all others, and does what it can."""
        self._machine = Authentication(claim, policy)
        self._claim, self._policy, self._clock, self._earlier = claim, policy, clock, earlier
        self._open_members, self._append, self._note = open_members, append, note
        self._learned = False
        with self._ending_on_faults():
            self._carry_out([e.Consult(claim.member_id)])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.cancel()
        else:
            with suppress(EdgeAuthError):  # the first error is the one to tell
                self.cancel(describe(error) if isinstance(error, EdgeAuthError) else "interrupted")

    @property
    def decision(self) -> Decision | None:
        """The result so far. It may be there from the start, as for an unknown badge or a suspended member."""
        decision = self._machine.decision
        return replace(decision, learned=True) if decision and self._learned else decision

    @property
    def hint(self) -> str | None:
        """Advice for the person at the sensor, or None while their signal is good."""
        return self._machine.hint

    @property
    def is_open(self) -> bool:
        """Whether signal or a PIN can still change the result."""
        return self._machine.state is not State.ENDED

    @property
    def takes_signal(self) -> bool:
        return self._machine.state is State.LISTENING

    @property
    def takes_pin(self) -> bool:
        """True after the badge of a member who has a PIN, until 15 s after their ECG has failed."""
        self._send(e.TimePassed())
        return self._machine.takes_pin

    @property
    def member_id(self) -> str | None:
        """Of the member who was named or identified."""
        return self._machine.member.id if self._machine.member else None

    @property
    def badge(self) -> str | None:
        """The badge that was shown, or else that member's first."""
        member = self._machine.member
        return self._machine.badge or (member.access.badge if member else None)

    def feed(self, chunk: Recording) -> Decision | None:
        """Take the next piece of signal, and return the decision as soon as there is one."""
        return self._send(e.Samples(as_recording(chunk)))

    def enter_pin(self, pin: str) -> Decision:
        """Try a PIN, beside the ECG or after it has failed. There is one try. A late PIN changes nothing."""
        if not isinstance(pin, str):
            raise UsageError("Give a PIN as text, since a number would lose its leading zeros.")
        decision = self._send(e.Pin(pin))
        if decision is None:
            raise UsageError("A PIN follows only the badge of a member who has one. Ask `takes_pin` first.")
        return decision

    def end_of_signal(self) -> Decision | None:
        """Decide on the signal so far. The result is None only if there was no usable ECG and a PIN may yet come."""
        return self._send(e.EndOfSignal())

    def finish(self) -> Decision:
        """Neither more signal nor a PIN will come."""
        self.end_of_signal()
        return self.cancel("no PIN was entered")

    def cancel(self, why: str = "cancelled") -> Decision:
        """End now. An ECG that was compared counts as rejected. A result that is there already stands."""
        decision = self._send(e.Cancel(str(why)))
        assert decision is not None
        return decision

    def is_pin(self, digits: str) -> bool:
        """For a keypad that also takes members' numbers: whether to pass these digits to `enter_pin`."""
        if not self.takes_pin:
            return False
        with self._ending_on_faults(), self._open_members() as members:
            holder = members.by_badge(digits)
            # A wrong code counts as a wrong PIN here. A blocked PIN counts no more, and would give free tries at codes.
            if not (holder or members.counter(lockout.pin(self.member_id or "")).is_blocked(self._clock.now())):
                holder = members.by_code(digits)
        return self._machine.is_pin(digits, holder.id if holder else None)

    def may_be_pin(self, text: str) -> bool:
        """Whether text from the badge reader could be this member's PIN, typed on a keypad that shares its line."""
        member = self._machine.member
        return bool(member and member.access.pin_verifier and could_be_pin(text.strip()))

    def _send(self, event: e.AnyEvent) -> Decision | None:
        with self._ending_on_faults():
            self._carry_out(self._handle(event))
        return self.decision

    def _handle(self, event: e.AnyEvent) -> list[e.Effect]:
        return self._machine.handle(event, self._clock.now())

    @contextmanager
    def _ending_on_faults(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # Ctrl-C too: a result whose effects were cut short must not stand
            self._carry_out(self._handle(e.Fault(describe(error))))
            raise

    def _carry_out(self, effects: list[e.Effect]) -> None:
        waiting, members = deque(effects), None
        with ExitStack() as stack:
            while waiting:
                effect = waiting.popleft()
                if isinstance(effect, e.Log):
                    (self._append if effect.required else self._note)(effect.note)
                    continue
                members = members or stack.enter_context(self._open_members())
                match effect:
                    case e.Consult(member_id):
                        waiting += self._consult(members, member_id)
                    case e.LoadTemplates(member_id):
                        waiting += self._handle(load_templates(members, member_id, self._policy.strict, self._earlier))
                    case e.Learn():
                        self._learn(members, effect)

    def _consult(self, members: MemberList, member_id: str | None) -> list[e.Effect]:
        """Returns the effects other than counters, so that nothing is logged or shown before those are on the disk."""
        with members.transaction():
            now, number, code = self._clock.now(), None, None
            wall_time = self._clock.wall_time(now)
            if self._machine.state is State.NEW and self._claim.number is not None:
                member, number, code = _look_up(members, self._claim, wall_time)
            else:
                member = members.get(member_id) if member_id else None
            own = (lockout.ecg(member.id), lockout.pin(member.id), lockout.uses(member.id)) if member else ()
            ecg, pin = map(members.counter, own[:2]) if member else (Counter(), Counter())
            identify = members.counter(lockout.IDENTIFY)
            facts = e.Facts(member, ecg, pin, identify, wall_time, members.door_rules(now), number, code)
            abandoned = take_abandoned(members, now) if self._machine.state is State.NEW else []
            charge = self._machine.open_charge
            effects = [*map(e.Log, abandoned), *self._machine.handle(facts, now)]
            if any(isinstance(effect, e.WriteCounter) for effect in effects):
                replace_charge(members, charge, self._machine.open_charge)
            for effect in effects:
                # A member who was deleted meanwhile has left no counter, and gets none.
                if isinstance(effect, e.WriteCounter) and effect.key in (*own, lockout.IDENTIFY, lockout.CODES):
                    members.put_counter(effect.key, effect.counter)
        return [effect for effect in effects if not isinstance(effect, e.WriteCounter)]

    def _learn(self, members: MemberList, effect: e.Learn) -> None:
        member = effect.member
        # The person has been accepted, whether or not the disk has room for one more visit.
        with suppress(StoreError):
            self._learned = changes.learn(members, member, effect.beat_set, effect.kind)
        if self._learned and effect.kind is VisitKind.TAUGHT:
            self._note(Note(Event.VISIT_TAUGHT, member.name, "by the PIN, after a near miss", member_id=member.id))


def load_templates(members: MemberList, member_id: str | None, strict: bool, earlier: Recording | None) -> e.Ready:
    """Prepare the comparison with one member, or with None with all."""
    compared, templates, now = {}, {}, members.clock.now()
    with members.transaction(write=False):
        everyone = Everyone([*filter(None, [members.get(member_id)])], {}) if member_id else members.everyone()
        damaged = list(everyone.damaged)
        for member in everyone.members:
            try:
                if stored := members.templates(member, member.compared_visits(now, identifying=not member_id)):
                    compared[member.id], templates[member.id] = member, list(map(Template.from_bytes, stored))
            except DamagedMemberError:
                if member_id:
                    raise
                damaged.append(member.name)
        models = {template.bundle_id for own in templates.values() for template in own}
        bundles = {model: members.model(model) for model in models}
        site = members.site()
    if not compared:
        raise UsageError("There is nobody to identify. See `edge-auth list`, or run `edge-auth enroll`.")
    margins = {member.id: member.standing.margin for member in compared.values()}
    gallery = Gallery(templates, bundles, strict=strict, site=site, margins=margins)
    return e.Ready(Attempt(gallery, earlier), compared, tuple(sorted(damaged)))


def _look_up(
    members: MemberList, claim: e.Claim, wall_time: datetime | None
) -> tuple[Member | None, str | None, e.CodeCounters | None]:
    """Whose number it is and in which spelling, or else the counters if it is to be taken as a visitor's code."""
    digits = claim.number or ""
    for number in (digits, *claim.other_spellings):
        if member := members.by_badge(number):
            return member, number, None
    if not (claim.typed and could_be_code(digits)):
        return None, None, None
    visitor = members.by_code(digits)
    # While there is no code to be guessed, a slip of the finger counts for nothing.
    if not visitor and all(each.access.has_expired(wall_time) for each in members.visitors()):
        return None, None, None
    uses = members.counter(lockout.uses(visitor.id)) if visitor else Counter()
    return visitor, None, e.CodeCounters(members.counter(lockout.CODES), uses)
