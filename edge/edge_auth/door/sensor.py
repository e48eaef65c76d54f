"""Reads the ECG sensor without pause: for the door, or for a command that holds the lease (see `edge_auth.lease`)."""

from base64 import b64encode
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, NamedTuple

import numpy as np

from edge_auth import lease
from edge_auth.door.claims import Heard
from edge_auth.door.config.tables import SensorTable
from edge_auth.door.listener import BAD_PEER
from edge_auth.door.messages import LEASED, Health, Part
from edge_auth.door.threads import POLL_S, Adapter, Post
from edge_auth_bridge.errors import EdgeAuthError
from edge_auth_bridge.port import Sensor, open_sensor
from edge_auth_bridge.recording import Recording

READ_S = 0.2
# Each read costs the same however little it brings. The port keeps what comes meanwhile, so no signal is lost.
UNTOUCHED_REST_S = 0.15
GAP_MARK_S = 0.5
LEASE_S = 10.0  # from one request to the next


class _Lease(NamedTuple):
    command: lease.Connection
    settings: dict[str, Any]


class SensorFeed(Adapter):
    """Offers each chunk to `offer`, which returns whether it had room. `require_sensor` may forbid the port."""

    retry_s = 0.2  # some sensors need most of five seconds to start

    def __init__(
        self, table: SensorTable, post: Post, offer: Callable[[Heard], bool], require_sensor: Callable[[], None]
    ) -> None:
        super().__init__(Part.SENSOR, post)
        self.table = table
        self._offer = offer
        self._require_sensor = require_sensor
        self._lease: _Lease | None = None

    def grant_lease(self, command: lease.Connection, settings: dict[str, Any]) -> bool:
        """Take over the connection, unless another command holds the lease."""
        if is_free := self._lease is None:
            given = {key: settings[key] for key in vars(self.table) if key != "port" and settings.get(key) is not None}
            self._lease = _Lease(command, vars(self.table) | given)
        return is_free

    def serve(self) -> None:
        if self._lease is None:
            self._read_for_the_door()
            return
        self.post(Health(self.part, LEASED))
        try:
            with closing(self._lease.command), suppress(*BAD_PEER):
                self._read_for(*self._lease)
        finally:
            self._lease = None

    def _open(self, settings: dict[str, Any]) -> Sensor:
        # Here and not in `guard`, so that a command with the lease is told why.
        self._require_sensor()
        return open_sensor(**settings)

    def _read_for_the_door(self) -> None:
        with self._open(vars(self.table)) as sensor:
            self.connected()
            after_gap = True
            while self._lease is None and not self.stopping.is_set():
                chunk, at_s = sensor.read(READ_S), self.input_time()
                if len(chunk.samples):
                    after_gap = not self._offer(Heard(_behind_gap(chunk) if after_gap else chunk, at_s))
                    if np.isnan(chunk.samples).all():
                        self.stopping.wait(UNTOUCHED_REST_S)

    def _read_for(self, command: lease.Connection, settings: dict[str, Any]) -> None:
        command.socket.settimeout(LEASE_S)
        try:
            with self._open(settings) as sensor:
                command.send(description=vars(sensor.description))
                while not self.stopping.is_set():
                    chunk = sensor.read(min(float(command.receive()["read_s"]), POLL_S))
                    samples = b64encode(chunk.samples.astype(np.float64).tobytes()).decode()
                    command.send(description=vars(sensor.description), samples=samples, rate_hz=chunk.rate_hz)
        except EdgeAuthError as error:
            command.send(error=str(error))


def _behind_gap(chunk: Recording) -> Recording:
    """Signal from before a lost chunk or a lost connection must never be joined to signal from after it."""
    gap = np.full(round(GAP_MARK_S * chunk.rate_hz), np.nan)
    return Recording(np.concatenate([gap, chunk.samples]), chunk.rate_hz)
