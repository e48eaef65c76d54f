"""What all readers and keypads share: characters become whole entries, at a limited rate."""

from collections.abc import Sequence
from dataclasses import replace

from edge_auth.door.messages import BadgeShown, DigitsTyped, Part
from edge_auth.door.threads import Adapter
from edge_auth.members.credentials import MAX_BADGE_LENGTH

# A reader sends a badge in one burst, so anything older is line noise; a person needs longer for each key.
READER_PAUSE_S = 1.0
KEYPAD_PAUSE_S = 10.0
ENTRY_INTERVAL_S = 0.05

_LINE_ENDS = "\r\n\x03"  # many RFID modules frame a badge with STX and ETX


class EntryCollector:
    """Turns characters into badges, or on a keypad into digits that `#` ends and `*` clears."""

    def __init__(self, part: Part) -> None:
        self._is_keypad = part is Part.KEYPAD
        self._text = ""
        self._last_s = 0.0

    def feed(self, characters: str, now_s: float) -> list[BadgeShown | DigitsTyped]:
        if not characters:
            return []
        if now_s - self._last_s > (KEYPAD_PAUSE_S if self._is_keypad else READER_PAUSE_S):
            self._text = ""
        self._last_s = now_s
        entries: list[BadgeShown | DigitsTyped] = []
        for character in characters:
            if character in _LINE_ENDS or (self._is_keypad and character == "#"):
                if self._text.strip():
                    entries.append(DigitsTyped(self._text) if self._is_keypad else BadgeShown(self._text))
                self._text = ""
            elif self._is_keypad and character == "*":
                self._text = ""
            # One character too many is kept, so that an endless line never passes for the badge that it starts with.
            elif character.isprintable() and len(self._text) <= MAX_BADGE_LENGTH and (self._text or character != " "):
                self._text += character
        return entries


class Reader(Adapter):
    """A badge reader or a keypad."""

    def post_entries(self, entries: Sequence[BadgeShown | DigitsTyped], at_s: float) -> None:
        """Pass on the newest only, and then pause: a faulty reader's flood must not queue before the exit button."""
        if entries:
            self.post(replace(entries[-1], at_s=at_s))
            self.stopping.wait(ENTRY_INTERVAL_S)
