import fcntl
import os
from itertools import product

import pytest

from edge_auth.door.config.tables import KeyboardInput, SerialInput, WiegandInput
from edge_auth.door.hardware import keyboard_reader
from edge_auth.door.hardware.entries import EntryCollector
from edge_auth.door.hardware.serial_reader import SerialReader
from edge_auth.door.hardware.virtual import VirtualPort
from edge_auth.door.messages import BadgeShown, DigitsTyped, Health, Part, Unreadable
from edge_auth.door.wiegand import encode_card
from edge_auth.members.credentials import MAX_BADGE_LENGTH
from tests.edge.door.waiting import until


@pytest.mark.parametrize("sent", ["4711\n", "4711\r", "\r\n 4711\r\n", "\x024711\r\n\x03", "\x00\x024711\x03"])
def test_every_common_framing_is_one_badge_in_any_chunking(sent):
    collector = EntryCollector(Part.READER)
    assert collector.feed(sent, 0) == [BadgeShown("4711")]
    assert [entry for character in sent for entry in collector.feed(character, 0)] == [BadgeShown("4711")]


def test_noise_is_forgotten_and_an_endless_line_is_no_badge():
    collector = EntryCollector(Part.READER)
    collector.feed("x", 0)
    assert collector.feed("4711\n", 5) == [BadgeShown("4711")]
    [entry] = collector.feed("7" * 100_000 + "\n", 5)
    assert len(entry.text) == MAX_BADGE_LENGTH + 1


# The version 0A, the card 0074CBB1, on which 0007654321 is printed, and their XOR.
FRAME = "\x020A0074CBB104\x03"
CARD = BadgeShown("7654321", ("0A0074CBB104",))


@pytest.mark.parametrize("frame", [FRAME, FRAME.replace("\x03", "\r\n\x03")], ids=["RDM6300", "ID-12"])
def test_an_rdm6300_frame_is_the_printed_number_and_its_old_spelling(frame):
    assert EntryCollector(Part.READER).feed(f"x{frame}{frame}", 0) == [CARD, CARD]


def test_no_wrong_lost_or_extra_byte_makes_a_repeated_frame_another_badge():
    noises = ["", *(bytes([byte]).decode("ascii", errors="replace") for byte in range(129))]
    for at, noise, lost in product(range(len(FRAME) + 1), noises, (0, 1)):
        entries = EntryCollector(Part.READER).feed(FRAME + FRAME[:at] + noise + FRAME[at + lost :] + FRAME, 0)
        assert {entry.text for entry in entries if not isinstance(entry, Unreadable)} == {CARD.text}
        assert entries[-1] == CARD


def test_a_reader_without_checksums_is_told_how_to_go_on():
    [entry] = EntryCollector(Part.READER).feed("\x02000000004711\x03", 0)
    assert "rdm6300 = false" in entry.why
    assert EntryCollector(Part.READER, rdm6300=False).feed(FRAME, 0) == [BadgeShown("0A0074CBB104")]
    assert EntryCollector(Part.READER).feed("000000004711\r", 0) == [BadgeShown("000000004711")]


def test_a_keypad_clears_on_star_and_forgets_what_was_left_half_typed():
    collector = EntryCollector(Part.KEYPAD)
    collector.feed("49", 0)
    assert collector.feed("2", 5) + collector.feed("8#", 10) == [DigitsTyped("4928")]
    collector.feed("49", 10)
    assert collector.feed("1#9*2##", 60) == [DigitsTyped("1"), DigitsTyped("2")]


def test_a_serial_reader_that_is_plugged_in_late(tmp_path, start, inbox):
    start(SerialReader(Part.READER, SerialInput(port=str(tmp_path / "reader")), inbox.post))
    assert "Plug it in" in inbox.take_fault()
    with VirtualPort(tmp_path / "reader") as port:
        inbox.take(Health, problem=None)
        port.send(b"\xff\xfe\n")
        assert "baud" in inbox.take(Unreadable).why
        port.send(b"4711\r\n")
        assert inbox.take(BadgeShown).text == "4711"


SHIFT_DOWN, SHIFT_UP, RIGHT_SHIFT_DOWN, RIGHT_SHIFT_UP = (42, 1), (42, 0), (54, 1), (54, 0)


def taps(*codes):
    return [(code, value) for code in codes for value in (1, 2, 0)]


@pytest.mark.parametrize(
    ("part", "keys", "entry"),
    [
        (Part.READER, [SHIFT_DOWN, *taps(4, 9, 30), SHIFT_UP, *taps(79, 28)], BadgeShown("38A1")),
        (
            Part.KEYPAD,
            [*taps(6), RIGHT_SHIFT_DOWN, *taps(9), RIGHT_SHIFT_UP, *taps(4, 9), SHIFT_DOWN, *taps(4), SHIFT_UP],
            DigitsTyped("38"),
        ),
    ],
    ids=["Shift is no part of a badge", "5*38# on a keypad"],
)
def test_a_keyboard_is_grabbed_and_only_presses_count(tmp_path, monkeypatch, start, inbox, part, keys, entry):
    requests = []
    monkeypatch.setattr(fcntl, "ioctl", lambda _device, *request: requests.append(request))
    os.mkfifo(tmp_path / "event-kbd")
    start(keyboard_reader.KeyboardReader(part, KeyboardInput(port=str(tmp_path / "event-kbd")), inbox.post))
    scan, key, sync = 4, 1, 0
    events = [
        keyboard_reader.INPUT_EVENT.pack(0, 0, *event)
        for code, value in keys
        for event in ((scan, 4, 1), (key, code, value), (sync, 0, 0))
    ]
    (tmp_path / "event-kbd").write_bytes(b"".join(events))
    assert inbox.take(type(entry)) == entry
    assert requests[0] == (keyboard_reader.EVIOCGRAB, 1)
    assert "unplugged" in inbox.take_fault()
    # Frees the adapter, should it be waiting to open the pipe again.
    with os.fdopen(os.open(tmp_path / "event-kbd", os.O_RDWR)):
        (tmp_path / "event-kbd").unlink()


def test_key_codes_agree_with_the_kernels_names():
    ecodes = pytest.importorskip("evdev.ecodes", reason="evdev is not installed").ecodes
    expected = {ecodes[f"KEY_{letter}"]: letter for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
    expected |= {ecodes[f"KEY_{row}{digit}"]: digit for row in ("", "KP", "NUMERIC_") for digit in "0123456789"}
    expected |= {ecodes[f"KEY_{name}"]: "*" for name in ("ESC", "BACKSPACE", "KPASTERISK", "NUMERIC_STAR")}
    expected |= {ecodes["KEY_ENTER"]: "\n", ecodes["KEY_KPENTER"]: "\n", ecodes["KEY_NUMERIC_POUND"]: "#"}
    assert expected.items() <= keyboard_reader.CHARACTERS.items()
    assert (ecodes["KEY_LEFTSHIFT"], ecodes["KEY_RIGHTSHIFT"]) == keyboard_reader.SHIFT_KEYS
    assert {ecodes["KEY_3"]: "#", ecodes["KEY_8"]: "*"} == keyboard_reader.SHIFTED


def test_wiegand_frames_are_told_apart_by_the_kernels_times(chip, start, inbox):
    from edge_auth.door.hardware.wiegand_reader import WiegandReader

    start(WiegandReader(Part.READER, WiegandInput(d0_line=5, d1_line=6), inbox.post))
    inbox.take(Health, problem=None)
    frames = [encode_card("4711", 26), encode_card("9", 26)[1:], encode_card("4000000000", 34), "0100", "1001", "1011"]
    chip.send_wiegand(frames, 5, 6)
    until(lambda: len(inbox) == 4)
    assert inbox.pop(1).why.startswith("25 bits")
    assert inbox == [BadgeShown("4711"), BadgeShown("4000000000"), DigitsTyped("49")]
