"""Simulated people, a clock to set, and a look at the database from outside."""

import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from functools import cache

import pytest

from edge_auth import EdgeAuth
from edge_auth.capture.enrolment import beat_set_of
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import make_template
from edge_auth.members import changes
from edge_auth.members.member import VisitKind
from edge_auth.members.member_list import MemberList
from edge_auth.model.bundle import default_bundle
from edge_auth.store.clock import Moment, SiteClock
from edge_auth.store.keypairs import PrivateKey
from edge_auth_bridge.simulator.person import simulate

RECOVERY = PrivateKey(bytes(range(32)))
ALICE, BOB = 1, 2
PIN = "492817"


@cache
def recording(person):
    return simulate(person, 50).cut(0, 35)


@cache
def probe(person):
    """A later part of the enrolment's visit, which any working model accepts."""
    return simulate(person, 50).cut(35, 15)


@cache
def beat_set(person):
    return beat_set_of(default_bundle(), [recording(person)])


@cache
def stranger():
    """Whoever the model finds least like Alice and Bob, so that no test rests on a close call."""
    bundle = default_bundle()
    matcher = Matcher(bundle, [[make_template(bundle, beat_set(person))] for person in (ALICE, BOB)])
    return max(range(3, 9), key=lambda person: min(matcher.distances(beat_set(person))))


@cache
def other_model():
    """The same network under another id."""
    return replace(default_bundle(), credit="another")


def enrol(members, name, person=ALICE, **options):
    return changes.enrol(members, name, default_bundle(), beat_set(person), **options).member


def learn(members, name, person=ALICE, kind=VisitKind.LEARNED):
    return changes.learn(members, members.named(name), beat_set(person), kind)


def access(members, name, new=False, **settings):
    return changes.change_access(members, name, settings, new=new)


def names(members):
    return [person.name for person in api(members).people()]


def api(members):
    """The same store on the same clock."""
    return EdgeAuth(members.store.folder, clock=members.clock)


def attempt(members, name, person, **options):
    auth = api(members)
    return auth.verify(name, probe(person), **options) if name else auth.identify(probe(person), **options)


def pin_opens(members, badge, pin):
    with api(members).begin(badge=badge) as begun:
        return begun.takes_pin and begun.enter_pin(pin).accepted


def empty(folder, recovery=RECOVERY.public):
    """An open member list, on a clock that the test moves."""
    with MemberList.create(folder, recovery):
        pass
    return MemberList.open(folder, Clock())


def household(folder, recovery=RECOVERY.public):
    """As `empty`, with Alice and Bob."""
    members = empty(folder, recovery)
    enrol(members, "alice", ALICE, badge="4711")
    enrol(members, "bob", BOB, badge="815")
    return members


class Clock(SiteClock):
    def __init__(self):
        super().__init__()
        self.moment = Moment("boot", 1000.0, 1.8e9, trusted=True)

    def now(self):
        return self.moment

    def wait(self, seconds):
        self.set(uptime_s=self.moment.uptime_s + seconds, unix_s=self.moment.unix_s + seconds)

    def set(self, **fields):
        self.moment = self.moment._replace(**fields)

    def reboot(self, uptime_s=5.0):
        self.set(boot_id=f"{self.moment.boot_id}+", uptime_s=uptime_s)


def sql(folder, statement, *values, file="store.db"):
    with closing(sqlite3.connect(folder / file)) as database, database:
        return database.execute(statement, values).fetchall()


def dump(folder):
    """Every row of every table."""
    tables = sql(folder, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {table: sql(folder, f"SELECT * FROM {table}") for (table,) in tables}


def count(folder, kind):
    return sql(folder, "SELECT count(*) FROM records WHERE kind = ?", kind)[0][0]


def folder_bytes(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.iterdir()))


class Row:
    """A record's row, as someone sees it who can write to the file and has guessed which it is."""

    def __init__(self, members, kind, key):
        self._folder, self._place = members.store.folder, (kind, members.store._tag(kind, key))
        self.saved = self.read()

    @classmethod
    def of(cls, members, kind, name):
        """Of a member, or of their first visit."""
        member = members.named(name)
        return cls(members, kind, member.id if kind == "member" else f"{member.id}/{member.visits[0].id}")

    def read(self):
        rows = sql(self._folder, "SELECT value FROM records WHERE kind = ? AND tag = ?", *self._place)
        return rows[0][0] if rows else None

    def write(self, value):
        sql(self._folder, "REPLACE INTO records (kind, tag, value) VALUES (?, ?, ?)", *self._place, value)

    def put_back(self):
        self.write(self.saved)

    def flip_bit(self):
        self.write(self.saved[:-1] + bytes([self.saved[-1] ^ 1]))

    def delete(self):
        sql(self._folder, "DELETE FROM records WHERE kind = ? AND tag = ?", *self._place)


def flip_bit(members, kind, name):
    Row.of(members, kind, name).flip_bit()


def stored_blobs(members, name):
    return [Row.of(members, kind, name).saved for kind in ("member", "template", "beats")]


def traces(blobs, data):
    """The 16-byte pieces of `blobs` that occur in `data`. A blob is split over pages, so whole ones never do."""
    pieces = (blob[start : start + 16] for blob in blobs for start in range(0, len(blob) - 16, 256))
    return [piece for piece in pieces if piece in data]


def require(*command):
    """Skip unless this system lets the command run."""
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"cannot run `{' '.join(command)}` here")
