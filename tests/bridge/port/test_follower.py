"""The channel of a running stream, from its lines to the samples that are handed out. Free of I/O."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.port.detection import Stream
from edge_auth_bridge.port.follower import ChannelFollower
from edge_auth_bridge.port.sensor import Sensor
from edge_auth_bridge.port.timeline import Timeline
from edge_auth_bridge.protocols.lines import LINES, LineDecoder
from edge_auth_bridge.recording import join
from edge_auth_bridge.simulator.person import simulate
from tests.bridge.channels.columns import BOOKKEEPING, column, to_counts
from tests.bridge.port.test_timeline import arrivals

PERSON = simulate(1, 12, 1000)
ECG = to_counts(PERSON, 250) - 512.0
OTHER = 2.0 * (to_counts(simulate(2, 12), 250) - 512)
TIME_S = np.arange(len(ECG)) / 250
NOISE = np.random.default_rng(0).normal(0, 60, len(ECG))


def follow(*columns, likely=None):
    follower = ChannelFollower([""] * len(columns), likely=likely)
    chunks = np.array_split(np.column_stack(columns), 120)
    return np.concatenate([follower.pick(chunk, 250) for chunk in chunks]), follower


class Script:
    """Stands in for the link."""

    port, baud = "script", 115200

    def __init__(self, lines):
        self.events = list(arrivals(lines))

    def receive(self, _):
        return self.events.pop(0)


def hear(lines, channel=None, likely_channel=1):
    link, decoder = Script(lines), LineDecoder()
    timeline = Timeline(decoder, link.baud, None)
    while timeline.pace is None:
        timeline.add(*link.receive(0))
    sensor = Sensor(link, Stream(LINES, decoder, timeline), channel, likely_channel)
    return join([sensor.read(0) for _ in range(len(link.events) + 1)])


def printed(form, rate_hz, *columns):
    return [(n / rate_hz, form.format(*row) + "\r\n") for n, row in enumerate(zip(*columns, strict=True))]


def assert_is_the_ecg(heard, ecg, seconds):
    """Nothing lies outside its range, and the end is whole and has its shape."""
    assert ecg.min() <= np.nanmin(heard.samples) <= np.nanmax(heard.samples) <= ecg.max()
    end = heard.last(seconds).samples
    assert np.isfinite(end).mean() > 0.999
    end = np.nan_to_num(end, nan=512)
    assert max(np.corrcoef(end, ecg[-len(end) - lag : -lag])[0, 1] for lag in range(1, len(ecg) // 20)) > 0.95


@pytest.mark.parametrize("name", BOOKKEEPING)
@pytest.mark.parametrize(("form", "rate_hz"), [("{0},{1}", 250), ("{1},{0}", 250), ("b:{1} a:{0}", 360)])
def test_no_counter_clock_or_flag_is_handed_out_or_spoils_the_signal(name, form, rate_hz):
    ecg = to_counts(PERSON, rate_hz, untouched_s=4)
    beside = column(name, len(ecg), rate_hz)
    # The remembered channel is the wrong one. A flag that has not moved yet is as good as any flat line.
    heard = hear(printed(form, rate_hz, ecg, beside), likely_channel=2 if form == "{0},{1}" else 1)
    before_touch = heard.cut(0, 3.5).samples
    assert len(np.unique(before_touch[np.isfinite(before_touch)])) <= 1
    assert heard.rate_hz == pytest.approx(rate_hz, rel=0.005)
    assert heard.seconds == pytest.approx(16, abs=0.5)
    assert_is_the_ecg(heard.last(11.5), ecg, 11)


@pytest.mark.parametrize("name", ["8-bit", "modulo 50", "down", "tall beat flag", "bpm"])
def test_nor_where_a_slow_link_has_the_lines_resampled(name):
    ecg, lines, time_s = to_counts(PERSON, 1000, untouched_s=4), [], 0.0
    for beside in column(name, 1500, 110):
        lines.append((time_s, f"{ecg[round(1000 * time_s)]},{beside}\r\n"))
        time_s += len(lines[-1][1]) / 960
    end = hear(lines, likely_channel=2).last(6).samples
    assert np.median(end) == pytest.approx(512, abs=20)
    assert 200 < end.min() < 750 < end.max()


def test_a_signal_that_rises_at_first_is_not_kept_for_a_clock():
    ecg = np.r_[np.arange(312, 512), to_counts(PERSON, 250)]
    assert_is_the_ecg(hear(printed("{},{}", 250, ecg, column("8-bit", len(ecg), 250))), ecg, 10)


@pytest.mark.parametrize("channel", ["right", "RIGHT", 2, "2", "A2"])
def test_a_channel_is_given_by_its_label_or_number(channel):
    assert_is_the_ecg(hear(printed("t:{} ecg:{} right:{}", 250, 4 * np.arange(3000), OTHER, ECG), channel), ECG, 11)


@pytest.mark.parametrize(
    ("form", "channel", "message"),
    [
        ("{1}", None, "only counters"),
        ("{0},{1}", 2, "Channel 2 on script is a counter"),
        ("ecg:{0},seq:{1}", "seq", "Channel seq on script is a counter"),
        ("ecg:{0},seq:{1}", "ppg", "no channel ppg.* or ecg or seq"),
    ],
)
def test_a_counter_is_refused_even_alone_or_when_asked_for(form, channel, message):
    with pytest.raises(SensorError, match=message):
        hear(printed(form, 250, ECG, column("8-bit", len(ECG), 250)), channel)


def test_a_channel_is_found_when_fingers_arrive_later_and_the_change_is_a_gap():
    samples, follower = follow(NOISE, np.where(TIME_S > 4, ECG, 0))
    assert (follower.column, follower.is_settled) == (1, True)
    gap = np.flatnonzero(np.isnan(samples))
    assert len(gap) > 50
    assert_array_equal(samples[: gap[0]], NOISE[: gap[0]])
    assert_array_equal(samples[gap[-1] + 1 :], ECG[gap[-1] + 1 :])
    assert TIME_S[gap[-1]] < 7


def test_nothing_is_settled_without_a_heartbeat():
    assert not follow(NOISE, 0 * NOISE)[1].is_settled


def test_the_remembered_channel_has_no_say_between_two_that_beat():
    assert follow(ECG, OTHER, likely=1)[1].column == 0


def test_a_beating_channel_is_not_displaced_by_knocks_or_by_another_heart():
    knocks = np.where((TIME_S > 4) & (TIME_S % 0.7 < 0.05), 900, 0) + NOISE / 20
    assert_array_equal(follow(knocks, ECG, np.where(TIME_S > 4, OTHER, 0), likely=1)[0], ECG)


def test_one_heart_is_never_joined_to_another():
    first = np.where(TIME_S < 3, ECG, NOISE / 20)
    samples, follower = follow(first, OTHER)
    gap = np.flatnonzero(np.isnan(samples))
    assert follower.column == 1
    assert len(gap) > 50
    assert_array_equal(samples[: gap[0]], first[: gap[0]])
    assert_array_equal(samples[gap[-1] + 1 :], OTHER[gap[-1] + 1 :])
