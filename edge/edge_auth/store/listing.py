"""An overview of everyone in the store, which also finds damaged rows."""

from edge_auth.results import Listing
from edge_auth.store import lockout
from edge_auth.store.errors import DamagedPersonError
from edge_auth.store.store import Store

DAY_S = 24 * 3600


def list_people(store: Store) -> list[Listing]:
    # A transaction each, so that a long list never holds up the door.
    return [listing for name in store.names() if (listing := _listing(store, name))]


def _listing(store: Store, name: str) -> Listing | None:
    try:
        with store.transaction(write=False):
            if (person := store.rows.person(name)) is None:
                return None
            store.templates(person)
            ecg, pin = store.lockouts.status(lockout.ecg(name)), store.lockouts.status(lockout.pin(name))
    except DamagedPersonError:
        return Listing(name, damaged=True)
    now_s = store.clock().unix_s
    ages_days = [(now_s - visit.keyed_at) / DAY_S for visit in person.visits]
    return Listing(
        name,
        visits=len(person.supervised),
        learned_visits=len(person.visits) - len(person.supervised),
        models=tuple(person.models),
        key_age_days=int(max(ages_days)) if ages_days and max(ages_days) > -1 else None,
        rotatable=any(visit.sealed for visit in person.supervised),
        badge=person.access.badge,
        pin=bool(person.access.pin_verifier),
        suspended=person.access.suspended,
        expires=person.access.expires,
        schedule=person.access.schedule,
        failures=ecg.failures,
        blocked=ecg.blocked,
        pin_blocked=pin.blocked,
    )
