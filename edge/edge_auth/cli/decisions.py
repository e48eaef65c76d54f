"""Showing an attempt and its decision, for `verify` and `identify`."""

import argparse
import math
from collections.abc import Callable
from dataclasses import asdict

from edge_auth.cli.output import StatusLine, names, note, report_done
from edge_auth.results import Decision

EXIT_REJECTED = 1


def show_attempt(args: argparse.Namespace, attempt: Callable[[Callable[[str | None], None]], Decision]) -> int:
    """Run `attempt`, which takes a function that shows hints; print its decision and return the exit code."""
    with StatusLine() as status:
        decision = attempt(lambda hint: status.show(hint or "Hold still."))
    if decision.damaged:
        note(f"Left out, as their records are damaged: {names(decision.damaged)}. Enrol them again with --replace.")
    report_done(args, asdict(decision), _in_words(decision))
    return 0 if decision.accepted else EXIT_REJECTED


def _in_words(decision: Decision) -> str:
    if decision.accepted:
        return f"Accepted: {decision.name}."
    rejected = f"Rejected {decision.name}: {decision.reason}." if decision.name else f"Rejected: {decision.reason}."
    if decision.alarm:
        return f"{rejected} Alarm: {decision.failures} failures in a row. Blocked until `edge-auth unblock`."
    if decision.blocked_s:
        return f"{rejected} Blocked for {math.ceil(decision.blocked_s)} s after {decision.failures} failures in a row."
    return rejected
