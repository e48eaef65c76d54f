"""Reads the ECG sensor without pause, except while it is lent to another command."""

import threading
from collections.abc import Callable

import numpy as np

from edge_auth.door.config.tables import SensorTable
from edge_auth.door.messages import Health, Part
from edge_auth.door.threads import POLL_S, Adapter, Post
from edge_auth_bridge.port import open_sensor
from edge_auth_bridge.recording import Recording

READ_S = 0.2
GAP_MARK_S = 0.5


class SensorFeed(Adapter):
    retry_s = 0.2  # some sensors need most of five seconds to start

    def __init__(self, table: SensorTable, post: Post, offer: Callable[[Recording], bool]) -> None:
        super().__init__(Part.SENSOR, post)
        self.table = table
        self._offer = offer
        self._ours = threading.Event()
        self._ours.set()
        self._port_open = threading.Lock()

    def lend(self) -> None:
        """Return once the port is closed."""
        self._ours.clear()
        with self._port_open:
            self.post(Health(self.part, "lent to another edge-auth command"))

    def take_back(self) -> None:
        self._ours.set()

    def serve(self) -> None:
        self._ours.wait(POLL_S)
        with self._port_open:
            if self._ours.is_set():
                self._read()

    def _read(self) -> None:
        with open_sensor(**vars(self.table)) as sensor:
            self.connected()
            after_gap = True
            while self._ours.is_set() and not self.stopping.is_set():
                chunk = sensor.read(READ_S)
                if len(chunk.samples):
                    after_gap = not self._offer(_behind_gap(chunk) if after_gap else chunk)


def _behind_gap(chunk: Recording) -> Recording:
    """Signal from before a lost chunk or a lost connection must never be joined to signal from after it."""
    gap = np.full(round(GAP_MARK_S * chunk.rate_hz), np.nan)
    return Recording(np.concatenate([gap, chunk.samples]), chunk.rate_hz)
