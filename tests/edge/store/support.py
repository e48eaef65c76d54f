"""Simulated people, a clock to set, and a look at the database from outside."""

import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from functools import cache

import pytest

from edge_auth.capture.enrolment import beat_set_of
from edge_auth.matching.matcher import Matcher
from edge_auth.matching.template import make_template
from edge_auth.model.bundle import default_bundle
from edge_auth.store.clock import Moment
from edge_auth.store.keypairs import PrivateKey
from edge_auth.store.store import Store
from edge_auth.store.trial import Trial
from edge_auth_bridge.simulator.person import simulate

RECOVERY = PrivateKey(bytes(range(32)))
ALICE, BOB = 1, 2
DAY_S = 24 * 3600


@cache
def recording(person):
    return simulate(person, 50).cut(0, 35)


@cache
def probe(person):
    """Another stretch of the enrolment's visit, which any working model accepts."""
    return simulate(person, 50).cut(35, 15)


@cache
def sample(person):
    return beat_set_of(default_bundle(), [recording(person)])


@cache
def stranger():
    """Whoever the model finds least like Alice and Bob, so that no test rests on a close call."""
    bundle = default_bundle()
    matcher = Matcher(bundle, [[make_template(bundle, sample(person))] for person in (ALICE, BOB)])
    return max(range(3, 9), key=lambda person: min(matcher.distances(sample(person))))


@cache
def other_model():
    """The same network under another id."""
    return replace(default_bundle(), credit="another")


def enrol(store, name, person=ALICE, **options):
    return store.enrol(name, default_bundle(), sample(person), **options)


def learn(store, name, person=ALICE):
    return store.learn(store.person(name), default_bundle(), replace(sample(person), learned=True))


def attempt(store, name, person, **options):
    trial = Trial.verify(store, name, **options) if name else Trial.identify(store, **options)
    return trial.feed(probe(person)) or trial.finish()


def household(folder, recovery=RECOVERY.public):
    """An open store with Alice and Bob, on a clock that the test moves."""
    Store.create(folder, recovery).close()
    store = Store.open(folder, clock=Clock())
    enrol(store, "alice", ALICE, badge="4711")
    enrol(store, "bob", BOB, badge="815")
    return store


class Clock:
    def __init__(self):
        self.now = Moment("boot", 1000.0, 1.8e9)

    def __call__(self):
        return self.now

    def wait(self, seconds):
        self.now = Moment(self.now.boot_id, self.now.uptime_s + seconds, self.now.unix_s + seconds)

    def set_wall(self, unix_s):
        self.now = replace(self.now, unix_s=unix_s)

    def reboot(self, uptime_s=5.0):
        self.now = replace(self.now, boot_id=f"{self.now.boot_id}+", uptime_s=uptime_s)


def sql(folder, statement, *values):
    with closing(sqlite3.connect(folder / "store.db")) as database, database:
        return database.execute(statement, values).fetchall()


def dump(folder):
    """Every row of every table."""
    tables = sql(folder, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {table: sql(folder, f"SELECT * FROM {table}") for (table,) in tables}


def folder_bytes(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.iterdir()))


def stored_blobs(folder, name):
    rows = sql(folder, "SELECT template, sample FROM visits WHERE name = ?", name)
    rows += sql(folder, "SELECT record FROM people WHERE name = ?", name)
    return [blob for row in rows for blob in row if blob]


def traces(blobs, data):
    """The 16-byte pieces of `blobs` that occur in `data`. A blob is split over pages, so whole ones never do."""
    pieces = (blob[start : start + 16] for blob in blobs for start in range(0, len(blob) - 16, 256))
    return [piece for piece in pieces if piece in data]


def flip_bit(folder, table, column, name):
    [(blob,)] = sql(folder, f"SELECT {column} FROM {table} WHERE name = ?", name)
    sql(folder, f"UPDATE {table} SET {column} = ? WHERE name = ?", blob[:-1] + bytes([blob[-1] ^ 1]), name)


def require(*command):
    """Skip unless this system lets the command run."""
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"cannot run `{' '.join(command)}` here")
