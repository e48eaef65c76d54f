"""The one rule for choosing a channel: by its label, else by its beats, and never a counter, clock or flag."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from edge_auth_bridge.channels.names import named_ecg, named_signal
from edge_auth_bridge.channels.waveform import Kind, beat_strength, kind_of, slopes
from edge_auth_bridge.recording import Floats

NO_SIGNAL = (
    "it holds no signal where one was sought, only a counter, a clock, a flag or an output stuck at its limits. "
    "Check --channel if you gave it, or record again with the ECG reading in a column of its own."
)

_ECHO_CORRELATION = 0.5
_PLAINLY_STRONGER = 1.05


class Survey:
    """What a stretch of all columns shows. With `asked`, the user has left only that column to choose."""

    def __init__(
        self, columns: Sequence[Floats], names: Sequence[str], rate_hz: float, asked: int | None = None
    ) -> None:
        self._columns = columns
        self._rate_hz = rate_hz
        allowed = range(len(columns)) if asked is None else [asked]
        self.kinds = {column: kind_of(columns[column], rate_hz) for column in allowed}
        left = [column for column in allowed if self.kinds[column] is not Kind.COUNTER]
        self._names = [name if column in left else "" for column, name in enumerate(names)]
        # Beside `ecg_uV` there may be an `ecg_gain` or an `ecg_valid`.
        waves = [name if name and self.kinds[column] is Kind.WAVE else "" for column, name in enumerate(self._names)]
        labelled = named_ecg(waves)
        labelled = named_ecg(self._names) if labelled is None else labelled
        self.candidates = left if labelled is None else [labelled]

    def of_kind(self, kind: Kind) -> list[int]:
        return [column for column in self.candidates if self.kinds[column] is kind]

    @cached_property
    def beating(self) -> dict[int, float]:
        """The strength of each candidate that shows a heartbeat."""
        strengths = {column: beat_strength(self._columns[column], self._rate_hz) for column in self.of_kind(Kind.WAVE)}
        return {column: strength for column, strength in strengths.items() if strength}

    def named(self, among: Sequence[int]) -> int | None:
        """The one of these columns that has a name such as `value`."""
        return named_signal([name if column in among else "" for column, name in enumerate(self._names)])

    def heart(self, usual: int) -> int | None:
        """A column with a heartbeat: the usual or the first one, unless it only echoes a stronger one."""
        return self.source_of(self._preferred(list(self.beating), usual)) if self.beating else None

    def source_of(self, beating: int) -> int:
        """The strongest column that this one echoes, or else itself."""
        sources = [
            column
            for column, strength in self.beating.items()
            if strength > _PLAINLY_STRONGER * self.beating[beating] and self._are_alike(beating, column)
        ]
        return max(sources, key=self.beating.__getitem__, default=beating)

    def stand_in(self, usual: int) -> int | None:
        """The likeliest column while none beats, so that hum or a flat line can be reported as what it is."""
        columns = self.of_kind(Kind.WAVE) or self.of_kind(Kind.FLAT)
        return self._preferred(columns, usual) if columns else None

    def best(self, usual: int) -> int | None:
        heart = self.heart(usual)
        return self.stand_in(usual) if heart is None else heart

    def _preferred(self, columns: Sequence[int], usual: int) -> int:
        named = self.named(columns)
        return named if named is not None else usual if usual in columns else columns[0]

    def _are_alike(self, one: int, other: int) -> bool:
        complete = np.isfinite(self._columns[one] + self._columns[other])
        a, b = (slopes(self._columns[column][complete], self._rate_hz) for column in (one, other))
        return bool(abs(a @ b) > _ECHO_CORRELATION * np.sqrt((a @ a) * (b @ b)))
