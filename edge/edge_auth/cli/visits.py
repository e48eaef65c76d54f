"""Show a person's visits, or remove one, such as a visit at which somebody else was at the sensor.

An enrolled visit takes all learned and taught ones with it, since it may have let them in. The last enrolled visit
cannot be removed. No update brings a removed visit back.
"""

import argparse
from datetime import datetime

from edge_auth.api import EdgeAuth
from edge_auth.cli.output import report, report_done, table
from edge_auth.cli.parsing import whole
from edge_auth.members.listing import VisitListing

EXAMPLE = """
edge-auth visits alice
edge-auth visits alice --remove 2
"""
HEADINGS = ("NUMBER", "KIND", "TAKEN", "MODEL", "NOTES")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the person")
    parser.add_argument("--remove", type=whole(1), metavar="N", help="remove the visit with this number")


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    removed = auth.remove_visit(args.name, args.remove) if args.remove else 0
    visits = auth.visits(args.name)
    data = {"name": args.name, "visits": [vars(visit) for visit in visits], "removed": removed}
    text = table([HEADINGS, *map(_row, visits)]) if visits else f"{args.name} has no ECG enrolled."
    if removed:
        others = f", and {removed - 1} that it may have let in" if removed > 1 else ""
        report_done(args, data, f"Removed visit {args.remove}{others}. The rest are numbered anew:\n{text}")
    else:
        report(args, data, text)
    return 0


def _row(visit: VisitListing) -> tuple[str, ...]:
    remark = "expired" if visit.expired else "" if visit.rotatable else "no sealed beat set"
    taken = f"{datetime.fromtimestamp(visit.taken_unix_s):%Y-%m-%d %H:%M}"
    return (str(visit.number), visit.kind, taken, visit.model, remark)
