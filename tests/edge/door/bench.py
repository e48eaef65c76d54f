"""Machine, claims and audit writer joined without threads, on a real store and a simulated clock."""

from collections import deque
from dataclasses import replace

import numpy as np

from edge_auth import EdgeAuth
from edge_auth.audit.log import MAX_ENTRIES, AuditLog
from edge_auth.door import messages as m
from edge_auth.door.audit_writer import AuditWriter
from edge_auth.door.claims import Claims, Heard
from edge_auth.door.config.tables import SerialInput
from edge_auth.door.machine import DoorMachine
from edge_auth.store.clock import SiteClock
from edge_auth_bridge.recording import Recording
from tests.edge.door.people import BADGE
from tests.edge.door.test_machine import CONFIG

WITH_KEYPAD = replace(CONFIG, keypad=SerialInput(port="/keypad"))


def no_contact(seconds):
    return Recording(np.full(round(seconds * 250), np.nan), 250)


class Bench:
    def __init__(self, folder, config=WITH_KEYPAD, max_entries=MAX_ENTRIES):
        self.folder = folder
        self.log = AuditLog(folder, "door", max_entries=max_entries)
        self.now_s = 0.0
        clock = SiteClock(config.door.timezone, config.door.trust_clock or None)
        clock.now = lambda: SiteClock.now(clock)._replace(uptime_s=self.now_s)
        self.auth = EdgeAuth(folder, actor="door", clock=clock)
        self.auth._log = lambda: self.log
        self.releases = 0
        self.released = False
        self.cue = None
        self.notes = deque(maxlen=20)
        self._inbox = deque()
        self._machine = DoorMachine(config)
        self._claims = Claims(config, self.auth, self._inbox.append, self._note)
        self._writer = AuditWriter(self.log.append, clock=lambda: self.now_s)
        self.send(m.Health(m.Part.LOCK), m.Health(m.Part.SENSOR), m.Health(m.Part.OSDP))

    @property
    def noted(self):
        return [": ".join(filter(None, (note.event, note.name, note.detail))) for note in self.notes]

    def send(self, *messages):
        for message in messages:
            self._inbox.append(message)
            while self._inbox:
                for action in self._machine.handle(self._inbox.popleft(), self.now_s):
                    self._perform(action)

    def _perform(self, action):
        if isinstance(action, m.SetLock):
            self.released = action.released
            self.releases += action.released
        elif isinstance(action, m.Show):
            self.cue = action.cue
        elif isinstance(action, m.Note):
            self._note(action)
        elif isinstance(action, m.Decide | m.DropClaim):
            self._claims.handle(action)

    def _note(self, note):
        self.notes.append(note)
        self._writer.write(note)

    def wait(self, seconds):
        self.now_s += seconds
        self.send(m.TimePassed())

    def play(self, recording, chunk_s=0.2):
        """Stops at the first thing that is noted, and returns the seconds until then."""
        self.notes.clear()
        for count in range(round(recording.seconds / chunk_s)):
            self._claims.handle(Heard(recording.cut(count * chunk_s, chunk_s)))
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
