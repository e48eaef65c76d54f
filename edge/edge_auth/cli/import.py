"""Add and change people from a CSV file, all rows or none.

The columns are name, badge, expires, starts, groups, doors, schedule and suspended, as `edge-auth list --csv` prints
them; others are ignored. An empty cell leaves a setting as it is, and `none` removes it. Nobody is deleted.
"""

import argparse
from dataclasses import asdict

from edge_auth.api import EdgeAuth
from edge_auth.cli import output

EXAMPLE = """edge-auth import members.csv --dry-run
edge-auth import members.csv"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the member list, saved as CSV")
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")
    parser.add_argument("--dates", choices=("day-first", "month-first"), help="how to read 01/02/2027")
    parser.add_argument("--suspend-absent", action="store_true", help="suspend the members whom the file does not have")


def run(args: argparse.Namespace) -> int:
    done = EdgeAuth(args.store).import_members(
        args.file, dry_run=args.dry_run, dates=args.dates, suspend_absent=args.suspend_absent
    )
    rows = [(str(change.row or "-"), change.name, change.what) for change in done.changes]
    lines = [output.table([("ROW", "NAME", "CHANGE"), *rows])] if rows else []
    lines += done.notes
    if done.ignored_columns:
        lines.append(f"Ignored columns: {', '.join(done.ignored_columns)}.")
    if done.absent and not args.suspend_absent:
        lines.append(f"Not in the file, and left as they are: {output.names(done.absent)}.")
    added = sum(change.is_new for change in done.changes)
    lines.append(f"{added} added, {len(done.changes) - added} changed, {done.unchanged} unchanged.")
    if args.dry_run:
        lines.append("This was a dry run; nothing was changed.")
    report = output.report if args.dry_run else output.report_done
    report(args, asdict(done) | {"changes": [change._asdict() for change in done.changes]}, "\n".join(lines))
    return 0
