"""Show or change the holidays. On one, a schedule counts only the hours that it gives for `holiday`, so open periods
and limited hours pause. Those who may come in at any time still can."""

import argparse

from edge_auth.api import EdgeAuth
from edge_auth.cli import output
from edge_auth.errors import UsageError

EXAMPLE = """edge-auth holiday add 2030-12-24 2030-12-26 --name Christmas
edge-auth holiday remove 2030-12-24"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("add", "remove"), help="without one, show them")
    parser.add_argument("first", nargs="?", metavar="DATE", help="its first day")
    parser.add_argument("last", nargs="?", metavar="LAST", help="its last, if it has several")
    parser.add_argument("--name", default="", help="what to call it")


def run(args: argparse.Namespace) -> int:
    auth = EdgeAuth(args.store)
    if args.action and not args.first:
        raise UsageError("Give the holiday's first day, such as 2030-12-24.")
    if args.action == "add":
        found = auth.add_holiday(args.first, args.last, name=args.name)
    else:
        found = auth.remove_holiday(args.first) if args.action else auth.rules()
    text = output.table([("FIRST", "LAST", "NAME"), *found.holidays]) if found.holidays else "There are no holidays."
    data = {"holidays": [holiday._asdict() for holiday in found.holidays]}
    (output.report_done if args.action else output.report)(args, data, text)
    return 0
