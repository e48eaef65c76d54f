"""The tables of the door file, one dataclass each. A field without a default is a key that must be given."""

from dataclasses import dataclass, field
from typing import Annotated
from zoneinfo import ZoneInfo

from edge_auth.door.config import values
from edge_auth.door.wiegand import CARD_BITS

Flag = Annotated[bool, values.flag]
Text = Annotated[str, values.text]
FilePath = Annotated[str, values.path]
_baud = values.whole_number(300, 4_000_000)
Baud = Annotated[int, _baud]
_line = values.whole_number(0, 511)
Line = Annotated[int, _line]
OptionalLine = Annotated[int | None, _line]


@dataclass(frozen=True, kw_only=True)
class DoorTable:
    timezone: Annotated[ZoneInfo | None, values.time_zone] = None
    trust_clock: Flag = False
    strict: Flag = False
    touch_only: Flag = False


@dataclass(frozen=True, kw_only=True)
class OnPort:
    port: FilePath


@dataclass(frozen=True, kw_only=True)
class OnGpio:
    chip: Annotated[str | None, values.text] = None


@dataclass(frozen=True, kw_only=True)
class SensorTable(OnPort):
    sensor: Annotated[str | None, values.sensor_name] = None
    baud: Annotated[int | None, _baud] = None
    rate_hz: Annotated[float | None, values.rate] = None
    channel: Annotated[str | None, values.channel] = None


@dataclass(frozen=True, kw_only=True)
class SerialInput(OnPort):
    baud: Baud = 9600
    rdm6300: Flag = True


@dataclass(frozen=True, kw_only=True)
class KeyboardInput(OnPort):
    pass


@dataclass(frozen=True, kw_only=True)
class WiegandInput(OnGpio):
    d0_line: Line
    d1_line: Line


@dataclass(frozen=True, kw_only=True)
class Timing:
    unlock_s: Annotated[float, values.number(0.1, 120)] = 5.0
    retrigger: Flag = False


@dataclass(frozen=True, kw_only=True)
class UsbRelayLock(OnPort, Timing):
    pass


@dataclass(frozen=True, kw_only=True)
class GpioLock(OnGpio, Timing):
    line: Line
    active_low: Flag  # no default: a wrong guess would hold the door open


@dataclass(frozen=True, kw_only=True)
class ExitButtonTable(OnGpio):
    line: Line
    active_low: Flag = True


@dataclass(frozen=True, kw_only=True)
class ContactTable(OnGpio):
    line: Line
    active_low: Flag = False
    held_open_s: Annotated[float, values.number(1, 86_400)] = 30.0
    forced_alarm: Flag = True


@dataclass(frozen=True, kw_only=True)
class IndicatorTable(OnGpio):
    green_line: OptionalLine = None
    red_line: OptionalLine = None
    buzzer_line: OptionalLine = None
    active_low: Flag = False


@dataclass(frozen=True, kw_only=True)
class MqttTable:
    host: Text
    port: Annotated[int | None, values.whole_number(1, 65_535)] = None
    tls: Flag = True
    ca_file: Annotated[str | None, values.path] = None
    username: Annotated[str | None, values.text] = None
    password: Annotated[str | None, values.text] = field(default=None, repr=False)
    id: Annotated[str, values.identifier] = "door"
    name: Text = "Door"
    discovery_prefix: Annotated[str, values.identifier] = "homeassistant"
    remote_unlock: Flag = False


@dataclass(frozen=True, kw_only=True)
class OsdpTable(OnPort):
    key: Annotated[bytes, values.osdp_key] = field(repr=False)
    address: Annotated[int, values.whole_number(0, 126)] = 0
    baud: Annotated[int, values.one_of(9600, 19_200, 38_400, 57_600, 115_200, 230_400)] = 9600
    card_bits: Annotated[int, values.one_of(*CARD_BITS)] = 26


InputTable = SerialInput | KeyboardInput | WiegandInput
LockTable = UsbRelayLock | GpioLock


@dataclass(frozen=True, kw_only=True)
class Wiring:
    """Any of a door's tables but the sensor's. A lock and an exit button are enough to let people out."""

    door: DoorTable = field(default_factory=DoorTable)
    reader: InputTable | None = None
    keypad: InputTable | None = None
    lock: LockTable | None = None
    exit_button: ExitButtonTable | None = None
    contact: ContactTable | None = None
    indicator: IndicatorTable | None = None
    mqtt: MqttTable | None = None
    osdp: OsdpTable | None = None

    @property
    def has_keys(self) -> bool:
        """Whether a PIN can be typed at this door. Many Wiegand readers have a keypad built in."""
        return self.keypad is not None or isinstance(self.reader, WiegandInput)

    @property
    def ports(self) -> dict[str, str]:
        """The device file of each table that has one."""
        return {name: table.port for name in TABLES if isinstance(table := vars(self).get(name), OnPort)}

    @property
    def gpio_tables(self) -> dict[str, OnGpio]:
        return {name: table for name, table in vars(self).items() if isinstance(table, OnGpio)}


@dataclass(frozen=True, kw_only=True)
class DoorConfig(Wiring):
    """A whole door file. docs/door-reference.md says what each key means."""

    sensor: SensorTable


_INPUT_KINDS: dict[str, type] = {"serial": SerialInput, "keyboard": KeyboardInput, "wiegand": WiegandInput}

# The class of each table, or of each value of its `kind` key.
TABLES: dict[str, type | dict[str, type]] = {
    "door": DoorTable,
    "sensor": SensorTable,
    "reader": _INPUT_KINDS,
    "keypad": _INPUT_KINDS,
    "lock": {"usb-relay": UsbRelayLock, "gpio": GpioLock},
    "exit_button": ExitButtonTable,
    "contact": ContactTable,
    "indicator": IndicatorTable,
    "mqtt": MqttTable,
    "osdp": OsdpTable,
}
