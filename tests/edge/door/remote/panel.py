"""libosdp's own control panel, on the far end of a pseudo-terminal."""

from contextlib import contextmanager

import osdp

ADDRESS = 7
KEY = bytes(range(16))


class Bus(osdp.Channel):
    def __init__(self, port):
        self._port = port
        self.received = b""

    def read(self, max_bytes):
        data = self._port.receive(max_bytes, 0)
        self.received += data
        return data

    def write(self, buf):
        self._port.send(buf)
        return len(buf)

    def flush(self):
        pass


@contextmanager
def running_panel(bus, key=KEY):
    flags = [osdp.LibFlag.EnforceSecure] if key else []
    panel = osdp.ControlPanel([osdp.PDInfo(ADDRESS, bus, scbk=key, flags=flags)], log_level=osdp.LogLevel.Emergency)
    panel.start()
    try:
        yield panel
    finally:
        panel.teardown()
