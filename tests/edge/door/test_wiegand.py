import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_auth.door.wiegand import decode_card, decode_key, encode_card

# Facility 1, card 4711, worked out by hand: two ones in the first half, six in the second.
FRAME = "0" + "00000001" + "0001001001100111" + "1"


def test_a_known_frame():
    assert decode_card(FRAME) == str(65536 + 4711)
    assert encode_card(str(65536 + 4711), 26) == FRAME


@given(st.sampled_from([26, 34]), st.integers(0, 2**24 - 1), st.integers(0, 25))
def test_one_wrong_or_lost_bit_is_never_a_badge(bits, number, index):
    frame = encode_card(str(number), bits)
    assert decode_card(frame) == str(number)
    assert decode_card(frame[:index] + "10"[int(frame[index])] + frame[index + 1 :]) is None
    assert decode_card(frame[:index] + frame[index + 1 :]) is None


@pytest.mark.parametrize("badge", [None, "4A11", "-1", str(2**24)])
def test_what_does_not_fit_is_not_cut_to_fit(badge):
    assert encode_card(badge, 26) is None


def test_keys():
    frames = ["0111", "10000111", "1010", "1011", "1100", "00000111", ""]
    assert [decode_key(frame) for frame in frames] == ["7", "7", "*", "#", None, None, None]
