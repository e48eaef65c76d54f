"""Show what needs attention, at this door or from an office at all.

For monitoring, the exit code is 0 if all is well, 1 if there are only warnings, and 2 for a problem.
"""

import argparse
from dataclasses import asdict

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.cli.site import doors_table

EXAMPLE = "edge-auth status"


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    status = EdgeAuth(args.store).status()
    headline = ("OK: nothing needs attention", "WARNING", "PROBLEM")[status.exit_code]
    lines = [f"{headline}.", *(f"{each.level}: {each.text} {each.advice}" for each in status.findings)]
    keys = "none" if status.key_age_days is None else f"{status.key_age_days} days old"
    lines += [
        "",
        doors_table(status.doors),
        "",
        f"{output.count(status.people)}. Oldest key: {keys}. Last backup: {output.moment(status.last_backup_unix_s)}.",
    ]
    output.report(args, asdict(status) | {"exit_code": status.exit_code}, "\n".join(lines))
    return status.exit_code
