"""Show the audit log, oldest first, and check that nobody has changed it. A time marked ? came from a clock that was
not synchronised. A log that was tampered with gives exit code 2."""

import argparse
import sys

from edge_auth.access.dates import first_moment, last_moment
from edge_auth.audit import export
from edge_auth.audit.entry import Entry, Event
from edge_auth.audit.errors import TamperedLogError
from edge_auth.audit.log import open_log
from edge_auth.cli import options, output
from edge_auth.errors import UsageError

EXAMPLE = """edge-auth log --last 20
edge-auth log --name alice --event unlocked --since 2027-03-01 --csv > march.csv"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", help="only this person")
    parser.add_argument(
        "--event",
        action="append",
        choices=[event.value for event in Event],
        metavar="EVENT",
        help=f"only this event; repeatable. One of: {', '.join(Event)}",
    )
    parser.add_argument("--since", metavar="DATE", help='from this local date or time: 2027-03-01, "2027-03-01 08:00"')
    parser.add_argument("--until", metavar="DATE", help="up to and including this local date or time")
    parser.add_argument("--last", type=int, metavar="N", help="only the newest N of the chosen entries")
    parser.add_argument("--csv", action="store_true", help="print CSV")


def run(args: argparse.Namespace) -> int:
    if args.csv and args.json:
        raise UsageError("Give --csv or --json, not both.")
    if args.last is not None and args.last < 1:
        raise UsageError("--last takes a number of entries, 1 or more.")
    contents = open_log(options.store_folder(args)).read()
    entries = _chosen(contents.entries, args)
    if args.csv:
        export.write_csv(entries, sys.stdout)
    elif args.json:
        objects = [export.as_object(entry) for entry in entries]
        output.report(args, {"entries": objects, "intact": not contents.problems, "problems": contents.problems}, "")
    else:
        rows = [("NUMBER", "TIME", "EVENT", "NAME", "DETAIL"), *map(export.as_row, entries)]
        output.report(args, {}, output.table(rows) if entries else "No entries match.")
    if contents.problems:
        output.note("\n".join(["The log is not as this device wrote it.", *contents.problems]))
        return TamperedLogError.exit_code
    return 0


def _chosen(entries: list[Entry], args: argparse.Namespace) -> list[Entry]:
    if args.name:
        entries = [entry for entry in entries if entry.name.casefold() == args.name.casefold()]
    if args.event:
        entries = [entry for entry in entries if entry.event in args.event]
    if args.since:
        since = first_moment(args.since)
        entries = [entry for entry in entries if export.local_time(entry) >= since]
    if args.until:
        until = last_moment(args.until)
        entries = [entry for entry in entries if export.local_time(entry) <= until]
    return entries[-args.last :] if args.last else entries
