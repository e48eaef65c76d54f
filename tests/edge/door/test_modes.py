from edge_auth.audit.entry import Event
from edge_auth.door import machine
from edge_auth.door import messages as m
from edge_auth.members.rules import Mode
from tests.edge.door.test_machine import REMOTE, UNLOCK_S, Door

OPEN, NORMAL, LOCKDOWN = (m.ModeIs(mode, "keeper") for mode in (Mode.OPEN, Mode.NORMAL, Mode.LOCKDOWN))


def hold(door, seconds):
    for _ in range(seconds):
        door.send(OPEN)
        door.wait(1)


def test_a_hold_is_one_release_with_no_alarm_however_the_door_moves():
    door = Door()
    door.send(m.DoorMoved(False))
    for is_open in (True, False, True):
        hold(door, 40)
        door.send(m.DoorMoved(is_open))
    assert (door.all(m.SetLock), door.events) == ([m.SetLock(True)], [Event.MODE_CHANGED])
    door.send(NORMAL)
    door.wait(31)
    assert (door.released, door.events[-1]) == (False, Event.HELD_OPEN)


def test_a_hold_that_is_no_longer_renewed_or_comes_late_ends():
    door = Door()
    hold(door, 10)
    door.wait(machine.HOLD_S)
    door.send(m.ModeIs(Mode.OPEN, at_s=door.now_s - 6))
    assert not door.released


def test_a_store_that_cannot_be_read_ends_it_too():
    door = Door()
    door.send(OPEN, m.ModeIs(None))
    assert not door.released


def test_a_lockdown_refuses_orders_from_afar_and_lets_people_out():
    for mode in (LOCKDOWN, m.ModeIs(None)):
        door = Door(REMOTE)
        door.send(mode, m.RemoteCommand(unlock=True), m.UnlockOrdered("keeper"))
        assert not door.released
        door.send(m.ExitPressed())
        assert door.released


def test_the_end_of_a_hold_does_not_cut_short_somebody_on_their_way_out():
    door = Door()
    door.send(OPEN, m.ExitPressed(), LOCKDOWN)
    assert door.released
    door.wait(UNLOCK_S)
    assert not door.released


def test_lock_from_home_assistant_ends_this_hold_and_not_the_next():
    door = Door(REMOTE)
    door.send(OPEN, m.RemoteCommand(unlock=False), OPEN)
    assert not door.released
    door.send(NORMAL, OPEN)
    assert door.released
