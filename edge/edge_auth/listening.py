"""Feeding an enrolment or an attempt from files or from a live sensor, for a bounded time."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge_auth.capture.enrolment import Enrolment, Progress, beat_set_of
from edge_auth.errors import UsageError
from edge_auth.matching.beat_set import BeatSet
from edge_auth.model.bundle import Bundle
from edge_auth.source import Source
from edge_auth.store.trial import Outcome, Trial
from edge_auth_bridge.recording import Recording

if TYPE_CHECKING:
    from edge_auth_bridge.port import Sensor

READ_S = 0.25
# Captures end by themselves in signal time. These limits are for a sensor that sends far less than it claims.
ENROLMENT_LIMIT_S = 180.0
ATTEMPT_LIMIT_S = 60.0

Signal = Source | Recording | Sequence[Recording]


def take_sample(signal: Signal, store_folder: Path, bundle: Bundle, on_progress: Callable[[Progress], None]) -> BeatSet:
    if not isinstance(signal, Source) or signal.files:
        return beat_set_of(bundle, _recordings(signal))
    enrolment = Enrolment(bundle)
    with signal.open(store_folder) as sensor:
        for chunk in _chunks(sensor, ENROLMENT_LIMIT_S):
            progress = enrolment.feed(chunk)
            on_progress(progress)
            if progress.done:
                break
    return enrolment.finish()


def decide(signal: Signal, store_folder: Path, trial: Trial, on_hint: Callable[[str | None], None]) -> Outcome:
    if not isinstance(signal, Source) or signal.files:
        recordings = _recordings(signal)
        if len(recordings) > 1:
            raise UsageError("An attempt takes one recording. Give only one.")
        return trial.feed(recordings[0]) or trial.finish()
    with signal.open(store_folder) as sensor:
        for chunk in _chunks(sensor, ATTEMPT_LIMIT_S):
            if outcome := trial.feed(chunk):
                return outcome
            on_hint(trial.hint)
    return trial.finish()


def _recordings(signal: Signal) -> list[Recording]:
    if isinstance(signal, Source):
        return signal.recordings()
    recordings = list(signal) if isinstance(signal, Sequence) else [signal]
    if not recordings or not all(isinstance(recording, Recording) for recording in recordings):
        raise UsageError("Give a Recording, or a Source such as Source(port=...) or Source(files=(Path(...),)).")
    return recordings


def _chunks(sensor: "Sensor", limit_s: float) -> Iterator[Recording]:
    deadline = time.monotonic() + limit_s
    while time.monotonic() < deadline:
        yield sensor.read(READ_S)
