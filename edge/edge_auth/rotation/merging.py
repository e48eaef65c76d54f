"""What a rotation bundle may change about one person. The owner's later decisions on this device always stand."""

from dataclasses import replace
from enum import StrEnum

from edge_auth.rotation.parcel import Entry
from edge_auth.store.person import Person, within_bounds


class Notice(StrEnum):
    """Why someone did not simply get new keys, and what to do about it."""

    MUST_ENROL = "not rotated, as there is no usable sealed sample; enrol them again"
    DELETED = "stays deleted; enrol them here to bring them back"
    OTHER_ENROLMENT = "not rotated, as this device has another enrolment of them; rotate a new export of this device"
    DAMAGED = "not rotated, as their record here is damaged; enrol them again with --replace"
    DAMAGED_AT_SOURCE = "left out of the export, as their record was damaged; enrol them again"
    LATER_VISITS = "visits that were not in the export keep their keys"
    OWN_ACCESS = "keeps this device's badge, PIN and rules, which differ from the export's"
    BADGE_TAKEN = "has no badge here, as theirs belongs to someone else; set one with `edge-auth access`"
    GONE_AT_SOURCE = "is still here, but was deleted on the exporting device; run `edge-auth delete` if they have left"


def follows(here: Person | None, source: str) -> bool:
    """A copy that the owner has not changed here takes the source's enrolment and access."""
    return here is None or here.copied_from == source


def merge(here: Person | None, entry: Entry, source: str) -> Person:
    """Visits that the export had get their new keys, or go if they could not be re-keyed. Later ones stay."""
    exported = {visit.id for visit in entry.person.visits}
    visits = [visit for visit in entry.person.visits if visit.id in entry.data]
    if here is None or here.enrolment_id != entry.person.enrolment_id:
        return replace(entry.person, visits=tuple(visits), learned_at=None, copied_from=source)
    if follows(here, source):
        later = [visit for visit in here.visits if visit.id not in exported]
        return replace(here, access=entry.person.access, visits=within_bounds(visits + later))
    rekeyed = {visit.id: visit for visit in visits}
    kept = [rekeyed.get(visit.id, visit) for visit in here.visits if visit.id in rekeyed or visit.id not in exported]
    return replace(here, visits=tuple(kept))
