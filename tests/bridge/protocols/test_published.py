"""Decoders against bytes that we did not make: vendors' example frames and real captures."""

import struct

import numpy as np
import pytest

from edge_auth_bridge.errors import EdgeAuthError
from edge_auth_bridge.protocols import bitalino, decode_capture
from edge_auth_bridge.protocols.bmd101 import ThinkGearDecoder
from edge_auth_bridge.protocols.table import PROTOCOLS, recognise
from tests.bridge.channels.columns import column


def test_thinkgear_example_packet():
    assert ThinkGearDecoder().feed(bytes.fromhex("AA AA 04 80 02 FF C3 BB")).rows.tolist() == [[-61]]


def test_thinkgear_skips_a_third_sync_byte_other_rows_and_a_wrong_checksum():
    payload = bytes.fromhex("02 C8 03 48 84 02 80 02 55 80 02 00 09 80 02 00 07")
    packet = bytes([0xAA, 0xAA, 0xAA, len(payload), *payload, ~sum(payload) & 0xFF])
    samples = ThinkGearDecoder().feed(bytes.fromhex("AA AA 04 80 02 FF C3 BA") + packet).rows
    assert samples[~np.isnan(samples)].tolist() == [7]


def test_bitalino_example_frame():
    layout = bitalino.layout(1)
    frames = np.array([[0xC0, 0xC7, 0x1D], [0xC0, 0xC6, 0x1D]], np.uint8)
    assert layout.is_frame(frames).tolist() == [True, False]
    assert (layout.counter(frames)[0], layout.values(frames)[0, 0]) == (1, 496)


@pytest.mark.parametrize("inputs", [3, 6, 8, 16])
def test_chords_boards_of_every_width(inputs):
    data = b"".join(struct.pack(f">2sB{inputs}HB", b"\xc7\x7c", n, *range(n, n + inputs), 1) for n in range(50))
    protocol, make_decoder = recognise(data, PROTOCOLS.values())
    assert protocol.name == "chords"
    assert make_decoder().feed(data).rows[0].tolist() == list(range(1, inputs + 1))


@pytest.mark.parametrize(
    ("payload", "rate_hz"),
    [
        (struct.pack("<iii", -5 << 16, 800, 75), 128),
        (struct.pack("<hhhhx", -5, 9, 12, 75), 125),
        (struct.pack("<h6x", -5), 125),
    ],
)
def test_protocentral_boards_are_told_apart_by_length(payload, rate_hz):
    frame = b"\x0a\xfa" + bytes([len(payload), 0, 2]) + payload + b"\x00\x0b"
    recording = decode_capture(b"Initialising the chip ...\r\n" + frame * 40)
    assert (recording.samples.tolist(), recording.rate_hz) == ([-5] * 40, rate_hz)


def test_real_olimex_capture_keeps_its_rhythm_and_sets_stale_frames_apart(shared):
    recording = decode_capture((shared / "field/olimex_nsr.bin").read_bytes(), rate_hz=125)
    last_gap = np.flatnonzero(np.isnan(recording.samples))[-1]
    assert np.isfinite(recording.samples[:last_gap]).sum() < 14
    signal = recording.samples[last_gap + 1 :]
    assert len(signal) == pytest.approx(6316, abs=3)
    peaks = np.flatnonzero(np.diff((signal < (np.median(signal) + signal.min()) / 2).astype(int)) == 1)
    assert 60 * 125 / np.diff(peaks) == pytest.approx(72, abs=1)


def test_the_real_channel_wins_over_its_echoes(shared):
    data = (shared / "field/olimex_nsr.bin").read_bytes()
    first = decode_capture(data, rate_hz=125, channel=1).samples
    np.testing.assert_array_equal(decode_capture(data, rate_hz=125).samples, first)

    frames = np.frombuffer(data[data.index(b"\xa5\x5a", 8000) :][: 17 * 3000], np.uint8).reshape(-1, 17).copy()
    frames[:, 4:16] = np.roll(frames[:, 4:16], 2 * 3, axis=1)
    moved = decode_capture(frames.tobytes(), rate_hz=125).samples
    np.testing.assert_array_equal(moved, decode_capture(frames.tobytes(), rate_hz=125, channel="A4").samples)


def test_real_flat_line_stays_within_its_published_range(shared):
    samples = decode_capture((shared / "field/olimex_asystole.bin").read_bytes(), rate_hz=125, channel=1).samples
    assert (np.nanmin(samples), np.nanmax(samples)) == (505, 513)


@pytest.mark.parametrize(
    ("options", "advice"),
    [({}, "--rate"), ({"rate_hz": 125, "channel": 7}, "give 1 to 6"), ({"sensor": "olymex"}, "olimex")],
)
def test_a_capture_that_cannot_be_read_says_what_to_give(shared, options, advice):
    with pytest.raises(EdgeAuthError, match=advice):
        decode_capture((shared / "field/olimex_nsr.bin").read_bytes(), **options)


def test_no_other_real_file_passes_for_a_capture(shared):
    taken = [
        path.name for path in sorted((shared / "field").glob("*.*")) if decode_capture(path.read_bytes(), rate_hz=125)
    ]
    assert taken == ["olimex_asystole.bin", "olimex_nsr.bin"]


@pytest.mark.parametrize("name", ["8-bit", "down by 7", "tall beat flag"])
def test_a_counter_or_flag_in_a_real_capture_is_not_taken_for_the_ecg(shared, name):
    data = (shared / "field/olimex_nsr.bin").read_bytes()
    frames = np.frombuffer(data[data.index(b"\xa5\x5a", 8000) :][: 17 * 3000], np.uint8).reshape(-1, 17).copy()
    ecg = decode_capture(frames.tobytes(), rate_hz=125).samples
    frames[:, 14:16] = frames[:, 4:6]
    frames[:, 4:6] = column(name, 3000, 125).astype(">u2").view(np.uint8).reshape(-1, 2)
    np.testing.assert_array_equal(decode_capture(frames.tobytes(), rate_hz=125).samples, ecg)
    with pytest.raises(EdgeAuthError, match="only a counter"):
        decode_capture(frames.tobytes(), rate_hz=125, channel=1)
