"""The access decision alone: no store, no log and no clock but the test's."""

from dataclasses import replace
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from edge_auth.audit.entry import Event
from edge_auth.authentication import events as e
from edge_auth.authentication import machine
from edge_auth.authentication.machine import Authentication, State
from edge_auth.members import lockout
from edge_auth.members.lockout import Counter
from edge_auth.members.member import Access, Member, Visit, VisitKind
from edge_auth.results import Reason
from edge_auth.store.clock import Moment
from tests.edge.authentication.support import COMPARED, MATCH, MISS, NEAR_MISS, NOISE, QUIET, Gallery, StandInAttempt

START = Moment("boot", 10_000.0)
RIGHT, WRONG = e.Pin("492817"), e.Pin("000001")
ALICE = Member(
    "a",
    "alice",
    "1",
    Access(("4711",), pin_verifier=RIGHT.digits),
    (Visit("v", VisitKind.ENROLLED, "m", START, 0, False),),
)
SUSPEND = "suspend"
ENDINGS = {Event.ACCEPTED, Event.REJECTED, Event.REFUSED, Event.TRY_AGAIN, Event.LOCKED_OUT, Event.FAULT}


class World:
    """Answers the machine's requests, and keeps its effects."""

    def __init__(self, claim, counters):
        self.machine, self.counters, self.member, self.now = Authentication(claim, e.Policy()), counters, ALICE, START
        self.attempt, self.notes, self.learned = StandInAttempt(Gallery({"a": []})), [], []
        self._carry_out([e.Consult("a" if any(claim) else None)])

    def send(self, event):
        self._carry_out(self.machine.handle(event, self.now))

    def _carry_out(self, effects):
        for effect in effects:
            match effect:
                case e.Consult(member_id):
                    counters = (self.counters.get(key, Counter()) for key in ("ecg/a", "pin/a", lockout.IDENTIFY))
                    self.send(e.Facts(self.member if member_id else None, *counters, None))
                case e.LoadTemplates():
                    self.send(e.Ready(self.attempt, {"a": ALICE}))
                case e.WriteCounter(key, counter):
                    self.counters[key] = counter
                case e.Log(note, required):
                    assert required == (note.event is Event.ACCEPTED)
                    self.notes.append(note)
                case e.Learn():
                    self.learned.append(effect)


STEPS = st.sampled_from(
    [
        *map(e.Samples, (QUIET, COMPARED, COMPARED, MATCH, MISS, NEAR_MISS, NOISE)),
        *(e.EndOfSignal(), e.Cancel("why"), e.Fault("disk"), RIGHT, WRONG, SUSPEND, 1.0, 16.0, 200.0),
    ]
)
CLAIMS = st.sampled_from([e.Claim(number="4711"), e.Claim(number="4711", typed=True), e.Claim("a"), e.Claim()])


@settings(max_examples=1500)
@given(CLAIMS, st.sampled_from([0, 4, 19, 20]), st.sampled_from([0, 1, 19, 20]), st.lists(STEPS, max_size=6))
def test_every_ending_settles_the_counter_and_is_logged(claim, ecg_failures, pin_failures, steps):
    ecg_key = "ecg/a" if any(claim) else lockout.IDENTIFY
    world = World(claim, {ecg_key: Counter(ecg_failures), "pin/a": Counter(pin_failures)})
    sent, faulted = [], False
    with patch.object(machine, "pin_matches", str.__eq__):
        for step in [*steps, e.Cancel("the end")]:
            if world.machine.state is State.ENDED:
                break
            sent.append(step)
            if step is SUSPEND:
                world.member = replace(ALICE, access=replace(ALICE.access, suspended=True))
            elif isinstance(step, float):
                world.now = world.now._replace(uptime_s=world.now.uptime_s + step)
            else:
                faulted |= isinstance(step, e.Fault)
                world.send(step)
            if world.attempt.compared and world.machine.decision is None:
                assert world.counters[ecg_key].failures == ecg_failures + 1

    decision, events = world.machine.decision, [note.event for note in world.notes]
    ecg, pin = world.counters[ecg_key], world.counters["pin/a"]
    assert world.machine.state is State.ENDED
    assert decision.reason_code == [note for note in world.notes if note.event in ENDINGS][-1].reason_code
    assert events.count(Event.ACCEPTED) == decision.accepted

    # Only the right proof opens, and never against a rule or a block.
    by_ecg, by_pin = (decision.reason_code is reason for reason in (Reason.MATCH, Reason.RIGHT_PIN))
    assert decision.accepted == (by_ecg or by_pin)
    assert not decision.accepted or not any(step is SUSPEND for step in sent)
    assert not by_ecg or (sent[-1].chunk is MATCH and ecg_failures < 20)
    assert not by_pin or (sent[-1] is RIGHT and claim == e.Claim(number="4711") and pin_failures < 20)

    # A count rises exactly where a rejection is logged, and falls only by its own proof.
    rejections = [note.reason_code for note in world.notes if note.event is Event.REJECTED]
    if world.machine.open_charge:  # a later claim logs it
        assert faulted
        rejections.append(Reason.NO_MATCH)
    assert ecg.failures == (0 if by_ecg else ecg_failures + (0 if by_pin else rejections.count(Reason.NO_MATCH)))
    assert pin.failures == (0 if by_pin else pin_failures + rejections.count(Reason.WRONG_PIN))
    denied_match = Event.REFUSED in events and any(getattr(step, "chunk", None) is MATCH for step in sent)
    assert not world.attempt.compared or decision.accepted or denied_match or Reason.NO_MATCH in rejections
    for counter, before in ((ecg, ecg_failures), (pin, pin_failures)):
        assert faulted or not (before < 20 <= counter.failures) or (counter.alarmed and Event.ALARM in events)

    near_missed = any(getattr(step, "chunk", None) is NEAR_MISS for step in sent)
    assert not world.learned or (by_pin and near_missed and pin_failures == 0)


def test_blocks_double_from_the_fifth_failure_and_last_from_the_twentieth():
    counters = [Counter(failures, START) for failures in range(1, 21)]
    assert [counter.wait_s(START) for counter in counters[:19]] == [0, 0, 0, 0, 30, 60, 120, 240, 480] + [900] * 10
    assert [counter.is_blocked(Moment("another boot", 1e8)) for counter in counters] == [False] * 19 + [True]


@given(st.sampled_from([0, 1e7]), st.sampled_from([0, 4e9]))
def test_neither_a_reboot_nor_the_date_ends_a_block_or_makes_it_stick(uptime_s, unix_s):
    counter = Counter(6, Moment("boot", uptime_s, 1.8e9))
    assert counter.wait_s(Moment("boot", uptime_s + 15, unix_s)) == 45
    assert [counter.wait_s(Moment("next boot", up_s, unix_s)) for up_s in (40, 60)] == [20, 0]
