"""The list that an office shares with its doors: one stamped record for each member, and one for the rules.

The office writes it in the same transaction as the change itself, and each door keeps an exact copy. A member who has
gone leaves a record that says so. So the list is the whole truth, and a deletion travels like any other change.
"""

import os
from typing import NamedTuple

from edge_auth.store.store import Store

RULES = "rules"  # the key of the Rules; all others are member ids
DELETED, FORGOTTEN = b"deleted", b"forgotten"
RECENT_STAMPS = 128

_RANDOM_BITS = 24
_ERA_BITS = 28  # each office that is appointed counts in an era of its own


class Version(NamedTuple):
    """The latest stamps of a list, rising. A stamp is a serial number followed by random bits.

    An office that was put back from an old copy uses serial numbers a second time, but not stamps. So a door can tell
    a later list from one that has merely counted further, and that may lack a revocation.
    """

    stamps: tuple[int, ...] = ()

    @property
    def stamp(self) -> int:
        return self.stamps[-1] if self.stamps else 0

    def includes(self, stamp: int) -> bool:
        """Whether the change with this stamp is part of this list.

        One that is older than it remembers is taken to be, unless an earlier office made it after its backup.
        """
        if not stamp or stamp in self.stamps:
            return True
        is_old = len(self.stamps) >= RECENT_STAMPS and stamp < self.stamps[-RECENT_STAMPS]
        return is_old and any(_era(each) == _era(stamp) and each > stamp for each in self.stamps)

    def joined(self, *stamps: int) -> "Version":
        every = sorted({*self.stamps, *stamps})
        last_of_eras = {_era(stamp): stamp for stamp in every}.values()
        return Version(tuple(sorted({*every[-RECENT_STAMPS:], *last_of_eras})))

    def advanced(self, *, new_era: bool = False) -> "Version":
        serial = (_era(self.stamp) + 1) << _ERA_BITS if new_era else (self.stamp >> _RANDOM_BITS) + 1
        return self.joined(serial << _RANDOM_BITS | int.from_bytes(os.urandom(_RANDOM_BITS // 8)))


def _era(stamp: int) -> int:
    return stamp >> (_RANDOM_BITS + _ERA_BITS)


class Listed(NamedTuple):
    """One record: a Member or the Rules as bytes, or DELETED or FORGOTTEN, and the stamp of its last change."""

    stamp: int
    data: bytes

    @property
    def is_gone(self) -> bool:
        return self.data in (DELETED, FORGOTTEN)

    @property
    def has_ecg(self) -> bool:
        """Without parsing it. A name cannot hold these bytes, as JSON escapes its quotes."""
        return b'"kind":"enrolled"' in self.data

    def to_bytes(self) -> bytes:
        return b"%d %s" % self

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Listed":
        stamp, _, data = stored.partition(b" ")
        return cls(int(stamp), data)


class SharedList:
    """The records of kind `listed`, and their Version."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def version(self) -> Version:
        return Version(tuple(self._store.setting("version", {}).get("stamps", ())))

    @version.setter
    def version(self, version: Version) -> None:
        self._store.put_setting("version", {"stamps": version.stamps})

    def get(self, key: str) -> Listed | None:
        stored = self._store.get("listed", key)
        return Listed.from_bytes(stored) if stored else None

    def records(self) -> dict[str, Listed]:
        return {key: Listed.from_bytes(stored) for key, stored in self._store.scan("listed").items()}

    def put(self, key: str, record: Listed | None) -> None:
        """As it is, with its stamp. None erases."""
        self._store.put("listed", key, record.to_bytes()) if record else self._store.erase("listed", key)

    def write(self, key: str, data: bytes) -> None:
        """At the office: stamp a record, if it has changed."""
        with self._store.transaction():
            stored = self._store.intact("listed", key)
            if not stored or Listed.from_bytes(stored).data != data:
                self.put(key, Listed(self.stamp(), data))

    def stamp(self) -> int:
        """Begin a new version, unless this transaction has done so already."""
        with self._store.transaction():
            version, generation = self.version, self._store.generation
            if self._store.setting("version", {}).get("generation") != generation:
                version = version.advanced()
                self._store.put_setting("version", {"stamps": version.stamps, "generation": generation})
        return version.stamp
