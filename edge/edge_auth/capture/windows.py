"""Cutting a recording into the stretches of about five seconds that enrolment and training use."""

from collections.abc import Iterator

import numpy as np

from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.signal.analysis import analyse
from edge_auth.signal.quality import Problem
from edge_auth_bridge.recording import Floats, Recording

WINDOW_S = 5.0


def from_first_contact(recording: Recording) -> Recording:
    touching = ~np.isnan(recording.samples)
    return Recording(recording.samples[touching.argmax() if touching.any() else len(touching) :], recording.rate_hz)


def windows(recording: Recording) -> Iterator[Recording]:
    """Equal parts that cover all of it. A recording a few samples short of a multiple still gives that many."""
    count = max(1, int(recording.seconds / WINDOW_S + 0.02))
    seconds = recording.seconds / count
    return (recording.cut(index * seconds, seconds) for index in range(count))


def row_or_problem(front_end: str, stretch: Recording) -> Floats | Problem:
    analysis = analyse(stretch)
    if stretch.seconds < FRONT_ENDS[front_end].shortest_s:
        return Problem.TOO_SHORT
    return analysis.problem or FRONT_ENDS[front_end].row(stretch, analysis)
