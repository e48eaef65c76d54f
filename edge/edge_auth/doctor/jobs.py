"""The two jobs: judge a source, and save one."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from edge_auth.doctor.checkup import Checkup, examine
from edge_auth.doctor.listening import WINDOW_S, Heard, listen
from edge_auth.errors import UsageError
from edge_auth.signal.analysis import check_rate
from edge_auth.source import Source
from edge_auth.store.location import store_folder
from edge_auth_bridge.files.writing import dump_recording, new_private_file
from edge_auth_bridge.recording import Recording

# Gets a checkup of the last ten seconds, and the seconds heard so far, several times a second.
Watcher = Callable[[Checkup, float], None]

DEFAULT_SECONDS = 30.0
MAX_SECONDS = 3600.0

_ENOUGH_CLEAN_S = 8.0


def diagnose(
    source: Source | None = None,
    *,
    seconds: float | None = None,
    watch: Watcher | None = None,
    store: Path | None = None,
) -> Checkup:
    """Judge a file, or the last ten seconds that a sensor sent.

    Without `seconds`, listening ends once the signal is good, or after 30 s. `store` finds the door service,
    which lends its sensor.
    """
    heard = _take(source or Source(), seconds, watch, store, until_good=seconds is None)
    return _examine(heard if source and source.files else replace(heard, recording=heard.recording.last(WINDOW_S)))


def record(
    source: Source | None,
    out: str | PathLike[str],
    *,
    seconds: float | None = None,
    overwrite: bool = False,
    watch: Watcher | None = None,
    store: Path | None = None,
) -> Checkup:
    """Save 30 s of a sensor, or all of a file, and judge what was saved.

    After Ctrl-C or an unplug, the signal so far is saved and `stopped_by` of the result tells why.
    """
    with new_private_file(out, overwrite=overwrite) as file:
        heard = _take(source or Source(), seconds, watch, store, until_good=False)
        dump_recording(file, heard.recording)
    return _examine(heard)


def _take(
    source: Source, seconds: float | None, watch: Watcher | None, store: Path | None, *, until_good: bool
) -> Heard:
    if seconds is not None and not 0 < seconds <= MAX_SECONDS:
        raise UsageError(f"--seconds must be more than 0 and at most {MAX_SECONDS:g}.")
    if source.files:
        return _read_file(source, seconds)
    with source.open(store_folder(store)) as sensor:

        def is_enough(window: Recording, heard_s: float) -> bool:
            if not (watch or until_good):
                return False
            checkup = examine(window, str(sensor.description))
            if watch:
                watch(checkup, heard_s)
            return until_good and heard_s >= WINDOW_S and checkup.analysis.clean_s >= _ENOUGH_CLEAN_S

        return listen(sensor, seconds or DEFAULT_SECONDS, is_enough)


def _read_file(source: Source, seconds: float | None) -> Heard:
    if len(source.files) > 1:
        raise UsageError("This reads one recording. Give one file.")
    (recording,) = source.recordings()
    check_rate(recording.rate_hz)
    return Heard(str(source.files[0]), recording.cut(0, seconds) if seconds else recording)


def _examine(heard: Heard) -> Checkup:
    return replace(examine(heard.recording, heard.source), stopped_by=heard.stopped_by)
