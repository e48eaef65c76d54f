"""Enrolment and authentication."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from edge_auth.api.base import Base, ignore, optional_path
from edge_auth.audit.entry import Event, Note
from edge_auth.errors import (
    LockedOutError,
    LookalikeError,
    UnusableSignalError,
    UsageError,
)
from edge_auth.members.changes import EnrolMode
from edge_auth.members.credentials import clean_name, normalise_badge
from edge_auth.results import Decision, Reason
from edge_auth.source import Source, as_recording

if TYPE_CHECKING:
    from edge_auth.authentication.authenticator import Authenticator
    from edge_auth.authentication.events import Claim, Policy
    from edge_auth.capture.enrolment import Progress
    from edge_auth.enrolling import Enrolled
    from edge_auth.listening import Signal
    from edge_auth_bridge.recording import Recording

# The endings in which `verify` and `identify` compared nothing, and so have no yes or no to return.
_RAISED = {
    Reason.LOCKED_OUT: LockedOutError,
    Reason.FAILURE_TO_ACQUIRE: UnusableSignalError,
    Reason.CANCELLED: UnusableSignalError,
    Reason.NOT_ENROLLED: UsageError,
}


class Recognition(Base):
    def enroll(
        self,
        name: str,
        signal: "Signal",
        *,
        badge: str | int | None = None,
        mode: EnrolMode = "new",
        model: Path | str | None = None,
        force: bool = False,
        consent: bool = False,
        on_progress: "Callable[[Progress], None]" = ignore,
        on_recovery_key: "Callable[[Enrolled], None]" = ignore,
    ) -> "Enrolled":
        """Enrol a person, making the store if there is none. All that can be refused is refused before the capture.

        `mode` is "new", "add" for a further visit, or "replace" to start afresh. `model` is a bundle's file; without
        it, the store's default is used, though a further visit keeps a model that was given for that member alone.
        A further visit that looks like somebody else's, and a person who passes for most other members, raise
        UnusableSignalError unless `force` is set. `on_progress` is called a few times a second with a live sensor.
        `on_recovery_key` is as for `init`. `consent` records that the person has agreed, with the date and the actor.
        """
        from edge_auth.enrolling import Enroller

        agreed = f"{datetime.now():%Y-%m-%d %H:%M}, recorded by {self.actor}" if consent is True else None
        enroller = Enroller(name, badge, mode, force is True, self.folder, self._device.members, self.clock, agreed)
        try:
            enrolled = enroller.run(signal, optional_path(model), on_progress, on_recovery_key)
        except LookalikeError as error:
            self._device.note(Note(Event.FAULT, detail=str(error)))
            raise
        replaced = "replaced a damaged record, and so suspended" if enrolled.was_damaged else "replaced"
        event, detail = Event.VISIT_ADDED if mode == "add" else Event.ENROLLED, replaced if mode == "replace" else ""
        words = (detail, "forced" if force else "", "with consent" if agreed else "")
        note = Note(event, enrolled.name, "; ".join(filter(None, words)), member_id=enrolled.id)
        warnings = (Note(Event.FAULT, enrolled.name, warning, member_id=enrolled.id) for warning in enrolled.warnings)
        self._device.note(*([Note(Event.STORE_CREATED)] if enrolled.recovery_key else []), note, *warnings)
        return enrolled

    def sensor(self, door: str | None = None) -> Source:
        """The sensor of a door of the site, by default of this device, for `enroll`, `trial` or a sensor check."""
        if door is not None:
            with self._device.members() as members:
                found = members.rules.door_named(door)
                if found.id != members.door_id:
                    from edge_auth.site.calls import DoorSensor

                    members.require_office()
                    return DoorSensor(device=self._device, door=found)
        return Source()

    def trial(self, name: str, signal: "Signal", *, on_hint: Callable[[str | None], None] = ignore) -> bool:
        """Would this ECG be recognised? For a check after an enrolment: it asks no rule, and lets nobody in.

        It counts no failure either, so it must be kept to those who may enrol. Raises UnusableSignalError.
        """
        from edge_auth.authentication.authenticator import load_templates
        from edge_auth.listening import compare

        with self._device.members() as members:
            member = members.named(name)
            if not member.visits:
                raise UsageError(f"{member.name} has no ECG enrolled. Enrol them first.")
            attempt = load_templates(members, member.id, False, None).attempt
        matched = compare(signal, self.folder, attempt, on_hint).accepted
        self._device.note(Note(Event.TRIED, member.name, "match" if matched else "no match", member_id=member.id))
        return matched

    def verify(
        self,
        name: str,
        signal: "Signal",
        *,
        strict: bool = False,
        learn: bool = True,
        on_hint: Callable[[str | None], None] = ignore,
    ) -> Decision:
        """Is this the named member? Raises UnusableSignalError or LockedOutError where nothing was compared.

        `strict` aims at 0.1% false matches instead of 1%, and `learn` lets a strong match add a visit. With a live
        sensor, `on_hint` gets advice for the person, or None, a few times a second.
        """
        return self._decide(self._begin(clean_name(name), None, strict, learn, "verify"), signal, on_hint)

    def identify(
        self, signal: "Signal", *, strict: bool = False, on_hint: Callable[[str | None], None] = ignore
    ) -> Decision:
        """Who is this? As `verify`, but raises UsageError if the group is too large for the false-match rate."""
        return self._decide(self._begin(None, None, strict, False, "identify"), signal, on_hint)

    def begin(
        self,
        name: str | None = None,
        *,
        badge: str | int | None = None,
        code: str | None = None,
        identify: bool = False,
        strict: bool = False,
        learn: bool = True,
        earlier: "Recording | None" = None,
    ) -> "Authenticator":
        """Start an authentication that the caller feeds step by step, as the door does.

        Give a `name`, a `badge`, a visitor's `code`, or `identify=True`. Only a badge can be followed by a PIN.
        `earlier` is up to 3 s of the touch that was under way before the claim.
        """
        if (name is not None) + (badge is not None) + (code is not None) + bool(identify) != 1:
            raise UsageError("Give one of a name, badge=, code= and identify=True.")
        if code is not None:
            from edge_auth.authentication.events import Claim, Policy

            return self.authenticate(Claim(number=str(code), typed=True), Policy(strict, learn))
        number = None if badge is None else normalise_badge(badge)
        return self._begin(name, number, strict, learn, "ECG", None if earlier is None else as_recording(earlier))

    def authenticate(
        self,
        claim: "Claim",
        policy: "Policy",
        *,
        earlier: "Recording | None" = None,
        note: Callable[[Note], None] | None = None,
    ) -> "Authenticator":
        """What `begin` is made of, for a service. `note` takes over the logging of all but acceptances."""
        from edge_auth.authentication.authenticator import Authenticator

        return Authenticator(
            claim,
            policy,
            open_members=self._device.members,
            append=lambda note: self._device.log().append(note),
            note=note or self._device.note,
            clock=self.clock,
            earlier=earlier,
        )

    def _begin(
        self,
        name: str | None,
        number: str | None,
        strict: bool,
        learn: bool,
        ecg_detail: str,
        earlier: "Recording | None" = None,
    ) -> "Authenticator":
        from edge_auth.authentication.events import Claim, Policy

        # A wrong secret or an unknown name is the caller's mistake, and no claim.
        with self._device.members() as members:
            claim = Claim(None if name is None else members.named(name).id, number)
        return self.authenticate(claim, Policy(strict, learn, ecg_detail=ecg_detail), earlier=earlier)

    def _decide(
        self, authenticator: "Authenticator", signal: "Signal", on_hint: Callable[[str | None], None]
    ) -> Decision:
        from edge_auth.listening import decide

        with authenticator:
            decision = decide(signal, self.folder, authenticator, on_hint)
        if error := _RAISED.get(decision.reason_code):
            raise error(decision.reason)
        return decision
