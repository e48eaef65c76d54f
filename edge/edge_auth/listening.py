"""Feeding an enrolment or an authentication from files or from a live sensor, for a bounded time."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge_auth.errors import UsageError
from edge_auth.source import LiveSensor, Source, as_recording
from edge_auth_bridge.recording import Recording

if TYPE_CHECKING:
    from edge_auth.authentication.authenticator import Authenticator
    from edge_auth.capture.attempt import Attempt, Verdict
    from edge_auth.capture.enrolment import Progress
    from edge_auth.matching.beat_set import BeatSet
    from edge_auth.model.bundle import Bundle
    from edge_auth.results import Decision

READ_S = 0.25
# Captures end by themselves in signal time. These limits are for a sensor that sends far less than it claims.
ENROLMENT_LIMIT_S = 180.0
ATTEMPT_LIMIT_S = 60.0

Signal = Source | Recording | Sequence[Recording]


def capture_visit(
    signal: Signal, store_folder: Path, bundle: "Bundle", on_progress: "Callable[[Progress], None]"
) -> "BeatSet":
    """The beat set to enrol. `store_folder` finds the door service, in case it has the sensor."""
    from edge_auth.capture.enrolment import Enrolment, beat_set_of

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


def decide(
    signal: Signal, store_folder: Path, authenticator: "Authenticator", on_hint: Callable[[str | None], None]
) -> "Decision":
    """Feed the signal until there is a decision. If there is one already, the signal is not even opened."""
    if authenticator.takes_signal:
        _feed(signal, store_folder, authenticator, on_hint)
    return authenticator.finish()


def compare(signal: Signal, store_folder: Path, attempt: "Attempt", on_hint: Callable[[str | None], None]) -> "Verdict":
    """As `decide`, for the comparison alone."""
    _feed(signal, store_folder, attempt, on_hint)
    return attempt.finish()


def _feed(
    signal: Signal, store_folder: Path, taker: "Authenticator | Attempt", on_hint: Callable[[str | None], None]
) -> None:
    if isinstance(signal, Source) and not signal.files:
        with signal.open(store_folder) as sensor:
            for chunk in _chunks(sensor, ATTEMPT_LIMIT_S):
                if taker.feed(chunk) is not None:
                    break
                on_hint(taker.hint)
    elif len(recordings := _recordings(signal)) > 1:
        raise UsageError("An attempt takes one recording. Give only one.")
    else:
        taker.feed(recordings[0])


def _recordings(signal: Signal) -> list[Recording]:
    if isinstance(signal, Source):
        return signal.recordings()
    return [as_recording(each) for each in (signal if isinstance(signal, Sequence) and signal else [signal])]


def _chunks(sensor: LiveSensor, limit_s: float) -> Iterator[Recording]:
    deadline = time.monotonic() + limit_s
    while time.monotonic() < deadline:
        yield sensor.read(READ_S)
