"""Opening a sensor, and reading fresh signal from it for as long as it stays plugged in."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.port.detection import Detection, Stream, bauds_to_try
from edge_auth_bridge.port.discovery import only_port
from edge_auth_bridge.port.follower import ChannelFollower
from edge_auth_bridge.port.link import Link
from edge_auth_bridge.port.memory import Remembered, recall, remember
from edge_auth_bridge.protocols.table import select
from edge_auth_bridge.recording import FASTEST_RATE_HZ, Floats, Recording
from edge_auth_bridge.relay import is_relay

# Signal that nobody has read for this long may be that of somebody who has left.
_STALE_S = 3.0
# Longer than a board takes to restart.
_SILENT_S = 4.0


@dataclass(frozen=True)
class Description:
    port: str
    protocol: str
    baud: int
    channel: int
    rate_hz: float
    # Samples that arrive in a second, whatever a label or an option says.
    measured_rate_hz: float
    # Where `rate_hz` comes from, in words.
    timing: str

    def __str__(self) -> str:
        return (
            f"{self.port}: {self.protocol} at {self.baud} baud, channel {self.channel}, "
            f"{round(self.rate_hz, 1):g} Hz ({self.timing})"
        )


class Sensor:
    """An open port with a known stream. Use it from one thread at a time."""

    def __init__(self, link: Link, stream: Stream, channel: int | str | None, likely_channel: int) -> None:
        self._link = link
        self._stream = stream
        self._channel = channel
        # The channel that last showed a heartbeat on this port.
        self._likely_channel = likely_channel
        self._follower: ChannelFollower | None = None
        self._last_read_s = time.monotonic()
        self._silent_s = 0.0
        self._is_open = True
        self._first_samples: Floats | None = self._take()

    @property
    def description(self) -> Description:
        timeline = self._stream.timeline
        assert timeline.pace
        rate_hz, timing = timeline.timing
        link, name = self._link, self._stream.protocol.name
        channel = self._follower.column + 1 if self._follower else 1
        return Description(link.port, name, link.baud, channel, rate_hz, timeline.pace.rows_hz, timing)

    def read(self, timeout_s: float) -> Recording:
        """The signal since the last read, possibly none. The first read has what was heard while opening."""
        if time.monotonic() - self._last_read_s > _STALE_S:
            self.discard()
        samples, self._first_samples = self._first_samples, None
        if samples is None:
            self._receive(timeout_s)
            samples = self._take()
        return Recording(samples, self._stream.timeline.timing[0])

    def discard(self) -> None:
        """Drop all signal up to now."""
        self._link.flush()
        self._last_read_s = time.monotonic()
        self._stream.timeline.discard(self._last_read_s)
        self._first_samples = None
        if self._follower:
            self._follower.interrupt()

    def remember(self) -> None:
        """Note what to try first next time."""
        if self._follower and self._follower.is_settled:
            self._likely_channel = self._follower.column + 1
        remember(self._link.port, Remembered(self._stream.protocol.name, self._link.baud, self._likely_channel))

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.remember()
            _hang_up(self._link, self._stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _receive(self, timeout_s: float) -> None:
        good_bytes = self._stream.decoder.good_bytes
        data, arrived_s = self._link.receive(min(timeout_s, _SILENT_S))
        self._stream.timeline.add(data, arrived_s)
        before_s, self._last_read_s = self._last_read_s, time.monotonic()
        if self._stream.decoder.good_bytes > good_bytes:
            self._silent_s = 0
            return
        self._silent_s += self._last_read_s - before_s
        if self._silent_s >= _SILENT_S:
            raise SensorError(
                f"The sensor on {self._link.port} has stopped sending readings. "
                "Check its cable and power, and try again."
            )

    def _take(self) -> Floats:
        timeline, protocol, port = self._stream.timeline, self._stream.protocol, self._link.port
        if timeline.refusal:
            raise SensorError(f"The sensor on {port} {timeline.refusal}")
        rows = timeline.take()
        if not len(rows):
            return rows[:, 0]
        names = self._stream.decoder.names
        if len(names) != rows.shape[1]:
            names = ("",) * rows.shape[1]
        if self._follower is None or self._follower.names != names:
            if protocol.is_text and np.isnan(rows).all():
                # Lead-off marks do not show which columns the readings will have.
                return rows[:, 0]
            asked = None if self._channel is None else protocol.column_of(self._channel, names)
            usual = min(protocol.usual_channel, len(names)) - 1
            is_change = self._follower is not None
            self._follower = ChannelFollower(names, usual, self._likely_channel - 1, asked, follows_on=is_change)
        if len(names) == 1 and not protocol.is_text:
            # The frame's only field is the converter's reading.
            return rows[:, 0]
        samples = self._follower.pick(rows, timeline.timing[0])
        if self._follower.only_counts:
            raise SensorError(
                f"The sensor on {port} sends only counters or clocks. Make the sketch print the ECG reading too."
                if self._channel is None
                else f"Channel {self._channel} on {port} is a counter or a clock, not an ECG. "
                "Leave out --channel, or the door file's channel, to have the ECG found."
            )
        return samples


def open_sensor(
    port: str | None,
    *,
    sensor: str | None = None,
    baud: int | None = None,
    rate_hz: float | None = None,
    channel: int | str | None = None,
) -> Sensor:
    """Open a port, or the only one present, and find out whatever is not given. Channels count from 1."""
    protocols = select(sensor)
    if rate_hz is not None and not 0 < rate_hz <= FASTEST_RATE_HZ:
        raise SensorError(f"A rate of {rate_hz:g} Hz is not possible. Leave --rate out to have it measured.")
    if baud is not None and baud <= 0:
        raise SensorError(f"A speed of {baud} baud is not possible. Leave --baud out to have it found.")
    port = only_port() if port is None else port
    if is_relay(port):
        raise SensorError(
            f"{port} is the door's relay, so it is sent nothing. Name the sensor's port. If the parts have moved, "
            "correct the door file and run `sudo edge-auth door --setup`."
        )
    last_time = recall(port)
    last_baud = last_time.baud if last_time else None
    bauds = bauds_to_try(protocols, baud, last_baud)

    link, stream = Link(port, bauds[0]), None
    try:
        stream = Detection(link, protocols, bauds, last_baud, rate_hz).run()
        same = last_time if last_time and last_time.protocol == stream.protocol.name else None
        opened = Sensor(link, stream, channel, same.channel if same else stream.protocol.usual_channel)
        found = opened.description
        if found.measured_rate_hz > FASTEST_RATE_HZ:
            raise SensorError(
                f"{port} sends {found.measured_rate_hz:.0f} readings a second, and the limit is {FASTEST_RATE_HZ}. "
                "Slow the sketch down to between 250 and 1000."
            )
        opened.remember()
    except BaseException:
        _hang_up(link, stream)
        raise
    return opened


def _hang_up(link: Link, stream: Stream | None) -> None:
    if stream and stream.protocol.stop_command:
        with suppress(SensorError):
            link.send(stream.protocol.stop_command)
    link.close()
