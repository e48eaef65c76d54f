"""A green LED, a red LED and a buzzer. Each cue has its own rhythm, so that colour is never the only sign."""

import itertools
import threading

from edge_auth.door.config.tables import IndicatorTable
from edge_auth.door.hardware import gpio
from edge_auth.door.messages import Cue, Part
from edge_auth.door.threads import Adapter, Post

Step = tuple[str, float | None]  # what is on, and for how many seconds; None is until the next cue

PATTERNS: dict[Cue, list[Step]] = {
    Cue.IDLE: [("", None)],
    Cue.HOLD_STILL: [("green", 0.25), ("", 0.25)],
    Cue.WELCOME: [("green buzzer", 0.15), ("green", None)],
    Cue.TRY_AGAIN: [("green red buzzer", 0.1), ("", 0.1)] * 3 + [("green red", None)],
    Cue.NO: [("red buzzer", 0.8), ("red", None)],
    Cue.ALARM: [("red buzzer", 0.5), ("", 0.5)],
}


class Indicator(Adapter):
    """Plays the pattern of the latest cue, on whichever of the three lines are wired."""

    def __init__(self, table: IndicatorTable, post: Post) -> None:
        super().__init__(Part.INDICATOR, post)
        self._table = table
        wired = {"green": table.green_line, "red": table.red_line, "buzzer": table.buzzer_line}
        self._lines = {name: line for name, line in wired.items() if line is not None}
        self._cue = Cue.IDLE
        self._changed = threading.Event()

    def show(self, cue: Cue) -> None:
        self._cue = cue
        self._changed.set()

    def stop(self) -> None:
        super().stop()
        self.show(Cue.IDLE)

    def serve(self) -> None:
        with gpio.request_outputs(self._table.chip, self._lines.values(), active_low=self._table.active_low) as request:
            self.connected()
            while True:
                self._changed.clear()
                cue = self._cue
                for lit, seconds in itertools.cycle(PATTERNS[cue]):
                    for name, line in self._lines.items():
                        gpio.drive(request, line, name in lit)
                    if self.stopping.is_set() and cue is Cue.IDLE:
                        return
                    if self._changed.wait(seconds):
                        break
