"""What all readers and keypads share: characters become whole entries, at a limited rate."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import xor

from edge_auth.door.messages import BadgeShown, DigitsTyped, Part, Unreadable
from edge_auth.door.threads import Adapter
from edge_auth.members.credentials import MAX_BADGE_LENGTH

Entry = BadgeShown | DigitsTyped | Unreadable

# A reader sends a badge in one burst, so anything older is line noise; a person needs longer for each key.
READER_PAUSE_S = 1.0
KEYPAD_PAUSE_S = 10.0
ENTRY_INTERVAL_S = 0.05

STX, ETX = "\x02", "\x03"  # many RFID modules frame a badge with these
_LINE_ENDS = "\r\n" + ETX


class EntryCollector:
    """Turns characters into badges, or on a keypad into digits that `#` ends and `*` clears.

    With `rdm6300`, twelve hexadecimal digits after STX are a version, a card's number and a checksum.
    """

    def __init__(self, part: Part, *, rdm6300: bool = True) -> None:
        self._part = part
        self._is_keypad = part is Part.KEYPAD
        self._takes_rdm6300 = rdm6300
        self._text = ""
        self._has_stx = False
        self._last_s = 0.0
        self._last_rdm6300_s = -math.inf

    def feed(self, characters: str, now_s: float) -> list[Entry]:
        if not characters:
            return []
        if now_s - self._last_s > (KEYPAD_PAUSE_S if self._is_keypad else READER_PAUSE_S):
            self._clear()
        self._last_s = now_s
        entries: list[Entry] = []
        for character in characters:
            if character in _LINE_ENDS or (self._is_keypad and character == "#"):
                if self._text.strip():
                    entries.append(self._entry(has_etx=character == ETX))
                self._clear()
            elif character == ("*" if self._is_keypad else STX):
                self._clear(has_stx=character == STX)
            # One character too many is kept, so that an endless line never passes for the badge that it starts with.
            elif character.isprintable() and len(self._text) <= MAX_BADGE_LENGTH and (self._text or character != " "):
                self._text += character
        return entries

    def _clear(self, *, has_stx: bool = False) -> None:
        self._text, self._has_stx = "", has_stx

    def _entry(self, *, has_etx: bool) -> Entry:
        text = self._text
        if self._takes_rdm6300 and self._has_stx and re.fullmatch("[0-9A-Fa-f]{12}", text):
            if reduce(xor, bytes.fromhex(text)):
                fix = "Check the cable. If this reader sends no checksum, write rdm6300 = false."
                return Unreadable(self._part, f"a frame with a wrong checksum. {fix}")
            self._last_rdm6300_s = self._last_s
            # The number that is printed on the card. Release 0.1.0 stored the whole frame.
            return BadgeShown(str(int(text[2:10], 16)), other_spellings=(text,))
        # An RDM6300 repeats its frame while the card is near, and a broken one must not pass for another badge.
        quiet_s = self._last_s - self._last_rdm6300_s
        if quiet_s <= READER_PAUSE_S or (quiet_s < math.inf and (self._has_stx or has_etx)):
            return Unreadable(self._part, "a broken frame. Check the cable.")
        if not text.isascii():
            return Unreadable(self._part, "bytes that are no text. Check baud in the door file, and the cable.")
        return DigitsTyped(text) if self._is_keypad else BadgeShown(text)


class Reader(Adapter):
    """A badge reader or a keypad."""

    def post_entries(self, entries: Sequence[Entry], at_s: float) -> None:
        """Pass on the newest only, and then pause: a faulty reader's flood must not queue before the exit button."""
        if entries:
            readable = [entry for entry in entries if not isinstance(entry, Unreadable)]
            self.post(replace(readable[-1], at_s=at_s) if readable else entries[-1])
            self.stopping.wait(ENTRY_INTERVAL_S)
