"""Relays entries and signal to the access decision, and its results back to the door's state machine.

It runs in a worker that nothing else waits for, since the store and the model can be slow.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Event, Note
from edge_auth.authentication.authenticator import Authenticator
from edge_auth.authentication.events import Claim, Policy
from edge_auth.capture.pre_trigger import PreTriggerBuffer, has_heartbeat
from edge_auth.door import messages as m
from edge_auth.door import wiegand
from edge_auth.door.config.tables import DoorConfig
from edge_auth.door.threads import Post
from edge_auth.errors import describe
from edge_auth.results import Reason
from edge_auth_bridge.recording import Recording

TOUCH_CHECK_S = 1.0

_PROOFS = {Reason.RIGHT_PIN: "PIN", Reason.RIGHT_CODE: "code", Reason.BADGE_ONLY: "badge only"}


class Heard(NamedTuple):
    """Signal, and the earliest monotonic time at which it can have arrived."""

    chunk: Recording
    at_s: float | None = None


Job = Heard | m.Decide | m.DropClaim


class Claims:
    """Keeps at most one authentication open, and answers each request at most once. `note` takes what is logged."""

    def __init__(self, config: DoorConfig, auth: EdgeAuth, post: Post, note: Callable[[Note], None]) -> None:
        self._config = config
        self._auth = auth
        self._post = post
        self._note = note
        self._policy = Policy(strict=config.door.strict, pin=config.has_keys, badge_problem=self._badge_problem)
        self._recent = PreTriggerBuffer()
        self._unchecked_s = 0.0
        self._open: Authenticator | None = None
        self._request: int | None = None

    def handle(self, job: Job) -> None:
        """Never raises: any error is a denial."""
        try:
            match job:
                case Heard(chunk, at_s):
                    self._hear(chunk)
                    self._answer(at_s)
                case m.Decide(request, entry):
                    self._request = request
                    self._enter(entry)
                    self._answer(entry.at_s)
                case m.DropClaim(why):
                    self._request = None
                    self._cancel(why)
        except Exception as error:
            self._on_error(error, job)

    def _hear(self, chunk: Recording) -> None:
        listening = self._open and self._open.takes_signal
        if self._open:
            self._open.feed(chunk)  # while it only waits for a PIN, this tells it the time
        if listening:
            return
        self._recent.add(chunk)
        self._unchecked_s += chunk.seconds
        if self._config.door.touch_only and not self._open and self._unchecked_s >= TOUCH_CHECK_S:
            self._unchecked_s = 0.0
            if (touch := self._recent.current_touch()) and has_heartbeat(touch):
                self._post(m.Touched())

    def _enter(self, entry: m.BadgeShown | m.DigitsTyped | m.Touched) -> None:
        match entry:
            case m.DigitsTyped(digits) if self._open and self._open.is_pin(digits):
                self._open.enter_pin(digits)
                return
            case m.DigitsTyped(digits):
                claim = Claim(number=digits, typed=True)
            case m.BadgeShown(text, other_spellings):
                # A frame with a checksum comes from a card, so its number is no PIN.
                may_be_pin = bool(self._open and not other_spellings and self._open.may_be_pin(text))
                claim = Claim(number=text, may_be_pin=may_be_pin, other_spellings=other_spellings)
            case _:
                claim = Claim()
        self._cancel("another claim followed")
        # Signal serves one claim at most, so nobody gets in on what is left of the last person's attempt.
        earlier, self._recent = self._recent.current_touch(), PreTriggerBuffer()
        self._open = self._auth.authenticate(claim, self._policy, earlier=earlier, note=self._note)

    def _answer(self, at_s: float | None) -> None:
        if self._open is None or (decision := self._open.decision) is None:
            return
        if self._request is not None and decision.accepted and decision.name:
            proof = _PROOFS.get(decision.reason_code, "ECG")
            member_id = self._open.member_id or ""
            self._post(m.Granted(self._request, decision.name, self._open.badge, proof, member_id, at_s=at_s))
        elif self._request is not None:
            self._post(m.Denied(self._request, decision.reason_code))
        self._request = None
        if not self._open.is_open:
            self._open = None

    def _cancel(self, why: str) -> None:
        ending, self._open = self._open, None
        if ending:
            ending.cancel(why)

    def _on_error(self, error: Exception, job: Job) -> None:
        failed, self._open = self._open, None
        # An authentication logs its own faults, so one that is still open was not the cause.
        if failed and failed.is_open:
            with suppress(Exception):
                failed.cancel(describe(error))
        elif not failed and isinstance(job, Heard):
            self._note(Note(Event.FAULT, detail=describe(error)))
        if self._request is not None:
            self._post(m.Denied(self._request, Reason.FAULT))
            self._request = None

    def _badge_problem(self, badge: str | None) -> str | None:
        osdp = self._config.osdp
        if osdp and not wiegand.encode_card(badge, osdp.card_bits):
            return f"the badge is not a number that fits the panel's {osdp.card_bits} bits"
        return None
