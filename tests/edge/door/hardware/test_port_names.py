import pytest

from edge_auth.door.config.tables import DoorConfig, SensorTable, SerialInput, UsbRelayLock
from edge_auth.door.hardware import port_names
from edge_auth.door.hardware.port_names import is_stable, require_own, require_sensor, stable_name
from edge_auth.door.hardware.virtual import VirtualPort, VirtualRelay
from edge_auth.door.messages import Health
from edge_auth.door.parts import build_parts
from edge_auth.errors import DeviceError
from edge_auth_bridge.simulator.terminal import SimulatedSensor
from tests.edge.door.hardware.usb_tree import CH340, plug_in


@pytest.mark.parametrize(
    ("by_id", "serial", "is_own"),
    [
        ("usb-Arduino_Uno_7523-if00", "7523", True),
        ("usb-1a86_USB_Single_Serial_5434-if00", "5434", True),
        ("usb-Prolific_Technology_Inc._USB-Serial_Controller_CPAI-if00-port0", "CPAI", True),
        (CH340, None, False),
        ("usb-1a86_USB2.0-Ser_-if00-port0", None, False),
        ("usb-Prolific_Technology_Inc._USB-Serial_Controller_D-if00-port0", None, False),
        ("usb-Silicon_Labs_CP2102_USB_to_UART_Bridge_Controller_0001-if00-port0", "0001", False),
    ],
)
def test_a_name_by_id_is_stable_only_with_a_serial_number_of_its_own(tmp_path, by_id, serial, is_own):
    port = f"/dev/serial/by-id/{by_id}"
    assert (is_stable(port, tmp_path), stable_name(port, tmp_path)) == (is_own, None)
    plug_in(tmp_path, "ttyUSB0", "1.3", by_id, serial)
    assert is_stable(port, tmp_path) == is_own
    assert stable_name("/dev/ttyUSB0", tmp_path) == (port if is_own else "/dev/serial/by-path/1.3")


def test_the_kernel_tells_of_a_make_that_is_not_known_by_name(tmp_path):
    plug_in(tmp_path, "ttyACM0", "1.1", "usb-Maker_Board-if00")
    assert stable_name("/dev/serial/by-id/usb-Maker_Board-if00", tmp_path) == "/dev/serial/by-path/1.1"


@pytest.mark.parametrize(
    ("names", "keeper"),
    [
        ({"lock": "a", "sensor": CH340}, "lock"),
        ({"lock": CH340, "sensor": "a"}, "sensor"),
        ({"lock": "a", "sensor": "b"}, "lock"),
        ({"reader": "a", "sensor": "b"}, None),
    ],
)
def test_one_device_has_at_most_one_part(tmp_path, names, keeper):
    ports = {part: str(tmp_path / name) for part, name in names.items()}
    for name in names.values():
        (tmp_path / name).symlink_to("device")
    for part in ports:
        if part == keeper:
            require_own(part, ports)
        else:
            with pytest.raises(DeviceError, match="same device"):
                require_own(part, ports)


def test_a_reader_whose_link_has_moved_to_the_relay_waits_for_it_to_come_back(tmp_path, start, inbox):
    with VirtualRelay(tmp_path / "relay") as relay, VirtualPort(tmp_path / "reader") as reader:
        (link := tmp_path / CH340).symlink_to(relay.link)
        tables = {"reader": SerialInput(port=str(link)), "lock": UsbRelayLock(port=str(relay.link))}
        start(build_parts(DoorConfig(sensor=SensorTable(port="/absent"), **tables), inbox.post).inputs[0])
        assert "[lock]" in inbox.take_fault()
        link.unlink()
        link.symlink_to(reader.link)
        inbox.take(Health, problem=None)


def door(sensor, lock):
    return DoorConfig(sensor=SensorTable(port=f"/dev/{sensor}"), lock=UsbRelayLock(port=f"/dev/{lock}"))


@pytest.mark.parametrize(
    ("sensor", "lock", "is_in_doubt"),
    [
        ("ttyUSB0", "ttyUSB1", True),
        (f"serial/by-id/{CH340}", "serial/by-path/absent", True),
        ("serial/by-path/1.1", "serial/by-path/absent", True),
        ("serial/by-path/1.1", "ttyUSB1", False),
        ("ttyUSB0", "serial/by-path/1.2", False),
    ],
)
def test_a_silent_port_is_sent_nothing_unless_the_names_rule_out_the_relay(
    tmp_path, monkeypatch, sensor, lock, is_in_doubt
):
    monkeypatch.setattr(port_names, "LISTEN_S", 0.1)
    with VirtualPort(tmp_path / "silent") as silent:
        plug_in(tmp_path, "ttyUSB1", "1.2", CH340)
        plug_in(tmp_path, "ttyUSB0", "1.1", CH340, target=silent.link)
        if is_in_doubt:
            with pytest.raises(DeviceError, match="may be the relay"):
                require_sensor(door(sensor, lock), tmp_path)
        else:
            require_sensor(door(sensor, lock), tmp_path)
        assert silent.receive(1, 0) == b""


def test_a_sensor_that_speaks_first_is_no_relay(tmp_path):
    with SimulatedSensor(None) as sensor:
        plug_in(tmp_path, "ttyUSB0", "1.1", CH340, target=tmp_path / sensor.port)
        require_sensor(door("ttyUSB0", "ttyUSB1"), tmp_path)
