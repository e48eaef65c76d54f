"""`edge-auth door --self-test`: the questions on the terminal, and the pause of the door service meanwhile."""

import argparse
import signal
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

from edge_auth.cli import output, watching
from edge_auth.cli.console import EXIT_INTERRUPTED
from edge_auth.doctor import diagnose
from edge_auth.door.config.document import Document
from edge_auth.door.config.reading import read_config
from edge_auth.door.config.tables import SensorTable
from edge_auth.door.install import setup
from edge_auth.door.install.check import check
from edge_auth.door.install.system_files import UNIT_NAME
from edge_auth.door.self_test.report import report, require_free, write_report
from edge_auth.door.self_test.steps import Outcome, Result, SelfTest
from edge_auth.errors import DeviceError, UsageError
from edge_auth.source import Source


class Terminal:
    """The owner, behind standard input and standard error."""

    def tell(self, text: str) -> None:
        output.note(text)

    def ask(self, question: str) -> bool:
        try:
            return self._answer(f"{question} [y/N]") in ("y", "yes")
        except EOFError:
            return False

    def saw(self, question: str) -> bool:
        while (answer := self._answer(f"{question} [y/n]")) not in ("y", "yes", "n", "no"):
            pass
        return answer.startswith("y")

    def _answer(self, prompt: str) -> str:
        if sys.stdin and sys.stdin.isatty():
            # What was typed before the question, as by a badge reader, is no answer to it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        self.tell(prompt)
        if not (line := sys.stdin and sys.stdin.readline()):
            raise EOFError
        return str(line).strip().lower()


def run(args: argparse.Namespace, document: Document, report_file: Path) -> int:
    """Returns 0 unless a part has failed."""
    config = read_config(document)
    warnings = check(document, config)
    owner = Terminal()
    test = SelfTest(config, owner, partial(_examine_sensor, config.sensor, args.store))
    results: dict[str, Result] = {
        part: Result(part, Outcome.SKIPPED, "The test was interrupted.") for part in test.parts
    }
    exit_code = 0
    require_free(report_file)
    for warning in warnings:
        owner.tell(warning)
    with watching.stoppable(), _parts_to_ourselves(owner):
        try:
            for number, part in enumerate(test.parts, 1):
                owner.tell(f"\n{number} of {len(test.parts)}: [{part}]")
                results[part] = result = test.test(part)
                owner.tell(f"{result.outcome.capitalize()}. {result.detail}")
        except KeyboardInterrupt:
            exit_code = EXIT_INTERRUPTED
        write_report(report_file, report(document, config, warnings, list(results.values())))
    outcomes = [result.outcome for result in results.values()]
    counts = ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in Outcome)
    data = {"results": list(map(asdict, results.values())), "warnings": warnings, "report": report_file}
    output.report_done(args, data, f"{counts}. {report_file} has no personal data, and can go into a bug report.")
    return exit_code or (DeviceError.exit_code if Outcome.FAILED in outcomes else 0)


@contextmanager
def _parts_to_ourselves(owner: Terminal) -> Iterator[None]:
    is_running = setup.is_running()
    if is_running and not owner.ask(
        "The door service has the parts. Stop it, and with it the exit button, for the test?"
    ):
        raise UsageError("Nothing was tested. Run the self-test at a time when the door can be out of service.")
    # Ctrl-Z would freeze a release.
    earlier_handler = signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    try:
        if is_running:
            setup.run(f"systemctl --no-ask-password stop {UNIT_NAME}")
        yield
    finally:
        signal.signal(signal.SIGTSTP, earlier_handler)
        if is_running and not setup.is_running():
            setup.run(f"systemctl start {UNIT_NAME}")
            owner.tell("The door service is running again.")


def _examine_sensor(table: SensorTable, store: Path | None) -> str:
    source = Source(**vars(table))
    with watching.progress(source, "Listening") as watch:
        checkup = diagnose(source, watch=watch, store=store)
    if checkup.stopped_by:
        raise checkup.stopped_by
    # The readings would tell of the owner's heart, and these say only how the sensor does.
    readings = checkup.readings()
    found = f"{checkup.source}. " + ", ".join(
        f"{key.lower()} {readings[key]}" for key in ("Contact", "Clipping", "Hum")
    )
    if not checkup.usable:
        raise DeviceError(f"No usable ECG came; `edge-auth doctor` says why. {found}.")
    return f"A usable ECG came. {found}."
