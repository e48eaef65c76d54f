"""Appear to an access panel as an OSDP card reader, over the secure channel only."""

import logging
import queue
import time
from contextlib import suppress

import serial

from edge_auth.door import wiegand
from edge_auth.door.config.tables import OsdpTable
from edge_auth.door.hardware.serial_port import open_port
from edge_auth.door.messages import Health, Part
from edge_auth.door.threads import Adapter, Post
from edge_auth_bridge.errors import needs_extra

with needs_extra("door"):
    import osdp
    from osdp import commands, events

# A badge that the panel has not fetched by now must not open the door later, for whoever stands there then.
BADGE_LIFE_S = 2.0
FIRST_CONTACT_S = 10.0

# No tamper and no power failure; and no further readers.
_STATUS_REPORTS = {osdp.StatusReportType.Local: bytes(2), osdp.StatusReportType.Reader: b""}
_NO_PANEL = "No secure channel to the panel. Check the wiring, and the address, baud and key on both sides."


class _Channel(osdp.Channel):  # type: ignore[misc]
    """The library swallows what its channel raises, so a failure is kept here for the adapter to find."""

    def __init__(self, port: serial.Serial) -> None:
        self._port = port
        self.failure: Exception | None = None

    def read(self, max_bytes: int) -> bytes:
        try:
            return self._port.read(max_bytes)
        except OSError as error:
            self.failure = error
            return b""

    def write(self, buf: bytes) -> int:
        try:
            return self._port.write(buf) or 0
        except OSError as error:
            self.failure = error
            return 0

    def flush(self) -> None:
        self.read(4096)


class OsdpReader(Adapter):
    """The peripheral's end of the bus. It is healthy only while the secure channel is up."""

    def __init__(self, table: OsdpTable, post: Post) -> None:
        super().__init__(Part.OSDP, post)
        self._table = table
        self._badges: queue.SimpleQueue[tuple[str, float]] = queue.SimpleQueue()
        # What matters of the library's log reaches the owner as this part's health.
        osdp.set_log_handler(lambda _address, _level, message, *_: logging.getLogger(__name__).debug("%s", message))

    def pass_badge(self, badge: str, at_s: float) -> None:
        """Offer the panel a badge, until BADGE_LIFE_S after the monotonic time `at_s`."""
        self._badges.put((badge, at_s))

    def serve(self) -> None:
        with open_port(self._table.port, self._table.baud, timeout_s=0) as port:
            channel = _Channel(port)
            device = self._device(channel)
            device.start()
            try:
                self._attend(device, channel)
            finally:
                device.teardown()

    def _device(self, channel: _Channel) -> osdp.PeripheralDevice:
        info = osdp.PDInfo(
            self._table.address,
            channel,
            scbk=self._table.key,
            name="edge-auth",
            flags=[osdp.LibFlag.EnforceSecure],
            baud_rate=self._table.baud,
        )
        # The capability Readers would count further readers behind this one.
        capabilities = osdp.PDCapabilities([(osdp.Capability.CardDataFormat, 1, 0)])
        return osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Error, command_handler=_answer)

    def _attend(self, device: osdp.PeripheralDevice, channel: _Channel) -> None:
        self._badges = queue.SimpleQueue()
        started_s = offered_s = time.monotonic()
        was_secure = None
        while not self.stopping.is_set():
            with suppress(queue.Empty):
                badge, offered_s = self._badges.get(timeout=0.1)
                if time.monotonic() - offered_s <= BADGE_LIFE_S:
                    device.submit_event(self._card_read(badge))
            if channel.failure:
                raise channel.failure
            is_secure = device.is_sc_active()
            if not is_secure or time.monotonic() - offered_s > BADGE_LIFE_S:
                device.flush_events()
            if is_secure != was_secure and (is_secure or was_secure or time.monotonic() - started_s > FIRST_CONTACT_S):
                was_secure = is_secure
                self.post(Health(self.part, None if is_secure else _NO_PANEL))
            # The library queues every command for a caller who may want them, without bound.
            while device.get_command(timeout=-1):
                pass

    def _card_read(self, badge: str) -> events.CardRead:
        frame = wiegand.encode_card(badge, self._table.card_bits)
        assert frame, "the access decision denies a badge that does not fit"
        padded = frame + "0" * (-len(frame) % 8)
        return events.CardRead(data=int(padded, 2).to_bytes(len(padded) // 8), bits=len(frame))


def _answer(command: osdp.Command) -> osdp.Command:
    """Refuse all but a status query. Key, address and speed come from the door file, so KEYSET and COMSET too."""
    if isinstance(command, commands.Status) and command.type in _STATUS_REPORTS:
        return commands.Status(type=command.type, report=_STATUS_REPORTS[command.type])
    raise osdp.NakError(osdp.NakCode.Record)
