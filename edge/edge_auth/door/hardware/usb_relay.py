"""The common one-channel USB relay board with a CH340 serial chip. It reports nothing back."""

from edge_auth.door.config.tables import UsbRelayLock
from edge_auth.door.hardware.serial_port import open_port

BAUD = 9600
ON = bytes.fromhex("A0 01 01 A2")
OFF = bytes.fromhex("A0 01 00 A1")


class UsbRelay:
    def __init__(self, table: UsbRelayLock) -> None:
        self._port = open_port(table.port, BAUD, timeout_s=0)

    def switch(self, on: bool) -> None:
        self._port.write(ON if on else OFF)

    def check(self) -> None:
        # Reading is what fails once the board is unplugged.
        self._port.read(256)

    def close(self) -> None:
        self._port.close()
