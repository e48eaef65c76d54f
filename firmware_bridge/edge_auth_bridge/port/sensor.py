"""Opening a sensor, and reading fresh signal from it for as long as it stays plugged in."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.port.detection import Detection, Stream, bauds_to_try
from edge_auth_bridge.port.discovery import only_port
from edge_auth_bridge.port.link import Link
from edge_auth_bridge.port.memory import Remembered, recall, remember
from edge_auth_bridge.protocols.channels import ChannelFollower, column_of
from edge_auth_bridge.protocols.table import select
from edge_auth_bridge.recording import FASTEST_RATE_HZ, Floats, Recording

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
        self._column = likely_channel - 1
        self._follower: ChannelFollower | None = None
        self._columns = 0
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
        return Description(link.port, name, link.baud, self._column + 1, rate_hz, timeline.pace.rows_hz, timing)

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

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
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
        rows = self._stream.timeline.take()
        if not len(rows):
            return rows[:, 0]
        columns, protocol = rows.shape[1], self._stream.protocol
        if columns != self._columns:
            if protocol.is_text and all(map(math.isnan, rows[:, 0])):
                # Lead-off marks do not show how many columns the readings will have.
                return rows[:, 0]
            if self._channel is not None:
                self._column = column_of(self._channel, columns, protocol)
            elif not 0 <= self._column < columns:
                self._column = 0
            self._columns = columns
            self._follower = ChannelFollower(self._column) if self._channel is None and columns > 1 else None
        if self._follower is None:
            return rows[:, self._column]
        samples = self._follower.pick(rows, self._stream.timeline.timing[0])
        self._column = self._follower.column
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
        remember(port, Remembered(found.protocol, found.baud, found.channel))
    except BaseException:
        _hang_up(link, stream)
        raise
    return opened


def _hang_up(link: Link, stream: Stream | None) -> None:
    if stream and stream.protocol.stop_command:
        with suppress(SensorError):
            link.send(stream.protocol.stop_command)
    link.close()
