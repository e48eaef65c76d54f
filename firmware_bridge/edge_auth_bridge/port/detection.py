"""Finding a port's baud, protocol and pace: by listening first, and by commands only where it is silent."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edge_auth_bridge.errors import SensorError
from edge_auth_bridge.port.link import Link
from edge_auth_bridge.port.timeline import Timeline
from edge_auth_bridge.protocols import bitalino, chords
from edge_auth_bridge.protocols.base import Decoder, Protocol
from edge_auth_bridge.protocols.table import recognise

_SEARCH_S = 5.8
# A stream that was recognised at the last moment may still be measured.
_MEASURE_S = 10.0
_POLL_S = 0.06
_RARE_BAUDS = (38400, 19200, 250000, 460800, 500000, 921600, 1000000)
# A baud is given up after meaningless bytes for this long.
_TRY_S = 0.2
# Text that is no reading is forgotten beyond this, so that it cannot outweigh the readings that follow.
_BANNER_BYTES = 500
_JUDGED_BYTES = 2048
_FEW_LINES = 8
_SILENCE_S = 0.7
_STREAM_ENDED_S = 1.5
# Opening the port resets an Arduino, which then hears and says nothing for this long.
_RESET_S = 2.0
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\r\n"


@dataclass(frozen=True)
class Stream:
    protocol: Protocol
    decoder: Decoder
    timeline: Timeline


@dataclass(frozen=True)
class _Probe:
    """Something to try on a silent port, no earlier than a time after opening, and how long to await the answer."""

    earliest_s: float
    baud: int
    commands: tuple[bytes, ...]
    wait_s: float


def bauds_to_try(protocols: Sequence[Protocol], given: int | None, remembered: int | None) -> list[int]:
    if given:
        return [given]
    usual = [baud for protocol in protocols for baud in protocol.bauds]
    return list(dict.fromkeys(filter(None, [remembered, *usual, *_RARE_BAUDS])))


def _probes(protocols: Sequence[Protocol], bauds: Sequence[int], remembered_baud: int | None) -> list[_Probe]:
    def usual(protocol: Protocol) -> list[int]:
        allowed = [baud for baud in protocol.bauds if baud in bauds] or [bauds[0]]
        return sorted(allowed, key=lambda baud: baud != remembered_baud)

    probes = []
    # BITalino comes first, because it would take the letters of a Chords command for commands of its own.
    if bitalino.BITALINO in protocols:
        probes.append(
            _Probe(0, usual(bitalino.BITALINO)[0], (bitalino.STOP, bitalino.ASK_VERSION), chords.QUIET_S + 0.1)
        )
    if chords.CHORDS in protocols:
        probes += [_Probe(_RESET_S, baud, (chords.START,), chords.QUIET_S + 0.25) for baud in usual(chords.CHORDS)]
    # Some adapters drop the bytes of a wrong baud, which then sounds like silence.
    return probes + [_Probe(_RESET_S, baud, (), 0.25) for baud in bauds]


class Detection:
    def __init__(
        self,
        link: Link,
        protocols: Sequence[Protocol],
        bauds: Sequence[int],
        remembered_baud: int | None,
        rate_hz: float | None,
    ) -> None:
        self._link = link
        self._protocols = protocols
        self._bauds = deque(bauds)
        self._probes = deque(_probes(protocols, bauds, remembered_baud))
        self._rate_hz = rate_hz
        self._opened_s = time.monotonic()
        self._next_probe_s = self._opened_s + _SILENCE_S
        # A port that was sending falls silent at some wrong bauds.
        self._silent_try_ends_s = math.inf
        self._started_bitalino = False
        # What came at the present baud, with arrival times, so that none of it is wasted.
        self._heard: list[tuple[bytes, float]] = []
        self._complaint = (
            f"{link.port} is silent. Check that it is the sensor's port, that the board has power and its sketch, "
            "and that the cable carries data."
        )

    def run(self) -> Stream:
        while time.monotonic() - self._opened_s < _SEARCH_S:
            data, arrived_s = self._link.receive(_POLL_S)
            if not data:
                self._use_silence()
                continue
            self._silent_try_ends_s = math.inf
            self._heard.append((data, arrived_s))
            self._next_probe_s = max(self._next_probe_s, arrived_s + _SILENCE_S)
            recent = b"".join(data for data, _ in self._heard)[-_JUDGED_BYTES:]
            found = recognise(recent, self._protocols)
            is_bitalino = found[0] is bitalino.BITALINO if found else bitalino.VERSION_PREFIX in recent
            if is_bitalino and not self._started_bitalino:
                self._start_bitalino()
            elif not found:
                self._judge_baud(recent)
            elif stream := self._measure(*found):
                return stream
        raise SensorError(self._complaint)

    def _use_silence(self) -> None:
        now_s = time.monotonic()
        if self._probes and now_s >= max(self._next_probe_s, self._opened_s + self._probes[0].earliest_s):
            self._probe(self._probes.popleft())
        elif now_s >= self._silent_try_ends_s:
            self._try_next_baud()

    def _probe(self, probe: _Probe) -> None:
        self._silent_try_ends_s = math.inf
        if probe.baud != self._link.baud:
            self._heard.clear()
            self._link.set_baud(probe.baud)
        self._send(probe.commands)
        self._next_probe_s = time.monotonic() + probe.wait_s

    def _start_bitalino(self) -> None:
        """One that is still running has unknown inputs, or may even be sending its built-in test signal."""
        self._send((bitalino.STOP, *bitalino.START))
        self._link.flush()
        self._heard.clear()
        self._started_bitalino = True
        self._probes.clear()
        self._complaint = f"The BITalino on {self._link.port} answers but does not start. Switch it off and on again."

    def _send(self, commands: Sequence[bytes]) -> None:
        for index, command in enumerate(commands):
            time.sleep(bitalino.COMMAND_PAUSE_S if index else 0)
            self._link.send(command)

    def _judge_baud(self, recent: bytes) -> None:
        port = self._link.port
        has_lines = b"\n" in recent or len(re.findall(rb"\d\d[,; \t\r]", recent)) > len(recent) / 10 > 5
        if has_lines and len(recent.translate(None, _TEXT_BYTES)) < 0.1 * len(recent):
            # Legible text means the right baud, and a banner may be followed by readings.
            line = max(recent.splitlines(), key=len)[:60].decode("ascii", "replace")
            self._complaint = (
                f"{port} sends text such as {line!r}, but no {self._sought()} readings. "
                "Check that it is the sensor's port, and that the sketch prints one number a line, with println."
            )
            # A few long lines may be packets of samples, which are only known once their form has come again.
            if len(recent) >= (_BANNER_BYTES if recent.count(b"\n") > _FEW_LINES else _JUDGED_BYTES):
                self._heard.clear()
            return
        self._complaint = (
            f"{port} sends bytes that are no {self._sought()} stream at {self._tried()}. "
            "Check that it is the sensor's port, and --baud and --sensor if you gave them; "
            "a sketch with an unusual speed needs --baud."
        )
        if self._heard[-1][1] - self._heard[0][1] >= _TRY_S:
            self._try_next_baud()

    def _try_next_baud(self) -> None:
        self._heard.clear()
        self._bauds.remove(self._link.baud)
        self._bauds.append(self._link.baud)
        for _ in range(len(self._bauds)):
            if self._link.set_baud(self._bauds[0]):
                break
            self._bauds.rotate(-1)
        self._silent_try_ends_s = time.monotonic() + _TRY_S

    def _measure(self, protocol: Protocol, make_decoder: Callable[[], Decoder]) -> Stream | None:
        """None if the stream stops: those were stale bytes from before a reset, and the search goes on."""
        decoder = make_decoder()
        # A BITalino has several rates, and was started at its usual one.
        is_fixed = protocol.has_one_rate or protocol is bitalino.BITALINO
        timeline = Timeline(decoder, self._link.baud, self._rate_hz, protocol.usual_rate_hz if is_fixed else None)
        for data, arrived_s in self._heard:
            timeline.add(data, arrived_s)
        self._heard.clear()
        self._complaint = (
            f"The readings on {self._link.port} stop and start, so their rate cannot be measured. "
            "Check the cable and the board's power. To use a saved recording, give it with --file."
        )
        last_good_s = time.monotonic()
        while timeline.pace is None and not timeline.refusal:
            now_s, good_bytes = time.monotonic(), decoder.good_bytes
            if now_s - last_good_s > _STREAM_ENDED_S or now_s - self._opened_s > _MEASURE_S:
                return None
            timeline.add(*self._link.receive(2 * _POLL_S))
            if decoder.good_bytes > good_bytes:
                last_good_s = time.monotonic()
        return Stream(protocol, decoder, timeline)

    def _sought(self) -> str:
        return self._protocols[0].name if len(self._protocols) == 1 else "known ECG"

    def _tried(self) -> str:
        return f"{self._link.baud} baud" if len(self._bauds) == 1 else "any usual baud"
