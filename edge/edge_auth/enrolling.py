"""The way of an enrolment: prepare, capture, save. `EdgeAuth.enroll` logs what comes of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from edge_auth.capture.enrolment import Progress
from edge_auth.errors import StoreExistsError, UsageError
from edge_auth.listening import Signal, capture_visit
from edge_auth.matching.beat_set import BeatSet
from edge_auth.members import changes
from edge_auth.members.changes import EnrolMode
from edge_auth.members.credentials import clean_name, normalise_badge
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth.store.clock import SiteClock
from edge_auth.store.keypairs import KeyKind, PrivateKey
from edge_auth.store.location import store_exists
from edge_auth.store.store import check_creatable


@dataclass(frozen=True)
class Enrolled:
    """A stored enrolment. `recovery_key` is set only if it made the store, and cannot be had again.

    `was_damaged` says that it replaced a record that could not be read, which leaves the member `suspended`.
    """

    name: str
    badge: str | None
    visits: int
    model: str
    recovery_key: str | None = field(repr=False)
    id: str
    suspended: bool
    was_damaged: bool


class Enroller:
    """One enrolment into the store in `folder`, which it makes if there is none."""

    def __init__(
        self,
        name: str,
        badge: str | int | None,
        mode: EnrolMode,
        folder: Path,
        open_members: Callable[[], MemberList],
        clock: SiteClock,
    ) -> None:
        if not isinstance(mode, str) or mode not in get_args(EnrolMode):
            raise UsageError(f"The mode of an enrolment is new, add or replace, not {mode!r}.")
        self._name, self._badge = clean_name(name), None if badge is None else normalise_badge(badge)
        self._mode: EnrolMode = mode
        self._folder, self._open_members, self._clock = folder, open_members, clock

    def run(
        self,
        signal: Signal,
        model: Path | None,
        on_progress: Callable[[Progress], None],
        on_recovery_key: Callable[[Enrolled], None],
    ) -> Enrolled:
        """The arguments are those of `EdgeAuth.enroll`."""
        bundle = self._prepare(model)
        beat_set = capture_visit(signal, self._folder, bundle, on_progress)
        if not store_exists(self._folder):
            key = PrivateKey.generate()
            # Another first enrolment may be quicker.
            with suppress(StoreExistsError), MemberList.create(self._folder, key.public, self._clock) as members:
                enrolled = self._save(members, bundle, beat_set, KeyKind.RECOVERY.spell(key.seed))
                on_recovery_key(enrolled)
                return enrolled
        with self._open_members() as members:
            return self._save(members, bundle, beat_set)

    def _prepare(self, model: Path | None) -> Bundle:
        """Refuse all that can be refused before a person holds the sensor, and choose the model."""
        if self._mode == "new" and not store_exists(self._folder):
            changes.visible_name(self._name)
            check_creatable(self._folder)
        else:
            with self._open_members() as members:
                earlier = changes.check_enrolment(members, self._name, self._badge, self._mode).member.enrolled
                members.store.check_writable()
                if earlier and not model:
                    return members.model(earlier[-1].model)
        return Bundle.load(model) if model else default_bundle()

    def _save(self, members: MemberList, bundle: Bundle, beat_set: BeatSet, key: str | None = None) -> Enrolled:
        member, was_damaged = changes.enrol(members, self._name, bundle, beat_set, badge=self._badge, mode=self._mode)
        access, visits = member.access, len(member.enrolled)
        return Enrolled(member.name, access.badge, visits, bundle.id, key, member.id, access.suspended, was_damaged)
