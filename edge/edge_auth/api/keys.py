"""The store itself: its keys, exports, updates and backups."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from edge_auth.api.base import Base, ignore, optional_path, whole
from edge_auth.audit.entry import Event, Note
from edge_auth.errors import (
    DamagedRecordError,
    UsageError,
)
from edge_auth.members import changes
from edge_auth.members.member_list import MemberList
from edge_auth.results import Initialised, Taken
from edge_auth.source import as_path
from edge_auth.store.location import DEVICE_KEY_FILE, secret_file

if TYPE_CHECKING:
    from edge_auth.backup import BackedUp, Plan
    from edge_auth.rotation.applying import Applied
    from edge_auth.rotation.exporting import Exported
    from edge_auth.store.keypairs import PublicKey


class Keys(Base):
    def init(
        self,
        *,
        recovery_key_out: Path | str | None = None,
        recovery_public_key: Path | str | None = None,
        no_recovery: bool = False,
        reset_recovery: bool = False,
        on_recovery_key: Callable[[Initialised], None] = ignore,
    ) -> Initialised:
        """Make a store. With `reset_recovery`, give an existing one another key and erase its sealed beat sets.

        The recovery key is made now and returned, unless it goes to the file `recovery_key_out`, or its public half
        comes from the file `recovery_public_key`, or there is to be none. `on_recovery_key` gets a result that holds a
        key before the store depends on it, and may raise to prevent that.
        """
        from edge_auth.store.keypairs import KeyKind, PrivateKey, PublicKey

        key_file, public_file = optional_path(recovery_key_out), optional_path(recovery_public_key)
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
        self._device.note(Note(Event.RECOVERY_RESET if reset_recovery else Event.STORE_CREATED))
        return result

    def restore(self) -> list[str]:
        """Accept a store or log that was put back from a backup, or whose log has gaps. Returns what was accepted.

        Whoever was deleted, suspended or blocked after that backup can come in again. So this is logged first, and
        fails if it cannot be.
        """
        log, accepted = self._device.log(), []

        def announce(what: str) -> None:
            log.excuse(Note(Event.RESTORED, detail=what))
            accepted.append(what)

        with self._device.members(as_found=True) as members:
            log_has_gaps = not log.is_whole()
            members.store.restore(announce)
            try:
                members.rules  # noqa: B018
            except DamagedRecordError:
                announce("the rules were damaged; they are as last shared, or else empty, and there is a lockdown")
                members.mend_rules(self.actor)
        if log_has_gaps:
            announce("entries of the log were missing or altered")
        return accepted

    def export(self, out: Path | str) -> "Exported":
        """Write the members to a file that only the recovery key opens. It works on a read-only card too."""
        from edge_auth.rotation.exporting import export

        with self._device.members() as members:
            exported = export(members, as_path(out))
        self._device.note(Note(Event.EXPORTED, detail=f"people: {exported.people}"))
        return exported

    def backup(self, to: Path | str | None = None, *, every_days: int = 1, keep: int = 14) -> "BackedUp":
        """Write a backup now: an export with the log. It goes `to` a folder, or else where the last one went.

        From then on the door service makes one there `every_days`, and removes all but the newest `keep`.
        """
        from edge_auth import backup

        with self._device.members() as members:
            members.require_office("Its backup covers this door too.")
            plan = backup.plan_of(members)
            if folder := optional_path(to):
                limits = whole(every_days, "every_days", highest=365), whole(keep, "keep", highest=1000)
                plan = backup.Plan(str(folder.expanduser().resolve()), *limits)
                backup.make_folder_for(self._device, Path(plan.folder))
            if not plan:
                raise UsageError("No folder is chosen for backups yet. Give one, best on a USB stick.")
            done = backup.back_up(self._device, plan)
            members.store.put_setting("backup_plan", plan)
        return done

    def backup_plan(self) -> "Plan | None":
        """Where backups go and how often, or None if none are scheduled."""
        from edge_auth.backup import plan_of

        with self._device.members() as members:
            return plan_of(members)

    def stop_backups(self) -> None:
        """Make no more by themselves. Those that are there stay."""
        with self._device.members() as members:
            members.store.put_setting("backup_plan", None)
        self._device.note(Note(Event.RULES_CHANGED, detail="no more scheduled backups"))

    def apply(self, bundle: Path | str) -> "Applied | Taken":
        """Take in an update from `edge-auth-keys rotate`, or a file from `edge-auth site`, wholly or not at all."""
        from edge_auth.rotation import envelope
        from edge_auth.rotation.applying import Notice, apply

        if envelope.is_of_kind(as_path(bundle), envelope.Kind.SITE):
            from edge_auth.site.membership import apply_file

            return apply_file(self._device, as_path(bundle))
        with self._device.members() as members:
            applied = apply(members, as_path(bundle), self._device.log())
        events = {Notice.GONE_AT_SOURCE: Event.DELETED, Notice.NOT_AT_SOURCE: Event.ACCESS_CHANGED}
        self._device.note(*(Note(events[why], name, why) for name, why in applied.notices if why in events))
        replaced = ", new recovery key" if applied.recovery_key_replaced else ""
        detail = f"rotated: {len(applied.rotated)}, added: {len(applied.added)}{replaced}"
        detail += "".join(f", moved to model {model}: {len(names)}" for model, names in applied.moved.items())
        self._device.note(Note(Event.APPLIED, detail=detail))
        return applied

    def default_model(self) -> str:
        """The id of the model that people are enrolled with, and move to at strong matches."""
        with self._device.members() as members:
            return members.default_model().id

    def set_default_model(self, model: Path | str | None) -> None:
        """Choose a bundle's file, of which the store keeps a copy, or with None whichever model the release ships."""
        from edge_auth.model.bundle import Bundle

        bundle = None if model is None else Bundle.load(as_path(model))
        with self._device.members() as members:
            members.choose_model(bundle and bundle.checked())
        self._device.note(Note(Event.MODEL_CHOSEN, detail=bundle.id if bundle else "the shipped one"))

    @contextmanager
    def _resetting(self, key: "PublicKey | None") -> Iterator[MemberList]:
        with self._device.members() as members, members.transaction():
            changes.reset_recovery_key(members, key)
            yield members
