"""A site in one folder: an office with Alice and Bob, and doors that have joined it."""

import shutil

from edge_auth import EdgeAuth
from edge_auth.store.clock import SiteClock
from edge_auth_tools.keys.rotation import rotate
from tests.edge.door.remote import broker as mosquitto
from tests.edge.door.waiting import until
from tests.edge.store.support import ALICE, BOB, RECOVERY, empty, probe, recording


def device(home, actor="keeper"):
    """A new store, in a folder that stands for its whole card."""
    empty(home / "store").store.close()
    return EdgeAuth(home / "store", actor=actor, clock=SiteClock(trust=True))


def claim(door, badge="4711", person=ALICE):
    """The reason code of a badge and that person's ECG."""
    with door.begin(badge=badge, learn=False) as begun:
        return (begun.feed(probe(person)) or begun.finish()).reason_code


def decisions(auth, door=None):
    entries = auth.log(event=("accepted", "rejected", "refused"), door=door).entries
    return [(entry.event, entry.name, entry.uid) for entry in entries]


def copy_card(auth, to):
    shutil.copytree(auth.folder.parent, to)
    return to


def put_back_card(auth, image):
    shutil.rmtree(auth.folder.parent)
    shutil.copytree(image, auth.folder.parent)


class Site:
    def __init__(self, folder, broker=None):
        self.folder, self.broker, self.doors, self._running = folder, broker, {}, {}
        self.office = device(folder / "office")
        if broker:
            account = {"username": mosquitto.USERNAME, "password": mosquitto.PASSWORD}
            self.office.set_broker(mosquitto.HOST, port=broker.port, ca_file=broker.certificate, **account)
        self.back = self.add_door("back")
        self.office.enroll("alice", recording(ALICE), badge="4711")
        self.office.enroll("bob", recording(BOB), badge="815")

    def add_door(self, name, card=None):
        door = self.doors[name] = device(self.folder / (card or name))
        self.office.add_door(name, door.folder / "device.pub", invitation := self.folder / f"{card or name}.invitation")
        door.join(invitation)
        return door

    def carry(self, name="back"):
        """By file: the report to the office, and the list to the door."""
        self.office.write_update(name, update := self._file("update"))
        self.doors[name].apply(update)
        self.doors[name].write_report(report := self._file("report"))
        return self.office.apply(report)

    def rotate(self, **options):
        self.office.export(export := self._file("export"))
        rotate(export, RECOVERY, update := self._file("rotation"), **options)
        return self.office.apply(update)

    def appoint(self, backup, card="new office"):
        """Restore a backup on a new computer, which becomes the office."""
        self.stop(self.office)
        self.office = device(self.folder / card)
        with self.office._device.members() as members:
            heir = members.store.device_key.public
        rotate(backup, RECOVERY, update := self._file("restoration"), device=heir, restore=True)
        self.office.apply(update)

    def start(self, *devices):
        for each in devices or (self.office, *self.doors.values()):
            self._running[each.folder] = each.upkeep()
            self._running[each.folder].start()

    def stop(self, *devices):
        folders = [each.folder for each in devices] or list(self._running)
        threads = [self._running.pop(folder) for folder in folders if folder in self._running]
        for thread in threads:
            thread.stop()
        for thread in threads:
            thread.join(30)
            assert not thread.is_alive()

    def settle(self, *names):
        """Wait until the office knows these doors, by default all, to be up to date."""
        until(lambda: all(door.up_to_date for door in self.office.doors() if door.name in (names or self.doors)))

    def _file(self, kind):
        return self.folder / f"{len(list(self.folder.iterdir()))}.{kind}"
