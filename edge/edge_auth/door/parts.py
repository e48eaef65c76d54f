"""Builds the adapters that a door file asks for. Those that need the [door] extra are imported only then."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from edge_auth.door.config.tables import DoorConfig, InputTable, KeyboardInput, SerialInput, Wiring
from edge_auth.door.hardware.keyboard_reader import KeyboardReader
from edge_auth.door.hardware.lock import Lock
from edge_auth.door.hardware.port_names import require_own
from edge_auth.door.hardware.serial_reader import SerialReader
from edge_auth.door.messages import Part
from edge_auth.door.threads import Adapter, Post

if TYPE_CHECKING:
    from edge_auth.door.hardware.indicator import Indicator
    from edge_auth.door.remote.mqtt import MqttLink
    from edge_auth.door.remote.osdp import OsdpReader


@dataclass
class Parts:
    """A door's adapters. The service sends actions to the named ones; `inputs` only post."""

    lock: Lock | None = None
    indicator: "Indicator | None" = None
    mqtt: "MqttLink | None" = None
    osdp: "OsdpReader | None" = None
    inputs: list[Adapter] = field(default_factory=list)

    @property
    def adapters(self) -> list[Adapter]:
        """The lock comes first, to be the first started and the first stopped."""
        return [adapter for adapter in (self.lock, *self.inputs, self.indicator, self.mqtt, self.osdp) if adapter]


def build_parts(config: Wiring, post: Post) -> Parts:
    """Opens nothing yet."""
    parts = Parts(lock=Lock(config.lock, post) if config.lock else None)
    for part, table in ((Part.READER, config.reader), (Part.KEYPAD, config.keypad)):
        if table:
            parts.inputs.append(_reader(part, table, post))
    if config.exit_button:
        from edge_auth.door.hardware.switches import ExitButton

        parts.inputs.append(ExitButton(config.exit_button, post))
    if config.contact:
        from edge_auth.door.hardware.switches import DoorContact

        parts.inputs.append(DoorContact(config.contact, post))
    if config.indicator:
        from edge_auth.door.hardware.indicator import Indicator

        parts.indicator = Indicator(config.indicator, post)
    if config.mqtt and isinstance(config, DoorConfig):
        from edge_auth.door.remote.mqtt import MqttLink

        parts.mqtt = MqttLink(config, config.mqtt, post)
    if config.osdp:
        from edge_auth.door.remote.osdp import OsdpReader

        parts.osdp = OsdpReader(config.osdp, post)
    for adapter in parts.adapters:
        if adapter.part in config.ports:
            adapter.guard = partial(require_own, adapter.part, config.ports)
    return parts


def _reader(part: Part, table: InputTable, post: Post) -> Adapter:
    if isinstance(table, SerialInput):
        return SerialReader(part, table, post)
    if isinstance(table, KeyboardInput):
        return KeyboardReader(part, table, post)
    from edge_auth.door.hardware.wiegand_reader import WiegandReader

    return WiegandReader(part, table, post)
