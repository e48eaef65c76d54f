"""Which version of each record is the current one.

Encryption shows that a record is genuine, but not that it is the latest, nor that one is missing. So each record's
nonce, which is new at every write, is listed in one of 256 encrypted pages, and each page's nonce in an encrypted root
that also counts the commits. The anchor vouches for that count. A look-up reads one page however large the store is,
and a bad record is told apart from its neighbours.
"""

import struct

from edge_auth.store.database import Database
from edge_auth.store.secret import NONCE_BYTES, Cipher

TAG_BYTES = 16
PAGES = 256

_GENERATION = struct.Struct(">Q")
_LINE = struct.Struct(f"{TAG_BYTES}s{NONCE_BYTES}s")
_NO_PAGE = bytes(NONCE_BYTES)

# The nonce of each record whose tag starts with the page's number.
Page = dict[bytes, bytes]


class Ledger:
    """Call `load` at the start of each transaction, and `save` before it commits."""

    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher
        self.generation = 0
        self._nonces = bytearray(_NO_PAGE * PAGES)
        self._pages: dict[int, Page | None] = {}
        self._changed: set[int] = set()

    def load(self) -> bool:
        """Read the root, and return whether it is intact. If not, the ledger is left empty."""
        root = self._cipher.decrypt(self._database.value("SELECT root FROM device"), b"root")
        self.generation = _GENERATION.unpack_from(root)[0] if root else 0
        self._nonces = bytearray(root[_GENERATION.size :] if root else _NO_PAGE * PAGES)
        self._pages, self._changed = {}, set()
        return root is not None

    def page(self, number: int) -> Page | None:
        """None if it is damaged, or is not the version that the root lists."""
        if number not in self._pages:
            self._pages[number] = self._read(number)
        return self._pages[number]

    def replace(self, number: int, page: Page) -> None:
        self._pages[number] = page
        self._changed.add(number)

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    def save(self) -> None:
        """Write the changed pages, and a root of the next generation."""
        for number in self._changed:
            lines = b"".join(tag + nonce for tag, nonce in (self._pages[number] or {}).items())
            stored = self._cipher.encrypt(lines, _place(number))
            self._database.run("REPLACE INTO ledger VALUES (?, ?)", number, stored)
            self._nonces[_span(number)] = stored[:NONCE_BYTES]
        self.generation += 1
        root = self._cipher.encrypt(_GENERATION.pack(self.generation) + self._nonces, b"root")
        self._database.run("UPDATE device SET root = ?", root)

    def _read(self, number: int) -> Page | None:
        nonce = bytes(self._nonces[_span(number)])
        if nonce == _NO_PAGE:
            return {}
        stored = self._database.value("SELECT page FROM ledger WHERE number = ?", number)
        lines = self._cipher.decrypt(stored, _place(number))
        return dict(_LINE.iter_unpack(lines)) if lines is not None and stored.startswith(nonce) else None


def _span(number: int) -> slice:
    return slice(number * NONCE_BYTES, (number + 1) * NONCE_BYTES)


def _place(number: int) -> bytes:
    return b"ledger %d" % number
