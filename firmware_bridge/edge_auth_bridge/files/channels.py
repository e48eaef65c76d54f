"""Choose one of a file's channels, by the user's word, by its name or by its values."""

from collections.abc import Sequence

import numpy as np

from edge_auth_bridge.channels.choice import NO_SIGNAL, Survey
from edge_auth_bridge.channels.names import asked_for, choices, named_signal
from edge_auth_bridge.channels.waveform import Kind
from edge_auth_bridge.errors import FileError
from edge_auth_bridge.recording import Floats


def choose_channel(
    names: Sequence[str], wanted: int | str | None, *, first_number: int = 1, default: int | None = None
) -> int:
    """The index into `names`. `default` serves when the user named none and no name says ECG."""
    if not names:
        raise FileError("it holds no signal. Export the recording again, with its ECG channel.")
    index = named_signal(names) if wanted is None else asked_for(names, wanted, first_number)
    if index is not None:
        return index
    if wanted is not None:
        raise FileError(f"it has no channel {wanted}. With --channel, choose {choices(names, first_number)}.")
    if default is None and len(names) > 1:
        raise _undecided(names, first_number)
    return default or 0


def choose_column(names: Sequence[str], columns: Sequence[Floats], wanted: int | str | None, rate_hz: float) -> int:
    """The same for columns that may hold anything, so that their values are asked too."""
    asked = choose_channel(names, wanted) if wanted is not None or not names else None
    survey = Survey(columns, names, rate_hz, asked)
    possible = survey.of_kind(Kind.WAVE) or survey.of_kind(Kind.FLAT)
    # Under a second is too little to tell, and is refused later as too short.
    if not possible and len(columns[0]) < rate_hz:
        possible = survey.candidates
    if not possible:
        raise FileError(NO_SIGNAL)
    if len(possible) > 1:
        possible = list(survey.beating) or possible
    if len(possible) > 1 and survey.named(possible) is None:
        # Hum may hide the beats. An input with nothing on it rests at a limit most of the time.
        moves = {at: np.count_nonzero(np.abs(np.diff(columns[at])) > 0) for at in possible}
        possible = [at for at in possible if moves[at] > len(columns[at]) / 2] or possible
    index = possible[0] if len(possible) == 1 else survey.named(possible)
    if index is None:
        raise _undecided(names, 1)
    return index


def _undecided(names: Sequence[str], first_number: int) -> FileError:
    return FileError(
        f"it has {len(names)} channels and does not say which is the ECG. "
        f"With --channel, choose {choices(names, first_number)}."
    )
