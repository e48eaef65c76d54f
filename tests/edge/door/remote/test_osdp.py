import time

import pytest

osdp = pytest.importorskip("osdp", reason="the [door] extra is not installed")

from edge_auth.door.config.tables import OsdpTable  # noqa: E402
from edge_auth.door.hardware.virtual import VirtualPort  # noqa: E402
from edge_auth.door.messages import Health, Part  # noqa: E402
from edge_auth.door.remote import osdp as adapter  # noqa: E402
from tests.edge.door.remote.panel import ADDRESS, KEY, Bus, running_panel  # noqa: E402
from tests.edge.door.waiting import PATIENCE_S, until  # noqa: E402

CARD = bytes([0b00000000, 0b10001001, 0b00110011, 0b11000000])  # facility 1, card 4711


@pytest.fixture
def port(tmp_path):
    with VirtualPort(tmp_path / "bus") as port:
        yield port


@pytest.fixture
def reader(port, start, inbox):
    return start(adapter.OsdpReader(OsdpTable(port=str(port.link), address=ADDRESS, key=KEY), inbox.post))


def test_the_panel_gets_a_wiegand_card_that_is_not_on_the_wire_in_the_clear(port, reader, inbox):
    bus = Bus(port)
    with running_panel(bus) as panel:
        inbox.take(Health, problem=None)
        # Panels drive a reader's lights and ask for its status whether or not it has any.
        panel.submit_command(ADDRESS, osdp.commands.Buzzer(rep_count=1))
        panel.submit_command(ADDRESS, osdp.commands.Status(type=osdp.StatusReportType.Local))
        assert panel.get_event(ADDRESS, PATIENCE_S).report == bytes(2)
        reader.pass_badge(str(65536 + 4711), time.monotonic())
        assert panel.get_event(ADDRESS, PATIENCE_S) == osdp.events.CardRead(data=CARD, bits=26)
        assert panel.is_sc_active(ADDRESS)
    assert CARD not in bus.received


def test_every_command_is_carried_out_or_refused(port, reader, inbox, capfd):
    commands, report_types = osdp.commands, osdp.StatusReportType
    expected = {
        commands.Keyset(data=KEY[::-1]): "Failed",
        commands.Comset(address=3): "Failed",
        commands.Manufacturer(vendor_code=1, data=b"a"): "Failed",
        commands.Status(type=report_types.Reader): "Ok",
        commands.Status(type=report_types.Local): "Ok",
    }
    endings = []
    with running_panel(Bus(port)) as panel:
        panel.set_command_completion_handler(lambda _address, _command, status: endings.append(status.name))
        until(lambda: panel.is_sc_active(ADDRESS))
        assert panel.check_capability(ADDRESS, osdp.Capability.Readers) == (0, 0)
        for command in expected:
            panel.submit_command(ADDRESS, command)
        until(lambda: len(endings) == len(expected))
        assert panel.is_sc_active(ADDRESS)
    assert endings == list(expected.values())
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("key", [KEY[::-1], None])
def test_a_panel_without_the_key_gets_nothing(monkeypatch, port, reader, inbox, key):
    monkeypatch.setattr(adapter, "FIRST_CONTACT_S", 1.5)
    bus = Bus(port)
    with running_panel(bus, key) as panel:
        until(lambda: bus.received)
        reader.pass_badge("4711", time.monotonic())
        assert "key" in inbox.take_fault()
        assert panel.get_event(ADDRESS, 0.2) is None
    assert Health(Part.OSDP) not in inbox


def test_a_badge_that_was_not_fetched_in_time_is_never_delivered(monkeypatch, port, reader, inbox):
    monkeypatch.setattr(adapter, "BADGE_LIFE_S", 0.1)
    with running_panel(Bus(port)) as panel:
        inbox.take(Health, problem=None)
        panel.stop()
        time.sleep(0.2)
        reader.pass_badge("1", time.monotonic())
        until(reader._badges.empty)
        time.sleep(1)
        monkeypatch.setattr(adapter, "BADGE_LIFE_S", PATIENCE_S)
        panel.start()
        until(lambda: panel.is_sc_active(ADDRESS))
        reader.pass_badge(str(65536 + 4711), time.monotonic())
        assert panel.get_event(ADDRESS, PATIENCE_S).data == CARD


def test_an_unplugged_bus_is_a_fault_and_comes_back(port, reader, inbox):
    with running_panel(Bus(port)):
        inbox.take(Health, problem=None)
    port.unplug()
    inbox.take_fault()
    port.plug()
    with running_panel(Bus(port)):
        inbox.take(Health, problem=None)
