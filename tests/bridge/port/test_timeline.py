"""Pace, gaps and staleness on a simulated clock, with the delays of a busy computer."""

import tracemalloc

import numpy as np
import pytest

from edge_auth_bridge.port.timeline import Timeline
from edge_auth_bridge.protocols.lines import LineDecoder


def timer_lines(rate_hz, seconds, text=lambda time_s: "500", start_s=0.0):
    return [(time_s, f"{text(time_s)}\r\n") for time_s in start_s + np.arange(int(seconds * rate_hz)) / rate_hz]


def link_lines(seconds, text, bytes_hz=960.0):
    lines, time_s = [], 0.0
    while time_s < seconds:
        lines.append((time_s, f"{text(time_s)}\r\n"))
        time_s += len(lines[-1][1]) / bytes_hz
    return lines


def wave(time_s):
    """Spends part of each second at two digits and part at three."""
    return round(130 + 100 * np.sin(2 * np.pi * time_s))


def arrivals(lines, burst_s=0.1, seed=0):
    """Lines gathered into bursts. Most come a millisecond late, and one in five much later."""
    random = np.random.default_rng(seed)
    ticks = np.array([time_s // burst_s for time_s, _ in lines])
    for burst in np.split(np.arange(len(lines)), np.flatnonzero(np.diff(ticks)) + 1)[:-1]:
        delay_s = random.exponential(0.001) + (random.uniform(0, 0.06) if random.random() < 0.2 else 0)
        yield "".join(lines[index][1] for index in burst).encode(), (ticks[burst[0]] + 1) * burst_s + delay_s


def run(events, given_rate_hz=None, timeline=None):
    timeline = timeline or Timeline(LineDecoder(), 115200, given_rate_hz)
    chunks = []
    for data, arrived_s in events:
        timeline.add(data, arrived_s)
        chunks.append(timeline.take()[:, 0])
    return np.concatenate(chunks), *timeline.timing


@pytest.mark.parametrize("burst_s", [0.1, 0.25, 1.0])
@pytest.mark.parametrize("rate_hz", [124.1, 247.5, 505.3, 976.6])
def test_an_odd_rate_is_measured_and_no_sample_is_lost(rate_hz, burst_s):
    samples, measured_hz, _ = run(arrivals(timer_lines(rate_hz, 12), burst_s))
    assert measured_hz == pytest.approx(rate_hz, rel=0.002)
    assert np.isfinite(samples).all()
    assert len(samples) / rate_hz > 12 - 2.1 * burst_s


def test_five_seconds_are_enough_for_a_fifth_of_a_percent():
    errors = [run(arrivals(timer_lines(247.5, 5), seed=seed))[1] / 247.5 - 1 for seed in range(30)]
    assert np.abs(errors).max() < 0.002


@pytest.mark.parametrize("rate_hz", [125, 128, 250, 256, 500, 512])
def test_a_nominal_rate_is_used_when_the_measurement_agrees(rate_hz):
    assert run(arrivals(timer_lines(rate_hz, 10)))[1] == rate_hz


@pytest.mark.parametrize("given_rate_hz", [None, 192, 250])
@pytest.mark.parametrize("bytes_hz", [960, 964])
def test_a_stream_paced_by_the_link_is_put_on_an_even_grid(given_rate_hz, bytes_hz):
    samples, rate_hz, timing = run(arrivals(link_lines(10, wave, bytes_hz)), given_rate_hz)
    assert timing == "paced by the link"
    phase = 2 * np.pi * np.arange(len(samples)) / rate_hz
    basis = np.column_stack([np.sin(phase), np.cos(phase), np.ones_like(phase)])
    assert np.abs(basis @ np.linalg.lstsq(basis, samples, rcond=None)[0] - samples).max() < 2.5


def test_a_timer_that_fills_the_link_by_chance_is_still_a_timer():
    rate_hz = 960 / np.mean([len(line) for _, line in timer_lines(1000, 1, wave)])
    _, measured_hz, timing = run(arrivals(timer_lines(rate_hz, 10, wave)))
    assert (measured_hz, timing) == (pytest.approx(rate_hz, rel=0.002), "measured")


def test_a_given_rate_stands_when_a_sluggish_sender_happens_to_fill_the_link():
    assert run(arrivals(timer_lines(192, 5)), given_rate_hz=200)[1:] == (200, "given")


@pytest.mark.parametrize("idle_hz", [10, 320, 900])
def test_the_pace_of_lead_off_marks_does_not_count(idle_hz):
    lines = timer_lines(idle_hz, 5, lambda _: "!") + timer_lines(250, 5, start_s=5)
    samples, rate_hz, timing = run(arrivals(lines))
    assert (rate_hz, timing) == (250, "measured")
    assert np.isfinite(samples).sum() / 250 > 4.7


def test_time_passes_at_the_usual_rate_when_lead_off_marks_are_slow():
    samples, rate_hz, _ = run(arrivals(timer_lines(250, 3) + timer_lines(5, 10, lambda _: "!", start_s=3)))
    assert len(samples) / rate_hz == pytest.approx(13, abs=0.5)


@pytest.mark.parametrize(("unit", "given_rate_hz"), [(1e3, None), (1e6, None), (1e3, 250)])
def test_time_stamps_that_agree_with_the_pace_set_the_rate(unit, given_rate_hz):
    lines = timer_lines(242, 5, lambda time_s: f"t:{round(time_s * 242 / 250 * unit)},ecg:500")
    assert run(arrivals(lines), given_rate_hz)[1:] == (pytest.approx(250), "time stamps")


@pytest.mark.parametrize("pause_s", [0.3, 2.0])
def test_lines_lost_without_a_trace_become_a_gap_and_leave_the_rate_alone(pause_s):
    lines = timer_lines(250, 3, lambda _: 400) + timer_lines(250, 6, lambda _: 600, start_s=3 + pause_s)
    samples, rate_hz, _ = run(arrivals(lines))
    assert rate_hz == 250
    assert np.nanmax(np.diff(samples)) == 0
    assert np.isnan(samples).sum() / 250 == pytest.approx(pause_s, abs=0.2)


def test_a_stall_that_is_caught_up_is_no_gap():
    lines = [(4.0 if 3 < time_s < 4 else time_s, line) for time_s, line in timer_lines(250, 8)]
    samples, rate_hz, _ = run(arrivals(lines))
    assert rate_hz == 250
    assert np.isfinite(samples).all()


def test_a_backlog_at_opening_is_dropped():
    backlog = [(b"111\r\n" * 2000, 0.01), (b"111\r\n" * 2000, 0.05)]
    samples, rate_hz, _ = run([*backlog, *arrivals(timer_lines(250, 5))])
    assert (rate_hz, np.nanmin(samples)) == (250, 500)


def test_a_backlog_after_a_discard_is_dropped():
    timeline = Timeline(LineDecoder(), 115200, None)
    run(arrivals(timer_lines(250, 3)), timeline=timeline)
    timeline.discard(20)
    backlog = [(b"111\r\n" * 20, 20.01), (b"111\r\n" * 2000, 20.05)]
    samples, _, _ = run([*backlog, *arrivals(timer_lines(250, 2, start_s=20.05))], timeline=timeline)
    assert np.nanmin(samples) == 500


@pytest.mark.parametrize("new_rate_hz", [240, 1000])
def test_a_board_that_restarts_at_another_rate_is_measured_again(new_rate_hz):
    lines = timer_lines(250, 10) + timer_lines(new_rate_hz, 6, start_s=12)
    assert run(arrivals(lines))[1] == pytest.approx(new_rate_hz, rel=0.002)


def test_memory_stays_flat():
    timeline = Timeline(LineDecoder(), 115200, None)

    def kept_bytes_after(reads):
        for index in reads:
            timeline.add(b"!\r\n" * 12 if index % 500 > 400 else b"500\r\n" * 12, index / 10)
            timeline.take()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    early, late = kept_bytes_after(range(900)), kept_bytes_after(range(900, 3900))
    tracemalloc.stop()
    assert late - early < 20_000
