"""The live trace: the last seconds of a sensor, drawn for the one who is enrolling or checking. Nothing keeps it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from edge_auth.doctor.checkup import Checkup
from edge_auth.doctor.strip import filtered_strip
from edge_auth.signal.analysis import analyse
from edge_auth.source import LiveSensor, Source
from edge_auth.web.jobs import Tell
from edge_auth_bridge.port import Description
from edge_auth_bridge.recording import Recording, join

SHOWN_S = 5.5
WIDTH, HEIGHT = 550, 96  # of the picture in `ui.monitor`, which hides the first 50 so that it can slide
FRAME_S = 0.15

_JUDGED_S = 7.0  # more than is shown, so that the filter has settled
_TOP = 18


@dataclass(frozen=True, kw_only=True)
class Traced(Source):
    """Another source, which also tells a `trace` event several times a second."""

    source: Source
    tell: Tell

    @contextmanager
    def open(self, store_folder: Path) -> Iterator[LiveSensor]:
        with self.source.open(store_folder) as sensor:
            yield _Tap(sensor, self.tell)


class _Tap:
    def __init__(self, sensor: LiveSensor, tell: Tell) -> None:
        self._sensor, self._tell = sensor, tell
        self._chunks: list[Recording] = []
        self._new_s = self._due_s = 0.0

    @property
    def description(self) -> Description:
        return self._sensor.description

    def read(self, timeout_s: float) -> Recording:
        self._chunks.append(chunk := self._sensor.read(timeout_s))
        self._new_s += chunk.seconds
        if time.monotonic() >= self._due_s:
            self._chunks = [window := join(self._chunks).last(_JUDGED_S)]
            self._tell("trace", _frame(window) | {"moved": self._new_s / SHOWN_S * WIDTH})
            self._new_s, self._due_s = 0.0, time.monotonic() + FRAME_S
        return chunk


def _frame(window: Recording) -> dict[str, object]:
    """Two SVG paths, and the heart rate."""
    checkup = Checkup("", window, analyse(window))
    strip = filtered_strip(checkup, window.seconds - SHOWN_S, SHOWN_S, WIDTH, HEIGHT)
    steps, last = [], None
    for column, (top, bottom) in enumerate(zip(strip.top.tolist(), strip.bottom.tolist(), strict=True)):
        if top < 0:
            last = None
            continue
        # Of a column's two ends, the one further from the last point carries the line on, and keeps the peaks whole.
        row = top if last is None or abs(top - last) >= abs(bottom - last) else bottom
        steps.append(f"{'M' if last is None else 'L'}{column} {row + _TOP}")
        last = row
    rate_bpm = checkup.analysis.heart_rate_bpm if checkup.usable else None
    beats = "".join(f"M{column} {_TOP // 2}h0" for column in strip.beats)
    return {"trace": "".join(steps), "beats": beats, "bpm": rate_bpm and round(rate_bpm)}
