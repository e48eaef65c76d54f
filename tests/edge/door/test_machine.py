from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_auth.audit.entry import Event
from edge_auth.door import machine
from edge_auth.door import messages as m
from edge_auth.door.config import tables
from edge_auth.door.messages import Cue, Part
from edge_auth.results import Reason

UNLOCK_S = 5.0
CONFIG = tables.DoorConfig(
    sensor=tables.SensorTable(port="/sensor"),
    reader=tables.SerialInput(port="/reader"),
    lock=tables.UsbRelayLock(port="/relay", unlock_s=UNLOCK_S),
    contact=tables.ContactTable(line=1, held_open_s=30),
)
REMOTE = replace(CONFIG, mqtt=tables.MqttTable(host="localhost", remote_unlock=True))
TOUCH_ONLY = replace(CONFIG, door=tables.DoorTable(touch_only=True))
PANEL = replace(CONFIG, lock=None, contact=None, osdp=tables.OsdpTable(port="/panel", key=bytes(16)))


class Door:
    """The machine, woken at each of its deadlines as the service would."""

    def __init__(self, config=CONFIG, healthy=(Part.LOCK, Part.SENSOR, Part.OSDP)):
        self.machine = machine.DoorMachine(config)
        self.now_s = 0.0
        self.history = []
        self.send(*map(m.Health, healthy))
        self.history = [action for action in self.history if not isinstance(action, m.Note)]

    def send(self, *messages):
        actions = [action for message in messages for action in self.machine.handle(message, self.now_s)]
        self.history += actions
        return actions

    def wait(self, seconds):
        end_s = self.now_s + seconds
        while (due_s := self.machine.next_deadline_s) is not None and due_s <= end_s:
            self.now_s = due_s
            self.send(m.TimePassed())
        self.now_s = end_s

    def all(self, kind):
        return [action for action in self.history if isinstance(action, kind)]

    def grant(self):
        return self.send(m.Granted(self.all(m.Decide)[-1].request, "alice", "4711", "ECG"))

    @property
    def released(self):
        return any(order.released for order in self.all(m.SetLock)[-1:])

    @property
    def events(self):
        return [note.event for note in self.all(m.Note)]

    @property
    def cues(self):
        return [show.cue for show in self.all(m.Show)]


GRANT_LATEST, DENY_LATEST = "grant", "deny"
STEPS = st.one_of(
    st.sampled_from([0.01, 0.4, 2.0, 4.99, 9.0, 51.0]),
    st.sampled_from([m.BadgeShown("1"), m.BadgeShown("2"), m.DigitsTyped("3"), m.Touched()]),
    st.sampled_from([GRANT_LATEST, GRANT_LATEST, DENY_LATEST]),
    st.builds(m.Granted, st.integers(0, 4), st.just("alice"), st.just("1"), st.just("ECG")),
    st.builds(m.Health, st.sampled_from([Part.LOCK, Part.SENSOR, Part.READER]), st.sampled_from([None, "gone"])),
    st.sampled_from(
        [m.ExitPressed(), m.RemoteCommand(True), m.RemoteCommand(False), m.DoorMoved(True), m.DoorMoved(False)]
    ),
)


@settings(max_examples=400)
@given(st.sampled_from([CONFIG, REMOTE, TOUCH_ONLY]), st.lists(STEPS, min_size=10, max_size=50))
def test_the_lock_is_released_exactly_when_there_is_cause_and_never_for_too_long(config, steps):
    door = Door(config)
    up = {Part.LOCK: True, Part.SENSOR: True}
    open_claim, opened_s, last_cause_s = [], 0.0, float("-inf")
    for step in steps:
        seen = len(door.history)
        if step in (GRANT_LATEST, DENY_LATEST):
            latest = len(door.all(m.Decide))
            step = m.Granted(latest, "alice", "1", "ECG") if step == GRANT_LATEST else m.Denied(latest, Reason.NO_MATCH)
        door.wait(step) if isinstance(step, float) else door.send(step)
        actions = door.history[seen:]

        answers_claim = isinstance(step, m.Granted | m.Denied) and step.request in open_claim
        has_cause = (
            (answers_claim and isinstance(step, m.Granted))
            or step == m.ExitPressed()
            or (step == m.RemoteCommand(True) and config is REMOTE)
        )
        assert (m.SetLock(True) in actions) == (has_cause and up[Part.LOCK])
        if has_cause:
            last_cause_s = door.now_s
        if isinstance(step, m.Health):
            if step.part is Part.SENSOR and up[Part.SENSOR] != (step.problem is None):
                # Losing the sensor ends a claim; getting it back gives the claim its full time.
                open_claim, opened_s = [] if step.problem else open_claim, door.now_s
            up[step.part] = step.problem is None
        if answers_claim or any(isinstance(action, m.DropClaim) for action in actions):
            open_claim = []
        for action in actions:
            if isinstance(action, m.Decide):
                earlier = open_claim if isinstance(action.entry, m.DigitsTyped) else []
                open_claim, opened_s = [*earlier, action.request], door.now_s

        assert not open_claim or door.now_s < opened_s + machine.CLAIM_S
        assert not door.released or (up[Part.LOCK] and door.now_s < last_cause_s + UNLOCK_S)
    door.wait(100)
    assert not door.released
    assert door.machine.next_deadline_s is None


def test_an_entry_from_badge_to_relock():
    door = Door()
    door.send(m.BadgeShown("4711"))
    door.grant()
    door.wait(UNLOCK_S - 0.01)
    assert door.released
    door.wait(0.02)
    assert not door.released
    assert door.cues == [Cue.IDLE, Cue.HOLD_STILL, Cue.WELCOME, Cue.IDLE]
    assert door.all(m.Note) == [m.Note(Event.UNLOCKED, "alice", "ECG")]


@pytest.mark.parametrize(("reason", "cue"), [(Reason.FAILURE_TO_ACQUIRE, Cue.TRY_AGAIN), (Reason.NO_MATCH, Cue.NO)])
def test_try_again_is_not_no(reason, cue):
    door = Door()
    door.send(m.BadgeShown("4711"), m.Denied(1, reason))
    assert door.cues[-1] is cue


def test_a_release_is_not_kept_for_a_relay_that_comes_back():
    door = Door(healthy=[])
    door.send(m.ExitPressed(), m.Health(Part.LOCK))
    assert door.all(m.SetLock) == []


def test_a_badge_that_rests_on_the_reader_is_one_claim():
    door = Door()
    for _ in range(20):
        door.send(m.BadgeShown("4711"), m.Denied(1, Reason.NO_MATCH))
        door.wait(0.2)
    assert len(door.all(m.Decide)) == 1


def test_digits_cost_no_grant_that_is_on_its_way_and_are_not_ended_by_a_denial_that_is():
    for first_answer in (m.Granted(1, "alice", "4711", "ECG"), m.Denied(1, Reason.NO_MATCH)):
        door = Door()
        door.send(m.BadgeShown("4711"), m.DigitsTyped("492817"), first_answer)
        door.grant()
        assert door.all(m.SetLock) == [m.SetLock(True)]


@pytest.mark.parametrize("cause", [m.ExitPressed(), m.RemoteCommand(True), m.Granted(1, "alice", "1", "PIN")])
@pytest.mark.parametrize(("age_s", "event"), [(4.9, Event.UNLOCKED), (5.1, Event.TRY_AGAIN)])
def test_a_cause_that_is_older_than_five_seconds_opens_nothing(cause, age_s, event):
    door = Door(REMOTE)
    door.send(m.BadgeShown("1"), replace(cause, at_s=-age_s))
    assert (door.events, door.released) == ([event], event is Event.UNLOCKED)


def test_a_late_badge_or_key_is_no_claim_but_a_late_lock_command_locks():
    door = Door(REMOTE)
    door.send(
        m.ExitPressed(), m.BadgeShown("1", at_s=-20), m.DigitsTyped("1", at_s=-20), m.RemoteCommand(False, at_s=-20)
    )
    assert (door.all(m.Decide), door.released) == ([], False)


def test_a_claim_waits_a_little_for_a_sensor_that_is_coming_back():
    door = Door(healthy=[Part.LOCK])
    door.send(m.BadgeShown("4711"))
    door.wait(machine.SENSOR_WAIT_S)
    assert door.all(m.DropClaim) == [m.DropClaim("no sensor")]
    door.send(m.BadgeShown("4711"), m.Health(Part.SENSOR))
    door.wait(machine.SENSOR_WAIT_S + 1)
    assert m.SetLock(True) in door.grant()


def test_touch_is_a_claim_only_if_opted_in_and_not_straight_after_another():
    assert Door().send(m.Touched()) == []
    door = Door(TOUCH_ONLY)
    door.send(m.Touched(), m.Touched(), m.Denied(1, Reason.NO_MATCH), m.Touched())
    assert door.all(m.Decide) == [m.Decide(1, m.Touched())]
    door.wait(machine.CUE_S + machine.REST_S)
    assert m.Decide(2, m.Touched()) in door.send(m.Touched())


def test_forced_open_lasts_until_the_door_is_closed():
    door = Door()
    door.send(m.DoorMoved(False), m.DoorMoved(True))
    assert door.cues[-1] is Cue.ALARM
    door.send(m.DoorMoved(False))
    assert door.events == [Event.FORCED_OPEN, Event.ALARM_CLEARED]
    assert door.cues[-1] is Cue.IDLE


def test_a_door_found_open_or_opened_by_its_handle_is_held_but_not_forced():
    by_handle = Door(replace(CONFIG, contact=replace(CONFIG.contact, forced_alarm=False)))
    by_handle.send(m.DoorMoved(False))
    for door in (Door(), by_handle):
        door.send(m.DoorMoved(True))
        door.wait(29)
        assert door.events == []
        door.wait(1)
        assert door.events == [Event.HELD_OPEN]


def test_opening_just_as_the_release_ends_is_not_forced():
    door = Door()
    door.send(m.DoorMoved(False), m.ExitPressed())
    door.wait(UNLOCK_S + 1)
    door.send(m.DoorMoved(True))
    assert door.events == [Event.UNLOCKED]


def test_closing_ends_the_release_that_was_used_but_not_the_next_persons():
    door = Door()
    door.send(m.DoorMoved(False), m.ExitPressed(), m.DoorMoved(True), m.ExitPressed(), m.DoorMoved(False))
    assert door.released
    door.send(m.DoorMoved(True), m.DoorMoved(False))
    assert not door.released


def test_a_panel_gets_the_badge_only_after_a_grant_and_only_while_it_listens():
    door = Door(PANEL)
    door.send(m.BadgeShown("4711"))
    assert door.all(m.PassBadge) == []
    door.grant()
    door.send(m.Health(Part.OSDP, "gone"), m.BadgeShown("04711"))
    door.grant()
    assert door.all(m.PassBadge) == [m.PassBadge("4711")]
    assert door.all(m.SetLock) == []


def test_a_lasting_fault_is_noted_once():
    door = Door()
    door.send(*[m.Health(Part.READER, f"gone {count}") for count in range(5)], m.Health(Part.READER))
    assert door.events == [Event.FAULT, Event.CONNECTED]


def test_a_noisy_reader_logs_each_trouble_once_and_at_most_ten_in_ten_minutes():
    door = machine.DoorMachine(CONFIG)

    def logged(at_s):
        noise = [m.Unreadable(m.Part.READER, f"{bits // 2} bits") for bits in range(100)]
        return [action.detail for each in noise for action in door.handle(each, at_s) if isinstance(action, m.Note)]

    ten = [f"reader: it sent {bits} bits" for bits in range(10)]
    assert [logged(at_s) for at_s in (0, 599, 600)] == [ten, [], ten]
