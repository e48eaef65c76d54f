import pytest

from tests.edge.door.fake_gpio import FakeChip
from tests.edge.door.remote.broker import Broker
from tests.edge.door.waiting import Inbox


@pytest.fixture
def chip(monkeypatch, tmp_path):
    gpiod = pytest.importorskip("gpiod", reason="the [door] extra is not installed")
    chip = FakeChip(tmp_path / "pi")
    monkeypatch.setattr("edge_auth.door.hardware.gpio_chips.ROOT", chip.root)
    monkeypatch.setattr(gpiod, "Chip", chip.open)
    monkeypatch.setattr(gpiod, "request_lines", chip.request_lines)
    return chip


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
def start():
    """Starts an adapter, and stops it after the test."""
    started = []

    def start(adapter):
        adapter.start()
        started.append(adapter)
        return adapter

    yield start
    for adapter in started:
        adapter.stop()
    for adapter in started:
        adapter.join(10)
        assert not adapter.is_alive()


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    yield broker
    broker.stop()
