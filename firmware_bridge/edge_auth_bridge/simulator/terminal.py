"""A simulated sensor that any program can open as a serial port."""

import os
import threading
import time
import tty
from contextlib import suppress
from typing import Self

import numpy as np

from edge_auth_bridge.interpolation import cubic
from edge_auth_bridge.protocols.table import select
from edge_auth_bridge.recording import Floats, Recording
from edge_auth_bridge.simulator.boards import make_board

# About how often a USB serial adapter hands over its bytes.
_BURST_S = 0.016
# Fingers lift for this long between two rounds, so that the end is not spliced to the start.
_PAUSE_S = 0.2
_HEADROOM = 0.9


class SimulatedSensor:
    """Serves a recording in real time from a thread.

    `speed` hurries it. Only the `edge-auth` protocol can say so; any other then seems to have another rate.
    `full_scale` is the size of signal that fills the converter. Without it, each recording gets a gain that suits it.
    """

    def __init__(
        self,
        recording: Recording | None,
        protocol: str = "edge-auth",
        *,
        rate_hz: float | None = None,
        speed: float = 1.0,
        loop: bool = True,
        full_scale: float | None = None,
    ) -> None:
        self._board = make_board(select(protocol)[0], rate_hz, speed)
        self._speed = speed
        self._loop = loop
        self._full_scale = full_scale
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="simulated sensor", daemon=True)
        # The port's own end stays open too, or the terminal would hang up between two readers.
        self._board_end, self._port_end = os.openpty()
        tty.setraw(self._port_end)
        os.set_blocking(self._board_end, False)
        self.port = os.ttyname(self._port_end)
        self._now_s = 0.0
        self.play(recording)
        self._thread.start()

    @property
    def rate_hz(self) -> float:
        return self._board.rate_hz

    def play(self, recording: Recording | None) -> None:
        """Serve another recording from its start, at once. None lifts the fingers."""
        self._playing = _to_levels(recording, self._full_scale) if recording else None, self._now_s

    def unplug(self) -> None:
        if not self._stopped.is_set():
            self._stopped.set()
            self._thread.join()
            os.close(self._board_end)
            os.close(self._port_end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.unplug()

    def _serve(self) -> None:
        started_s = time.monotonic()
        while not self._stopped.wait(_BURST_S):
            received = b""
            with suppress(BlockingIOError):
                received = os.read(self._board_end, 1024)
            self._now_s = (time.monotonic() - started_s) * self._speed
            # As on a real link, what nobody reads is lost.
            with suppress(BlockingIOError):
                os.write(self._board_end, self._board.run(received, self._signal, self._now_s))

    def _signal(self, times_s: Floats) -> Floats:
        levels, since_s = self._playing
        if levels is None:
            return np.full(len(times_s), np.nan)
        times_s = times_s - since_s
        if self._loop:
            times_s %= levels.seconds + _PAUSE_S
        return _sample(levels, times_s)


def _to_levels(recording: Recording, full_scale: float | None) -> Recording | None:
    """Scaled to the converter's range, with the middle of the signal at zero. Rare artefacts are left to clip."""
    present = recording.samples[np.isfinite(recording.samples)]
    if not len(present):
        return None
    middle = np.median(present)
    reach = full_scale or np.percentile(np.abs(present - middle), 99.9) / _HEADROOM or 1
    return Recording((recording.samples - middle) / reach, recording.rate_hz)


def _sample(levels: Recording, times_s: Floats) -> Floats:
    """NaN outside the recording."""
    position = times_s * levels.rate_hz
    index = np.floor(position).astype(np.int64)
    a, b, c, d = levels.samples.take(index + np.arange(-1, 3)[:, None], mode="clip")
    curve = cubic(a, b, c, d, position - index)
    return np.where((index >= 0) & (index < len(levels.samples)), curve, np.nan)
