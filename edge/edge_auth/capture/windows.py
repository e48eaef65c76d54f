"""Cutting a recording into windows of about five seconds, and one verdict from the gate's verdicts on them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from edge_auth.model.front_ends import FRONT_ENDS
from edge_auth.signal.analysis import Analysis, analyse
from edge_auth.signal.quality import SURE_ODDS, Problem
from edge_auth_bridge.recording import Floats, Recording

WINDOW_S = 5.0

_JUDGED_WHOLE_S = 15.0
_LASTING_SHARE = 1 / 3
_HIDDEN_HEART_SHARE = 1 / 6


def from_first_contact(recording: Recording) -> Recording:
    touching = ~np.isnan(recording.samples)
    return Recording(recording.samples[touching.argmax() if touching.any() else len(touching) :], recording.rate_hz)


def windows(recording: Recording) -> Iterator[Recording]:
    """Equal parts that cover all of it. A recording a few samples short of a multiple still gives that many."""
    count = max(1, int(recording.seconds / WINDOW_S + 0.02))
    seconds = recording.seconds / count
    return (recording.cut(index * seconds, seconds) for index in range(count))


def analysed_windows(recording: Recording) -> Iterator[tuple[Recording, Analysis]]:
    """Each window with its analysis. A short recording that is good only as a whole is one window, as to an attempt."""
    parts = ((window, analyse(window)) for window in windows(recording))
    if recording.seconds >= _JUDGED_WHOLE_S - 0.1:
        return parts
    judged = list(parts)
    if (
        len(judged) > 1
        and any(analysis.problem for _, analysis in judged)
        and not (whole := analyse(recording)).problem
    ):
        judged = [(recording, whole)]
    return iter(judged)


def row_or_problem(front_end: str, window: Recording) -> Floats | Problem:
    analysis = analyse(window)
    if window.seconds < FRONT_ENDS[front_end].shortest_s:
        return Problem.TOO_SHORT
    return analysis.problem or FRONT_ENDS[front_end].row(window, analysis)


class Tally:
    """The windows of one signal so far."""

    def __init__(self) -> None:
        self.clean_s = 0.0
        self._sure = 0
        self._counts: Counter[Problem | None] = Counter()
        self._latest: dict[Problem | None, Analysis] = {}

    def add(self, window: Recording, analysis: Analysis) -> None:
        self._counts[analysis.problem] += 1
        self._latest[analysis.problem] = analysis
        if analysis.problem is None:
            self.clean_s += np.count_nonzero(np.isfinite(window.samples)) / window.rate_hz
            self._sure += bool(analysis.opinion and analysis.opinion.heart >= SURE_ODDS)

    @property
    def commonest_problem(self) -> Analysis | None:
        """The latest window that was refused for it."""
        problems = [problem for problem, _ in self._counts.most_common() if problem]
        return self._latest[problems[0]] if problems else None

    @property
    def lasting_problem(self) -> Analysis | None:
        """A fault of the equipment that shows so often that the windows which passed are not to be trusted either."""
        # The gate is sure of the other windows of such a signal, so they cannot outvote these.
        if self._counts[Problem.HIDDEN_HEART] >= max(1, _HIDDEN_HEART_SHARE * self._counts.total()):
            return self._latest[Problem.HIDDEN_HEART]
        lasting = [(problem, count) for problem, count in self._counts.most_common() if problem and problem.lasts]
        refused = sum(count for _, count in lasting)
        is_often = refused > self._sure and refused >= _LASTING_SHARE * (refused + self._counts[None])
        return self._latest[lasting[0][0]] if is_often else None
