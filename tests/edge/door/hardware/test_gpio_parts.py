import pytest

pytest.importorskip("gpiod", reason="the [door] extra is not installed")

from edge_auth.door.config.tables import ContactTable, ExitButtonTable, IndicatorTable
from edge_auth.door.hardware.indicator import PATTERNS, Indicator
from edge_auth.door.hardware.switches import DoorContact, ExitButton
from edge_auth.door.messages import Cue, DoorMoved, ExitPressed, Health
from tests.edge.door.waiting import until


@pytest.mark.parametrize("active_low", [True, False])
def test_a_button_that_is_held_at_start_does_nothing_until_it_is_pressed_again(chip, start, inbox, active_low):
    pressed = not active_low
    chip.set(4, pressed)
    button = start(ExitButton(ExitButtonTable(line=4, active_low=active_low), inbox.post))
    inbox.take(Health, problem=None)
    chip.set(4, not pressed)
    chip.set(4, pressed)
    until(lambda: inbox)
    button.stop()
    button.join()
    assert inbox == [ExitPressed()]


def test_the_contact_reports_its_state_at_start_and_a_cut_wire_as_open(chip, start, inbox):
    chip.set(22, False)
    start(DoorContact(ContactTable(line=22), inbox.post))
    assert inbox.take(DoorMoved).is_open is False
    chip.set(22, True)
    assert inbox.take(DoorMoved).is_open is True


def test_cues_play_and_all_is_dark_after_a_stop(chip, start, inbox):
    indicator = start(Indicator(IndicatorTable(green_line=1, red_line=2, buzzer_line=3), inbox.post))
    inbox.take(Health, problem=None)
    indicator.show(Cue.TRY_AGAIN)
    until(lambda: chip.driven[3].count(True) == 3 and not chip.levels[3])
    indicator.show(Cue.WELCOME)
    until(lambda: chip.driven[3].count(True) == 4 and [chip.levels[line] for line in (1, 2, 3)] == [True, False, False])
    indicator.stop()
    indicator.join()
    assert not any(chip.levels[line] for line in (1, 2, 3))


def test_each_cue_has_a_rhythm_of_its_own():
    rhythms = {tuple(("buzzer" in lit, seconds) for lit, seconds in PATTERNS[cue]) for cue in Cue}
    assert len(rhythms) == len(Cue)
