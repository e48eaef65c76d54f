"""Show or change the weekly hours in which a door is open to all, or takes a badge with no ECG or PIN."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.errors import UsageError

EXAMPLE = """edge-auth period add --open "tue 18:00-21:00" --door front
edge-auth period remove --open "tue 18:00-21:00" --door front"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("add", "remove"), help="without one, show them")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--open", metavar="HOURS", help="unlocked in these hours")
    mode.add_argument("--badge-only", metavar="HOURS", help="a member's badge is enough in these hours")
    parser.add_argument("--door", help="needed if there are several")


def run(args: argparse.Namespace) -> int:
    auth, hours = EdgeAuth(args.store), args.open or args.badge_only
    if bool(args.action) != bool(hours):
        raise UsageError("Give add or remove, and the hours with --open or --badge-only.")
    edit = auth.add_period if args.action == "add" else auth.remove_period
    found = edit("open" if args.open else "badge_only", hours, door=args.door) if hours else auth.rules()
    data = {"periods": [period._asdict() for period in found.periods]}
    (output.report_done if hours else output.report)(
        args, data, "\n".join(map(str, found.periods)) or "There are no periods."
    )
    return 0
