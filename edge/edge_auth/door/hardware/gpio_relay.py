"""A relay module on a GPIO line."""

from edge_auth.door.config.tables import GpioLock
from edge_auth.door.hardware import gpio


class GpioRelay:
    def __init__(self, table: GpioLock) -> None:
        self._line = table.line
        self._request = gpio.request_outputs(table.chip, [table.line], active_low=table.active_low)

    def switch(self, on: bool) -> None:
        gpio.drive(self._request, self._line, on)

    def check(self) -> None:
        # Fails once a GPIO expander is gone.
        gpio.is_active(self._request, self._line)

    def close(self) -> None:
        self._request.release()
