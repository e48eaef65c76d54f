"""Where a signal comes from: files, or a live sensor."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge_auth_bridge.port import Sensor
    from edge_auth_bridge.recording import Recording


@dataclass(frozen=True)
class Source:
    """With neither port nor files, the one sensor that is plugged in. What is left out is found out."""

    port: str | None = None
    files: tuple[Path, ...] = ()
    sensor: str | None = None
    baud: int | None = None
    rate_hz: float | None = None
    channel: str | None = None

    def recordings(self) -> "list[Recording]":
        from edge_auth_bridge.files import read_recording

        return [
            read_recording(path, rate_hz=self.rate_hz, channel=self.channel, sensor=self.sensor) for path in self.files
        ]

    @contextmanager
    def open(self, store_folder: Path) -> "Iterator[Sensor]":
        """Open the live sensor. If the door service has it, borrow it, along with the settings that the door uses."""
        from edge_auth.door.sharing import borrow_sensor
        from edge_auth_bridge.port import open_sensor

        with borrow_sensor(store_folder, self.port) as lent:
            known = lent or self
            with open_sensor(
                known.port,
                sensor=self.sensor or known.sensor,
                baud=self.baud or known.baud,
                rate_hz=self.rate_hz or known.rate_hz,
                channel=self.channel or known.channel,
            ) as sensor:
                yield sensor
