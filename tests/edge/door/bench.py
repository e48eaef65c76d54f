"""Machine, judge and recorder joined without threads, on a real store and a simulated clock."""

from collections import deque
from dataclasses import replace

import numpy as np

from edge_auth.audit.log import MAX_ENTRIES, AuditLog
from edge_auth.door import messages as m
from edge_auth.door.config.tables import SerialInput
from edge_auth.door.judge import Judge
from edge_auth.door.machine import DoorMachine
from edge_auth.door.recorder import Recorder
from edge_auth.store.clock import Moment
from edge_auth.store.secret import derive_key
from edge_auth.store.store import Store
from edge_auth_bridge.recording import Recording
from tests.edge.door.people import BADGE
from tests.edge.door.test_machine import CONFIG

WITH_KEYPAD = replace(CONFIG, keypad=SerialInput(port="/keypad"))


def no_contact(seconds):
    return Recording(np.full(round(seconds * 250), np.nan), 250)


class Bench:
    def __init__(self, folder, config=WITH_KEYPAD, max_entries=MAX_ENTRIES):
        self.folder = folder
        self.log = AuditLog(folder, derive_key(folder, "audit"), max_entries=max_entries)
        self.now_s = 0.0
        self.releases = 0
        self.released = False
        self.notes = deque(maxlen=20)
        self._inbox = deque()
        self._machine = DoorMachine(config)
        self._judge = Judge(config, self.open_store, lambda: self.log, self._inbox.append)
        self._recorder = Recorder(lambda: self.log, clock=lambda: self.now_s)
        self.send(m.Health(m.Part.LOCK), m.Health(m.Part.SENSOR), m.Health(m.Part.OSDP))

    def open_store(self):
        return Store.open(self.folder, clock=lambda: Moment("boot", self.now_s))

    def send(self, *messages):
        self._inbox.extend(messages)
        while self._inbox:
            for action in self._machine.handle(self._inbox.popleft(), self.now_s):
                if isinstance(action, m.SetLock):
                    self.released = action.released
                    self.releases += action.released
                elif isinstance(action, m.Note):
                    self.notes.append(action)
                    self._recorder.record(action)
                elif isinstance(action, m.OpenClaim | m.CheckPin | m.DropClaim):
                    self._judge.handle(action)

    def wait(self, seconds):
        self.now_s += seconds
        self.send(m.TimePassed())

    def play(self, recording, chunk_s=0.2):
        """Stops at the first thing that is noted, and returns the seconds until then."""
        self.notes.clear()
        for count in range(round(recording.seconds / chunk_s)):
            self._judge.handle(recording.cut(count * chunk_s, chunk_s))
            self.wait(chunk_s)
            if self.notes:
                return (count + 1) * chunk_s
        return None

    def attempt(self, recording=None, *, badge=BADGE, pin=None):
        """Return the first note, as "event: detail"."""
        self.play(no_contact(1), chunk_s=1)
        self.notes.clear()
        self.send(m.BadgeShown(badge), *([m.DigitsTyped(pin)] if pin else []))
        if recording and not self.notes:
            self.play(recording)
        if not self.notes:
            self.wait(60)
        return f"{self.notes[0].event}: {self.notes[0].detail}"
