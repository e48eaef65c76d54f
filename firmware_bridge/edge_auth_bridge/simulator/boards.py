"""How each kind of board behaves on the wire. Free of I/O: time is passed in."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from edge_auth_bridge.protocols import bitalino, chords, firmware
from edge_auth_bridge.protocols.base import Protocol
from edge_auth_bridge.protocols.lines import SPARKFUN
from edge_auth_bridge.protocols.timing import BITS_PER_BYTE, SPARKFUN_BAUD
from edge_auth_bridge.recording import Floats

# The level at the electrodes at given times: -1 to 1, or NaN without contact.
Signal = Callable[[Floats], Floats]


class Board:
    """Samples on a timer, streams from power-on and ignores whatever it is sent."""

    def __init__(self, protocol: Protocol, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self._encode = protocol.encode
        self._started_s: float | None = 0.0
        self._sent = 0

    def run(self, received: bytes, signal: Signal, now_s: float) -> bytes:
        """Take the bytes received, and return those sent since the last call."""
        reply = self._obey(received, now_s)
        return reply + (b"" if self._started_s is None else self._stream(signal, self._started_s, now_s))

    def _obey(self, received: bytes, now_s: float) -> bytes:
        return b""

    def _stream(self, signal: Signal, started_s: float, now_s: float) -> bytes:
        first, self._sent = self._sent, int((now_s - started_s) * self.rate_hz)
        return self._encode(signal(started_s + np.arange(first, self._sent) / self.rate_hz), first, self.rate_hz)

    def _start(self, now_s: float) -> None:
        self._started_s, self._sent = now_s, 0


class SparkFunBoard(Board):
    """Has no timer: it takes the next sample when the line before has left at 9600 baud."""

    def _stream(self, signal: Signal, started_s: float, now_s: float) -> bytes:
        lines = []
        while (time_s := self._sent * BITS_PER_BYTE / SPARKFUN_BAUD) < now_s:
            lines.append(self._encode(signal(np.array([time_s])), 0, self.rate_hz))
            self._sent += len(lines[-1])
        return b"".join(lines)


class BitalinoBoard(Board):
    def __init__(self, protocol: Protocol, rate_hz: float) -> None:
        super().__init__(protocol, rate_hz)
        self._started_s = None

    def _obey(self, received: bytes, now_s: float) -> bytes:
        reply = b""
        for command in received:
            if self._started_s is not None:
                if command in (0x00, *bitalino.STOP):
                    self._started_s = None
            elif command in bitalino.ASK_VERSION:
                reply += bitalino.VERSION_PREFIX + b"_v5.2\n"
            elif command & 0x3F == 0x03:
                self.rate_hz = 10 ** (command >> 6)
            elif command & 0x03 == 0x01 and command >> 2:
                inputs = tuple(number for number in range(1, 7) if command >> number + 1 & 1)
                self._encode = partial(bitalino.encode, inputs=inputs)
                self._start(now_s)
        return reply


class ChordsBoard(Board):
    """An UNO-R3: any byte stops the stream, and a command counts only once the line has gone quiet."""

    def __init__(self, protocol: Protocol, rate_hz: float) -> None:
        super().__init__(protocol, rate_hz)
        self._started_s = None
        self._command = b""
        self._last_byte_s = 0.0

    def _obey(self, received: bytes, now_s: float) -> bytes:
        if received:
            self._command, self._last_byte_s, self._started_s = (self._command + received)[-64:], now_s, None
        # A little short, so that the answer comes within the one second that the vendor's client waits.
        if not self._command or now_s - self._last_byte_s < 0.9 * chords.QUIET_S:
            return b""
        command, self._command = self._command.strip() + b"\n", b""
        if command == chords.START:
            self._start(now_s)
        return {chords.ASK_NAME: b"UNO-R3\r\n", chords.ASK_STATUS: b"STOP\r\n"}.get(command, b"")


def make_board(protocol: Protocol, rate_hz: float | None = None, speed: float = 1) -> Board:
    if protocol is firmware.FIRMWARE:
        protocol = replace(protocol, encode=partial(firmware.encode, speed=speed))
    special = {SPARKFUN: SparkFunBoard, bitalino.BITALINO: BitalinoBoard, chords.CHORDS: ChordsBoard}
    return special.get(protocol, Board)(protocol, rate_hz or protocol.usual_rate_hz)
