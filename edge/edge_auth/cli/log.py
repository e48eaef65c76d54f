"""Show the audit log, oldest first, and check that nobody has changed it. A time marked ? came from a clock that was
not synchronised. A log that was tampered with, or a store that was put back, gives exit code 2."""

import argparse
import csv
import sys
from collections.abc import Iterable
from datetime import datetime

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Entry, Event
from edge_auth.cli import output
from edge_auth.cli.parsing import whole
from edge_auth.errors import TamperedLogError, UsageError
from edge_auth.text import not_a_formula, printable

COLUMNS = ("number", "time", "clock_synchronised", "event", "name", "detail", "actor", "reason_code")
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
    parser.add_argument("--actor", help='only what this user did, or "door"')
    parser.add_argument("--since", metavar="DATE", help='from this local date or time: 2027-03-01, "2027-03-01 08:00"')
    parser.add_argument("--until", metavar="DATE", help="up to and including this local date or time")
    parser.add_argument("--last", type=whole(1), metavar="N", help="only the newest N of the chosen entries")
    parser.add_argument("--csv", action="store_true", help="print CSV")


def run(args: argparse.Namespace) -> int:
    if args.csv and args.json:
        raise UsageError("Give --csv or --json, not both.")
    entries, problems = EdgeAuth(args.store).log(
        name=args.name, event=args.event, actor=args.actor, since=args.since, until=args.until, last=args.last
    )
    if args.csv:
        _print_csv(entries)
    elif args.json:
        objects = [_as_object(entry) for entry in entries]
        output.report(args, {"entries": objects, "intact": not problems, "problems": problems}, "")
    else:
        rows = [("NUMBER", "TIME", "EVENT", "NAME", "ACTOR", "DETAIL"), *map(_as_row, entries)]
        output.report(args, {}, output.table(rows) if entries else "No entries match.")
    if problems:
        output.note("\n".join(["The log or the store is not as this device wrote it.", *problems]))
        return TamperedLogError.exit_code
    return 0


def _as_object(entry: Entry) -> dict[str, object]:
    time = datetime.fromtimestamp(entry.unix_s).astimezone().isoformat()
    texts = (entry.event, entry.name or None, entry.detail, entry.actor or None, entry.reason_code or None)
    return dict(zip(COLUMNS, (entry.number, time, entry.clock_synchronised, *texts), strict=True))


def _as_row(entry: Entry) -> tuple[str, ...]:
    time = f"{datetime.fromtimestamp(entry.unix_s)}{'' if entry.clock_synchronised else '?'}"
    return (str(entry.number), time, entry.event, entry.name, entry.actor, entry.detail)


def _print_csv(entries: Iterable[Entry]) -> None:
    with output.printing():
        writer = csv.writer(sys.stdout)
        writer.writerow(COLUMNS)
        writer.writerows(map(_inert, _as_object(entry).values()) for entry in entries)


def _inert(value: object) -> object:
    return printable(not_a_formula(value)) if isinstance(value, str) else value
