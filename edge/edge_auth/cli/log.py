"""Show the audit log, oldest first, and check that nobody has changed it. A time marked ? came from a clock that was
not synchronised. A log that was tampered with, or a store that was put back, gives exit code 2."""

import argparse
from datetime import datetime

from edge_auth.api import EdgeAuth
from edge_auth.audit.entry import Entry, Event, as_csv
from edge_auth.cli import output
from edge_auth.cli.parsing import whole
from edge_auth.errors import TamperedLogError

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
    parser.add_argument("--door", help="only what happened at this door")
    parser.add_argument("--since", metavar="DATE", help='from this local date or time: 2027-03-01, "2027-03-01 08:00"')
    parser.add_argument("--until", metavar="DATE", help="up to and including this local date or time")
    parser.add_argument("--last", type=whole(1), metavar="N", help="only the newest N of the chosen entries")
    parser.add_argument("--csv", action="store_true", help="print CSV")
    retention = parser.add_mutually_exclusive_group()
    retention.add_argument("--keep-days", type=whole(1), metavar="N", help="from now on, drop entries that are older")
    retention.add_argument("--keep-all", action="store_true", help="from now on, keep as many as fit")


def run(args: argparse.Namespace) -> int:
    if args.keep_days or args.keep_all:
        EdgeAuth(args.store).keep_log(args.keep_days)
        kept = f"{args.keep_days} days" if args.keep_days else "as many entries as fit"
        output.report_done(args, {"keep_days": args.keep_days}, f"The log keeps {kept}.")
        return 0
    entries, problems = EdgeAuth(args.store).log(
        name=args.name,
        event=args.event,
        actor=args.actor,
        door=args.door,
        since=args.since,
        until=args.until,
        last=args.last,
    )
    if args.csv:
        output.print_csv(args, as_csv(entries))
    elif args.json:
        objects = [entry.as_object() for entry in entries]
        output.report(args, {"entries": objects, "intact": not problems, "problems": problems}, "")
    else:
        rows = [("NUMBER", "TIME", "EVENT", "NAME", "ACTOR", "DETAIL"), *map(_as_row, entries)]
        output.report(args, {}, output.table(rows) if entries else "No entries match.")
    if problems:
        output.note("\n".join(["The log or the store is not as this device wrote it.", *problems]))
        return TamperedLogError.exit_code
    return 0


def _as_row(entry: Entry) -> tuple[str, ...]:
    time = f"{datetime.fromtimestamp(entry.unix_s)}{'' if entry.clock_synchronised else '?'}"
    actor = f"{entry.actor} at {entry.door}" if entry.door else entry.actor
    return (str(entry.number), time, entry.event, entry.name, actor, entry.detail)
