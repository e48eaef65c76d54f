"""A makerspace with two doors, its members and rules, and a made-up month of comings and goings."""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Entry, Event
from edge_auth.errors import ServiceError
from edge_auth.results import Reason
from edge_auth.store.clock import SiteClock
from edge_auth.web.demo.broker import simulated_broker
from edge_auth.web.demo.door import SimulatedDoor
from edge_auth_bridge.simulator.person import simulate

FRONT, WORKSHOP = "Front door", "Workshop"
KEEPER = "Demo"
HISTORY_DAYS = 30
PATIENCE_S = 40.0


class Character(NamedTuple):
    """`heart` is the simulator's number of the person."""

    heart: int
    badge: str
    groups: tuple[str, ...] = ("members",)


INDUCTED = ("members", "inducted")
CAST = {
    "Alice Archer": Character(1, "4711", (*INDUCTED, "keyholders")),
    "Bob Baker": Character(2, "4712"),
    "Chen Wei": Character(4, "4713", INDUCTED),
    "Dara Okafor": Character(5, "4714", INDUCTED),
    "Emil Novák": Character(6, "4715"),
    "Farah Haddad": Character(7, "4716", INDUCTED),
}
LOST_BADGE = "3090"
_TURNED_AWAY = "Dara Okafor"


class _Office(EdgeAuth):
    def invent(self, entries: list[Entry]) -> None:
        """Only an entry that comes from another door can have a time of its own."""
        self._device.log().receive(entries, {})


def start_site(stack: ExitStack, home: Path, speed: float = 1.0) -> tuple[EdgeAuth, dict[str, SimulatedDoor]]:
    """The office, and the running doors by name. They stop when the `stack` is closed."""
    stack.enter_context(simulated_broker())
    clock = SiteClock(trust=True)
    office = _Office(home / "front" / "store", actor=KEEPER, clock=clock)
    workshop = EdgeAuth(home / "workshop" / "store", actor=KEEPER, clock=clock)
    office.init()
    office.set_broker("simulated")
    office.rename_door(office.rules().doors[0], FRONT)
    office.add_door(WORKSHOP, workshop.init(no_recovery=True).device_key_file, invitation := home / "invitation")
    office.invent(list(_history(_add_people(office))))
    _add_rules(office)
    office.backup(home / "stick")
    office.write_update(WORKSHOP, invitation)
    workshop.join(invitation)
    doors = {name: SimulatedDoor(stack, auth.folder, speed) for name, auth in ((FRONT, office), (WORKSHOP, workshop))}
    deadline_s = time.monotonic() + PATIENCE_S
    while not all(door.up_to_date and door.sensor_ok and door.released is False for door in office.doors()):
        if time.monotonic() > deadline_s:
            raise ServiceError("The simulated doors did not start. Run the demo again when this computer is less busy.")
        time.sleep(0.1)
    return office, doors


def _add_people(office: EdgeAuth) -> dict[str, str]:
    """Returns the ids of the CAST."""
    ids = {}
    for name, (heart, badge, groups) in CAST.items():
        ids[name] = office.enroll(name, simulate(heart, 30), badge=badge, consent=True).id
        office.access(name, groups=groups)
    office.access("Bob Baker", add_badge=LOST_BADGE, lost_badge=LOST_BADGE, expires=date.today() + timedelta(90))
    office.access("Emil Novák", suspended=True)
    office.access("Grace Lindqvist", new=True, badge="4717", groups=["members"])
    office.add_visitor("Hugo Martin", expires=date.today() + timedelta(2))
    return ids


def _add_rules(office: EdgeAuth) -> None:
    office.add_rule(door=FRONT, group="members")
    office.add_rule(door=FRONT, group="visitors")
    office.add_rule(door=WORKSHOP, group="inducted")
    office.add_rule(door=WORKSHOP, group="cleaners", schedule="mon,thu 06:00-08:00")
    office.add_holiday(date.today() + timedelta(40), date.today() + timedelta(42), name="Floor repairs")


def _history(ids: dict[str, str]) -> Iterator[Entry]:
    """The workshop's electrodes get dirty, and one member's visit grows old."""
    chance, now = random.Random(1), datetime.now()
    for days_ago in reversed(range(HISTORY_DAYS)):
        start = now - timedelta(days_ago + 1)
        for hours in sorted(chance.uniform(12, 24) for _ in range(chance.randint(14, 22) + 12 * (start.weekday() > 4))):
            name = chance.choice([name for name in CAST if name != "Emil Novák"])
            door = chance.choice(("", "", WORKSHOP))
            quality = min(100, round(chance.gauss(88 - (5 * max(0, 7 - days_ago) if door else 0), 3)))
            misses = 0.6 if name == _TURNED_AWAY and days_ago < 4 else 0.05
            event, reason, detail = Event.ACCEPTED, Reason.MATCH, "ECG"
            if door and "inducted" not in CAST[name].groups:
                event, reason, detail = Event.REFUSED, Reason.NOT_THIS_DOOR, "no rule admits them at this door"
            elif chance.random() < misses:
                event, reason = Event.REJECTED, Reason.NO_MATCH
            elif chance.random() < (95 - quality) / 150:
                event, reason, detail = Event.TRY_AGAIN, Reason.FAILURE_TO_ACQUIRE, "no usable signal"
            unix_s, measured = int((start + timedelta(hours=hours)).timestamp()), event is not Event.REFUSED
            texts = (event, name, detail, "door", reason, ids[name], door)
            yield (entry := Entry(0, unix_s, True, *texts, quality if measured else None, chance.randbytes(8).hex()))
            if event is Event.ACCEPTED:
                yield replace(entry, event=Event.UNLOCKED, reason_code="", quality=None, uid=f"{entry.uid}+")
