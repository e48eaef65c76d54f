import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_auth.door.wiegand import decode_card, decode_key, encode_card, why_unreadable

# Facility 1, card 4711, worked out by hand: two ones in the first half, six in the second.
FRAME = "0" + "00000001" + "0001001001100111" + "1"


def test_a_known_frame():
    assert decode_card(FRAME) == str(65536 + 4711)
    assert encode_card(str(65536 + 4711), 26) == FRAME


# The bits, counted from 1, that must hold an even (0) or odd (1) number of ones.
PARITIES = {
    26: [(range(1, 14), 0), (range(14, 27), 1)],
    34: [(range(1, 18), 0), (range(18, 35), 1)],
    35: [
        ([2, 3, 4, 6, 7, 9, 10, 12, 13, 15, 16, 18, 19, 21, 22, 24, 25, 27, 28, 30, 31, 33, 34], 0),
        ([2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18, 20, 21, 23, 24, 26, 27, 29, 30, 32, 33, 35], 1),
        (range(1, 36), 1),
    ],
    37: [(range(1, 20), 0), (range(19, 38), 1)],
}


@pytest.mark.parametrize("bits", PARITIES)
@given(seed=st.integers(0, 2**35 - 1))
def test_parity_is_where_the_format_has_it_and_shows_any_wrong_bit(bits, seed):
    number = seed % 2 ** (bits - len(PARITIES[bits]))
    frame = encode_card(str(number), bits)
    assert (int(frame[len(PARITIES[bits]) - 1 : -1], 2), decode_card(frame)) == (number, str(number))
    assert all(sum(int(frame[at - 1]) for at in covered) % 2 == odd for covered, odd in PARITIES[bits])
    assert not any(decode_card(frame[:at] + "10"[int(frame[at])] + frame[at + 1 :]) for at in range(bits))


def test_32_bits_are_all_data_unless_one_wire_is_dead():
    assert decode_card(f"{0xDEADBEEF:b}") == "3735928559"
    assert (decode_card("1" * 32), why_unreadable("1" * 32)) == (None, "32 bits, all on D1. Check the other wire.")


def test_what_cannot_be_read_is_explained():
    assert "wrong parity" in why_unreadable("1" + FRAME[1:])
    assert why_unreadable(FRAME[1:]).startswith("25 bits that are no card or key")


@pytest.mark.parametrize("badge", [None, "4A11", "-1", str(2**24)])
def test_what_does_not_fit_is_not_cut_to_fit(badge):
    assert encode_card(badge, 26) is None


def test_keys():
    frames = ["0111", "10000111", "1010", "1011", "1100", "00000111", ""]
    assert [decode_key(frame) for frame in frames] == ["7", "7", "*", "#", None, None, None]
