"""Changing what a person may do. A running door sees the change at its next decision."""

from pathlib import Path
from typing import TypedDict, Unpack

from edge_auth.access.dates import last_moment
from edge_auth.access.pins import require_good_pin
from edge_auth.access.schedule import Schedule
from edge_auth.audit.entry import Event
from edge_auth.audit.log import open_log
from edge_auth.store.person import Person
from edge_auth.store.pins import make_verifier
from edge_auth.store.store import Store


class Changes(TypedDict, total=False):
    """What is left out stays as it is; None removes."""

    badge: str | None
    schedule: str | None
    expires: str | None
    suspended: bool
    pin: str | None


def change_access(store_folder: Path, name: str, *, new: bool = False, **changes: Unpack[Changes]) -> Person:
    """Make all the changes or none. With `new`, add a person who has no ECG."""
    fields = _as_stored(changes)
    with Store.open(store_folder) as store:
        person = store.add_person(name, **fields) if new else store.change_access(name, **fields)
    summary = "; ".join(f"{key}: {text}" for key, text in describe(person).items() if key in changes)
    open_log(store_folder).note(Event.ACCESS_CHANGED, person.name, f"added; {summary}" if new else summary)
    return person


def describe(person: Person) -> dict[str, str]:
    access = person.access
    return {
        "badge": access.badge or "none",
        "schedule": access.schedule or "always",
        "expires": access.expires.replace("T", " ") if access.expires else "never",
        "suspended": "yes" if access.suspended else "no",
        "pin": "set" if access.pin_verifier else "none",
    }


def _as_stored(changes: Changes) -> dict[str, object]:
    fields: dict[str, object] = {**changes}
    if (schedule := changes.get("schedule")) is not None:
        fields["schedule"] = Schedule.parse(schedule).text
    if (expires := changes.get("expires")) is not None:
        fields["expires"] = last_moment(expires).isoformat(timespec="seconds")
    if "pin" in changes:
        del fields["pin"]
        fields["pin_verifier"] = None
        if (pin := changes["pin"]) is not None:
            require_good_pin(pin)
            fields["pin_verifier"] = make_verifier(pin)
    return fields
