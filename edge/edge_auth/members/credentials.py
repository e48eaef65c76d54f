"""What names a member or stands in for their ECG: names, badges, PINs and visitors' codes."""

import hashlib
import hmac
import os
import re
import unicodedata
from itertools import pairwise
from numbers import Integral

from edge_auth.errors import UsageError
from edge_auth.text import printable

MAX_NAME_LENGTH = 64
MAX_BADGE_LENGTH = 64
MIN_PIN_DIGITS = 6
MAX_PIN_DIGITS = 12
CODE_DIGITS = 8

# What `printable` lets through although it draws nothing: Unicode's default-ignorable joiners, variation selectors
# and reserved ranges. The fillers and the empty Braille cell draw a blank.
_INVISIBLE = (
    "[\u034f\u17b4\u17b5\u180b-\u180f\u200c\u200d\u2065\ufe00-\ufe0f\ufff0-\ufff8\U00016fe4\U000e0000-\U000e0fff]"
)
_BLANK = "[\u115f\u1160\u2800\u3164\uffa0\U0001d159]"


def clean_name(text: str) -> str:
    """One spelling for a name, whichever keyboard typed its accents and spaces. Raises UsageError for no name."""
    name = _tidy(text) if isinstance(text, str) else ""
    if not (0 < len(name) <= MAX_NAME_LENGTH and printable(name) == name):
        raise UsageError(f"{repr(text)[:80]} cannot be a name. Use 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def as_seen(name: str) -> str:
    """A clean name without what cannot be seen. Joiners spell Persian and emoji, so a name may have them."""
    return name if name.isascii() else _tidy(re.sub(_BLANK, " ", re.sub(_INVISIBLE, "", name)))


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def normalise_badge(badge: str | int) -> str:
    """One spelling for a badge. Readers pad with zeros and differ in case: `00004a11` and `4A11` are the same."""
    is_number = isinstance(badge, Integral) and not isinstance(badge, bool) and 0 <= int(badge) < 10**MAX_BADGE_LENGTH
    text = str(badge) if is_number else badge.strip() if isinstance(badge, str) else ""
    if not (0 < len(text) <= MAX_BADGE_LENGTH and text.isascii() and text.isprintable()):
        raise UsageError(
            f"A badge is 1 to {MAX_BADGE_LENGTH} plain letters, digits or signs, as the reader sends them. "
            "Show it to the reader, and `edge-auth log` gives its number."
        )
    return text.upper().lstrip("0 ") or "0"


def could_be_pin(text: str) -> bool:
    """Whether the text has the form of a PIN."""
    return text.isascii() and text.isdigit() and MIN_PIN_DIGITS <= len(text) <= MAX_PIN_DIGITS


def new_pin_verifier(pin: str) -> str:
    """What the store keeps of a new PIN. It is salted and not keyed, so that it can follow a member to another door."""
    if not isinstance(pin, str):
        raise UsageError("Give a PIN as text, since a number would lose its leading zeros.")
    if not could_be_pin(pin):
        raise UsageError(f"A PIN is {MIN_PIN_DIGITS} to {MAX_PIN_DIGITS} digits. Choose another.")
    steps = {(int(later) - int(earlier)) % 10 for earlier, later in pairwise(pin)}
    if steps in ({0}, {1}, {9}):
        raise UsageError("One repeated digit or a run such as 123456 is the first thing a thief tries. Choose another.")
    return _verifier(pin, os.urandom(16))


def pin_matches(verifier: str, pin: str) -> bool:
    """Slow on purpose: about 50 ms on a desktop computer."""
    return hmac.compare_digest(_verifier(pin, bytes.fromhex(verifier.split("$")[1])), verifier)


def could_be_code(text: str) -> bool:
    """Whether the text has the form of a visitor's code."""
    return could_be_pin(text) and len(text) == CODE_DIGITS


def code_hash(code: str, salt: str) -> str:
    """What the store keeps of a code. One salt serves the whole site, since the code alone must find its visitor."""
    return _verifier(code, bytes.fromhex(salt))[-32:]


def clean_group(text: str) -> str:
    """One spelling for a group, whatever its case. Raises UsageError."""
    group = as_seen(clean_name(text)).casefold()
    if not group or group == "none" or re.search("[,;]", group):
        raise UsageError(f"{text!r} cannot be a group. Use a word such as inducted, with no comma or semicolon.")
    return group


def _verifier(pin: str, salt: bytes) -> str:
    digest = hashlib.scrypt(pin.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=32)
    return f"scrypt1${salt.hex()}${digest.hex()}"
