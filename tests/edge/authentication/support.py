"""A comparison that does as it is told, so that tests can reach every ending without an ECG."""

from typing import NamedTuple

import numpy as np

from edge_auth.capture.attempt import Verdict
from edge_auth.errors import UnusableSignalError
from edge_auth_bridge.recording import Recording
from tests.edge.store.support import BOB, beat_set

QUIET, COMPARED, MATCH, MISS, NEAR_MISS, NOISE = (Recording(np.array([float(code)]), 250) for code in range(6))


class Gallery(NamedTuple):
    people: dict


class StandInAttempt:
    """The chunk says what happens. A near miss is Bob's ECG, whoever is claimed."""

    hint = quality = None

    def __init__(self, gallery, earlier=None):
        self._member_id = next(iter(gallery.people))
        self.compared = False

    def feed(self, chunk):
        code = chunk.samples[0]
        if code == NOISE.samples[0]:
            return self.finish()
        self.compared |= code != QUIET.samples[0]
        if code == MATCH.samples[0]:
            return Verdict(True, self._member_id, 3.0)
        near_miss = beat_set(BOB) if code == NEAR_MISS.samples[0] else None
        return Verdict(False, None, 3.0, near_miss=near_miss) if code >= MISS.samples[0] else None

    def finish(self):
        if not self.compared:
            raise UnusableSignalError("There is no contact.")
        return Verdict(False, None, 0.0)
