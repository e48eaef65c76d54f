"""Keeps choosing the channel while a stream runs, because nobody may be touching when a port is opened."""

from collections.abc import Sequence

import numpy as np

from edge_auth_bridge.channels.choice import Survey
from edge_auth_bridge.channels.waveform import Kind
from edge_auth_bridge.recording import Floats

# Long enough to hold two beats at a resting heart rate.
_WINDOW_S = 4.0
_LOOK_S = 2.0
# Until the column in use proves to be a wave, its rows are kept back, up to a limit, and looked at more often.
_EAGER_LOOK_S, _KEPT_BACK_S = 0.2, 0.6
# After so long without readings the board may have been given another sketch.
_FORGET_S = 0.5
# A few knocks on an open input must not take the place of a channel that has shown beats.
_LOOKS_TO_DISPLACE = 2
# A hole shorter than this could be filled in.
_CHANGE_GAP_S = 0.25


class ChannelFollower:
    """`usual` is the board's usual column. `likely` is only listened to until some column shows a heartbeat."""

    def __init__(
        self,
        names: Sequence[str],
        usual: int = 0,
        likely: int | None = None,
        asked: int | None = None,
        *,
        follows_on: bool = False,
    ) -> None:
        self.names = names
        self._usual = usual
        self._likely = likely if likely is not None and 0 <= likely < len(names) else usual
        self._asked = asked
        self.column = self._likely if asked is None else asked
        # Whether `column` has shown a heartbeat, and whether nothing but counters is left to choose from.
        self.is_settled = self.only_counts = False
        self._lost_looks = 0
        # Signal that was handed out under another layout is of no column of this one.
        self._handed_column = -1 if follows_on else None
        self._gap_rows = self._blank_rows = 0
        self._kept_back = np.empty((0, len(names)))
        self._forget()

    def pick(self, rows: Floats, rate_hz: float) -> Floats:
        """The next samples. A counter or flag is never among them, and a change of column starts with a gap."""
        if np.isnan(rows).all():
            self._blank_rows += len(rows)
            if self._blank_rows >= _FORGET_S * rate_hz:
                self._forget()
            lost, self._kept_back = len(self._kept_back), rows[:0]
            return np.full(lost + len(rows), np.nan)
        self._blank_rows = 0
        self._watch(rows, rate_hz)

        if len(self._kept_back):
            rows, self._kept_back = np.vstack([self._kept_back, rows]), rows[:0]
        if self._kind is not Kind.WAVE and not (self._kind is Kind.FLAT and not self._moved(rows, self.column)):
            lost = max(0, len(rows) - round(_KEPT_BACK_S * rate_hz))
            self._kept_back = rows[lost:]
            return np.full(lost, np.nan)
        if self._handed_column not in (None, self.column):
            self._gap_rows = round(_CHANGE_GAP_S * rate_hz)
        self._handed_column = self.column
        samples = rows[:, self.column].copy()
        samples[: self._gap_rows] = np.nan
        self._gap_rows = max(0, self._gap_rows - len(samples))
        return samples

    def interrupt(self) -> None:
        """The next rows do not follow on from the last."""
        self._kept_back = self._kept_back[:0]
        self._forget()

    def _forget(self) -> None:
        self._window: list[Floats] = []
        self._unseen_rows = 0
        self._kind: Kind | None = None
        self._candidates: list[int] = []
        self._last_seen = np.zeros(len(self.names))

    def _watch(self, rows: Floats, rate_hz: float) -> None:
        self._window.append(rows)
        self._unseen_rows += len(rows)
        unseen_s = self._unseen_rows / rate_hz
        is_eager = self._kind is not Kind.WAVE and unseen_s >= _EAGER_LOOK_S and self._moved(rows, self._candidates)
        if self._kind is None or is_eager or unseen_s >= _LOOK_S:
            self._look(rate_hz)
            self._last_seen = rows[np.isfinite(rows).any(axis=1)][-1]

    def _look(self, rate_hz: float) -> None:
        window = np.concatenate(self._window)[-round(_WINDOW_S * rate_hz) - 1 :]
        self._window, self._unseen_rows = [window], 0
        survey = Survey(list(window.T.copy()), self.names, rate_hz, self._asked)
        self._choose(survey)
        self._kind, self._candidates = survey.kinds[self.column], survey.candidates
        self.only_counts = not survey.candidates and len(window) >= _WINDOW_S * rate_hz

    def _choose(self, survey: Survey) -> None:
        self.is_settled &= self.column in survey.candidates
        if len(self.names) == 1 or (self.is_settled and len(survey.candidates) == 1):
            return
        holds = self.is_settled and self.column in survey.beating
        heart = survey.source_of(self.column) if holds else survey.heart(self._usual)
        self._lost_looks = 0 if heart in (None, self.column) else self._lost_looks + 1
        if heart is not None and (not self.is_settled or self._lost_looks >= _LOOKS_TO_DISPLACE):
            self.column, self.is_settled, self._lost_looks = heart, True, 0
        elif not self.is_settled:
            stand_in = survey.stand_in(self._likely)
            self.column = next(iter(survey.candidates), self.column) if stand_in is None else stand_in

    def _moved(self, rows: Floats, columns: int | list[int]) -> bool:
        return bool((np.abs(rows[:, columns] - self._last_seen[columns]) > 0).any())
