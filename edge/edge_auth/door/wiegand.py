"""Wiegand frames as strings of 0 and 1, for readers that send them and panels that expect them.

A card frame is an even parity bit, the data, and an odd parity bit; each parity covers its half. The badge is the data
as one decimal number: with 26 bits, facility * 65536 + card.
"""

CARD_BITS = (26, 34)
_KEYS = "0123456789*#"


def encode_card(badge: str | None, bits: int) -> str | None:
    """None for a badge that is no number or does not fit."""
    if not (badge and badge.isdecimal() and int(badge) < 2 ** (bits - 2)):
        return None
    data = f"{int(badge):0{bits - 2}b}"
    half = len(data) // 2
    return f"{data[:half].count('1') % 2}{data}{1 - data[half:].count('1') % 2}"


def decode_card(frame: str) -> str | None:
    """The badge in a frame, or None if its length or parity is wrong."""
    if len(frame) not in CARD_BITS:
        return None
    badge = str(int(frame[1:-1], 2))
    return badge if encode_card(badge, len(frame)) == frame else None


def decode_key(frame: str) -> str | None:
    """A reader's keypad sends four bits a key, in some models after their complement."""
    if len(frame) == 4 or (len(frame) == 8 and int(frame[:4], 2) ^ int(frame[4:], 2) == 0xF):
        return dict(enumerate(_KEYS)).get(int(frame[-4:], 2))
    return None
