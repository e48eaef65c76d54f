import time

import pytest

from edge_auth.door.config.tables import GpioLock, UsbRelayLock
from edge_auth.door.hardware.lock import Lock, relock
from edge_auth.door.hardware.virtual import VirtualRelay
from edge_auth.door.messages import Health
from edge_auth.errors import DeviceError
from tests.edge.door.waiting import PATIENCE_S, until


@pytest.fixture
def relay(tmp_path):
    with VirtualRelay(tmp_path / "relay") as relay:
        yield relay


def test_the_usb_relay_is_off_first_and_last(relay, start, inbox):
    lock = start(Lock(UsbRelayLock(port=str(relay.link)), inbox.post))
    inbox.take(Health, problem=None)
    lock.set(True, time.monotonic())
    assert relay.receive(4, PATIENCE_S) + relay.receive(4, PATIENCE_S) == bytes.fromhex("A00100A1 A00101A2")
    lock.stop()
    assert relay.next_order(PATIENCE_S) is False


def test_a_release_that_waited_for_a_stalled_thread_is_not_carried_out(relay, start, inbox):
    lock = start(Lock(UsbRelayLock(port=str(relay.link)), inbox.post))
    inbox.take(Health, problem=None)
    lock.set(True, time.monotonic() - 20)
    assert "too late" in inbox.take_fault()
    assert [relay.next_order(PATIENCE_S) for _ in range(2)] == [False, False]


def test_a_release_during_a_hold_gives_the_timer_a_fresh_edge_and_nothing_else_does(relay, start, inbox):
    lock = start(Lock(UsbRelayLock(port=str(relay.link), unlock_s=0.1), inbox.post))
    inbox.take(Health, problem=None)
    lock.set(True, time.monotonic())
    assert [relay.next_order(PATIENCE_S), relay.next_order(PATIENCE_S), relay.next_order(1)] == [False, True, None]
    lock.set(True, time.monotonic())
    assert [relay.next_order(PATIENCE_S), relay.next_order(PATIENCE_S), relay.next_order(0.5)] == [False, True, None]


def test_retrigger_goes_on_until_the_hold_ends_even_in_a_gap(relay, start, inbox, monkeypatch):
    monkeypatch.setattr("edge_auth.door.hardware.lock.GAP_S", 1.0)
    lock = start(Lock(UsbRelayLock(port=str(relay.link), unlock_s=0.1, retrigger=True), inbox.post))
    inbox.take(Health, problem=None)
    lock.set(True, time.monotonic())
    assert [relay.next_order(PATIENCE_S) for _ in range(5)] == [False, True, False, True, False]
    lock.set(False, time.monotonic())
    assert relay.next_order(1.5) is None


def test_a_relay_that_comes_back_is_locked_whatever_was_ordered_meanwhile(relay, start, inbox):
    lock = start(Lock(UsbRelayLock(port=str(relay.link)), inbox.post))
    inbox.take(Health, problem=None)
    relay.unplug()
    inbox.take_fault()
    lock.set(True, time.monotonic())
    relay.plug()
    assert relay.next_order(PATIENCE_S) is False
    assert relay.next_order(0.3) is None


@pytest.mark.parametrize("active_low", [False, True])
def test_a_gpio_relay_sees_no_pulse_at_start(chip, start, inbox, active_low):
    lock = start(Lock(GpioLock(line=17, active_low=active_low), inbox.post))
    inbox.take(Health, problem=None)
    assert set(chip.driven[17]) == {active_low}
    lock.set(True, time.monotonic())
    until(lambda: chip.levels[17] != active_low)
    lock.stop()
    until(lambda: 17 not in chip.requests)
    assert chip.levels[17] == active_low


def test_relock_ends_what_a_dead_service_left(chip):
    chip.levels[17] = False
    relock(GpioLock(line=17, active_low=True))
    assert set(chip.driven[17]) == {True}


def test_the_real_gpiod_names_a_chip_that_is_none(tmp_path):
    pytest.importorskip("gpiod", reason="the [door] extra is not installed")
    (tmp_path / "chip").touch()
    with pytest.raises(DeviceError, match=r"Cannot open .*gpiodetect"):
        relock(GpioLock(chip=str(tmp_path / "chip"), line=17, active_low=True))
