"""`EdgeAuth`: every action and query on a device's store, each logged with its actor.

The commands and the door only display what it returns. Much is imported only where it is used, so that `list`
and `delete` start without NumPy, and `verify` with no more than it needs.
"""

import math
import os
import pwd
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from edge_auth.audit.entry import Entry, Event, Note
from edge_auth.audit.log import AuditLog, Contents
from edge_auth.errors import (
    AuditError,
    LockedOutError,
    LookalikeError,
    RolledBackError,
    StoreError,
    UnusableSignalError,
    UsageError,
)
from edge_auth.members import changes, lockout
from edge_auth.members.changes import AccessChanges, EnrolMode
from edge_auth.members.credentials import clean_name, normalise_badge
from edge_auth.members.member_list import MemberList
from edge_auth.members.schedule import first_moment, last_moment
from edge_auth.results import Decision, Initialised, Reason
from edge_auth.source import as_path, as_recording
from edge_auth.store.clock import SiteClock
from edge_auth.store.location import DEVICE_KEY_FILE, secret_file, store_exists, store_folder

if TYPE_CHECKING:
    from edge_auth.authentication.authenticator import Authenticator
    from edge_auth.authentication.events import Claim, Policy
    from edge_auth.capture.enrolment import Progress
    from edge_auth.enrolling import Enrolled
    from edge_auth.listening import Signal
    from edge_auth.members.listing import Listing, VisitListing
    from edge_auth.rotation.applying import Applied
    from edge_auth.rotation.exporting import Exported
    from edge_auth.store.keypairs import PublicKey
    from edge_auth_bridge.recording import Recording

# The endings in which `verify` and `identify` compared nothing, and so have no yes or no to return.
_RAISED = {
    Reason.LOCKED_OUT: LockedOutError,
    Reason.FAILURE_TO_ACQUIRE: UnusableSignalError,
    Reason.CANCELLED: UnusableSignalError,
    Reason.NOT_ENROLLED: UsageError,
}


def _ignore(_: object) -> None:
    pass


class EdgeAuth:
    """One device's store. Each call opens it afresh, so an instance can be kept, and shared between threads.

    `store` is its folder, by default the one that the commands use. The log names `actor` for all that this instance
    does; by default that is the login name, or under sudo the name of whoever typed it. `clock` takes the place of
    the clock settings of the door that last ran on the store.
    """

    def __init__(
        self, store: Path | str | None = None, *, actor: str | None = None, clock: SiteClock | None = None
    ) -> None:
        self.folder = store_folder(_optional_path(store))
        self.actor = _login_name() if actor is None else clean_name(actor)
        self._own_clock = clock

    # The store

    def init(
        self,
        *,
        recovery_key_out: Path | str | None = None,
        recovery_public_key: Path | str | None = None,
        no_recovery: bool = False,
        reset_recovery: bool = False,
        on_recovery_key: Callable[[Initialised], None] = _ignore,
    ) -> Initialised:
        """Make a store. With `reset_recovery`, give an existing one another key and erase its sealed beat sets.

        The recovery key is made now and returned, unless it goes to the file `recovery_key_out`, or its public half
        comes from the file `recovery_public_key`, or there is to be none. `on_recovery_key` gets a result that holds a
        key before the store depends on it, and may raise to prevent that.
        """
        from edge_auth.store.keypairs import KeyKind, PrivateKey, PublicKey

        key_file, public_file = _optional_path(recovery_key_out), _optional_path(recovery_public_key)
        if sum(map(bool, (key_file, public_file, no_recovery))) > 1:
            raise UsageError("Choose one of recovery_key_out, recovery_public_key and no_recovery.")
        made = None if public_file or no_recovery else PrivateKey.generate()
        public = made.public if made else None
        if public_file:
            public = PublicKey(KeyKind.RECOVERY_PUBLIC.read(public_file))
        with self._resetting(public) if reset_recovery else MemberList.create(self.folder, public) as members:
            result = Initialised(
                self.folder,
                secret_file(self.folder),
                members.store.device_key.public.fingerprint,
                self.folder / DEVICE_KEY_FILE,
                public.fingerprint if public else None,
                KeyKind.RECOVERY.spell(made.seed) if made and not key_file else None,
            )
            if made and key_file:
                KeyKind.RECOVERY.write(key_file, made.seed)
            elif made:
                on_recovery_key(result)
        self._note(Note(Event.RECOVERY_RESET if reset_recovery else Event.STORE_CREATED))
        return result

    def restore(self) -> list[str]:
        """Accept a store or log that was put back from a backup, or whose log has gaps. Returns what was accepted.

        Whoever was deleted, suspended or blocked after that backup can come in again. So this is logged first, and
        fails if it cannot be.
        """
        log, accepted = self._log(), []

        def announce(what: str) -> None:
            log.excuse(Note(Event.RESTORED, detail=what))
            accepted.append(what)

        with self._members(as_found=True) as members:
            log_has_gaps = not log.is_whole()
            members.store.restore(announce)
        if log_has_gaps:
            announce("entries of the log were missing or altered")
        return accepted

    def export(self, out: Path | str) -> "Exported":
        """Write the members to a file that only the recovery key opens. It works on a read-only card too."""
        from edge_auth.rotation.exporting import export

        with self._members() as members:
            exported = export(members, as_path(out))
        self._note(Note(Event.EXPORTED, detail=f"people: {exported.people}"))
        return exported

    def apply(self, bundle: Path | str) -> "Applied":
        """Take in an update from `edge-auth-keys rotate`, wholly or not at all."""
        from edge_auth.rotation.applying import apply

        with self._members() as members:
            applied = apply(members, as_path(bundle))
        replaced = ", new recovery key" if applied.recovery_key_replaced else ""
        detail = f"rotated: {len(applied.rotated)}, added: {len(applied.added)}{replaced}"
        detail += "".join(f", moved to model {model}: {len(names)}" for model, names in applied.moved.items())
        self._note(Note(Event.APPLIED, detail=detail))
        return applied

    # Enrolment

    def enroll(
        self,
        name: str,
        signal: "Signal",
        *,
        badge: str | int | None = None,
        mode: EnrolMode = "new",
        model: Path | str | None = None,
        force: bool = False,
        on_progress: "Callable[[Progress], None]" = _ignore,
        on_recovery_key: "Callable[[Enrolled], None]" = _ignore,
    ) -> "Enrolled":
        """Enrol a person, making the store if there is none. All that can be refused is refused before the capture.

        `mode` is "new", "add" for a further visit, or "replace" to start afresh. `model` is a bundle's file; without
        it, the store's default is used, though a further visit keeps a model that was given for that member alone.
        A further visit that looks like somebody else's, and a person who passes for most other members, raise
        UnusableSignalError unless `force` is set. `on_progress` is called a few times a second with a live sensor.
        `on_recovery_key` is as for `init`.
        """
        from edge_auth.enrolling import Enroller

        enroller = Enroller(name, badge, mode, force is True, self.folder, self._members, self.clock)
        try:
            enrolled = enroller.run(signal, _optional_path(model), on_progress, on_recovery_key)
        except LookalikeError as error:
            self._note(Note(Event.FAULT, detail=str(error)))
            raise
        replaced = "replaced a damaged record, and so suspended" if enrolled.was_damaged else "replaced"
        event, detail = Event.VISIT_ADDED if mode == "add" else Event.ENROLLED, replaced if mode == "replace" else ""
        note = Note(
            event, enrolled.name, "; ".join(filter(None, (detail, "forced" if force else ""))), member_id=enrolled.id
        )
        warnings = (Note(Event.FAULT, enrolled.name, warning, member_id=enrolled.id) for warning in enrolled.warnings)
        self._note(*([Note(Event.STORE_CREATED)] if enrolled.recovery_key else []), note, *warnings)
        return enrolled

    def default_model(self) -> str:
        """The id of the model that people are enrolled with, and move to at strong matches."""
        with self._members() as members:
            return members.default_model().id

    def set_default_model(self, model: Path | str | None) -> None:
        """Choose a bundle's file, of which the store keeps a copy, or with None whichever model the release ships."""
        from edge_auth.model.bundle import Bundle

        bundle = None if model is None else Bundle.load(as_path(model))
        with self._members() as members:
            members.choose_model(bundle and bundle.checked())
        self._note(Note(Event.MODEL_CHOSEN, detail=bundle.id if bundle else "the shipped one"))

    # Authentication

    def verify(
        self,
        name: str,
        signal: "Signal",
        *,
        strict: bool = False,
        learn: bool = True,
        on_hint: Callable[[str | None], None] = _ignore,
    ) -> Decision:
        """Is this the named member? Raises UnusableSignalError or LockedOutError where nothing was compared.

        `strict` aims at 0.1% false matches instead of 1%, and `learn` lets a strong match add a visit. With a live
        sensor, `on_hint` gets advice for the person, or None, a few times a second.
        """
        return self._decide(self._begin(clean_name(name), None, strict, learn, "verify"), signal, on_hint)

    def identify(
        self, signal: "Signal", *, strict: bool = False, on_hint: Callable[[str | None], None] = _ignore
    ) -> Decision:
        """Who is this? As `verify`, but raises UsageError if the group is too large for the false-match rate."""
        return self._decide(self._begin(None, None, strict, False, "identify"), signal, on_hint)

    def begin(
        self,
        name: str | None = None,
        *,
        badge: str | int | None = None,
        identify: bool = False,
        strict: bool = False,
        learn: bool = True,
        earlier: "Recording | None" = None,
    ) -> "Authenticator":
        """Start an authentication that the caller feeds step by step, as the door does.

        Give a `name`, a `badge`, or `identify=True`. Only a badge can be followed by a PIN. `earlier` is up to 3 s of
        the touch that was under way before the claim.
        """
        if (name is not None) + (badge is not None) + bool(identify) != 1:
            raise UsageError("Give one of a name, badge= and identify=True.")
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
            open_members=self._members,
            append=self.append_to_log,
            note=note or self._note,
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
        with self._members() as members:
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

    # Members

    def people(self) -> "list[Listing]":
        """Every member, by name. Those whose record or templates are damaged are marked."""
        from edge_auth.members.listing import list_members

        if not store_exists(self.folder):
            return []
        with self._members() as members:
            return list_members(members)

    def access(self, name: str, *, new: bool = False, **settings: Unpack[AccessChanges]) -> "Listing":
        """Set any of badge, schedule, expires, suspended and pin, all or none; None removes. Returns the member.

        With `new`, add a member who has no ECG. With no setting, this only looks.
        """
        from edge_auth.members.listing import access_in_words, list_member

        with self._members() as members:
            if not (settings or new):
                return list_member(members, members.named(name))
            listing = list_member(members, changes.change_access(members, name, settings, new=new))
        summary = [f"{key}: {text}" for key, text in access_in_words(listing).items() if key in settings]
        detail = "; ".join(["added", *summary] if new else summary)
        self._note(Note(Event.ACCESS_CHANGED, listing.name, detail, member_id=listing.id))
        return listing

    def visits(self, name: str) -> "list[VisitListing]":
        """A member's visits, oldest first."""
        from edge_auth.members.listing import list_visit

        with self._members() as members:
            visits, now = members.named(name).visits, members.clock.now()
        return [list_visit(number, visit, now) for number, visit in enumerate(visits, 1)]

    def remove_visit(self, name: str, number: int) -> int:
        """Revoke the visit that `visits` gives this number, for good. Returns how many visits went.

        With an enrolled visit go all learned and taught ones, which it may have let in. The last enrolled one stays.
        """
        with self._members() as members:
            member, gone = changes.remove_visit(members, name, number)
        detail = f"visit {number}; removed in all: {', '.join(visit.kind for visit in gone)}"
        self._note(Note(Event.VISIT_REMOVED, member.name, detail, member_id=member.id))
        return len(gone)

    def rename(self, name: str, new_name: str) -> None:
        """Give a member another name. All else stays, and `log` finds their earlier entries under the new name."""
        with self._members() as members:
            member = changes.rename(members, name, new_name)
        self._note(Note(Event.RENAMED, member.name, f"from {clean_name(name)}", member_id=member.id))

    def delete(self, name: str) -> None:
        """Erase a member's templates, beat sets, badge and PIN. No update brings them back."""
        with self._members() as members:
            member_id = changes.delete(members, name)
        self._note(Note(Event.DELETED, clean_name(name), member_id=member_id))

    def unblock(self, name: str | None) -> None:
        """Clear a member's ECG and PIN failures, or with None those of `identify`."""
        with self._members() as members:
            if name is None:
                members.clear_counters(lockout.IDENTIFY)
                note = Note(Event.UNBLOCKED, detail="identify")
            else:
                member_id = members.id_of(name)
                members.clear_counters(lockout.ecg(member_id), lockout.pin(member_id))
                note = Note(Event.UNBLOCKED, clean_name(name), member_id=member_id)
        self._note(note)

    # The log

    def log(
        self,
        *,
        name: str | None = None,
        event: str | Iterable[str] | None = None,
        actor: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        last: int | None = None,
        before: int | None = None,
        check: bool = True,
    ) -> Contents:
        """The entries that meet every condition, oldest first, and the `problems` of a log or store that was changed.

        `name` ignores case, and covers a member's earlier names. `event` is one event or several. `since` and `until`
        are local dates or times, both included. `last` takes only the newest so many, and `before` only those with a
        lower number. With `check=False`, reading stops once `last` are found, and no problem is looked for.
        """
        for number in (last, before):
            if number is not None and (type(number) is not int or number < 1):
                raise UsageError(f"last and before take a whole number, 1 or more, and not {number!r}.")
        name, actor = (None if text is None else clean_name(text) for text in (name, actor))
        log, member_id, problems = self._log(), None, []
        try:
            with self._members() as members, members.transaction(write=False):
                member_id = members.lookalikes(name).get(name) if name else None
        except RolledBackError as error:
            problems.append(str(error))
        except StoreError:
            pass  # the log is needed most when the store is damaged
        wanted = _log_filter(name, member_id, event, actor, since, until, before)
        if not check:
            return Contents(list(islice(filter(wanted, log.newest_first(before)), last))[::-1], [])
        entries, own_problems = log.read(wanted, last)
        return Contents(entries, problems + own_problems)

    def last_unknown_badge(self) -> str | None:
        """The number of the latest badge that was shown and belonged to nobody, to give it to a member."""
        return self._log().last_unknown_badge()

    def append_to_log(self, *notes: Note) -> None:
        """Log what a service has seen or done. Returns once it is on the disk, or raises an EdgeAuthError."""
        self._log().append(*notes)

    # Plumbing

    @property
    def clock(self) -> SiteClock:
        """The clock by which schedules and expiry are read."""
        return self._own_clock or SiteClock.of(self.folder)

    def _members(self, *, as_found: bool = False) -> MemberList:
        # The log goes first, so that a store of format 2 never has names in the clear beside it.
        return MemberList.open(
            self.folder, self.clock, before_migration=lambda: self._log().migrate(), as_found=as_found
        )

    def _log(self) -> AuditLog:
        return AuditLog(self.folder, self.actor)

    def _note(self, *notes: Note) -> None:
        """For what has happened already, and cannot be undone because the log is out of order."""
        try:
            self.append_to_log(*notes)
        except (AuditError, StoreError) as error:
            import logging  # late, for a quicker `verify`

            logging.getLogger(__name__).warning("%s", error)

    @contextmanager
    def _resetting(self, key: "PublicKey | None") -> Iterator[MemberList]:
        with self._members() as members, members.transaction():
            changes.reset_recovery_key(members, key)
            yield members


def _optional_path(path: object) -> Path | None:
    return None if path is None or (isinstance(path, str) and not path) else as_path(path)


def _login_name() -> str:
    if os.geteuid() == 0 and (behind_sudo := os.environ.get("SUDO_USER")):
        return behind_sudo
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return f"uid {os.geteuid()}"


def _log_filter(
    name: str | None,
    member_id: str | None,
    event: str | Iterable[str] | None,
    actor: str | None,
    since: date | str | None,
    until: date | str | None,
    before: int | None,
) -> Callable[[Entry], bool]:
    events = [] if event is None else [event] if isinstance(event, str) or not isinstance(event, Iterable) else [*event]
    if unknown := [each for each in events if not isinstance(each, str) or each not in list(Event)]:
        raise UsageError(f"There is no event {unknown[0]!r}. Use one of: {', '.join(Event)}.")
    folded = name and name.casefold()
    start, end = None if since is None else first_moment(since), None if until is None else last_moment(until)

    def wanted(entry: Entry) -> bool:
        return (
            (not events or entry.event in events)
            and (not folded or entry.name.casefold() == folded or entry.member_id == member_id)
            and (not actor or entry.actor == actor)
            and entry.number < (before or math.inf)
            and (not start or datetime.fromtimestamp(entry.unix_s) >= start)
            and (not end or datetime.fromtimestamp(entry.unix_s) <= end)
        )

    return wanted
