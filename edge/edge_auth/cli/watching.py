"""What `doctor` and `record` show while they listen, and afterwards."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TextIO

from edge_auth.cli import output
from edge_auth.cli.console import EXIT_INTERRUPTED
from edge_auth.doctor.checkup import Checkup
from edge_auth.doctor.jobs import Watcher
from edge_auth.doctor.terminal import Screen, live_view, trace
from edge_auth.source import Source
from edge_auth_bridge.errors import SensorError

_FILE_TRACE_END_S = 8.0


@contextmanager
def stoppable() -> Iterator[None]:
    """Take `kill`, `timeout` and a closed terminal for Ctrl-C, so that the signal so far is kept."""
    # Under nohup, the hang-up is ignored and stays so.
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: handler for number in numbers if (handler := signal.getsignal(number)) != signal.SIG_IGN}

    def stop(*_: object) -> None:
        # A second Ctrl-C would land in the middle of saving.
        for number in handlers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in handlers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def progress(source: Source, activity: str) -> Iterator[Watcher | None]:
    """The live trace on a terminal; in a pipe, one line."""
    if source.files:
        yield None
    elif _can_draw(sys.stderr):
        with live_view(Screen(sys.stderr), activity) as watch:
            yield watch
    else:
        with output.StatusLine() as status:
            yield lambda checkup, _: status.show(f"{activity}. Rest a finger of each hand on the electrodes.")


def report(args: argparse.Namespace, checkup: Checkup, files: Mapping[str, object], saved: str | None) -> None:
    """Print a checkup, with its trace on a terminal. `files` and `saved` tell what was written."""
    if not args.json and _can_draw(sys.stdout):
        screen, end_s = Screen(sys.stdout), min(_FILE_TRACE_END_S, checkup.recording.seconds) if args.file else None
        output.try_print(screen.text(trace(screen, checkup, end_s)), sys.stdout)
    stopped = None if checkup.stopped_by is None else str(checkup.stopped_by) or "Interrupted."
    readings = output.table([("Source", checkup.source), *checkup.readings().items()])
    text = "\n".join([readings, "", checkup.verdict, *checkup.advice, *filter(None, [saved])])
    output.report(args, {**checkup.to_dict(), **files, "stopped": stopped}, text)
    if stopped:
        output.note(stopped)


def exit_code(checkup: Checkup) -> int:
    """Not zero if the capture was cut short."""
    if isinstance(checkup.stopped_by, SensorError):
        return checkup.stopped_by.exit_code
    return EXIT_INTERRUPTED if checkup.stopped_by else 0


def _can_draw(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
