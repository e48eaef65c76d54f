"""What holds for every protocol."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_auth_bridge.protocols.base import stack
from edge_auth_bridge.protocols.table import PROTOCOLS, recognise

LEVELS = 0.8 * np.sin(np.arange(600) / 17)
EVERY_PROTOCOL = pytest.mark.parametrize("name", PROTOCOLS)
COUNTED = ["edge-auth", "olimex", "chords", "bitalino"]


def encode(name, levels=LEVELS, first=0):
    return PROTOCOLS[name].encode(levels, first, PROTOCOLS[name].usual_rate_hz)


def new_decoder(name):
    return recognise(encode(name), [PROTOCOLS[name]])[1]()


def decode(name, *pieces):
    decoder = new_decoder(name)
    return stack([decoder.feed(piece) for piece in pieces]).rows[:, 0]


def offset_of(name, sample):
    return len(encode(name, LEVELS[:sample]))


@EVERY_PROTOCOL
def test_the_encoded_wave_comes_back(name):
    samples = decode(name, encode(name))
    assert len(samples) >= len(LEVELS) - 4
    fits = [np.corrcoef(samples[2:500], LEVELS[lost + 2 : lost + 500])[0, 1] for lost in range(3)]
    assert max(fits) > 0.99999


@EVERY_PROTOCOL
def test_each_stream_is_told_from_the_others(name):
    found, _ = recognise(encode(name)[3:], PROTOCOLS.values())
    assert found.name == ("lines" if PROTOCOLS[name].is_text else name)


@pytest.mark.parametrize("data", [bytes(4096), b"\xff" * 4096, np.random.default_rng(1).bytes(4096), b"OK\r\n" * 999])
def test_noise_is_no_protocol(data):
    assert recognise(data, PROTOCOLS.values()) is None


@EVERY_PROTOCOL
@settings(max_examples=20)
@given(
    damage=st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 40), st.binary(max_size=20)), max_size=4),
    cuts=st.lists(st.integers(0, 3000), max_size=30),
)
def test_any_chunking_of_even_a_damaged_stream_gives_the_same_samples(name, damage, cuts):
    data = encode(name)
    for at, lost, inserted in damage:
        data = data[:at] + inserted + data[at + lost :]
    cuts = sorted(cuts)
    pieces = [data[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    np.testing.assert_allclose(decode(name, *pieces), decode(name, data), atol=0.01)


@EVERY_PROTOCOL
def test_single_bytes_give_the_same_samples(name):
    data = encode(name, LEVELS[:100])
    np.testing.assert_allclose(decode(name, *(bytes([byte]) for byte in data)), decode(name, data), atol=0.01)


@EVERY_PROTOCOL
@settings(max_examples=20)
@given(st.data())
def test_arbitrary_bytes_never_raise(name, data):
    stream = encode(name)
    scraps = st.builds(lambda at, size: stream[at : at + size], st.integers(0, 1500), st.integers(1, 900))
    text = st.text("0123456789,.-e! \r\n", max_size=60).map(str.encode)
    pieces = data.draw(st.lists(st.binary(max_size=200) | scraps | text, max_size=12))
    for make_decoder in PROTOCOLS[name].decoders:
        decoder = make_decoder()
        assert not any(np.isinf(decoder.feed(piece).rows).any() for piece in pieces)


@EVERY_PROTOCOL
@pytest.mark.parametrize("filler", [np.random.default_rng(2).bytes(4000), b"7" * 4000, b"\xaa" * 4000], ids=len)
def test_endless_garbage_takes_no_memory(name, filler):
    decoder = new_decoder(name)
    decoder.feed(encode(name) + filler)
    tracemalloc.start()
    for _ in range(25):
        decoder.feed(filler)
    kept_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept_bytes < 25 * len(filler) / 5


@pytest.mark.parametrize("name", [*COUNTED, "millis"])
def test_lost_frames_leave_a_gap_of_their_length(name):
    data = encode(name)
    whole = decode(name, data)
    holed = decode(name, data[: offset_of(name, 300)] + data[offset_of(name, 305) :])
    gap = np.isnan(holed)
    assert 5 <= gap[10:].sum() <= 9
    np.testing.assert_allclose(holed[~gap], whole[~gap])


@pytest.mark.parametrize("name", [*COUNTED, "millis"])
def test_repeated_frames_are_not_spliced_in(name):
    data = encode(name)
    samples = decode(name, data[: offset_of(name, 300)] + data[offset_of(name, 290) :])
    assert np.isnan(samples[280:320]).any()
    np.testing.assert_allclose(samples[-200:], decode(name, data)[-200:])


@pytest.mark.parametrize("name", [name for name in PROTOCOLS if not PROTOCOLS[name].is_text])
def test_a_lost_byte_costs_a_few_samples_and_keeps_the_time(name):
    data = encode(name)
    at = offset_of(name, 300) + 1
    whole, holed = decode(name, data), decode(name, data[:at] + data[at + 1 :])
    gap = np.isnan(holed)
    assert 1 <= gap.sum() <= 5
    np.testing.assert_array_equal(holed[~gap], whole[~gap])


@pytest.mark.parametrize("name", ["bmd101", "max30003", "ads1292r"])
def test_without_a_counter_a_loss_of_unknown_length_leaves_a_wide_gap(name):
    data = encode(name)
    holed = decode(name, data[: offset_of(name, 300) + 4] + data[offset_of(name, 350) :])
    assert np.isnan(holed).sum() == 16


@pytest.mark.parametrize("name", ["edge-auth", "lines", "millis", "bmd101"])
def test_lead_off_is_nan(name):
    samples = decode(name, encode(name, np.r_[LEVELS[:512], np.full(512, np.nan), LEVELS]))
    assert np.isnan(samples[514:1022]).all()
    assert np.isnan(samples[2:]).sum() == 512
