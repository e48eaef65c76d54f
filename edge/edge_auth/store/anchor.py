"""How far the store and the log have got, kept outside their folder so that an older copy of either shows.

A writer commits first and advances the anchor afterwards. So a power cut can leave the anchor behind, which the next
reader mends, but never ahead, and only a database that is behind its anchor counts as put back. A missing or torn
anchor says nothing and is started again: whoever can remove it could as well put back an older one.
"""

import fcntl
import hmac
import os
import struct
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from edge_auth.store.location import anchor_files
from edge_auth.store.private_files import adopt
from edge_auth.store.secret import derive

_MARK = struct.Struct(">16sQ")
_MAC_BYTES = 32


class Slot(IntEnum):
    """Offsets in the file. Each has a sector of its own, and is overwritten in place, which works on a full disk."""

    STORE = 0
    LOG = 512


class Mark(NamedTuple):
    """Which store or log it is, and its number of commits or entries."""

    identity: bytes
    reached: int


class Anchor:
    """One slot, in all the anchor files of a store."""

    def __init__(self, folder: Path, secret: bytes, slot: Slot) -> None:
        self._folder = folder
        self._files = anchor_files(folder)
        self._key = derive(secret, f"anchor {slot.name.lower()}")
        self._slot = slot

    def read(self) -> Mark | None:
        """The furthest mark. Read it while the database is locked, or another writer may seem to be from the future."""
        marks = []
        for path in self._files:
            with suppress(OSError), path.open("rb", buffering=0) as file:
                marks.append(self._mark_in(file.fileno()))
        return max(filter(None, marks), key=lambda mark: mark.reached, default=None)

    def advance(self, mark: Mark) -> bool:
        """Move to `mark`, but never back. Returns whether any file could be written: a read-only one only lags."""
        return any([self._write(path, mark) for path in self._files])  # noqa: C419

    def _write(self, path: Path, mark: Mark) -> bool:
        try:
            # Root must not follow a link that the door's user has made.
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except OSError:
            return False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if os.fstat(descriptor).st_size == 0:
                adopt(path, like=self._folder)
            known = self._mark_in(descriptor)
            if known is None or known.reached < mark.reached:
                packed = _MARK.pack(*mark)
                os.pwrite(descriptor, packed + hmac.digest(self._key, packed, "sha256"), self._slot)
                os.fsync(descriptor)
        except OSError:
            return False
        finally:
            os.close(descriptor)
        return True

    def _mark_in(self, descriptor: int) -> Mark | None:
        data = os.pread(descriptor, _MARK.size + _MAC_BYTES, self._slot)
        packed, mac = data[: _MARK.size], data[_MARK.size :]
        genuine = hmac.compare_digest(mac, hmac.digest(self._key, packed, "sha256"))
        return Mark(*_MARK.unpack(packed)) if genuine else None


def remove_anchor(folder: Path) -> None:
    """Before a new store takes the place of one that was moved away."""
    for path in anchor_files(folder):
        if os.path.lexists(path):
            path.unlink()
