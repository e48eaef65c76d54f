"""A week of simulated time with faults. EDGE_AUTH_FULL=1 makes it 10,000 attempts."""

import gc
import logging
import os
import random
import resource
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from edge_auth.door import messages as m
from edge_auth.store.location import DATABASE_FILE
from tests.edge.door.bench import Bench, no_contact
from tests.edge.door.people import BADGE, alice, store_with_alice, stranger

ATTEMPTS = 10_000 if os.environ.get("EDGE_AUTH_FULL") else 200
WEEK_S = 7 * 24 * 3600


@contextmanager
def damaged(path):
    intact = path.read_bytes()
    path.write_bytes(intact[:50] + bytes(len(intact) - 50))
    yield
    path.write_bytes(intact)


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def live_through(bench, kind):
    """Return whether the door should have opened."""
    match kind:
        case "alice":
            bench.attempt(alice())
            bench.send(m.DoorMoved(True), m.DoorMoved(False))
        case "stranger":
            bench.attempt(stranger())
            bench.auth.unblock("alice")
        case "no touch":
            bench.attempt(no_contact(5))
        case "unknown badge":
            bench.attempt(badge="9")
        case "sensor unplugged" | "relay unplugged":
            part = m.Part.SENSOR if kind.startswith("sensor") else m.Part.LOCK
            bench.send(m.BadgeShown(BADGE), m.Health(part, "unplugged"))
            bench.play(alice().cut(0, 20 if part is m.Part.LOCK else 0))
            bench.send(m.Health(part))
        case "damaged store":
            with damaged(bench.folder / DATABASE_FILE):
                bench.attempt(alice())
        case "full disk":
            with full_disk():
                bench.attempt(alice())
    return kind == "alice"


def footprint(bench):
    gc.collect()
    return {
        "Python blocks": sys.getallocatedblocks(),
        "resident kB": int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024,
        "descriptors": len(list(Path("/proc/self/fd").iterdir())),
        "log kB": bench.log.path.stat().st_size // 1024,
        "store kB": (bench.folder / DATABASE_FILE).stat().st_size // 1024,
    }


@pytest.mark.timeout(3600)
def test_a_week_leaves_memory_descriptors_and_files_flat(tmp_path, monkeypatch):
    # pytest would keep every warning in memory.
    monkeypatch.setattr(logging.getLogger("edge_auth"), "propagate", False)
    monkeypatch.setattr(logging, "lastResort", logging.NullHandler())
    # A log small enough to be full by half time.
    bench = Bench(store_with_alice(tmp_path / "store"), max_entries=ATTEMPTS // 4)
    faults = [
        "stranger",
        "no touch",
        "unknown badge",
        "sensor unplugged",
        "relay unplugged",
        "damaged store",
        "full disk",
    ]
    footprints = []
    for count, kind in enumerate(random.Random(0).choices(["alice"] * 7 + faults, k=ATTEMPTS), 1):
        releases = bench.releases
        should_open = live_through(bench, kind)
        assert bench.releases - releases == should_open, (kind, bench.notes)
        bench.wait(max(10, count * WEEK_S / ATTEMPTS - bench.now_s))
        assert not bench.released
        if count in (ATTEMPTS // 2, ATTEMPTS):
            footprints.append(footprint(bench))

    half_time, end = footprints
    print(f"\n{ATTEMPTS} attempts in {bench.now_s / 86400:.1f} days\nhalf time: {half_time}\nend: {end}")
    allowed = {"Python blocks": 1000, "resident kB": 4096, "descriptors": 0, "log kB": 16, "store kB": 16}
    assert {key: end[key] - half_time[key] for key in end if end[key] - half_time[key] > allowed[key]} == {}
    assert bench.log.read().problems == []
