"""Every given or stated rate against the measured pace, on a simulated clock."""

import numpy as np
import pytest

from edge_auth_bridge.port.timeline import Timeline
from edge_auth_bridge.protocols import firmware
from edge_auth_bridge.protocols.lines import LineDecoder
from edge_auth_bridge.protocols.table import PROTOCOLS
from edge_auth_bridge.recording import Recording
from tests.bridge.port.test_timeline import arrivals, link_lines, timer_lines, wave


def text(pace_hz, seconds=8, start_s=0.0):
    return timer_lines(pace_hz, seconds, wave, start_s)


def stamped(form, stamps_hz, pace_hz):
    return timer_lines(pace_hz, 8, lambda time_s: form.format(time_s * pace_hz / stamps_hz * 1000, wave(time_s)))


def frames(stated_hz, pace_hz, seconds=8, start_s=0.0, encode=firmware.encode, **options):
    """As `arrivals` gives them: a tenth of a second at a time."""
    ends = (np.arange(10 * seconds + 1) * pace_hz / 10).astype(int)
    return [
        (encode(np.sin(np.arange(first, end) / 9), first, stated_hz, **options), start_s + (tick + 1) / 10)
        for tick, (first, end) in enumerate(zip(ends.tolist(), ends[1:].tolist(), strict=False))
    ]


def run(events, given_hz=None, decoder=LineDecoder, fixed_hz=None):
    """The refusal, and each piece of signal with the time at which it was handed out."""
    timeline, pieces = Timeline(decoder(), 115200, given_hz, fixed_hz), []
    for data, arrived_s in events:
        timeline.add(data, arrived_s)
        samples = timeline.take()[:, 0]
        if np.isfinite(samples).any():
            pieces.append((arrived_s, Recording(samples[np.isfinite(samples)], timeline.timing[0])))
    return timeline.refusal, pieces


def run_frames(events, given_hz=None):
    return run(events, given_hz, firmware.FirmwareDecoder)


def seconds(pieces, after_s=0):
    return sum(piece.seconds for time_s, piece in pieces if time_s > after_s)


@pytest.mark.parametrize("claimed_hz", [125, 180, 230, 270, 360, 500])
def test_a_wrong_rate_is_refused_with_both_figures_before_any_signal(claimed_hz):
    results = [
        ("--rate", run(arrivals(text(250)), claimed_hz)),
        ("--rate", run_frames(frames(250, 250), claimed_hz)),
        ("--rate", run_frames(frames(250, 2500, 4, speed=10), claimed_hz)),
        ("greeting", run_frames(frames(claimed_hz, 250))),
        ("greeting", run_frames(frames(claimed_hz, 250), claimed_hz)),
        ("time stamps", run(arrivals(stamped("millis:{:.0f},ecg:{}", claimed_hz, 250)))),
        ("time stamps", run(arrivals(stamped("{:.3f},{}", claimed_hz + 0.01, 250)))),
    ]
    for source, (refusal, pieces) in results[:-1] if 1000 % claimed_hz == 0 else results:
        assert source in refusal
        figures = [float(word) for word in refusal.split()[1:9] if word[0].isdigit()]
        assert figures == pytest.approx([250, claimed_hz], rel=0.01)
        assert pieces == []


def test_a_given_rate_is_checked_against_a_link_and_against_true_stamps_too():
    assert "not the 500 Hz" in run(arrivals(link_lines(8, wave)), 500)[0]
    assert "not the 500 Hz" in run(arrivals(stamped("{:.0f},{}", 250, 250)), 500)[0]


@pytest.mark.parametrize("step", [2, 3, 5, 1000])
def test_even_steps_without_a_label_may_be_a_counter_and_never_set_a_wrong_rate(step):
    refusal, pieces = run(arrivals(stamped("{:.0f},{}", 1000 / step, 250)))
    assert (refusal, pieces[-1][1].rate_hz) == (None, 250)


@pytest.mark.parametrize(
    ("name", "pace_hz", "given_hz", "is_refused"),
    [
        ("bmd101", 256, None, True),
        ("bmd101", 256, 256, False),
        ("bmd101", 490, None, False),
        ("max30003", 118, None, False),
    ],
)
def test_a_chips_own_rate_is_checked_unless_another_is_given(name, pace_hz, given_hz, is_refused):
    protocol = PROTOCOLS[name]
    events = frames(protocol.usual_rate_hz, pace_hz, encode=protocol.encode)
    refusal, pieces = run(events, given_hz, protocol.decoders[0], protocol.usual_rate_hz)
    assert (bool(refusal), bool(pieces)) == (is_refused, not is_refused)


@pytest.mark.parametrize("burst_s", [0.016, 0.1, 0.5, 1.0])
@pytest.mark.parametrize(("pace_hz", "given_hz"), [(245, 250), (255, 250), (250, 256), (246, 256), (976.6, 1000)])
def test_honest_sensors_pass_however_their_lines_are_batched(pace_hz, given_hz, burst_s):
    refusal, pieces = run(arrivals(text(pace_hz, 12), burst_s), given_hz)
    assert refusal is None
    assert seconds(pieces) > 11 - 2 * burst_s


@pytest.mark.parametrize("seed", range(10))
def test_so_does_a_radio_link_with_uneven_delays_and_stalls(seed):
    random = np.random.default_rng(seed)
    events = frames(500, 495, 30)
    delays_s = random.uniform(0, 0.12, len(events)) + 0.6 * (random.random(len(events)) < 0.02)
    times_s = np.maximum.accumulate([time_s for _, time_s in events] + delays_s)
    # What has come by the time of a look is read at once.
    looks = {}
    for (data, _), time_s in zip(events, np.ceil(times_s / 0.02) * 0.02, strict=True):
        looks[time_s] = looks.get(time_s, b"") + data
    refusal, pieces = run_frames([(data, time_s) for time_s, data in looks.items()])
    assert refusal is None
    assert seconds(pieces) > 24


def test_lost_frames_count_towards_the_pace():
    refusal, pieces = run_frames([(data[: len(data) * 2 // 3], time_s) for data, time_s in frames(500, 500)])
    assert refusal is None
    assert seconds(pieces) > 4


@pytest.mark.parametrize(("pace_hz", "draining_s"), [(400, 2), (1000, 1.5), (10_000, 0.3)])
def test_a_backlog_that_drains_at_opening_is_no_mismatch(pace_hz, draining_s):
    refusal, pieces = run(arrivals(text(pace_hz, draining_s) + text(250, start_s=draining_s)), 250)
    assert refusal is None
    assert 6.5 < seconds(pieces) < 8.3


@pytest.mark.parametrize(("mark", "idle_hz"), [("!", 10), ("!", 900), ("0", 10), ("0", 120), ("0,0", 50)])
def test_the_pace_without_contact_is_not_held_against_a_sketch_nor_for_it(mark, idle_hz):
    idle = timer_lines(idle_hz, 8, lambda _: mark)
    refusal, pieces = run(arrivals(idle + text(250, start_s=8)), 250)
    assert refusal is None
    assert seconds(pieces, after_s=8) > 6.5
    refusal, pieces = run(arrivals(idle + text(250, start_s=8)), 500)
    assert ("sends 250 readings" in refusal, pieces) == (True, [])


@pytest.mark.parametrize("pace_hz", [125, 180, 360, 500])
@pytest.mark.parametrize("idle_s", [0, 3])
def test_after_a_restart_at_another_pace_nothing_is_handed_out_at_the_old_rate(pace_hz, idle_s):
    lines = text(250, 6) + timer_lines(250, idle_s, lambda _: "!", 8) + text(pace_hz, start_s=8 + idle_s)
    refusal, pieces = run(arrivals(lines), 250)
    assert (f"sends {pace_hz} readings" in refusal, seconds(pieces, after_s=8)) == (True, 0)
    refusal, pieces = run_frames(frames(250, 250, 6) + frames(250, pace_hz, start_s=8))
    assert ("greeting" in refusal, seconds(pieces, after_s=8)) == (True, 0)
    refusal, pieces = run(arrivals(lines))
    assert refusal is None
    assert all(piece.rate_hz == pytest.approx(pace_hz, rel=0.01) for time_s, piece in pieces if time_s > 8)
    assert seconds(pieces, after_s=8) > 7


@pytest.mark.parametrize(("pace_hz", "most_s"), [(125, 0.3), (180, 0.7), (225, 3), (360, 0.8), (500, 0.5)])
def test_a_pace_that_changes_without_a_pause_is_noticed_soon(pace_hz, most_s):
    refusal, pieces = run(arrivals(text(250, 30) + text(pace_hz, 10, start_s=30)), 250)
    assert f"sends {pace_hz} readings" in refusal
    assert seconds(pieces, after_s=30.09) < most_s


def test_a_new_greeting_is_checked_at_once_and_followed_if_it_is_true():
    refusal, pieces = run_frames(frames(250, 250, 3) + frames(500, 250, start_s=3))
    assert ("greeting" in refusal, seconds(pieces, after_s=3)) == (True, 0)
    refusal, pieces = run_frames(frames(250, 250, 3) + frames(500, 500, start_s=3))
    assert (refusal, {piece.rate_hz for time_s, piece in pieces if time_s > 3}) == (None, {500})


def test_a_true_greeting_needs_under_half_a_second():
    assert run_frames(frames(500, 500))[1][0][0] < 0.55


def test_only_a_simulator_that_says_so_may_be_hurried():
    assert run_frames(frames(500, 2000, 4, speed=5))[0] is None
    assert "greeting" in run_frames(frames(500, 2000, 4))[0]
    assert "greeting" in run_frames(frames(500, 500, 4, speed=5))[0]
