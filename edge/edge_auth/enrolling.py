"""The way of an enrolment: prepare, capture, check, save. `EdgeAuth.enroll` logs what comes of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from edge_auth.capture.enrolment import Progress
from edge_auth.errors import LookalikeError, StoreExistsError, UsageError
from edge_auth.listening import Signal, capture_visit
from edge_auth.matching.beat_set import BeatSet
from edge_auth.members import changes, likeness
from edge_auth.members.changes import EnrolMode
from edge_auth.members.credentials import clean_name, normalise_badge
from edge_auth.members.likeness import Likeness
from edge_auth.members.member import Member
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth.store.clock import SiteClock
from edge_auth.store.keypairs import KeyKind, PrivateKey
from edge_auth.store.location import store_exists
from edge_auth.store.store import check_creatable

_NAMES_SHOWN = 5
_FAULT = (
    "Either one person is enrolled under several names, or a fault in the signal makes everybody look alike. Those "
    "members now need a far closer match. Run `edge-auth doctor`, put the fault right, and enrol them with --replace."
)


@dataclass(frozen=True)
class Enrolled:
    """A stored enrolment. `recovery_key` is set only if it made the store, and cannot be had again.

    `was_damaged` says that it replaced a record that could not be read, which leaves the member `suspended`.
    `warnings` tell the owner what the comparison with the other members showed.
    """

    name: str
    badge: str | None
    visits: int
    model: str
    recovery_key: str | None = field(repr=False)
    id: str
    suspended: bool
    was_damaged: bool
    warnings: tuple[str, ...] = ()


class Enroller:
    """One enrolment into the store in `folder`, which it makes if there is none."""

    def __init__(
        self,
        name: str,
        badge: str | int | None,
        mode: EnrolMode,
        force: bool,
        folder: Path,
        open_members: Callable[[], MemberList],
        clock: SiteClock,
        consent: str | None = None,
    ) -> None:
        if not isinstance(mode, str) or mode not in get_args(EnrolMode):
            raise UsageError(f"The mode of an enrolment is new, add or replace, not {mode!r}.")
        self._name, self._badge = clean_name(name), None if badge is None else normalise_badge(badge)
        self._mode: EnrolMode = mode
        self._force, self._consent = force, consent
        self._folder, self._open_members, self._clock = folder, open_members, clock
        self._known_id: str | None = None  # of whoever had the name before the capture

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
                self._known_id = members.lookalikes(self._name).get(self._name)
                member = self._enrollee(members)
                members.store.check_writable()
                if not model:
                    return members.model_for(member)
        return Bundle.load(model) if model else default_bundle()

    def _enrollee(self, members: MemberList) -> Member:
        """Somebody who is deleted or renamed meanwhile would otherwise be enrolled as a newcomer, with no limits."""
        if self._known_id not in (None, members.lookalikes(self._name).get(self._name)):
            raise UsageError(f"{self._name} was renamed or deleted meanwhile, so nothing was stored. Start again.")
        return changes.check_enrolment(members, self._name, self._badge, self._mode).member

    def _check(self, members: MemberList, bundle: Bundle, beat_set: BeatSet) -> Likeness:
        """It only reads until it refuses, so that a large site's comparison does not hold up the door."""
        with members.transaction(write=False):
            member = self._enrollee(members)
            if member.visits and not self._force:
                likeness.require_same_person(members, member, beat_set)
        found = likeness.compare_with_others(members, member.id, beat_set, bundle.id)
        if found.hopeless and not self._force:
            with members.transaction():
                likeness.tighten_lookalikes(members, found)
            raise LookalikeError(
                f"{self._name} was not enrolled. {_in_words(members, found)} {_FAULT} --force enrols them anyway."
            )
        return found

    def _save(self, members: MemberList, bundle: Bundle, beat_set: BeatSet, key: str | None = None) -> Enrolled:
        found = self._check(members, bundle, beat_set)
        with members.transaction():
            self._enrollee(members)
            member, was_damaged = changes.enrol(
                members,
                self._name,
                bundle,
                beat_set,
                badge=self._badge,
                mode=self._mode,
                standing=found.standing,
                consent=self._consent,
            )
            likeness.tighten_lookalikes(members, found)
            likeness.note_heights(members, found.heights)
        access, visits, warnings = member.access, len(member.enrolled), _warnings(members, bundle, found)
        return Enrolled(
            member.name, access.badge, visits, bundle.id, key, member.id, access.suspended, was_damaged, warnings
        )


def _warnings(members: MemberList, bundle: Bundle, found: Likeness) -> tuple[str, ...]:
    warnings = []
    if found.shared_fault:
        warnings.append(f"{_in_words(members, found)} {_FAULT}")
    elif found.standing.margin:
        warnings.append(
            f"{_in_words(members, found)} Their own threshold was tightened. "
            "If they are often turned away, give them a PIN."
        )
    if members.site().is_crowded(bundle.thresholds, found.standing.sensor):
        warnings.append(
            "People look more alike on this sensor than they should, so their threshold is tighter, and more "
            "owners are turned away. Check the sensor with `edge-auth doctor`."
        )
    return tuple(warnings)


def _in_words(members: MemberList, found: Likeness) -> str:
    names = [member.name for member in map(members.get, found.passes_for[:_NAMES_SHOWN]) if member]
    more = ", ..." if len(found.passes_for) > _NAMES_SHOWN else ""
    share = f"{len(found.passes_for)} of the {found.others} other members"
    return f"This ECG passes for {share} ({', '.join(names)}{more}), far more than chance explains."
