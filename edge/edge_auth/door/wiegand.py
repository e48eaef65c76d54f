"""Wiegand frames as strings of 0 and 1, for readers that send them and panels that expect them.

The badge is a frame's data as one decimal number: with 26 bits, facility * 65536 + card.
"""

# Where the data lies in a frame of each length. The other bits are parity.
_DATA = {26: slice(1, 25), 32: slice(0, 32), 34: slice(1, 33), 35: slice(2, 34), 37: slice(1, 36)}
CARD_BITS = tuple(_DATA)
_KEYS = "0123456789*#"


def encode_card(badge: str | None, bits: int) -> str | None:
    """None for a badge that is no number or does not fit."""
    data_bits = _DATA[bits].stop - _DATA[bits].start
    if not (badge and badge.isdecimal() and int(badge) < 2**data_bits):
        return None
    data = f"{int(badge):0{data_bits}b}"
    if bits == 32:
        return data
    if bits == 35:
        return _corporate_1000(data)
    half = (data_bits + 1) // 2  # with 37 bits, the halves share the middle bit
    return _even(data[:half]) + data + _odd(data[-half:])


def decode_card(frame: str) -> str | None:
    """The badge in a frame, or None if its length or parity is wrong."""
    # Pulses on one wire only are a fault of the wiring, which 32 bits have no parity to show.
    if len(frame) not in CARD_BITS or len(set(frame)) == 1:
        return None
    badge = str(int(frame[_DATA[len(frame)]], 2))
    return badge if encode_card(badge, len(frame)) == frame else None


def decode_key(frame: str) -> str | None:
    """A reader's keypad sends four bits a key, in some models after their complement."""
    if len(frame) == 4 or (len(frame) == 8 and int(frame[:4], 2) ^ int(frame[4:], 2) == 0xF):
        return dict(enumerate(_KEYS)).get(int(frame[-4:], 2))
    return None


def why_unreadable(frame: str) -> str:
    """For a frame that is neither card nor key. It tells none of the bits, which may be most of a badge."""
    if len(frame) > 8 and len(set(frame)) == 1:
        return f"{len(frame)} bits, all on D{frame[0]}. Check the other wire."
    if len(frame) in CARD_BITS:
        return f"{len(frame)} bits with wrong parity. Check the cable, and that D0 and D1 are not swapped."
    lengths = ", ".join(map(str, CARD_BITS))
    return f"{len(frame)} bits that are no card or key. Check the cable, or set the reader to one of {lengths} bits."


def _corporate_1000(data: str) -> str:
    """HID's 35 bits. The second and the last each cover two bits in three, and the first covers all."""
    inner = _even(data[0::3] + data[1::3]) + data
    inner += _odd(inner[0::3] + inner[1::3])
    return _odd(inner) + inner


def _even(bits: str) -> str:
    return str(bits.count("1") % 2)


def _odd(bits: str) -> str:
    return _even(bits + "1")
